package machine

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Sticks hold the real numbers of a quantised value, in DLFLOAT16. So NNPA runs a quantised op as the op of floats,
// and clamps and rounds the result. A z17 multiplies by constant weights in int8.

func init() {
	add(quantizedRefusal, quantizedCost)
	add(quantizeRefusal, quantizeCost)
	add(dequantizeRefusal, dequantizeCost)
}

// int8Speedup is how many times faster than floats a product of int8 is assumed to be, on NNPA and on the CPU.
// Nobody has published a measurement.
const int8Speedup = 2

// Between these scales, each step of a quantised value and the sums of its products are well within DLFLOAT16's range.
const (
	finestScale   = 1.0 / (1 << 20)
	coarsestScale = 1 << 10
)

// SignedOffset is what makes int8 of the stored values of a type with 8 bits, if it is taken from them.
func SignedOffset(dtype tensor.DType) int {
	if dtype == tensor.Uint8 {
		return 1 << 7
	}
	return 0
}

// AreSymmetric reports whether quantised weights, as int8, have no zero point. NNPA's products subtract none.
func AreSymmetric(weights ir.Type) bool {
	isOff := func(zeroPoint int) bool { return zeroPoint != SignedOffset(weights.DType) }
	return !slices.ContainsFunc(weights.Quant.ZeroPoints, isOff)
}

// HasInt8 reports whether the machine has int8 products.
func (t Target) HasInt8() bool { return t.Version > 0 }

// MultipliesInInt8 reports whether NNPA runs a node as an int8 product, if it runs it at all.
func (t Target) MultipliesInInt8(node *ir.Node) bool {
	op, isQuantized := node.Op.(ops.Quantized)
	if !isQuantized || !t.HasInt8() {
		return false
	}
	_, isDense := op.Op.(ops.Dense)
	product, isMatMul := op.Op.(ops.MatMul)
	if !isDense && (!isMatMul || product.TransposeA) {
		return false
	}
	weights := node.Inputs[1]
	isMatrix := weights.IsConstant() && len(weights.Shape) == 2
	return isMatrix && AreSymmetric(weights.Type) && slices.Max(weights.Shape) <= min(t.MaxSize[2], t.MaxSize[3])
}

// typeRefusal says why sticks cannot hold an operand or a result, or gives "".
func typeRefusal(v *ir.Value) string {
	switch {
	case v.DType == tensor.Float32, v.Quant != nil && v.IsConstant():
		return ""
	case v.Quant == nil || v.DType.Size() > 1:
		return fmt.Sprintf("NNPA does not compute in %v", v.DType)
	}
	scale := v.Quant.Scales[0]
	fits := scale >= finestScale && scale <= coarsestScale
	return unless(fits, "a quantised tensor's scale is too near the ends of the range of DLFLOAT16")
}

// isZero reports whether a value is a constant whose real numbers are all 0.
func isZero(v *ir.Value) bool {
	if v.Quant == nil || !v.IsConstant() {
		return build.IsAll(v, 0)
	}
	return build.IsAll(ir.Constant(ops.RealValues(v.Tensor(), v.Quant)), 0)
}

// inFloats asks about the op of floats that a quantised node computes.
func (q question) inFloats() question {
	node := *q.node
	node.Op = ops.FloatForm(node.Op)
	q.node = &node
	return q
}

func quantizedRefusal(q question, op ops.Quantized) string { return rowOf(op.Op).refusal(q.inFloats()) }

func quantizedCost(q question, op ops.Quantized) times {
	spent := q.inFloats().times()
	if _, multiplies := op.Op.(ops.Multiplier); multiplies {
		spent.cpu /= int8Speedup
	}
	result := Image(q.out)
	switch inner := op.Op.(type) {
	case ops.Pool:
		if !inner.Average {
			return spent
		}
		return spent.plus(times{nnpa: q.rounding(op.Out, op.Act, result)})
	case ops.Conv, ops.Depthwise:
		if isRectified(op.Out, op.Act) { // the convolution clamps
			return spent.plus(times{nnpa: q.rounding(op.Out, op.Act, result)})
		}
	case ops.Dense:
		result = Stack(q.out)
	}
	if q.MultipliesInInt8(q.node) { // BATCHNORM follows, and the next product requantises
		spent.nnpa = spent.nnpa/int8Speedup + q.add.over(result).nnpa
		return spent
	}
	return spent.plus(times{nnpa: q.requantizing(op.Out, op.Act, result)})
}

// isRectified reports whether a quantised result's range starts at 0.
func isRectified(e ops.Encoding, act ops.Activation) bool {
	low, _ := e.Bounds(act)
	return low == e.ZeroPoint
}

// rounding is the time of the BATCHNORMs that round to whole steps.
func (q question) rounding(e ops.Encoding, act ops.Activation, d Dims) Picoseconds {
	if isRectified(e, act) {
		return q.add.over(d).repeated(2).nnpa
	}
	return q.add.over(d).repeated(3).nnpa
}

// requantizing adds the time to clamp: with a RELU, or else with a maximum and a minimum.
func (q question) requantizing(e ops.Encoding, act ops.Activation, d Dims) Picoseconds {
	if isRectified(e, act) {
		return q.relu.over(d).nnpa + q.rounding(e, act, d)
	}
	return q.add.over(d).repeated(2).nnpa + q.rounding(e, act, d)
}

func quantizeRefusal(question, ops.Quantize) string { return "" }

// quantizeCost takes it that on a z17 an int8 product reads the result, and so does the work.
func quantizeCost(q question, op ops.Quantize) times {
	spent := times{cpu: q.overResult(q.add).cpu}
	if !q.HasInt8() {
		spent.nnpa = q.requantizing(op.To, ops.Linear, q.resultLayout())
	}
	return spent
}

func dequantizeRefusal(question, ops.Dequantize) string { return "" }

// dequantizeCost has the work that an int8 product has left to its reader.
func dequantizeCost(q question, _ ops.Dequantize) times {
	spent := times{cpu: q.overResult(q.add).cpu}
	x := q.node.Inputs[0]
	if isInSticks(x) && q.MultipliesInInt8(x.Node) {
		spent.nnpa = q.requantizing(ops.EncodingOf(x.Type), ops.Linear, q.resultLayout())
	}
	return spent
}
