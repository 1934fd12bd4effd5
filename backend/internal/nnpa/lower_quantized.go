package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Sticks hold the real numbers of a quantised value. Those are clamped to its range, but are rounded to its steps
// only where an int8 product reads them, and where they leave the region.

// realOperands gives a node's inputs, with floats in the place of quantised constants.
func (l *lowering) realOperands(node *ir.Node) []*ir.Value {
	const bias = 2
	_, computes := node.Op.(ops.Quantized)
	operands := make([]*ir.Value, len(node.Inputs))
	for i, v := range node.Inputs {
		switch {
		case v.Quant == nil || !v.IsConstant():
			operands[i] = v
		case computes && i == bias:
			operands[i] = l.realConstant(v, node.Inputs[0].Quant.Scales[0], node.Inputs[1].Quant)
		default:
			operands[i] = l.realConstant(v, 0, nil)
		}
	}
	return operands
}

// realConstant gives the real numbers of a quantised constant: the same value each time, so that its sticks are shared.
// A bias is added to the sums as it is stored, so it takes the scales of the input and the weights, and not its own.
func (l *lowering) realConstant(v *ir.Value, inputScale float32, weights *ir.Quantization) *ir.Value {
	type key struct {
		stored     *ir.Value
		inputScale float32
		weights    *ir.Quantization
	}
	floats, _ := device.Form(l.weights, key{v, inputScale, weights}, func() (*ir.Value, error) {
		quantization := v.Quant
		if weights != nil {
			quantization = &ir.Quantization{ZeroPoints: make([]int, len(weights.Scales))}
			for _, scale := range weights.Scales {
				quantization.Scales = append(quantization.Scales, inputScale*scale)
			}
		}
		floats := ir.Deferred(ir.Type{DType: tensor.Float32, Shape: v.Shape}, func() *tensor.Tensor {
			return ops.RealValues(v.Tensor(), quantization)
		})
		floats.Stored = v
		return floats, nil
	})
	return floats
}

// findReadAsTheyAre notes the values of a region that some node reads without quantising them anew.
func (l *lowering) findReadAsTheyAre(g *ir.Graph) {
	l.readAsItIs = map[*ir.Value]bool{}
	for _, node := range g.Nodes {
		if l.multipliesInInt8(node) {
			continue
		}
		for _, v := range node.Inputs {
			l.readAsItIs[v] = true
		}
	}
}

// realBounds gives the range of a quantised result after its activation.
func realBounds(e ops.Encoding, act ops.Activation) (low, high float32) {
	lowest, highest := e.Bounds(act)
	return float32(lowest-e.ZeroPoint) * e.Scale, float32(highest-e.ZeroPoint) * e.Scale
}

// narrows reports whether an activation cuts off more than the encoding does.
func narrows(e ops.Encoding, act ops.Activation) bool {
	low, high := e.Bounds(act)
	lowest, highest := e.Bounds(ops.Linear)
	return low != lowest || high != highest
}

// saturate clamps the sticks of a quantised result, unless all that read them will.
func (l *lowering) saturate(x sticks, result *ir.Value, act ops.Activation) sticks {
	e := ops.EncodingOf(result.Type)
	if !l.sketch && !l.readAsItIs[result] && !narrows(e, act) {
		return x
	}
	low, high := realBounds(e, act)
	if low == 0 && high > 0 {
		return l.rectify(x, high)
	}
	bound := func(number float32) sticks { return l.spread(l.number(number), x.dims[:], x.dims) }
	return l.elementwise(isa.Min, l.elementwise(isa.Max, x, bound(low)), bound(high))
}

// quantized lowers an op of integers.
func (l *lowering) quantized(node *ir.Node, op ops.Quantized, in []*ir.Value) sticks {
	out := node.Outputs[0]
	if l.multipliesInInt8(node) {
		return l.saturate(l.int8Product(node, in), out, op.Act)
	}
	low, high := realBounds(op.Out, op.Act)
	isRectified := low == 0 && high > 0
	switch inner := op.Op.(type) {
	case ops.Conv:
		if isRectified {
			return l.convolution(ops.Conv{Window: inner.Window, Act: ops.ActRelu}, in, out, high)
		}
	case ops.Depthwise:
		if isRectified {
			return l.depthwise(ops.Depthwise{Window: inner.Window, Act: ops.ActRelu}, in, out, high)
		}
	case ops.Pool:
		if !narrows(op.Out, op.Act) {
			return l.pool(inner, in[0], out)
		}
	}
	return l.saturate(l.compute(op.Op, in, out), out, op.Act)
}
