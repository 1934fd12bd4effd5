package kernel

// A large fresh filter is never transformed as a whole, since writing it to memory and reading it back would take
// longer than its products. Each thread transforms a little, and uses that while it is in the cache.
const (
	// bandWeightRows of transformed weights, over all points, are made at a time.
	bandWeightRows = 36 * 128
	// bandTilePoints in a block of tiles pay for transforming the filter again, and their products fit the cache.
	bandTilePoints = 96 * 36
	// outputsPerTile are the outputs for each tile above which it is cheaper to share the input than the filter.
	outputsPerTile = 4
)

// runInBands is Winograd.Run's division of the work, for a filter that each task transforms by itself.
func (g *Winograd) runInBands(t *Team) {
	f := g.Filters
	tiles, threads := g.tiles(), t.Threads()
	chunks := len(f.matrices) / f.points()
	blocks := ceilDiv(tiles*f.points(), bandTilePoints)
	if blocks == 1 && chunks >= threads && g.Out.Channels > outputsPerTile*tiles {
		g.whole = t.shared.Floats(f.points() * g.plane(t.Set, tiles))
		g.blocks = min(threads, tiles)
		t.Run(g.blocks, (*transforming)(g))
		t.Run(chunks, g)
		return
	}
	g.whole = nil
	g.blocks = min(roundUp(blocks, threads), ceilDiv(tiles, t.tileRows))
	t.Run(g.blocks, g)
}

// multiplyInBands computes the products of all points for one chunk of outputs, given that of the first point.
// Each sum takes its terms in the same order as with a whole filter.
func (f *FreshFilters) multiplyInBands(w *Worker, p *Product, s series, chunk int) {
	left := chunk * chunkColumns
	inputs := evenly(f.inputs, bandWeightRows/f.points(), unroll)
	for first := left; first < min(left+chunkColumns, f.outputs); first += w.PanelWidth() {
		for top := 0; top < f.inputs; top += inputs {
			band := Product{A: p.A.From(0, top), Rows: p.Rows, Out: p.Out.From(0, first-left), Finish: Plain}
			f.multiplyBand(w, &band, s, top, min(inputs, f.inputs-top), first)
		}
	}
}

// multiplyBand adds the terms of some inputs, from top on, to the panel of outputs that begins at first.
func (f *FreshFilters) multiplyBand(w *Worker, p *Product, s series, top, inputs, first int) {
	stride := f.stride(w.Set, first)
	plane := oddLines(inputs * stride)
	transformed := w.own[3].Floats(f.points() * plane)
	f.transformBand(w, Matrix(transformed, plane), top, inputs, first)
	nextTop, nextFirst := top+inputs, first
	if nextTop == f.inputs {
		nextTop, nextFirst = 0, min(first+w.PanelWidth(), f.outputs-1)
	}
	tiles, sums := p.A.Data, p.Out.Data
	p.Weights = w.NewPacked(nil, inputs, stride)
	for point := range f.points() {
		p.A.Data = tiles[point*s.aStep:]
		p.Out.Data = sums[point*s.outStep:]
		p.Weights.Data = transformed[point*plane:]
		if top > 0 {
			p.Start = p.Out
		}
		p.Next = p.Weights.Data[plane:]
		if point < f.taps() { // the first products fetch one tap each of the next band
			p.Next = f.source.Place(point*f.inputs+nextTop, nextFirst)
		}
		w.Multiply(p)
	}
}
