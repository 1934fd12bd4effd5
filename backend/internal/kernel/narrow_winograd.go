package kernel

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// narrowWork estimates the work of narrowing one element, in multiply-accumulates of float32.
const narrowWork = 6

// cachedFilters is the most floats of transformed filters that stay in the second cache from one block to the next.
const cachedFilters = 200 << 10

// ChooseTiling gives the fastest of three ways to convolve: a tiling in float32, which the caller has chosen,
// a narrow tiling, and the narrow direct convolution. Like that choice, it depends only on shapes.
func (n *Narrow) ChooseTiling(inFloat32 Tiling, g Geometry, inputs int, out Image) (best Tiling, ok bool) {
	columns := roundUp(out.Channels, maxLanes)
	// products estimates the work of multiplying some rows by each of count matrices, in float32.
	products := func(rows, count int) int { return count * inputs * columns * (rows + streamWork) }
	transforms := func(t Tiling) int {
		return t.tiles(out.Height, out.Width) * t.points() * (inputs + columns) * transformWork
	}
	pixels := out.Height * out.Width
	least := products(pixels, g.Kernel[0]*g.Kernel[1])/n.speedup + pixels*inputs*narrowWork
	work := products(inFloat32.tiles(out.Height, out.Width), inFloat32.points()) + transforms(inFloat32)
	parts := inFloat32.parts(g.Kernel)
	count := parts[0] * parts[1]
	work *= count
	if count*inFloat32.points()*inputs*columns > cachedFilters {
		work += work / 2
	}
	if work < least {
		best, least = inFloat32, work
	}
	t := Tiling{down: gentleScheme(g.Kernel[0]), across: gentleScheme(g.Kernel[1]), narrow: n}
	if t.down != nil && t.across != nil && n.depthUnit == 1 {
		tiles := t.tiles(out.Height, out.Width)
		work = products(tiles, t.points())/n.speedup + transforms(t) + tiles*t.points()*inputs*narrowWork
		if work < least*3/4 { // it rounds more, so it must save a quarter
			best = t
		}
	}
	return best, best != Tiling{}
}

// gentleScheme gives the scheme for an axis whose transforms hardly magnify a rounding, or nil. F(2,3) only adds and
// halves. The larger ones would leave a narrow result few good bits.
func gentleScheme(taps int) *scheme {
	const mostSize = 4
	for _, s := range schemesFor(taps) {
		if s.taps == taps && s.size() <= mostSize {
			return s
		}
	}
	return nil
}

// newNarrowFilters is NewFilters for a narrow tiling. It transforms in float32, and rounds only the results.
func newNarrowFilters(team *Team, t Tiling, data, filter []float32, kernel [2]int, inputs, outputs int) *Filters {
	wide := Tiling{down: t.down, across: t.across}
	f := &Filters{Tiling: t}
	space := make([]float32, wide.Size(team.Set, kernel, inputs, min(outputs, chunkColumns)))
	depth := kernel[0] * kernel[1] * inputs
	for first := 0; first < outputs; first += chunkColumns {
		columns := min(chunkColumns, outputs-first)
		some := NewFilters(team, wide, space, filter[first*depth:], kernel, inputs, columns)
		chunk := some.matrices
		f.offsets = some.offsets
		for _, m := range chunk {
			f.matrices = append(f.matrices, t.narrow.NewPacked(data, m.Depth, m.Columns))
			data = data[t.narrow.PackedSize(m.Depth, m.Columns):]
		}
		narrowed := f.matrices[len(f.matrices)-len(chunk):]
		team.Run(len(chunk), JobFunc(func(w *Worker, point int) { w.narrowMatrix(&narrowed[point], &chunk[point]) }))
	}
	return f
}

// narrowMatrix fills a narrow matrix from one in float32.
func (w *Worker) narrowMatrix(to, from *Packed) {
	turned := w.window.Floats(from.Columns * from.Depth)
	for panel := range from.Panels() {
		first := panel * from.width
		axes := [2]strided.Axis{
			{Size: min(from.width, from.Columns-first), From: 1, To: from.Depth},
			{Size: from.Depth, From: from.stride(first), To: 1},
		}
		start := first * from.Depth
		box := strided.Copy{Axes: axes[:]}
		box.Run(tensors.Cast[byte](turned[start:]), tensors.Cast[byte](from.Data[start:]), floatBytes)
		w.FillNarrow(to, panel, turned)
	}
}

// narrowTiles turns transformed tiles into words where they lie, if the filters are narrow.
func (g *Winograd) narrowTiles(w *Worker, transformed []float32, plane, tiles int) {
	f := g.Filters
	if f.narrow == nil || tiles == 0 {
		return
	}
	for point := range f.points() {
		rows := Matrix(transformed[point*plane:], g.tileStride(w.Set))
		f.narrow.narrow(w, rows, rows, tiles, f.matrices[0].Depth)
	}
}

// multiplyPoints computes the products of all points, whose rows narrowTiles has seen.
func (w *Worker) multiplyPoints(p *Product, s series) {
	n := p.Weights.narrow
	if n == nil {
		w.multiplyEach(p, s)
		return
	}
	w.inWords = *p
	w.inWords.Weights = p.Weights.inWords()
	n.multiply(w, &w.inWords, s)
}
