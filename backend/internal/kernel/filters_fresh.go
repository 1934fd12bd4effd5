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
	// mixing has a row for each point, which says how much of each tap that takes.
	mixing []float32
	data   memory.Buffer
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
	f.mixing = f.mixing[:0]
	for point := range t.points() {
		for _, down := range t.down.filter[point/t.across.size()] {
			for _, across := range t.across.filter[point%t.across.size()] {
				f.mixing = append(f.mixing, float32(down*across))
			}
		}
	}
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
	inputs := min(freshInputs, f.inputs-top)
	plain, stride := f.readTaps(w, top, inputs, first)
	chunk := &f.matrices[first/chunkColumns*f.points()]
	out := Matrix(chunk.Data[first%chunkColumns*f.inputs+top*stride:], f.inputs*chunk.Columns)
	f.mix(w, out, plain, 0, f.points(), inputs, stride)
}

// readTaps gives a matrix for each of some inputs, with a row for each tap, of the panel that begins at first.
func (f *FreshFilters) readTaps(w *Worker, top, inputs, first int) (plain []float32, stride int) {
	columns := min(w.PanelWidth(), f.outputs-first)
	stride = roundUp(columns, w.lanes)
	plain = w.own[2].Floats(inputs * f.taps() * stride)
	if columns < stride {
		clear(plain)
	}
	for tap := range f.taps() {
		f.source.Give(w, Matrix(plain[tap*stride:], f.taps()*stride), tap*f.inputs+top, inputs, first, columns)
	}
	return plain, stride
}

// mix transforms what readTaps gave, into a row of out for each of some points.
// The taps of each input are the weights of a product with the mixing.
func (f *FreshFilters) mix(w *Worker, out Operand, plain []float32, firstPoint, points, inputs, stride int) {
	w.multiplyEach(&Product{
		A:       Matrix(f.mixing[firstPoint*f.taps():], f.taps()),
		Rows:    points,
		Weights: w.NewPacked(plain, f.taps(), stride),
		Out:     out,
		Finish:  Plain,
	}, series{count: inputs, outStep: stride})
}
