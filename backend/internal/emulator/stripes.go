package emulator

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"

// stripe is the lines [first, end) of a convolution's padded images, as floats.
type stripe struct {
	data       []float32
	first, end int
}

// linesOf gives the lines of the images that a block reads. They reach to those of the next block,
// so that NINF is found in any line, however the work is shared.
func (e *applying) linesOf(block int) (first, end int) {
	p, out := &e.product, e.out[0].dims
	lineOf := func(pixel int) int {
		row := pixel / out[2]
		return row/out[1]*e.image.Height + row%out[1]*p.Stride[0]
	}
	top, bottom := e.rowsOf(block)
	return lineOf(top), max(lineOf(bottom-1)+p.Kernel[0], lineOf(bottom))
}

// moveToStripe makes the box of a block read from a stripe. If the one that is held lacks its lines, it converts
// another, which also serves as many of the blocks before endBlock as fit.
func (e *applying) moveToStripe(w *kernel.Worker, b *box, held *stripe, block, endBlock int) {
	lineStep := b.a.Stride
	first, end := e.linesOf(block)
	if end > held.end {
		for next := block + 1; next < endBlock; next++ {
			_, further := e.linesOf(next)
			if (further-first)*lineStep > stripeFloats {
				break
			}
			end = further
		}
		*held = stripe{data: w.Scratch[1].Floats((end - first) * lineStep), first: first, end: end}
		(*Emulator)(e).readLines(w, held.data, first, end)
	}
	b.a.Data = held.data
	for i := range b.starts { // no other block has these
		b.starts[i] -= held.first * lineStep
	}
}
