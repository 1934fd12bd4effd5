package importer

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// fakeQuantRows round real numbers to levels, and give them as real numbers again.
func fakeQuantRows(t table) {
	t.one("FakeQuantWithMinMaxArgs", func(n *node) *ir.Value {
		s := span{
			node: n,
			low:  n.Float(float64(n.float("min", -6))),
			high: n.Float(float64(n.float("max", 6))),
		}
		s.requireWidth()
		return s.fakeQuant()
	})
	t.one("FakeQuantWithMinMaxVars", func(n *node) *ir.Value {
		return span{node: n, low: n.ranked(1, 0), high: n.ranked(2, 0)}.fakeQuant()
	})
	t.one("FakeQuantWithMinMaxVarsPerChannel", func(n *node) *ir.Value {
		return span{node: n, low: n.perChannel(1, -1), high: n.perChannel(2, -1)}.fakeQuant()
	})
	t.one("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", importQuantizeAndDequantize)
}

func (n *node) bits(fewest, most int) int {
	bits := n.integer("num_bits", 8)
	if bits < fewest || bits > most {
		build.Fail("num_bits is %d, and must be from %d to %d", bits, fewest, most)
	}
	return bits
}

// fakeQuant shifts the range so that 0 is a level, and rounds input 0 to the nearest level.
func (s span) fakeQuant() *ir.Value {
	const fewestBits, mostBits = 2, 16
	lowest := s.Float(0)
	highest := s.Float(math.Exp2(float64(s.bits(fewestBits, mostBits))) - 1)
	if s.flag("narrow_range", false) {
		lowest = s.Float(1)
	}
	// A range from 0 to 0 gives zeros. Another stands in for it until then, so that no NaN reaches NNPA.
	unset := s.With(ops.Equal, s.magnitude(), 0)
	s.high = s.Select(unset, s.Float(1), s.high)

	steps := s.Sub(highest, lowest)
	step := s.Div(s.width(), steps)
	density := s.Div(steps, s.width())
	exactZero := s.Sub(lowest, s.Div(s.low, step))
	zero := s.RoundAway(s.Clamp(exactZero, lowest, highest))
	low := s.Mul(s.Sub(lowest, zero), step)
	high := s.Mul(s.Sub(highest, zero), step)
	if encoding, ok := s.encoding(steps, step, zero); ok && build.IsAll(unset, 0) {
		return s.Dequantize(s.Quantize(s.in(0), encoding))
	}

	above := s.Sub(s.Clamp(s.in(0), low, high), low)
	stepsToZero := s.roundUp(s.Mul(s.Unary(ops.Neg, low), density))
	first := s.Unary(ops.Neg, stepsToZero)
	levels := s.MultiplyAdd(above, density, first)
	if s.op() == "FakeQuantWithMinMaxVars" { // this kernel divides, which rounds ties another way
		levels = s.Add(s.Div(above, step), first)
	}
	result := s.Mul(s.roundUp(levels), step)
	if build.IsAll(unset, 0) {
		return result
	}
	return s.Select(unset, s.Float(0), result)
}

// encoding gives the levels of an activation as those of int8, if the model is to be quantised and they are the same.
func (s span) encoding(steps, step, zero *ir.Value) (ops.Encoding, bool) {
	x := s.in(0)
	if !s.request.KeepRanges || x.IsConstant() || x.DType != tensor.Float32 || !build.IsAll(steps, math.MaxUint8) {
		return ops.Encoding{}, false
	}
	scale, hasOneScale := build.Uniform(step)
	zeroPoint, hasOneZero := build.Uniform(zero)
	encoding := ops.Encoding{DType: tensor.Int8, Scale: float32(scale), ZeroPoint: int(zeroPoint) + math.MinInt8}
	return encoding, hasOneScale && hasOneZero && scale > 0 && scale <= math.MaxFloat32
}

// observedRange is the range of input 0, for each index of the node's axis if it has one.
func (n *node) observedRange() span {
	x := n.in(0)
	axis := n.rangeAxis()
	if axis < noAxis || axis >= len(x.Shape) {
		build.Fail("%v has no axis %d", x.Type, axis)
	}
	others := slices.DeleteFunc(ops.Axes(len(x.Shape)), func(other int) bool { return other == axis })
	extreme := func(kind ops.ReduceKind) *ir.Value {
		if axis == noAxis {
			return n.Reduce(kind, x, false, others...)
		}
		return n.OnAxis(n.Reduce(kind, x, false, others...), axis, len(x.Shape))
	}
	return span{node: n, low: extreme(ops.Min), high: extreme(ops.Max)}
}

// nominalLevels gives the levels of QuantizeAndDequantize, which has no type for them.
func (n *node) nominalLevels() (lowest, highest float64) {
	const mostSignedBits = 61
	narrow := n.flag("narrow_range", false)
	if !n.flag("signed_input", true) {
		return 0, math.Exp2(float64(n.bits(1, mostSignedBits+1))) - 1
	}
	half := math.Exp2(float64(n.bits(1, mostSignedBits) - 1))
	if narrow {
		return 1 - half, half - 1
	}
	return -half, half - 1
}

func importQuantizeAndDequantize(n *node) *ir.Value {
	x := n.in(0)
	given := n.flag("range_given", false)
	if !tensors.IsFloat(x.DType) {
		build.Fail("its input is %v, and must be of a floating-point type", x.Type)
	}
	s := n.observedRange()
	if given {
		s.low = n.bound(1)
		s.high = n.bound(2)
	}
	if given && n.rangeAxis() == noAxis {
		n.Require(n.Binary(ops.LessEqual, s.low, s.high), "the range from {} to {} is reversed", s.low, s.high)
	}

	// The side that needs the longer steps keeps its bound, and the other is moved.
	lowest, highest := n.nominalLevels()
	fromLow := n.densityTo(lowest, s.low)
	fromHigh := n.densityTo(highest, s.high)
	keepsLow := n.Binary(ops.Less, fromLow, fromHigh)
	density := n.Select(keepsLow, fromLow, fromHigh)
	step := n.Select(keepsLow, n.With(ops.Div, s.low, lowest), n.With(ops.Div, s.high, highest))
	if given {
		low := n.Select(keepsLow, s.low, n.With(ops.Mul, step, lowest))
		high := n.Select(keepsLow, n.With(ops.Mul, step, highest), s.high)
		x = n.Clamp(x, low, high)
	}
	return n.Mul(n.roundProduct(x, density, "HALF_TO_EVEN", "HALF_UP"), step)
}
