package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// bottleneck is a pointwise convolution, and another whose source is a depthwise one.
// Its inputs are those of the second, but for input 0.
type bottleneck struct{ expansion, projection convolution }

// Parts makes a bottleneck a device.Fused.
func (op bottleneck) Parts() []*ir.Node {
	return slices.Concat(op.expansion.nodes, op.projection.nodes)
}

func (op bottleneck) Name() string { return nameOf(op.Parts()) }

func (bottleneck) Infer([]*ir.Value) ([]ir.Type, error) { return nil, errFused }

func (op bottleneck) MACs(_, _ []tensor.Shape) int { return macsOf(op.Parts()) }

// fuseBottlenecks comes after the other fusions, whose convolutions it joins.
func (f *fuser) fuseBottlenecks(g *ir.Graph, team *kernel.Team) {
	for _, node := range g.Nodes {
		projection, isFused := node.Op.(convolution)
		if !isFused || projection.source == nil || !slides(projection.source) || !projection.isFixedPointwise() {
			continue
		}
		wide := node.Inputs[0]
		if wide.Node == nil || wide.Node.Device == ir.NNPA || f.reads[wide] != 1 {
			continue
		}
		expansion, ok := convolutionOf(wide.Node)
		if !ok || expansion.source != nil || expansion.residualBefore || expansion.residualAfter {
			continue
		}
		if expansion.isFixedPointwise() && team.SuitsBottleneck(windowOf(projection.source)) {
			node.Op = bottleneck{expansion, projection}
			node.Inputs = slices.Concat(wide.Node.Inputs[:1], node.Inputs[1:])
		}
	}
}

// isFixedPointwise reports whether a convolution multiplies each pixel by a constant matrix, and adds a constant.
func (c convolution) isFixedPointwise() bool {
	in := c.main.Inputs
	keepsPixels := c.geometry() == kernel.Pointwise && pixelsOf(in[0].Shape) == pixelsOf(c.main.Outputs[0].Shape)
	return keepsPixels && c.groups() == 1 && in[1].IsConstant() && in[2].IsConstant()
}

func (b binding) bottleneck(op bottleneck) (device.Kernel, error) {
	depthwise := op.projection.source
	k := &kernel.Bottleneck{Window: *windowOf(depthwise)}
	k.Window.Weights = tensors.F32(depthwise.Inputs[1].Tensor())
	k.Window.Bias = tensors.F32(depthwise.Inputs[2].Tensor())
	var err error
	k.Expansion, k.Expanded, err = b.pointwise(op.expansion)
	if err != nil {
		return nil, err
	}
	k.Projection, k.Projected, err = b.pointwise(op.projection)
	if err != nil {
		return nil, err
	}
	return func() error {
		k.Expansion.A = matrix(b.in[0])
		k.Projection.Out = matrix(b.out[0])
		k.Projection.Finish = b.finish(&op.projection)
		k.Run(b.Team)
		return nil
	}, nil
}

// pointwise gives the constant parts of a convolution that isFixedPointwise.
func (b binding) pointwise(c convolution) (p kernel.Product, last kernel.Sink, err error) {
	p.Start = kernel.Matrix(tensors.F32(c.main.Inputs[2].Tensor()), 0)
	p.Finish = kernel.Finish{Params: c.params}
	p.Weights, err = b.packedAs(b.narrowOf(&c), c.main.Inputs[1], 0, channels(c.main.Outputs[0].Shape))
	if c.last != nil {
		last = c.last
	}
	return p, last, err
}
