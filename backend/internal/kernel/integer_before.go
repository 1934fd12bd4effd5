package kernel

// MostLayersBefore is the length of the longest chain of IntLayer.Before.
const MostLayersBefore = 2

// depth counts the layers before one.
func (l *IntLayer) depth() int {
	if l.Before == nil {
		return 0
	}
	return 1 + l.Before.depth()
}

// madeBytes is how much the layers before one make for each of its pixels.
func (l *IntLayer) madeBytes() int {
	if l.Before == nil {
		return 0
	}
	return (l.In.Channels + l.Before.madeBytes()) * l.Stride[0] * l.Stride[1]
}

// OverlapPays reports whether a layer whose windows overlap should compute the one before it, although neighbouring
// blocks then both compute some rows of that. terms is the length of that layer's sums.
func (t *Team) OverlapPays(g Geometry, in IntImage, terms int) bool {
	const mostRepeatedTerms = 40 // for each element, which take as long as its way through memory
	shared := g.reach(0, 1) - g.Stride[0]
	rowsInBlock := min(in.Count*in.Height/t.Threads(), largeBlockBytes/(in.Width*in.Channels))
	return rowsInBlock > 2*shared && terms*shared <= mostRepeatedTerms*rowsInBlock
}

// inputRows is where a block finds the pixels of its layer's input, from one on.
type inputRows struct {
	Bytes
	first int
}

// input computes what a block reads of the layer before. Its rows are whole, but what no window reads has any value.
func (l *IntLayer) input(w *Worker, block intBlock) inputRows {
	if l.Before == nil {
		return inputRows{l.In.Bytes, 0}
	}
	width := l.In.Width
	first := l.inputPixel(block.first, 0, 0)
	end := min(l.inputPixel(block.end-1, l.reach(0, 1)-1, l.reach(1, 1)), l.In.Height*width)
	from, to := first, end
	if l.In.Height > 1 || l.Out.Height > 1 {
		top := block.first/l.Out.Width*l.Stride[0] - l.Pad[0]
		bottom := l.reach(0, ceilDiv(block.end, l.Out.Width)) - l.Pad[0]
		from, to = min(max(top, 0), l.In.Height)*width, min(max(bottom, 0), l.In.Height)*width
	}
	image := block.image * l.In.Height * width
	made := ScratchBytes(&w.made[l.depth()-1], 1, max(to-from, 0)*l.In.Channels+stagedSlack)
	made.Stride = l.In.Channels
	if first < end {
		l.Before.computeRange(w, made.From(first-from, 0), image+first, image+end)
	}
	return inputRows{made, image + from}
}

// inputPixel gives the pixel of the input that lies some rows and columns from the corner of an output's window.
// A place in the padding gives the next pixel.
func (l *IntLayer) inputPixel(output, rows, columns int) int {
	y := output/l.Out.Width*l.Stride[0] - l.Pad[0] + rows
	x := output%l.Out.Width*l.Stride[1] - l.Pad[1] + columns
	switch {
	case y < 0:
		return 0
	case y >= l.In.Height:
		return l.In.Height * l.In.Width
	}
	return y*l.In.Width + min(max(x, 0), l.In.Width)
}

// computeRange computes all columns of the pixels [first, end), which may be of several images.
func (l *IntLayer) computeRange(w *Worker, out Bytes, first, end int) {
	pixels := l.Out.Height * l.Out.Width
	most := end - first
	if l.Before == nil {
		most = evenly(most, l.mostPixels(l.Filter.weightBytes()), blockUnit)
	}
	for pixel := first; pixel < end; {
		block := intBlock{image: pixel / pixels, first: pixel % pixels}
		count := min(end-pixel, pixels-block.first, most)
		block.end = block.first + count
		w.holds = stagedBlock{} // a layer that runs within another does not count its runs
		l.computeBlock(w, out.From(pixel-first, 0), block, 0, l.Filter.panels)
		pixel += count
	}
}
