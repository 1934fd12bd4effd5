package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// Each instruction must transform its filter anew. That pays if the result is used enough.
const (
	// leastPixels of an output pay if it has a whole group of channels, and manyPixels pay in any case.
	leastPixels = 140
	manyPixels  = 280
)

// tilingFor chooses by the shapes of one image, so that its result does not depend on its batch.
func (e *Emulator) tilingFor(g kernel.Geometry) (tiling kernel.Tiling, pays bool) {
	out := imageOf(nil, e.out[0].dims)
	inputs, pixels := e.in[0].dims[3], out.Height*out.Width
	isLarge := pixels >= manyPixels || pixels >= leastPixels && out.Channels >= stickColumns
	if !isLarge || g.Kernel == kernel.Pointwise.Kernel {
		return tiling, false
	}
	tiling, pays = kernel.ChooseTiling(g, 1, inputs, out)
	return tiling, pays && !tiling.Splits(g.Kernel)
}

// looksTrained judges a filter by a sample. The sums of round weights may be exact, and must then stay so.
func (s *sticks) looksTrained(w *kernel.Worker) bool {
	const sampledRows = 8
	columns := min(s.dims[3], stickColumns)
	rows := min(s.pixels(), sampledRows)
	sample := s.read(w, kernel.Matrix(w.Scratch[0].Floats(rows*columns), columns), 0, rows, 0, columns)
	return tensors.HasUnround(sample.Data, len(sample.Data)/2)
}

// Give reads a box of a filter.
func (s *sticks) Give(w *kernel.Worker, to kernel.Operand, pixel, pixels, column, columns int) {
	s.read(w, to, pixel, pixels, column, columns)
}

// Place gives the memory of a filter from an element's stick on.
func (s *sticks) Place(pixel, column int) []float32 {
	return tensors.Cast[float32](s.from(pixel, column))
}

// convolveByTiles uses Winograd's method. It reports false where that does not pay, or would spread a NINF.
func (e *Emulator) convolveByTiles(g kernel.Geometry, finish kernel.Finish) bool {
	tiling, pays := e.tilingFor(g)
	if !pays || !e.in[1].looksTrained(e.team.Caller()) {
		return false
	}
	out := e.out[0].dims
	bias := e.weights.Floats(out[3])
	e.in[2].Fill(e.team.Caller(), kernel.Matrix(bias, 0), 0, 1)
	e.filters.Transform(e.team, tiling, &e.in[1], e.in[0].dims[3], imageOf(nil, out))
	k := &e.winograd
	k.In = e.readImage(e.in[0].dims, [2]int{})
	k.Out = imageOf(e.results.Floats(out.Elements()), out)
	k.Pad = g.Pad
	k.Filters = &e.filters.Filters
	k.Bias = bias
	k.Finish = finish
	k.Sink = &e.out[0]
	isFinite := k.Run(e.team) // this may be the first to read the filter
	return isFinite && !e.violated.Load()
}
