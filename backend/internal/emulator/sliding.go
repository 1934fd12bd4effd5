package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// stripeFloats of a large image are converted at a time, and used while they are in the second cache.
const stripeFloats = 96 << 10

func imageOf(data []float32, d machine.Dims) kernel.Image {
	return kernel.NewImage(data, d[0], d[1], d[2], d[3])
}

// geometry gives the instruction's window, and the input's size with its padding.
func (e *Emulator) geometry() (g kernel.Geometry, padded machine.Dims) {
	s := e.operands.Sliding(e.function)
	g = kernel.Pointwise
	padded = e.in[0].dims
	for axis := range 2 {
		g.Kernel[axis] = s.Window[axis]
		g.Stride[axis] = max(s.Stride[axis], 1)
		reach := (e.out[0].dims[1+axis]-1)*g.Stride[axis] + g.Kernel[axis]
		padding := max(reach-padded[1+axis], 0)
		g.Pad[axis] = padding / 2
		padded[1+axis] += padding
	}
	return g, padded
}

// readImage converts input 1 into an image of the given size, in which it starts at pad.
func (e *Emulator) readImage(size machine.Dims, pad [2]int) kernel.Image {
	e.image = imageOf(e.dense.Floats(size.Elements()), size)
	e.pad = pad
	e.run(size[0]*size[1], size.Elements()*kernel.ElementWork, (*reading)(e))
	return e.image
}

// reading is the job of readImage.
type reading Emulator

func (e *reading) Do(w *kernel.Worker, task int) {
	first, end := kernel.Share(e.image.Count*e.image.Height, e.tasks, task)
	(*Emulator)(e).readLines(w, e.image.From(first*e.image.Width, 0).Data, first, end)
}

// readLines converts the rows [first, end) of all the images that e.image describes.
func (e *Emulator) readLines(w *kernel.Worker, to []float32, first, end int) {
	image := &e.image
	in := e.in[0].dims
	height, width, channels := in[1], in[2], in[3]
	top, left := e.pad[0], e.pad[1]
	for row := first; row < end; row++ {
		line := to[(row-first)*image.Width*channels:][:image.Width*channels]
		n := row / image.Height
		y := row%image.Height - top
		if y < 0 || y >= height {
			clear(line)
			continue
		}
		clear(line[:left*channels])
		clear(line[(left+width)*channels:])
		e.in[0].Fill(w, kernel.Matrix(line[left*channels:], channels), (n*height+y)*width, width)
	}
}

func (e *Emulator) convolve() {
	g, padded := e.geometry()
	finish := kernel.Plain
	if e.operands.Parameters[0]&isa.ConvolutionRelu != 0 {
		finish.Params = relu(e.operands.Parameters[3])
	}
	if e.in[1].isDiagonal() && e.convolveDiagonally(g, finish.Params) {
		return
	}
	if !e.convolveByTiles(g, finish) {
		e.applyWeights(g, padded, finish)
	}
}

func (e *Emulator) pool() {
	g, _ := e.geometry()
	e.window = kernel.Window{
		Kind:     kernel.Peak,
		In:       imageOf(nil, e.in[0].dims),
		Out:      imageOf(nil, e.out[0].dims),
		Geometry: g,
	}
	if e.function == isa.AvgPool {
		e.window.Kind = kernel.Average
	}
	e.slideWindow()
}

// slideWindow computes the output with e.window, whose images have no data.
func (e *Emulator) slideWindow() {
	out := &e.out[0]
	e.tasks = min(e.team.Parts(out.pixels()*e.window.Work()), out.dims[0]*out.dims[1])
	if len(e.stripes) < e.tasks {
		e.stripes = make([]kernel.Window, e.tasks)
	}
	e.team.Run(e.tasks, (*sliding)(e))
}

// sliding is the job of slideWindow.
type sliding Emulator

func (e *sliding) Do(w *kernel.Worker, task int) {
	v := &e.window
	height := v.Out.Height
	most := max(stripeFloats/(v.In.Width*v.In.Channels*v.Stride[0]), 1)
	first, end := kernel.Share(v.Out.Count*height, e.tasks, task)
	for first < end {
		rows := min(most, end-first, height-first%height)
		e.slideStripe(w, &e.stripes[task], first/height, first%height, rows)
		first += rows
	}
}

// slideStripe computes some rows of the image n, from y on, with a window over just the input that they need.
func (e *sliding) slideStripe(w *kernel.Worker, stripe *kernel.Window, n, y, rows int) {
	v := &e.window
	origin := y*v.Stride[0] - v.Pad[0]
	top := max(origin, 0)
	// Rows that no window covers are read too, so that NINF in them is found however the work is shared.
	bottom := min(origin+(rows-1)*v.Stride[0]+max(v.Kernel[0], v.Stride[0]), v.In.Height)
	if y+rows == v.Out.Height {
		bottom = v.In.Height
	}
	*stripe = *v
	stripe.Pad[0] = top - origin
	pixels := (bottom - top) * v.In.Width
	stripe.In = kernel.NewImage(w.Scratch[1].Floats(pixels*v.In.Channels), 1, bottom-top, v.In.Width, v.In.Channels)
	stripe.Out = kernel.NewImage(nil, 1, rows, v.Out.Width, v.Out.Channels)
	e.in[0].Fill(w, stripe.In.Operand, (n*v.In.Height+top)*v.In.Width, pixels)

	width, channels := v.Out.Width, v.Out.Channels
	line := kernel.Matrix(w.Scratch[0].Floats(width*channels), channels)
	for row := range rows {
		stripe.Fill(w, line, row*width, width)
		e.out[0].Take(w, line, (n*v.Out.Height+y+row)*width, width, 0, channels)
	}
}
