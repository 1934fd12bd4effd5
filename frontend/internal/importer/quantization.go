package importer

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// span is the real range that the levels of a quantised type stand for. Levels are computed on as float32.
type span struct {
	*node
	dtype     tensor.DType
	low, high *ir.Value
}

// span reads a range from an input and the next, and lines it up with x along the node's axis, if it has one.
func (n *node) span(dtype tensor.DType, input int) span {
	if !tensors.IsInteger(dtype) {
		build.Fail("%v is not a quantised type", dtype)
	}
	s := span{n, dtype, n.in(input), n.in(input + 1)}
	if axis, rank := n.integer("axis", -1), len(n.in(0).Shape); axis != -1 {
		s.low, s.high = n.onAxis(s.low, build.Axis(axis, rank), rank), n.onAxis(s.high, axis, rank)
	} else {
		s.low, s.high = n.Reshape(s.low), n.Reshape(s.high)
	}
	return s
}

func (n *node) asFloat(x *ir.Value) *ir.Value { return n.Cast(x, tensor.Float32) }

func (n *node) constant(x float64) *ir.Value { return n.Scalar(tensor.Float32, x) }

func (n *node) larger(x, y *ir.Value) *ir.Value { return n.Binary(ops.Maximum, x, y) }

func (s span) levels() (lowest, highest float64) {
	low, high := ops.IntegerRange(s.dtype)
	return float64(low), float64(high)
}

func (s span) steps() float64 {
	lowest, highest := s.levels()
	return highest - lowest
}

// step is the real distance between two levels.
func (s span) step() *ir.Value { return s.With(ops.Div, s.Sub(s.high, s.low), s.steps()) }

// density is the levels to a real unit, or 0 for an empty range.
func (s span) density() *ir.Value {
	width := s.Sub(s.high, s.low)
	return s.zeroWhereZero(width, s.Div(s.constant(s.steps()), width))
}

func (s span) magnitude() *ir.Value {
	return s.larger(s.Unary(ops.Abs, s.low), s.Unary(ops.Abs, s.high))
}

// zero is the level of the real 0, which may lie outside the type.
func (s span) zero() *ir.Value {
	lowest, _ := s.levels()
	return s.Sub(s.constant(lowest), s.roundAway(s.Mul(s.low, s.density())))
}

// store clamps whole numbers to the type, and gives them with the range.
func (s span) store(levels *ir.Value) []*ir.Value {
	lowest, highest := s.levels()
	const largestInt32AsFloat = math.MaxInt32 - 127
	return s.with(s.Cast(s.Clamp(levels, s.constant(lowest), s.constant(min(highest, largestInt32AsFloat))), s.dtype))
}

func (s span) with(quantised *ir.Value) []*ir.Value { return []*ir.Value{quantised, s.low, s.high} }

// quantize and dequantize follow the mode MIN_FIRST, which the eight-bit ops share.
func (s span) quantize(x *ir.Value) []*ir.Value {
	return s.store(s.Add(s.roundAway(s.Mul(x, s.density())), s.zero()))
}

func (s span) dequantize(quantised *ir.Value) *ir.Value {
	lowest, _ := s.levels()
	step := s.step()
	start := s.Select(s.With(ops.Equal, step, 0), s.low, s.Mul(s.roundAway(s.Div(s.low, step)), step))
	return s.Add(s.Mul(s.asFloat(quantised), step), s.Sub(start, s.With(ops.Mul, step, lowest)))
}

// centred gives levels counted from the real 0.
func (s span) centred(quantised *ir.Value) *ir.Value { return s.Sub(s.asFloat(quantised), s.zero()) }

// product is the int32 span of a product of levels.
func (s span) product(other span) span {
	step := s.Mul(s.step(), other.step())
	return span{s.node, tensor.Int32, s.With(ops.Mul, step, math.MinInt32), s.With(ops.Mul, step, math.MaxInt32)}
}

// requantize moves int32 levels to another span. Unlike quantize, it does not round the start of the range.
func (s span) requantize(quantised *ir.Value, to span) []*ir.Value {
	lowest, _ := to.levels()
	middle := s.With(ops.Mul, s.Add(s.low, s.high), 0.5)
	real := s.Add(s.Mul(s.asFloat(quantised), s.step()), middle)
	return to.store(s.Unary(ops.Floor, s.With(ops.Add, s.Mul(s.Sub(real, to.low), to.density()), 0.5+lowest)))
}

// used is the part of the span that the levels reach, extended down to 0.
func (s span) used(quantised *ir.Value, dtype tensor.DType) span {
	axes := ops.Axes(len(quantised.Shape))
	low, high := s.Reduce(ops.Min, quantised, false, axes...), s.Reduce(ops.Max, quantised, false, axes...)
	return span{s.node, dtype, s.With(ops.Minimum, s.dequantize(low), 0), s.dequantize(high)}
}

// scaledStep is the distance between levels in the mode SCALED, where level 0 is the real 0.
func (s span) scaledStep(narrow bool) (step *ir.Value, lowest float64) {
	lowest, highest := s.levels()
	step = s.With(ops.Div, s.high, highest)
	if narrow {
		lowest++
	}
	if lowest < 0 {
		step = s.larger(step, s.With(ops.Div, s.low, lowest))
	}
	return step, lowest
}
