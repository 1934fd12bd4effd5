package circle

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// onert has kernels for few quantised operators, and more for uint8 than for int8. TensorFlow Lite has limits of its
// own. The spellings here run on both. Each gives the same numbers, or ones within a step where it uses floats.

// isQuantized reports whether a node reads or gives a quantised value.
func isQuantized(node *ir.Node) bool {
	has := func(v *ir.Value) bool { return v.Quant != nil }
	return slices.ContainsFunc(node.Inputs, has) || slices.ContainsFunc(node.Outputs, has)
}

// spellQuantized gives the result of a spelling, or nil if the node is best written as one operator.
func (s *subgraph) spellQuantized(b *build.Builder, node *ir.Node) *ir.Value {
	switch op := node.Op.(type) {
	case ops.Quantize:
		return spellQuantize(b, op, node.Inputs[0])
	case ops.Quantized:
		return s.spellIntegerForm(b, op, node.Inputs)
	case ops.Mover:
		return s.spellQuantizedMove(b, node)
	}
	return nil
}

// spellQuantize uses the conversions that onert has: from float32 to uint8 and int16, and between the 8-bit types.
func spellQuantize(b *build.Builder, op ops.Quantize, x *ir.Value) *ir.Value {
	from, to := op.From.DType, op.To.DType
	switch {
	case from == tensor.Float32 && to == tensor.Int8:
		return b.Quantize(b.One(ops.Quantize{From: op.From, To: otherSign(op.To)}, x), op.To)
	case from == tensor.Float32:
		return nil
	case from == tensor.Int16 || to == tensor.Int16:
		return b.Quantize(b.Dequantize(x), op.To)
	case from == to:
		return b.Quantize(b.Quantize(x, otherSign(op.From)), op.To)
	}
	return nil
}

func (s *subgraph) spellQuantizedMove(b *build.Builder, node *ir.Node) *ir.Value {
	takes, result := onertTakes(node.Op), node.Outputs[0]
	switch {
	case result.Quant == nil || takes.types.has(result.DType):
		return nil
	case result.DType == tensor.Int8 && takes.types.has(tensor.Uint8):
		return b.Quantize(b.One(node.Op, s.unsignedOperands(b, node.Inputs)...), ops.EncodingOf(result.Type))
	}
	return b.Quantize(b.One(node.Op, s.floatOperands(b, node.Inputs)...), ops.EncodingOf(result.Type))
}

func (s *subgraph) spellIntegerForm(b *build.Builder, op ops.Quantized, in []*ir.Value) *ir.Value {
	if unpadded, pad := withoutPadding(op.Op); pad != [2][2]int{} {
		return b.Quantized(unpadded, op.Act, op.Out, b.PadImage(in[0], 0, pad), in[layerWeights], in[layerBias])
	}
	_, isDense := op.Op.(ops.Dense)
	isSigned := op.Out.DType == tensor.Int8
	types := onertIntegerTypes(op.Op)
	switch {
	case !s.fitsOneOperator(op, in):
	case isDense && in[layerWeights].Quant.PerChannel():
		if in[0].Shape.Static() && s.sizingOf(in[0]) == sizedInFile && in[layerWeights].IsConstant() {
			return s.denseAsConvolution(b, op, in)
		}
	case types.has(op.Out.DType):
		return nil
	case isSigned && types.has(tensor.Uint8):
		return b.Quantize(b.Quantized(op.Op, op.Act, otherSign(op.Out), s.unsignedOperands(b, in)...), op.Out)
	}
	y := b.One(op.Op, s.floatOperands(b, in)...)
	if op.Act != ops.Linear {
		y = b.Unary(ops.UnaryKind(op.Act), y)
	}
	return b.Quantize(y, op.Out)
}

// withoutPadding takes the explicit padding out of a convolution.
func withoutPadding(op ir.Op) (unpadded ir.Op, pad [2][2]int) {
	switch op := op.(type) {
	case ops.Conv:
		pad, op.Pad = op.Pad, pad
		return op, pad
	case ops.Depthwise:
		pad, op.Pad = op.Pad, pad
		return op, pad
	}
	return op, pad
}

// onertIntegerTypes gives the types in which onert computes the integer form of an op.
func onertIntegerTypes(op ir.Op) typeSet {
	switch op := op.(type) {
	case ops.Conv, ops.Depthwise, ops.Binary:
		return uint8s | int8s
	case ops.Pool:
		if op.Average {
			return uint8s | int8s
		}
		return uint8s
	case ops.Dense, ops.Reduce:
		return uint8s
	}
	return 0
}

// fitsOneOperator reports whether the op of floats is written as one operator, which has the activation, and whether
// TensorFlow Lite takes its weights. It wants those of int8 without a zero point, and those of uint8 with one scale.
func (s *subgraph) fitsOneOperator(op ops.Quantized, in []*ir.Value) bool {
	scratch := build.New(s.pool)
	floats := ops.AsFloats(in)
	node := scratch.Append(op.Op, floats, build.Infer(op.Op, floats))
	_, activates := op.Op.(ops.Activated)
	if spell(scratch, node) != nil || s.gap(node) != "" || op.Act != ops.Linear && !activates {
		return false
	}
	if _, hasWeights := ops.ChannelAxis(op.Op); !hasWeights {
		return true
	}
	weights := in[layerWeights]
	if weights.DType == tensor.Uint8 {
		return op.Out.DType == tensor.Uint8 && !weights.Quant.PerChannel()
	}
	return op.Out.DType == tensor.Int8 && isSymmetric(weights.Quant)
}

// denseAsConvolution is for weights with a scale for each output, of which onert's FULLY_CONNECTED reads the first.
func (s *subgraph) denseAsConvolution(b *build.Builder, op ops.Quantized, in []*ir.Value) *ir.Value {
	x, weights := in[layerInput], in[layerWeights]
	outputs, depth := weights.Shape[0], weights.Shape[1]
	rows := x.Shape[:len(x.Shape)-1]
	image := b.Reshape(x, 1, 1, rows.Elements(), depth)
	filter := s.view(weights, tensor.Shape{outputs, 1, 1, depth}, weights.Quant)
	y := b.Quantized(ops.Conv{Window: ops.UnitWindow}, op.Act, op.Out, image, filter, in[layerBias])
	return b.Reshape(y, append(slices.Clone(rows), outputs)...)
}

// unsignedOperands gives the operands that are int8 as uint8.
func (s *subgraph) unsignedOperands(b *build.Builder, in []*ir.Value) []*ir.Value {
	unsigned := slices.Clone(in)
	for i, v := range in {
		switch {
		case v.Quant == nil || v.DType != tensor.Int8:
		case v.IsConstant():
			unsigned[i] = s.twins.of(v)
		default:
			unsigned[i] = b.Quantize(v, otherSign(ops.EncodingOf(v.Type)))
		}
	}
	return unsigned
}

// floatOperands gives the real numbers of the operands that are quantised. Weights stay in 8 bits in the file.
func (s *subgraph) floatOperands(b *build.Builder, in []*ir.Value) []*ir.Value {
	floats := make([]*ir.Value, len(in))
	for i, v := range in {
		if v.Quant != nil && v.IsConstant() && v.DType.Size() == 1 && len(v.Shape) > 0 {
			floats[i] = s.dequantizedInRun(b, v)
		} else {
			floats[i] = b.Dequantize(v)
		}
	}
	return floats
}

// integerGap is gap for an op in integers that is written as one operator.
func (s *subgraph) integerGap(op ops.Quantized, in []*ir.Value) string {
	_, convolves := op.Op.(ops.Conv)
	if convolves && op.Out.DType == tensor.Int8 && s.sizingOf(in[0]) != sizedInFile {
		return "Conv of int8 with an open size" // onert prepares it for one shape
	}
	return ""
}
