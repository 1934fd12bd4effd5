package cpu

import (
	"errors"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// cut is the shape of a band of one node: the rows that it reads and writes, and its padding above and below.
type cut struct {
	reads, writes int
	pad           [2]int
}

// cutOf gives the band for some rows of a node's result, and the row of the input where that begins.
func cutOf(node *ir.Node, first, rows int) (c cut, top int) {
	slider := sliderOf(node)
	g := slidingOf(slider)
	origin := first*g.Stride[0] - g.Pad[0]
	end := origin + (rows-1)*g.Stride[0] + reachOf(g)
	top = max(origin, 0)
	bottom := min(end, slider.Inputs[0].Shape[1])
	return cut{reads: bottom - top, writes: rows, pad: [2]int{top - origin, end - bottom}}, top
}

// of gives a node that computes the band alone.
func (c cut) of(node *ir.Node) *ir.Node {
	fused, convolves := convolutionOf(node)
	if !convolves {
		return c.ofSlider(node)
	}
	if sliderOf(node) == fused.source {
		fused.source = c.ofSlider(fused.source)
		fused.main = withRows(fused.main, c.writes, c.writes)
	} else {
		fused.main = c.ofSlider(fused.main)
	}
	band := withRows(node, c.reads, c.writes)
	band.Op = fused
	return band
}

func (c cut) ofSlider(slider *ir.Node) *ir.Node {
	band := withRows(slider, c.reads, c.writes)
	pad := func(w *ops.Window) {
		w.Pad = w.Paddings(slider.Inputs[0].Shape, slidingOf(slider).Kernel)
		w.Pad[0] = c.pad
		w.Same = false
	}
	switch op := slider.Op.(type) {
	case ops.Conv:
		pad(&op.Window)
		band.Op = op
	case ops.Depthwise:
		pad(&op.Window)
		band.Op = op
	case ops.Pool:
		pad(&op.Window)
		band.Op = op
	}
	return band
}

// withRows copies a node for one image of another height.
func withRows(node *ir.Node, reads, writes int) *ir.Node {
	copied := *node
	copied.Inputs = withOneImage(node.Inputs)
	copied.Outputs = withOneImage(node.Outputs)
	copied.Inputs[0].Shape[1] = reads
	copied.Outputs[0].Shape[1] = writes
	return &copied
}

// leg is a band of a relay's result, with the rows where its input and its output begin.
type leg struct {
	cuts          [2]cut
	input, output int
}

func (op relay) legs() (legs []leg) {
	height := op.second.Outputs[0].Shape[1]
	for row := 0; row < height; row += op.rows {
		second, between := cutOf(op.second, row, min(op.rows, height-row))
		first, top := cutOf(op.first, between, second.reads)
		legs = append(legs, leg{[2]cut{first, second}, top, row})
	}
	return legs
}

// runner is what one thread has for a relay: the kernels for each shape of band, and their arguments.
type runner struct {
	kernels map[[2]cut]device.Kernel
	in, out []device.Argument
	err     error
}

func (d *Device) newRunner(op relay, legs []leg) (*runner, error) {
	shape := slices.Clone(op.first.Outputs[0].Shape[1:])
	shape[0] = 0
	for _, l := range legs {
		shape[0] = max(shape[0], l.cuts[0].writes)
	}
	between := constantArguments(op.second)
	between[0].Tensor = tensors.Wrap(tensor.Float32, shape, tensors.Cast[byte](memory.Floats(shape.Elements())))
	r := &runner{
		kernels: map[[2]cut]device.Kernel{},
		in:      constantArguments(op.first),
		out:     make([]device.Argument, 1),
	}
	for _, l := range legs {
		if r.kernels[l.cuts] != nil {
			continue
		}
		first, err := d.Prepare(l.cuts[0].of(op.first), r.in, between[:1])
		if err != nil {
			return nil, err
		}
		second, err := d.Prepare(l.cuts[1].of(op.second), between, r.out)
		if err != nil {
			return nil, err
		}
		r.kernels[l.cuts] = inTurn(first, second)
	}
	return r, nil
}

// constantArguments gives the arguments of a node, but for the first.
func constantArguments(node *ir.Node) []device.Argument {
	in := make([]device.Argument, len(node.Inputs))
	for i, v := range node.Inputs[1:] {
		in[1+i].Tensor = v.Tensor()
	}
	return in
}

// fromRow gives an argument from a row of an image on.
func fromRow(a device.Argument, image, row int) device.Argument {
	shape := a.Shape()
	a.Offset += (image*shape[1] + row) * shape[2] * shape[3]
	return a
}

func (b binding) relay(op relay) (device.Kernel, error) {
	legs := op.legs()
	tasks := b.Outputs[0].Shape[0] * len(legs)
	teams := b.Team.Solos()
	// With more threads than bands, all of them share each band.
	sharesBands := tasks < b.Team.Threads()
	if sharesBands {
		teams = map[*kernel.Worker]*kernel.Team{b.Team.Caller(): b.Team}
	}
	runners := map[*kernel.Worker]*runner{}
	for w, team := range teams {
		own := &Device{Team: team, Weights: b.Weights, Narrowing: b.Narrowing}
		r, err := own.newRunner(op, legs)
		if err != nil {
			return nil, err
		}
		runners[w] = r
	}
	job := kernel.JobFunc(func(w *kernel.Worker, task int) {
		r, image, l := runners[w], task/len(legs), &legs[task%len(legs)]
		r.in[0] = fromRow(b.in[0], image, l.input)
		r.out[0] = fromRow(b.out[0], image, l.output)
		r.err = errors.Join(r.err, r.kernels[l.cuts]())
	})
	return func() (err error) {
		if sharesBands {
			for task := range tasks {
				job.Do(b.Team.Caller(), task)
			}
		} else {
			b.Team.Run(tasks, job)
		}
		for _, r := range runners {
			err = errors.Join(err, r.err)
			r.err = nil
		}
		return err
	}, nil
}
