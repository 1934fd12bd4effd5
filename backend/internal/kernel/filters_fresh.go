package kernel

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"

// FilterSource gives a filter as a matrix, with a row for each tap and input, and a column for each output.
type FilterSource interface {
	Give(w *Worker, to Operand, firstRow, rows, firstColumn, columns int)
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

// freshInputs are transformed at a time, so that their taps stay in the first cache.
const freshInputs = 16

// Splits reports whether the tiling takes a kernel in several parts.
func (t Tiling) Splits(kernel [2]int) bool { return t.parts(kernel) != [2]int{1, 1} }

// Transform replaces the Filters. The tiling must not split the kernel.
func (f *FreshFilters) Transform(team *Team, t Tiling, source FilterSource, inputs, outputs int) {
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
	team.Run(ceilDiv(outputs, team.PanelWidth())*ceilDiv(inputs, freshInputs), f)
}

func (f *FreshFilters) layOut(s *Set) {
	data := f.data.Floats(f.Size(s, [2]int{f.down.taps, f.across.taps}, f.inputs, f.outputs))
	f.matrices = f.matrices[:0]
	for first := 0; first < f.outputs; first += chunkColumns {
		columns := roundUp(min(chunkColumns, f.outputs-first), s.lanes)
		for range f.points() {
			f.matrices = append(f.matrices, s.NewPacked(data, f.inputs, columns))
			data = data[f.inputs*columns:]
		}
	}
}

// Do transforms some inputs of one panel. The taps of each input are the weights of a product with the mixing.
func (f *FreshFilters) Do(w *Worker, task int) {
	bands := ceilDiv(f.inputs, freshInputs)
	first, top := task/bands*w.PanelWidth(), task%bands*freshInputs
	inputs, columns := min(freshInputs, f.inputs-top), min(w.PanelWidth(), f.outputs-first)
	taps, stride := f.down.taps*f.across.taps, roundUp(columns, w.lanes)
	plain := w.own[0].Floats(inputs * taps * stride)
	if columns < stride {
		clear(plain)
	}
	for tap := range taps {
		f.source.Give(w, Matrix(plain[tap*stride:], taps*stride), tap*f.inputs+top, inputs, first, columns)
	}

	chunk := &f.matrices[first/chunkColumns*f.points()]
	out := Matrix(chunk.Data[first%chunkColumns*f.inputs+top*stride:], f.inputs*chunk.Columns)
	atOnce := 1
	if stride == w.PanelWidth() { // the inputs are then the panels of one matrix
		atOnce = inputs
	}
	for i := 0; i < inputs; i += atOnce {
		w.Multiply(&Product{
			A:       Matrix(f.mixing, taps),
			Rows:    f.points(),
			Weights: w.NewPacked(plain[i*taps*stride:], taps, atOnce*stride),
			Out:     out.From(0, i*stride),
			Finish:  Plain,
		})
	}
}
