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
	g, padded = kernel.Pointwise, e.in[0].dims
	for axis := range 2 {
		g.Kernel[axis], g.Stride[axis] = s.Window[axis], max(s.Stride[axis], 1)
		total := max((e.out[0].dims[1+axis]-1)*g.Stride[axis]+g.Kernel[axis]-padded[1+axis], 0)
		g.Pad[axis], padded[1+axis] = total/2, padded[1+axis]+total
	}
	return g, padded
}

// readImage converts input 1 into an image of the given size, in which it starts at pad.
func (e *Emulator) readImage(size machine.Dims, pad [2]int) kernel.Image {
	e.image, e.pad = imageOf(e.dense.Floats(size.Elements()), size), pad
	e.run(size[0]*size[1], size.Elements()*kernel.ElementWork, (*reading)(e))
	return e.image
}

// reading is the job of readImage.
type reading Emulator

func (e *reading) Do(w *kernel.Worker, task int) {
	image, in := &e.image, e.in[0].dims
	first, end := kernel.Share(image.Count*image.Height, e.tasks, task)
	for row := first; row < end; row++ {
		line, y := image.From(row*image.Width, 0).Data[:image.Width*in[3]], row%image.Height-e.pad[0]
		if y < 0 || y >= in[1] {
			clear(line)
			continue
		}
		clear(line[:e.pad[1]*in[3]])
		clear(line[(e.pad[1]+in[2])*in[3]:])
		e.in[0].Fill(w, kernel.Matrix(line[e.pad[1]*in[3]:], in[3]), (row/image.Height*in[1]+y)*in[2], in[2])
	}
}

func (e *Emulator) convolve() {
	g, padded := e.geometry()
	finish := kernel.Plain
	if e.operands.Parameters[0]&isa.ConvolutionRelu != 0 {
		finish.Params = relu(e.operands.Parameters[3])
	}
	e.applyWeights(g, padded, finish)
}

// applyWeights convolves input 1 with input 2, whose pixels are the terms of each sum, and adds input 3.
func (e *Emulator) applyWeights(g kernel.Geometry, padded machine.Dims, finish kernel.Finish) {
	c, depth, columns := &e.convolution, e.in[1].pixels(), e.in[1].dims[3]
	c.Weights = e.team.NewPacked(e.packed.Floats(e.team.PackedSize(depth, columns)), depth, columns)
	e.run(groupsOf(columns), depth*columns*kernel.ElementWork, (*packing)(e))
	c.Start = e.in[2].read(e.team.Caller(), kernel.Matrix(e.bias.Floats(columns), 0), 0, 1, 0, columns)
	if g == kernel.Pointwise {
		c.In, c.Source = imageOf(nil, padded), &e.in[0]
	} else {
		c.In, c.Source = e.readImage(padded, g.Pad), nil
	}
	g.Pad = [2]int{}
	c.Geometry, c.Out, c.Finish, c.Sink = g, imageOf(nil, e.out[0].dims), finish, &e.out[0]
	c.Run(e.team)
}

// packing is the job that converts the weights.
type packing Emulator

func (e *packing) Do(w *kernel.Worker, task int) {
	weights := &e.convolution.Weights
	first, end := kernel.Share(groupsOf(weights.Columns), e.tasks, task)
	for group := first; group < end; group++ {
		e.in[1].pack(w, weights, group*stickColumns/w.PanelWidth(), 0, group*stickColumns)
	}
}

// pack converts one group of columns, from a pixel on, into the panels from first on.
func (s *sticks) pack(w *kernel.Worker, to *kernel.Packed, first, pixel, column int) {
	const band = 128 // rows, which stay in the first cache while each panel takes its columns
	var panels [stickColumns / 16]struct {
		kernel.Operand
		columns int
	}
	used := panels[:min(stickColumns/w.PanelWidth(), to.Panels()-first)]
	for i := range used {
		used[i].Operand, _, used[i].columns = to.Panel(first + i)
	}
	for top := 0; top < to.Depth; top += band {
		for i := range used {
			s.read(w, used[i].From(top, 0), pixel+top, min(band, to.Depth-top), column+i*w.PanelWidth(), used[i].columns)
		}
	}
}

func (e *Emulator) pool() {
	g, _ := e.geometry()
	e.window = kernel.Window{Kind: kernel.Peak, In: e.readImage(e.in[0].dims, [2]int{}), Out: imageOf(nil, e.out[0].dims), Geometry: g}
	if e.function == isa.AvgPool {
		e.window.Kind = kernel.Average
	}
	e.run(e.out[0].dims[0]*e.out[0].dims[1], e.out[0].pixels()*e.window.Work(), (*pooling)(e))
}

// pooling is the job of the two pools.
type pooling Emulator

func (e *pooling) Do(w *kernel.Worker, task int) {
	out := e.out[0].dims
	line := kernel.Matrix(w.Scratch[0].Floats(out[2]*out[3]), out[3])
	first, end := kernel.Share(out[0]*out[1], e.tasks, task)
	for row := first; row < end; row++ {
		e.window.Fill(w, line, row*out[2], out[2])
		e.out[0].Take(w, line, row*out[2], out[2], 0, out[3])
	}
}
