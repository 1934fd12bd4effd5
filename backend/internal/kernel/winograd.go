package kernel

import (
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

// Winograd is a convolution with strides of 1 that transforms tiles of its input, and so needs fewer products.
type Winograd struct {
	In, Out Image
	// More are further inputs of In's shape. The filters take them as further channels.
	More    []Operand
	Pad     [2]int
	Filters *Filters
	Bias    []float32
	Finish  Finish
	Sink    Sink

	tilesAcross, tilesPerImage int
	blocks                     int
	// whole is the transform of the input, where threads share it and split the outputs.
	whole []float32
	// bias is Bias in whole vectors.
	bias      []float32
	notFinite atomic.Bool
}

// leastTiles in a block make reading the weights again worth it.
const leastTiles = 24

// Run computes the output. It reports false if that holds infinities or NaN: a transform spreads those over
// a whole tile, so the caller must then convolve directly.
func (g *Winograd) Run(t *Team) bool {
	f := g.Filters
	g.tilesAcross = ceilDiv(g.Out.Width, f.across.outputs)
	g.tilesPerImage = f.tiles(g.Out.Height, g.Out.Width)
	g.notFinite.Store(false)
	g.bias = append(append(g.bias[:0], g.Bias[:g.Out.Channels]...), zeros[:t.lanes]...)
	if f.inBands != nil {
		g.runInBands(t)
		return !g.notFinite.Load()
	}
	tiles := g.tiles()
	stride := g.tileStride(t.Set)
	chunks := len(f.matrices) / f.points()
	threads := t.Threads()
	fewTiles := tiles < 2*leastTiles*threads
	manyOutputs := chunks >= threads && 2*chunks*chunkColumns > tiles
	if fewTiles && manyOutputs { // the threads share the transformed input, and split the outputs
		g.whole = t.shared.Floats(f.points() * g.plane(t.Set, tiles))
		g.blocks = min(t.Parts(tiles*f.points()*stride*transformWork), tiles)
		t.Run(g.blocks, (*transforming)(g))
		t.Run(chunks, g)
	} else { // they split the tiles
		block := max(blocking.transformed/(f.points()*max(stride, f.matrices[0].Columns)), leastTiles)
		g.whole = nil
		g.blocks = min(roundUp(ceilDiv(tiles, block), threads), ceilDiv(tiles, t.tileRows))
		t.Run(g.blocks, g)
	}
	return !g.notFinite.Load()
}

func (g *Winograd) tiles() int { return g.In.Count * g.tilesPerImage }

// plane is the distance between the transformed inputs of two points.
func (g *Winograd) plane(s *Set, tiles int) int {
	return oddLines(tiles * g.tileStride(s))
}

// oddLines pads a count of floats to an odd number of cache lines. Matrices that lie so far apart do not compete
// for the same places in the cache.
func oddLines(floats int) int {
	const line = memory.Line / floatBytes
	return roundUp(floats, 2*line) + line
}

// transforming is the job that transforms the whole input.
type transforming Winograd

func (j *transforming) Do(w *Worker, task int) {
	g := (*Winograd)(j)
	first, end := Share(g.tiles(), g.blocks, task)
	to := g.whole[first*g.tileStride(w.Set):]
	g.transformInput(w, to, g.plane(w.Set, g.tiles()), first, end)
	g.narrowTiles(w, to, g.plane(w.Set, g.tiles()), end-first)
}

// Do computes one chunk of the outputs for all tiles, or all chunks for one block of tiles.
func (g *Winograd) Do(w *Worker, task int) {
	if g.whole != nil {
		g.multiply(w, g.whole, task, 0, g.tiles())
		return
	}
	unit := w.tileRows
	if g.tiles() < leastTiles { // so few would be shared unevenly
		unit = 1
	}
	first, end := shareInUnits(g.tiles(), unit, g.blocks, task)
	plane := g.plane(w.Set, end-first)
	transformed := w.own[0].Floats(g.Filters.points() * plane)
	g.transformInput(w, transformed, plane, first, end)
	g.narrowTiles(w, transformed, plane, end-first)
	for chunk := range len(g.Filters.matrices) / g.Filters.points() {
		g.multiply(w, transformed, chunk, first, end)
	}
}

// multiply takes transformed tiles through one chunk of the filters, and back into the output.
func (g *Winograd) multiply(w *Worker, transformed []float32, chunk, first, end int) {
	f := g.Filters
	tiles := end - first
	weights := f.matrices[chunk*f.points()]
	columns := weights.Columns
	plane := oddLines(tiles * columns)
	products := w.own[1].Floats(f.points() * plane)
	product := Product{
		A:       Matrix(transformed, g.tileStride(w.Set)),
		Rows:    tiles,
		Weights: weights,
		Out:     Matrix(products, columns),
		Finish:  Plain,
	}
	points := series{count: f.points(), aStep: g.plane(w.Set, tiles), outStep: plane}
	if f.inBands != nil {
		f.inBands.multiplyInBands(w, &product, points, chunk)
	} else {
		w.multiplyPoints(&product, points)
	}

	left := chunk * chunkColumns
	channels := min(columns, g.Out.Channels-left)
	for s := range g.strips(first, end, g.pieceTiles(columns)) {
		rows := g.transformOutput(w, products[s.first*columns:], plane, s.tiles, columns)
		if !f.hasFiniteCorners(rows, s.tiles, columns) {
			g.notFinite.Store(true)
		}
		count := min(s.tiles*f.across.outputs, g.Out.Width-s.x)
		for row := range min(f.down.outputs, g.Out.Height-s.y) {
			pixel := (s.n*g.Out.Height+s.y+row)*g.Out.Width + s.x
			out, sums := g.Out.From(pixel, left), Matrix(rows.Data[row*rows.Stride:], columns)
			w.finish(out, sums, count, channels, g.bias[left:], g.Finish.From(pixel, left))
		}
	}
	if g.Sink != nil {
		g.hand(w, first, end, left, channels)
	}
}

// hand gives the Sink some channels of the tiles [first, end), in runs of pixels that are as long as they can be.
func (g *Winograd) hand(w *Worker, first, end, left, channels int) {
	f, out := g.Filters, &g.Out
	start, length := 0, 0
	flush := func() {
		if length > 0 {
			g.Sink.Take(w, out.From(start, left), start, length, left, channels)
		}
	}
	for s := range g.strips(first, end, g.tilesAcross) {
		count := min(s.tiles*f.across.outputs, out.Width-s.x)
		for row := range min(f.down.outputs, out.Height-s.y) {
			pixel := (s.n*out.Height+s.y+row)*out.Width + s.x
			if pixel != start+length {
				flush()
				start, length = pixel, 0
			}
			length += count
		}
	}
	flush()
}
