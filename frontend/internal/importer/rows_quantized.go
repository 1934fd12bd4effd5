package importer

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func quantizedRows(t table) {
	t.one("Dequantize", importDequantize)
	t.many("QuantizeV2", importQuantize)
	t.one("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", func(n *node) *ir.Value { return n.fakeQuant(n.in(1), n.in(2)) })
	t.one("FakeQuantWithMinMaxArgs", func(n *node) *ir.Value {
		return n.fakeQuant(n.constant(float64(n.float("min", -6))), n.constant(float64(n.float("max", 6))))
	})
	t.one("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4", importQuantizeAndDequantize)
	eightBitRows(t)
}

// spanOf reads the range of a quantised input.
func (n *node) spanOf(quantised, rangeInput int) span {
	return n.span(n.in(quantised).DType, rangeInput)
}

func (n *node) quantizationMode() string {
	return n.choice("mode", "MIN_COMBINED", "MIN_FIRST", "SCALED")
}

func importDequantize(n *node) *ir.Value {
	s, x, narrow := n.spanOf(0, 1), n.in(0), n.flag("narrow_range", false)
	switch n.quantizationMode() {
	case "MIN_FIRST":
		x = s.dequantize(x)
	case "SCALED":
		step, _ := s.scaledStep(narrow)
		x = n.Mul(n.asFloat(x), step)
	default:
		lowest, _ := s.levels()
		if x = n.asFloat(x); lowest != 0 {
			x = n.With(ops.Sub, x, lowest)
		}
		x = n.Add(n.Mul(x, s.step()), s.low)
	}
	return n.Cast(x, n.dtype("dtype", tensor.Float32))
}

func (n *node) rounding(fallback string) func(*ir.Value) *ir.Value {
	switch n.choice("round_mode", fallback, "HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN", "HALF_UP") {
	case "HALF_TO_EVEN":
		return func(x *ir.Value) *ir.Value { return n.Unary(ops.Round, x) }
	case "HALF_UP":
		return func(x *ir.Value) *ir.Value { return n.Unary(ops.Floor, n.With(ops.Add, x, 0.5)) }
	}
	return n.roundAway
}

func importQuantize(n *node) []*ir.Value {
	s, x := n.span(n.dtype("T", 0), 1), n.in(0)
	round, narrow := n.rounding("HALF_AWAY_FROM_ZERO"), n.flag("narrow_range", false)
	least := n.With(ops.Mul, n.With(ops.Maximum, s.magnitude(), 1), float64(n.float("ensure_minimum_range", 0.01)))
	s.low = n.With(ops.Minimum, s.low, 0)
	s.high = n.With(ops.Maximum, n.larger(s.high, n.Add(s.low, least)), 0)
	var results []*ir.Value
	switch lowest, highest := s.levels(); n.quantizationMode() {
	case "MIN_FIRST":
		results = s.quantize(x)
	case "SCALED":
		step, lowest := s.scaledStep(narrow)
		s.low, s.high = n.With(ops.Mul, step, lowest), n.With(ops.Mul, step, highest)
		results = s.store(round(n.Div(n.Clamp(x, s.low, s.high), step)))
	default:
		results = s.store(n.roundAway(n.With(ops.Add, n.Mul(n.Sub(n.Clamp(x, s.low, s.high), s.low), s.density()), lowest)))
	}
	return []*ir.Value{results[0], n.ReshapeTo(results[1], n.Shape(n.in(1))), n.ReshapeTo(results[2], n.Shape(n.in(1)))}
}

func (n *node) bits() int {
	bits := n.integer("num_bits", 8)
	if bits < 2 || bits > 32 {
		build.Fail("num_bits is %d, and must be from 2 to 32", bits)
	}
	return bits
}

// fakeQuant shifts the range so that 0 is a level, and rounds to the nearest level.
func (n *node) fakeQuant(low, high *ir.Value) *ir.Value {
	steps := math.Exp2(float64(n.bits())) - 1
	if n.flag("narrow_range", false) {
		steps--
	}
	width := n.Sub(high, low)
	step, density := n.With(ops.Div, width, steps), n.zeroWhereZero(width, n.Div(n.constant(steps), width))
	zero := n.Clamp(n.roundAway(n.zeroWhereZero(width, n.Div(n.Unary(ops.Neg, low), step))), n.constant(0), n.constant(steps))
	low, high = n.Mul(n.Unary(ops.Neg, zero), step), n.Mul(n.Sub(n.constant(steps), zero), step)
	levels := n.Sub(n.Mul(n.Sub(n.Clamp(n.in(0), low, high), low), density), zero)
	return n.Mul(n.Unary(ops.Floor, n.With(ops.Add, levels, 0.5)), step)
}

func importQuantizeAndDequantize(n *node) *ir.Value {
	x, s := n.in(0), n.span(tensor.Int8, 1)
	if !n.flag("range_given", false) {
		var axes []int
		for axis := range x.Shape {
			if axis != n.integer("axis", -1) {
				axes = append(axes, axis)
			}
		}
		s.low, s.high = n.Reduce(ops.Min, x, true, axes...), n.Reduce(ops.Max, x, true, axes...)
	}
	lowest, highest, narrow := 0.0, math.Exp2(float64(n.bits()))-1, n.flag("narrow_range", false)
	if n.flag("signed_input", true) {
		if lowest, highest = -(highest+1)/2, (highest-1)/2; narrow {
			lowest++
		}
	}
	side := func(level float64, bound *ir.Value) *ir.Value {
		return n.Select(n.With(ops.Greater, n.With(ops.Mul, bound, level), 0), n.Div(n.constant(level), bound), n.constant(math.MaxFloat32))
	}
	density := n.Binary(ops.Minimum, side(lowest, s.low), side(highest, s.high))
	levels := n.Mul(x, density)
	if n.flag("range_given", false) {
		levels = n.Clamp(levels, n.constant(lowest), n.constant(highest))
	}
	return n.Div(n.rounding("HALF_TO_EVEN")(levels), density)
}

// eightBitRows are the ops of graph_transforms' quantize_nodes. Each gives its levels and their range.
func eightBitRows(t table) {
	product := func(name string, multiply func(n *node, a, b *ir.Value) *ir.Value) {
		t.many(name, func(n *node) []*ir.Value {
			n.skip("out_type")
			a, b := n.spanOf(0, 2), n.spanOf(1, 4)
			return a.product(b).with(n.Cast(n.Unary(ops.Round, multiply(n, a.centred(n.in(0)), b.centred(n.in(1)))), tensor.Int32))
		})
	}
	product("QuantizedMul", (*node).Mul)
	product("QuantizedMatMul", (*node).matMul)
	product("QuantizedConv2D", func(n *node, x, filter *ir.Value) *ir.Value {
		n.ranked(0, 4)
		n.filter(1, 4)
		return n.convolve(x, filter, n.window(4, n.integers("strides")))
	})
	for name, headroom := range map[string]float64{"QuantizedBiasAdd": 1 << 17, "QuantizedAdd": 1 << 14} {
		t.many(name, func(n *node) []*ir.Value {
			n.skip("out_type")
			a, b := n.spanOf(0, 2), n.spanOf(1, 4)
			bound := n.With(ops.Mul, n.larger(a.magnitude(), b.magnitude()), headroom)
			return span{n, tensor.Int32, n.Unary(ops.Neg, bound), bound}.quantize(n.Add(a.dequantize(n.in(0)), b.dequantize(n.in(1))))
		})
	}
	t.many("QuantizedRelu QuantizedRelu6", func(n *node) []*ir.Value {
		n.skip("out_type")
		s := n.spanOf(0, 1)
		levels := n.larger(n.asFloat(n.in(0)), s.zero())
		if n.op() == "QuantizedRelu6" {
			levels = n.Binary(ops.Minimum, levels, n.asFloat(s.quantize(n.constant(6))[0]))
		}
		return s.store(levels)
	})
	t.many("QuantizedMaxPool QuantizedAvgPool", func(n *node) []*ir.Value {
		pooled := n.pool(n.asFloat(n.ranked(0, 4)), n.op() == "QuantizedAvgPool", n.integers("ksize"), n.integers("strides"))
		const slack = 1e-3 // a mean that is whole may come out just below
		return n.spanOf(0, 1).store(n.Unary(ops.Floor, n.With(ops.Add, pooled, slack)))
	})
	t.many("QuantizedReshape", func(n *node) []*ir.Value { return n.spanOf(0, 2).with(n.reshape(n.in(0))) })
	t.many("QuantizedConcat", importQuantizedConcat)
	t.many("RequantizationRange", func(n *node) []*ir.Value { return n.spanOf(0, 1).used(n.in(0), tensor.Int32).with(nil)[1:] })
	t.many("Requantize", func(n *node) []*ir.Value {
		return n.spanOf(0, 1).requantize(n.in(0), n.span(n.dtype("out_type", 0), 3))
	})
	t.many("QuantizeDownAndShrinkRange", func(n *node) []*ir.Value {
		s := n.spanOf(0, 1)
		return s.requantize(n.in(0), s.used(n.in(0), n.dtype("out_type", 0)))
	})
}

func importQuantizedConcat(n *node) []*ir.Value {
	count := max((len(n.inputs)-1)/3, 1)
	whole, parts := span{n, n.in(1).DType, n.constant(0), n.constant(-math.MaxFloat32)}, make([]*ir.Value, count)
	if whole.dtype != tensor.Uint8 {
		build.Fail("only quint8 is supported")
	}
	for i := range parts {
		s := span{n, whole.dtype, n.in(1 + count + i), n.in(1 + 2*count + i)}
		parts[i], whole.low, whole.high = s.dequantize(n.in(1+i)), n.Binary(ops.Minimum, whole.low, s.low), n.larger(whole.high, s.high)
	}
	return whole.quantize(n.Concat(n.fixedInt(0, "axis"), parts...))
}
