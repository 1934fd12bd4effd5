package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Sticks hold the real numbers of a quantised value. An int8 product that reads them clamps and rounds them, and so
// does the conversion out of the region. For any other reader, further instructions do.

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

// requantize clamps and rounds the sticks of a quantised result, as far as not all that read them will.
func (l *lowering) requantize(x sticks, result *ir.Value, act ops.Activation) sticks {
	return l.round(l.saturate(x, result, act), result, act)
}

// round takes sticks that are clamped. Without it, a deep model would drift towards the one that it was quantised from.
// NNPA has no function that rounds, but from 512 to 1024 its numbers are the whole ones.
func (l *lowering) round(x sticks, result *ir.Value, act ops.Activation) sticks {
	const firstWhole, middleWhole = 512, 768
	if !l.sketch && !l.readAsItIs[result] {
		return x
	}
	e := ops.EncodingOf(result.Type)
	step, perStep := l.number(e.Scale), l.number(1/e.Scale)
	if low, _ := realBounds(e, act); low >= 0 { // a power of two comes off exactly, even after it is scaled
		whole := l.scaleShift(x, perStep, l.number(firstWhole))
		return l.scaleShift(whole, step, l.number(-firstWhole*e.Scale))
	}
	whole := l.scaleShift(x, perStep, l.number(middleWhole))
	return l.scaleShift(l.scaleShift(whole, one, l.number(-middleWhole)), step, nil)
}

// saturate clamps, unless all readers will.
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
		return l.requantize(l.int8Product(node, in), out, op.Act)
	}
	low, high := realBounds(op.Out, op.Act)
	isRectified := low == 0 && high > 0
	switch inner := op.Op.(type) {
	case ops.Conv:
		if isRectified {
			inner.Act = ops.ActRelu
			return l.round(l.convolution(inner, in, out, high), out, op.Act)
		}
	case ops.Depthwise:
		if isRectified {
			inner.Act = ops.ActRelu
			return l.round(l.depthwise(inner, in, out, high), out, op.Act)
		}
	case ops.Pool:
		if narrows(op.Out, op.Act) {
			break
		}
		if inner.Average {
			return l.round(l.pool(inner, in[0], out), out, op.Act)
		}
		return l.pool(inner, in[0], out)
	}
	return l.requantize(l.compute(op.Op, in, out), out, op.Act)
}
