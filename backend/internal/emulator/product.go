package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Weights come anew with each instruction. So they are converted a band at a time, and used while in the cache.
const (
	// bandRows is the rows of weights in a band.
	bandRows = 192
	// mostProductRows in a block make converting the weights for each block cheap, and still fit the cache.
	mostProductRows = 192
	// rowUnit is a whole number of the tiles of most products' kernels.
	rowUnit = 6
)

// product is a convolution or a matrix product, and how it is divided.
type product struct {
	kernel.Geometry
	finish kernel.Finish
	// starts has the place in the image of each output pixel's window. It is empty if the product is pointwise.
	starts []int
	// A task computes one block of rows for one part of the columns.
	blocks, parts int
	// runs has each task's stretches of a window.
	runs [][mostRuns]kernel.Run
}

// mostRuns is the most rows of a window that a band reaches.
const mostRuns = bandRows

func ceilDiv(x, by int) int { return (x + by - 1) / by }

// applyWeights convolves input 1 with input 2, whose pixels are the terms of each sum, and adds input 3.
func (e *Emulator) applyWeights(g kernel.Geometry, padded machine.Dims, finish kernel.Finish) {
	p := &e.product
	p.Geometry = g
	p.finish = finish
	p.starts = p.starts[:0]
	rows, depth, columns := e.out[0].pixels(), e.in[1].pixels(), e.in[1].dims[3]
	wanted := e.team.Parts((rows + kernel.ElementWork) * (depth + kernel.ElementWork) * columns)
	threads := min(e.team.Threads(), wanted)
	p.blocks = ceilDiv(rows, mostProductRows)
	p.parts = 1
	groups := groupsOf(columns)
	switch {
	case columns <= rows || groups < threads:
		p.blocks = min(ceilDiv(p.blocks, threads)*threads, ceilDiv(rows, rowUnit))
	case g == kernel.Pointwise: // each part converts the input again
		p.parts = threads
	default:
		p.parts = min(wanted, groups)
	}
	if g != kernel.Pointwise { // otherwise each pixel is converted when it is needed
		e.image = imageOf(nil, padded)
		e.pad = g.Pad
		if p.parts > 1 { // otherwise each task converts its own stripes
			e.readImage(padded, g.Pad)
		}
		e.listWindows()
	}
	e.tasks = min(p.blocks*p.parts, wanted)
	if len(p.runs) < e.tasks {
		p.runs = make([][mostRuns]kernel.Run, e.tasks)
	}
	e.team.Run(e.tasks, (*applying)(e))
}

func (e *Emulator) listWindows() {
	p, image, out := &e.product, &e.image, e.out[0].dims
	for n := range out[0] {
		for y := range out[1] {
			first := (n*image.Height + y*p.Stride[0]) * image.Width
			for x := range out[2] {
				p.starts = append(p.starts, (first+x*p.Stride[1])*image.Stride)
			}
		}
	}
}

// applying is the job of applyWeights.
type applying Emulator

// rowsOf gives the rows of a block.
func (e *applying) rowsOf(block int) (top, bottom int) {
	rows, blocks := e.out[0].pixels(), e.product.blocks
	top, bottom = kernel.Share(ceilDiv(rows, rowUnit), blocks, block%blocks)
	return top * rowUnit, min(bottom*rowUnit, rows)
}

func (e *applying) Do(w *kernel.Worker, task int) {
	p := &e.product
	depth, columns := e.in[1].pixels(), e.in[1].dims[3]
	first, end := kernel.Share(p.blocks*p.parts, e.tasks, task)
	var held stripe
	for i := first; i < end; i++ {
		top, bottom := e.rowsOf(i)
		b := box{top: top, rows: bottom - top, depth: depth, finish: p.finish}
		if len(p.starts) == 0 {
			stride := depth + lineFloats // a power of two would crowd the rows in the cache
			b.a = kernel.Matrix(w.Scratch[1].Floats(b.rows*stride), stride)
			e.in[0].Fill(w, b.a, b.top, b.rows)
		} else {
			b.a = kernel.Matrix(e.image.Data, e.image.Width*e.image.Stride)
			b.starts = p.starts[b.top:][:b.rows]
			b.windowRow = p.Kernel[1] * e.image.Stride
			b.runs = p.runs[task][:0]
			if p.parts == 1 {
				e.moveToStripe(w, &b, &held, i, end)
			}
		}
		left, right := kernel.Share(groupsOf(columns), p.parts, i/p.blocks)
		for group := left; group < right; group++ {
			column := group * stickColumns
			sums, _ := (*Emulator)(e).multiplyBox(w, &b, column, true)
			e.out[0].Take(w, sums, b.top, b.rows, column, min(stickColumns, columns-column))
		}
	}
}

// lineFloats is the widest vector.
const lineFloats = 16

// box is some rows of a product.
type box struct {
	top, rows int
	// stack chooses among several matrices of weights, which have depth rows each.
	stack, depth int
	// a has the rows. If there are starts, it is an image, and its stride leads to the next row of a window.
	a         kernel.Operand
	starts    []int
	windowRow int
	runs      []kernel.Run
	finish    kernel.Finish
}

// stretches gives where the terms [first, end) of a window lie.
func (b *box) stretches(first, end int) []kernel.Run {
	runs := b.runs
	for first < end {
		within := first % b.windowRow
		length := min(b.windowRow-within, end-first)
		runs = append(runs, kernel.Run{Offset: first/b.windowRow*b.a.Stride + within, Length: length})
		first += length
	}
	return runs
}

// multiplyBox computes one group of columns. It also gives those of input 3, which it adds if that is asked for.
func (e *Emulator) multiplyBox(w *kernel.Worker, b *box, column int, adds bool) (sums, operand kernel.Operand) {
	weights := &e.in[1]
	columns := min(stickColumns, weights.dims[3]-column)
	space := w.Scratch[2].Floats((b.rows + 1) * stickColumns)
	operand = e.in[2].read(w, kernel.Matrix(space[:stickColumns], 0), b.stack, 1, column, columns)
	sums = kernel.Matrix(space[stickColumns:], stickColumns)
	p := kernel.Product{A: b.a, Rows: b.rows, Offsets: b.starts, Out: sums, Finish: kernel.Plain}
	if adds {
		p.Start = operand
	}
	band := ceilDiv(b.depth, ceilDiv(b.depth, bandRows))
	for first := 0; first < b.depth; first += band {
		depth := min(band, b.depth-first)
		pixel := b.stack*b.depth + first
		p.Weights = w.NewPacked(w.Scratch[0].Floats(w.PackedSize(depth, columns)), depth, columns)
		weights.pack(w, &p.Weights, pixel, column)
		if b.starts == nil {
			p.A = b.a.From(0, first)
		} else {
			p.Runs = b.stretches(first, first+depth)
		}
		if first+depth == b.depth {
			p.Finish = b.finish
		}
		p.Next = weights.Place(pixel+depth-1, column)[stickBytes/floatBytes:] // fetched while this band is in use
		w.Multiply(&p)
		p.Start = sums
	}
	return sums, operand
}

// pack converts one group of columns, from a pixel on, into panels.
func (s *sticks) pack(w *kernel.Worker, to *kernel.Packed, pixel, column int) {
	for i := range to.Panels() {
		panel, first, columns := to.Panel(i)
		s.read(w, panel, pixel, to.Depth, column+first, columns)
	}
}
