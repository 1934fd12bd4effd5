package cpu

import (
	"errors"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// convolution is a Conv or a Dense with what has been fused into it. Its inputs are theirs, then the data of
// further terms, and then a residual.
type convolution struct {
	// nodes are those that it stands for, and main is the one that multiplies.
	nodes []*ir.Node
	main  *ir.Node
	// more are further convolutions like main, whose results are added to its own.
	more []*ir.Node
	// source computes main's input from input 0: a ScaleShift, or a depthwise convolution.
	source *ir.Node
	params kernel.Params
	// The residual is added before the activation, or after it.
	residualBefore, residualAfter bool
	// last is an activation that the GEMM itself cannot apply.
	last *mapping
}

func (c convolution) Name() string { return nameOf(c.nodes) }

func nameOf(nodes []*ir.Node) string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Op.Name()
	}
	return strings.Join(names, "+")
}

func macsOf(nodes []*ir.Node) (macs int) {
	for _, node := range nodes {
		macs += ops.MACs(node)
	}
	return macs
}

var errFused = errors.New("a fused op has fixed shapes")

func (convolution) Infer([]*ir.Value) ([]ir.Type, error) { return nil, errFused }

func (c convolution) MACs(_, _ []tensor.Shape) int { return macsOf(c.nodes) }

func (c convolution) geometry() kernel.Geometry {
	if op, ok := c.main.Op.(ops.Conv); ok {
		return geometryOf(op.Window, c.main.Inputs[0].Shape, ops.Kernel(c.main.Inputs[1].Shape))
	}
	return kernel.Pointwise
}

func (c convolution) groups() int {
	return channels(c.main.Inputs[0].Shape) / channels(c.main.Inputs[1].Shape)
}

// convolutionOf gives a node as a convolution, if it is one that the kernels take.
func convolutionOf(node *ir.Node) (convolution, bool) {
	c := convolution{nodes: []*ir.Node{node}, main: node}
	switch op := node.Op.(type) {
	case convolution:
		return op, true
	case ops.Dense:
		c.params = boundsOf(op.Act)
		return c, isPlainFloat(node)
	case ops.Conv:
		x := node.Inputs[0].Shape
		c.params = boundsOf(op.Act)
		pad := op.Paddings(x, ops.Kernel(node.Inputs[1].Shape))
		padded := tensor.Shape{x[0], x[1] + pad[0][0] + pad[0][1], x[2] + pad[1][0] + pad[1][1], x[3]}
		return c, isPlainFloat(node) && limits.CheckTensor(tensor.Float32, padded) == nil
	}
	return c, false
}

// pack fills a packed matrix from weights that have a row for each output.
func (d *Device) pack(to kernel.Packed, weights []float32) {
	d.Team.Run(to.Panels(), kernel.JobFunc(func(_ *kernel.Worker, panel int) { to.Fill(panel, weights, 1, to.Depth) }))
}

// packed gives the outputs [first, first + count) of constant weights, packed once for all sessions.
func (d *Device) packed(weights *ir.Value, first, count int) (kernel.Packed, error) {
	type key struct {
		*ir.Value
		first, count int
	}
	return device.Form(d.Weights, key{weights, first, count}, func() (kernel.Packed, error) {
		depth := weights.Shape[1:].Elements()
		data, err := d.Weights.Floats(d.Team.PackedSize(depth, count))
		p := d.Team.NewPacked(data, depth, count)
		if err == nil {
			d.pack(p, tensors.F32(weights.Tensor())[first*depth:])
		}
		return p, err
	})
}

func (b binding) convolution(c convolution) (device.Kernel, error) {
	in, out := imageOf(c.main.Inputs[0].Shape), imageOf(c.main.Outputs[0].Shape)
	tiling, pays := kernel.ChooseTiling(c.geometry(), 1+len(c.more), in.Channels, out)
	if pays && c.groups() == 1 && b.Inputs[1].IsConstant() && b.mayRegroup(b.filters(&c)) {
		return b.tiled(c, tiling)
	}
	return b.directly(c)
}

func (b binding) finish(c *convolution) kernel.Finish {
	f := kernel.Finish{Params: c.params}
	if c.residualBefore {
		f.Before = matrix(b.in[ownInputs+len(c.more)])
	} else if c.residualAfter {
		f.After = matrix(b.in[ownInputs+len(c.more)])
	}
	return f
}

func (b binding) directly(c convolution) (device.Kernel, error) {
	inBands, err := b.banded(c)
	if inBands != nil || err != nil {
		return inBands, err
	}
	groups := make([]device.Kernel, c.groups())
	for group := range groups {
		k := &kernel.Convolution{
			In:       imageOf(c.main.Inputs[0].Shape),
			Out:      imageOf(c.main.Outputs[0].Shape),
			Geometry: c.geometry(),
		}
		k.In.Channels, k.Out.Channels = k.In.Channels/len(groups), k.Out.Channels/len(groups)
		first, depth, constant := group*k.Out.Channels, b.Inputs[1].Shape[1:].Elements(), b.Inputs[1].IsConstant()
		if constant {
			k.Weights, err = b.packedAs(b.narrowOf(&c), b.Inputs[1], first, k.Out.Channels)
		}
		if err != nil {
			return nil, err
		}
		if c.last != nil {
			k.Sink = c.last
		}
		input := b.attachSource(k, c.source)
		groups[group] = func() error {
			if !constant {
				space := b.Team.Caller().Scratch[0].Floats(b.Team.PackedSize(depth, k.Out.Channels))
				k.Weights = b.Team.NewPacked(space, depth, k.Out.Channels)
				b.pack(k.Weights, floats(b.in[1])[first*depth:])
			}
			*input, k.Out.Operand = matrix(b.in[0]).From(0, group*k.In.Channels), matrix(b.out[0]).From(0, first)
			k.Start, k.Finish = kernel.Matrix(floats(b.in[2])[first:], 0), b.finish(&c).From(0, first)
			k.Run(b.Team)
			return nil
		}
	}
	return inTurn(groups...), nil
}

// attachSource gives a convolution its source, if it has one, and gives where input 0 is to be bound.
func (b binding) attachSource(k *kernel.Convolution, source *ir.Node) *kernel.Operand {
	if source == nil {
		return &k.In.Operand
	}
	constant := func(i int) []float32 { return tensors.F32(source.Inputs[i].Tensor()) }
	if op, ok := source.Op.(ops.ScaleShift); ok {
		s := &scaling{
			scale:    kernel.Matrix(constant(1), 0),
			shift:    kernel.Matrix(constant(2), 0),
			params:   boundsOf(op.Act),
			channels: k.In.Channels,
		}
		k.Source = s
		return &s.x
	}
	v := windowOf(source)
	v.Weights, v.Bias, k.Source = constant(1), constant(2), v
	return &v.In.Operand
}

func (b binding) winograd(c convolution, tiling kernel.Tiling) (device.Kernel, error) {
	type key struct {
		filters
		kernel.Tiling
	}
	k := &kernel.Winograd{
		In:   imageOf(c.main.Inputs[0].Shape),
		Out:  imageOf(c.main.Outputs[0].Shape),
		More: make([]kernel.Operand, len(c.more)),
		Pad:  c.geometry().Pad,
	}
	size := c.geometry().Kernel
	all, inputs := b.filters(&c), (1+len(c.more))*k.In.Channels
	var err error
	k.Filters, err = device.Form(b.Weights, key{all, tiling}, func() (*kernel.Filters, error) {
		data, err := b.Weights.Floats(tiling.Size(b.Team.Set, size, inputs, k.Out.Channels))
		if err != nil {
			return nil, err
		}
		return kernel.NewFilters(b.Team, tiling, data, all.joined(k.In.Channels), size, inputs, k.Out.Channels), nil
	})
	if c.last != nil {
		k.Sink = c.last
	}
	var direct device.Kernel
	return func() (err error) {
		k.In.Operand = matrix(b.in[0])
		bindTerms(k.More, b.in)
		k.Out.Operand = matrix(b.out[0])
		k.Bias = floats(b.in[2])
		k.Finish = b.finish(&c)
		if k.Run(b.Team) {
			return nil
		}
		if direct == nil {
			direct, err = b.exactly(c)
			if err != nil {
				return err
			}
		}
		return direct()
	}, err
}
