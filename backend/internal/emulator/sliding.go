package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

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
	image := &e.image
	in := e.in[0].dims
	height, width, channels := in[1], in[2], in[3]
	top, left := e.pad[0], e.pad[1]
	first, end := kernel.Share(image.Count*image.Height, e.tasks, task)
	for row := first; row < end; row++ {
		line := image.From(row*image.Width, 0).Data[:image.Width*channels]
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
		In:       e.readImage(e.in[0].dims, [2]int{}),
		Out:      imageOf(nil, e.out[0].dims),
		Geometry: g,
	}
	if e.function == isa.AvgPool {
		e.window.Kind = kernel.Average
	}
	e.slideWindow()
}

// slideWindow computes the output with e.window.
func (e *Emulator) slideWindow() {
	e.run(e.out[0].dims[0]*e.out[0].dims[1], e.out[0].pixels()*e.window.Work(), (*sliding)(e))
}

// sliding is the job of slideWindow.
type sliding Emulator

func (e *sliding) Do(w *kernel.Worker, task int) {
	out := e.out[0].dims
	line := kernel.Matrix(w.Scratch[0].Floats(out[2]*out[3]), out[3])
	first, end := kernel.Share(out[0]*out[1], e.tasks, task)
	for row := first; row < end; row++ {
		e.window.Fill(w, line, row*out[2], out[2])
		e.out[0].Take(w, line, row*out[2], out[2], 0, out[3])
	}
}
