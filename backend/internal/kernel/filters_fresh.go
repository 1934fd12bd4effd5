package kernel

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"

// FilterSource gives a filter as a matrix, with a row for each tap and input, and a column for each output.
type FilterSource interface {
	Give(w *Worker, to Operand, firstRow, rows, firstColumn, columns int)
	// Place gives the memory from an element on, only to be fetched ahead.
	Place(row, column int) []float32
}

// FreshFilters transforms a filter that is used once. It is much faster than NewFilters, and reuses its memory.
type FreshFilters struct {
	Filters
	source          FilterSource
	inputs, outputs int
	data            memory.Buffer
}

const (
	// freshInputs are transformed at a time, so that their taps stay in the first cache.
	freshInputs = 16
	// A filter is transformed as a whole if that gives at most smallFilter floats, which manyTiles use.
	smallFilter = 640 << 10
	manyTiles   = 300
)

// Splits reports whether the tiling takes a kernel in several parts.
func (t Tiling) Splits(kernel [2]int) bool { return t.parts(kernel) != [2]int{1, 1} }

// Transform replaces the Filters, for a convolution to out. The tiling must not split the kernel.
// Unless the filter is small and much used, the convolution does the work as it goes, and reads the source then.
func (f *FreshFilters) Transform(team *Team, t Tiling, source FilterSource, inputs int, out Image) {
	outputs := out.Channels
	f.Tiling = t
	f.offsets = append(f.offsets[:0], [2]int{})
	f.source = source
	f.inputs = inputs
	f.outputs = outputs
	f.layOut(team.Set)
	size := f.Size(team.Set, [2]int{f.down.taps, f.across.taps}, inputs, outputs)
	if size > smallFilter || out.Count*t.tiles(out.Height, out.Width) < manyTiles {
		f.inBands = f
		return
	}
	f.inBands = nil
	data := f.data.Floats(size)
	for i := range f.matrices {
		f.matrices[i].Data = data
		data = data[inputs*f.matrices[i].Columns:]
	}
	team.Run(ceilDiv(outputs, team.PanelWidth())*ceilDiv(inputs, freshInputs), f)
}

func (f *FreshFilters) taps() int { return f.down.taps * f.across.taps }

// layOut gives the matrices their shapes, and no data.
func (f *FreshFilters) layOut(s *Set) {
	f.matrices = f.matrices[:0]
	for first := 0; first < f.outputs; first += chunkColumns {
		columns := roundUp(min(chunkColumns, f.outputs-first), s.lanes)
		for range f.points() {
			f.matrices = append(f.matrices, s.NewPacked(nil, f.inputs, columns))
		}
	}
}

// Do transforms some inputs of one panel.
func (f *FreshFilters) Do(w *Worker, task int) {
	bands := ceilDiv(f.inputs, freshInputs)
	first, top := task/bands*w.PanelWidth(), task%bands*freshInputs
	chunk := &f.matrices[first/chunkColumns*f.points()]
	out := Matrix(chunk.Data[first%chunkColumns*f.inputs+top*f.stride(w.Set, first):], f.inputs*chunk.Columns)
	f.transformBand(w, out, top, min(freshInputs, f.inputs-top), first)
}

// stride is the distance between the rows of the panel that begins at an output.
func (f *FreshFilters) stride(s *Set, first int) int {
	return roundUp(min(s.PanelWidth(), f.outputs-first), s.lanes)
}

// transformBand transforms some inputs, from top on, of the panel that begins at first. Each point gets a row of out.
func (f *FreshFilters) transformBand(w *Worker, out Operand, top, inputs, first int) {
	const piece = 256 // floats of each tap, whose half-way results stay in the first cache
	down, across := f.down, f.across
	columns, stride := min(w.PanelWidth(), f.outputs-first), f.stride(w.Set, first)
	size := inputs * stride
	tapStep, halfStep := oddLines(size), oddLines(piece)
	space := w.own[2].Floats(f.taps()*tapStep + down.size()*across.taps*halfStep)
	plain, half := space[:f.taps()*tapStep], space[f.taps()*tapStep:]
	if columns < stride {
		clear(plain)
	}
	for tap := range f.taps() {
		f.source.Give(w, Matrix(plain[tap*tapStep:], stride), tap*f.inputs+top, inputs, first, columns)
	}

	if down == noScheme || across == noScheme {
		only := down
		if down == noScheme {
			only = across
		}
		to, from := lattice{data: out.Data, pointStep: out.Stride}, lattice{data: plain, pointStep: tapStep}
		w.transform(only, ofFilter, &to, &from, 1, 1, size)
		return
	}
	halfColumns := lattice{data: half, pointStep: across.taps * halfStep, lineStep: halfStep}
	halfRows := lattice{data: half, pointStep: halfStep, lineStep: across.taps * halfStep}
	for at := 0; at < size; at += piece {
		count := min(piece, size-at)
		from := lattice{data: plain[at:], pointStep: across.taps * tapStep, lineStep: tapStep}
		w.transform(down, ofFilter, &halfColumns, &from, 1, across.taps, count)
		to := lattice{data: out.Data[at:], pointStep: out.Stride, lineStep: across.size() * out.Stride}
		w.transform(across, ofFilter, &to, &halfRows, 1, down.size(), count)
	}
}
