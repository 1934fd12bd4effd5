package circle

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// A hybrid operator has quantised weights and an input of floats. TensorFlow Lite rounds that input to 8 bits as it
// runs, with a range for each row or image. We round it alike, and then multiply in floats.

// isHybrid reports whether the operator's first input is float32, and its second quantised to 8 bits.
func (o *foreignOperator) isHybrid() bool {
	if !o.has(layerInput) || !o.has(layerWeights) {
		return false
	}
	weights := o.stored(layerWeights)
	hasBytes := weights.typeCode == schema.TypeINT8 || weights.typeCode == schema.TypeUINT8
	return hasBytes && weights.quantization != nil && o.stored(layerInput).typeCode == schema.TypeFLOAT32
}

// hybridRows rounds each row of a hybrid product's input. The option says whether the range may be asymmetric.
func (o *foreignOperator) hybridRows(x *ir.Value, asymmetric schema.Slot, axis int) *ir.Value {
	if !o.isHybrid() {
		return x
	}
	return o.roundedToBytes(x, o.flag(asymmetric), axis)
}

// readConvolution rounds each image for a hybrid operator. Only a CONV_2D with one scale has a symmetric range.
func readConvolution(o *foreignOperator) *ir.Value {
	if !o.isHybrid() {
		return o.addAsWeWrite(builtinsByCode[o.builtin], nil)[0]
	}
	asymmetric := o.builtin == schema.DEPTHWISE_CONV_2D || o.stored(layerWeights).quantization.PerChannel()
	rounded := o.roundedToBytes(o.ranked(layerInput, imageRank), asymmetric, 1, 2, channelAxis)
	return o.addAsWeWrite(builtinsByCode[o.builtin], rounded)[0]
}

func readBatchMatMul(o *foreignOperator) *ir.Value {
	options := &schema.BatchMatMulOptions
	op := ops.MatMul{TransposeA: o.flag(options.AdjointLhs), TransposeB: o.flag(options.AdjointRhs)}
	summedAxis := -1
	if op.TransposeA {
		summedAxis = -2
	}
	return o.One(op, o.hybridRows(o.in(0), options.AsymmetricQuantizeInputs, summedAxis), o.in(1))
}

// roundedToBytes rounds to the 8-bit levels that span the values along some axes, and zero.
func (o *foreignOperator) roundedToBytes(x *ir.Value, asymmetric bool, axes ...int) *ir.Value {
	// A range of nothing gets the least step, and so gives zeros.
	const leastStep = 0x1p-126
	stepOf := func(span *ir.Value, steps float64) *ir.Value {
		return o.With(ops.Maximum, o.With(ops.Div, span, steps), leastStep)
	}
	if !asymmetric {
		step := stepOf(o.Reduce(ops.Max, o.Unary(ops.Abs, x), true, axes...), math.MaxInt8)
		return o.Mul(o.Unary(ops.Round, o.Div(x, step)), step)
	}
	low := o.With(ops.Minimum, o.Reduce(ops.Min, x, true, axes...), 0)
	high := o.With(ops.Maximum, o.Reduce(ops.Max, x, true, axes...), 0)
	step := stepOf(o.Sub(high, low), math.MaxUint8)
	highest := o.With(ops.Add, o.Unary(ops.Round, o.Div(low, step)), math.MaxUint8)
	return o.Mul(o.Binary(ops.Minimum, o.Unary(ops.Round, o.Div(x, step)), highest), step)
}
