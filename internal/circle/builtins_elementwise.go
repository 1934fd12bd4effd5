package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func elementwiseRows() []builtin {
	floats := onert{types: float32s}
	comparisons := onert{types: numbers | bools, maxRank: imageRank}
	logical := onert{types: bools, maxBroadcastRank: imageRank}
	return []builtin{
		unary(ops.Abs, schema.ABS, floats),
		unary(ops.Ceil, schema.CEIL, notInONE),
		unary(ops.ComplexAbs, schema.COMPLEX_ABS, notInONE),
		unary("Cos", schema.COS, floats),
		unary("Elu", schema.ELU, floats),
		unary(ops.Exp, schema.EXP, floats),
		unary(ops.Floor, schema.FLOOR, floats),
		unary(ops.Log, schema.LOG, floats),
		unary(ops.LogicalNot, schema.LOGICAL_NOT, onert{types: bools}),
		unary(ops.Neg, schema.NEG, onert{types: numbers}),
		unary(ops.Relu, schema.RELU, floats),
		unary(ops.Relu6, schema.RELU6, floats),
		unary(ops.Round, schema.ROUND, floats),
		unary(ops.Rsqrt, schema.RSQRT, floats),
		unary(ops.Sigmoid, schema.LOGISTIC, floats),
		unary("Sign", schema.SIGN, notInONE),
		unary("Sin", schema.SIN, floats),
		unary(ops.Sqrt, schema.SQRT, floats),
		unary(ops.Square, schema.SQUARE, floats),
		unary(ops.Tanh, schema.TANH, floats),
		gelu(ops.Gelu, floats),
		gelu(ops.GeluTanh, floats),
		with(ops.LeakyRelu{}, schema.LEAKY_RELU, floats, func(c *codec, op *ops.LeakyRelu) {
			c.float(schema.LeakyReluOptions.Alpha, &op.Alpha)
		}),
		composed(schema.RELU_N1_TO_1, func(o *foreignOperator) *ir.Value { return o.clipped(o.in(0), -1, 1) }),
		composed(schema.RELU_0_TO_1, func(o *foreignOperator) *ir.Value { return o.clipped(o.in(0), 0, 1) }),
		composed(schema.HARD_SWISH, func(o *foreignOperator) *ir.Value { return o.HardSwish(o.in(0)) }),
		composed(schema.PRELU, func(o *foreignOperator) *ir.Value { return o.PRelu(o.in(0), o.in(1)) }),

		arithmetic(ops.Add, schema.ADD, onert{types: numbers}, schema.AddOptions.FusedActivationFunction),
		arithmetic(ops.Sub, schema.SUB, onert{types: numbers}, schema.SubOptions.FusedActivationFunction),
		arithmetic(ops.Mul, schema.MUL, onert{types: numbers}, schema.MulOptions.FusedActivationFunction),
		arithmetic(ops.Div, schema.DIV, floats, schema.DivOptions.FusedActivationFunction),
		binary(ops.FloorDiv, schema.FLOOR_DIV, onert{types: float32s | int32s, maxBroadcastRank: imageRank}),
		binary(ops.FloorMod, schema.FLOOR_MOD, onert{types: float32s | int64s, maxBroadcastRank: imageRank}),
		binary(ops.Pow, schema.POW, floats),
		binary("Atan2", schema.ATAN2, notInONE),
		binary(ops.Maximum, schema.MAXIMUM, onert{types: float32s, maxRank: imageRank}),
		binary(ops.Minimum, schema.MINIMUM, onert{types: float32s | int32s, maxRank: imageRank}),
		binary(ops.SquaredDifference, schema.SQUARED_DIFFERENCE,
			onert{types: float32s, minRank: 1, maxRank: imageRank}),
		binary(ops.Equal, schema.EQUAL, comparisons),
		binary(ops.NotEqual, schema.NOT_EQUAL, comparisons),
		binary(ops.Less, schema.LESS, comparisons),
		binary(ops.LessEqual, schema.LESS_EQUAL, comparisons),
		binary(ops.Greater, schema.GREATER, comparisons),
		binary(ops.GreaterEqual, schema.GREATER_EQUAL, comparisons),
		binary(ops.LogicalAnd, schema.LOGICAL_AND, logical),
		binary(ops.LogicalOr, schema.LOGICAL_OR, logical),
		composed(schema.ADD_N, func(o *foreignOperator) *ir.Value { return o.AddN(o.all()...) }),

		plain(ops.Select{}, schema.SELECT_V2, onert{types: float32s, dataInput: 1, maxBroadcastRank: imageRank}).
			readBy(func(o *foreignOperator) *ir.Value { return o.CheckedSelect(o.in(0), o.in(1), o.in(2)) }),
		composed(schema.SELECT, func(o *foreignOperator) *ir.Value { return o.SelectRows(o.in(0), o.in(1), o.in(2)) }),

		inTensors(ops.Cast{}, schema.CAST, onert{types: castable}, func(c *codec, op *ops.Cast) {
			c.resultType(&op.To)
		}).readBy(func(o *foreignOperator) *ir.Value { return o.Cast(o.storedIntegers(0), o.resultType(0)) }),
		inTensors(ops.Bitcast{}, schema.BITCAST, notInONE, func(c *codec, op *ops.Bitcast) {
			c.resultType(&op.To)
		}).readBy(func(o *foreignOperator) *ir.Value {
			return o.One(ops.Bitcast{To: o.resultType(0)}, o.storedIntegers(0))
		}),
		// Another tool's quantised tensors are read as their real numbers, so these two have only float16 left to do.
		inTensors(ops.Quantize{}, schema.QUANTIZE, onert{types: float32s | uint8s | int8s},
			func(c *codec, op *ops.Quantize) {
				requireIntact(len(c.outputs) > 0)
				op.From = ops.EncodingOf(c.input(0).Type)
				op.To = ops.EncodingOf(c.outputs[0].Type)
			},
		).readBy(readQuantize),
		inTensors(ops.Dequantize{}, schema.DEQUANTIZE, onert{types: uint8s | int8s | int16s},
			func(c *codec, op *ops.Dequantize) { op.From = c.input(0).Quant },
		).readBy(readDequantize),
		// Sparse weights are dense, and a variable's handle is its value, once a model has been opened.
		composed(schema.DENSIFY, func(o *foreignOperator) *ir.Value { return o.in(0) }),
		composed(schema.READ_VARIABLE, func(o *foreignOperator) *ir.Value { return o.in(0) }),
	}
}

func readQuantize(o *foreignOperator) *ir.Value {
	if o.graph.tensors[o.outputs[0]].quantization == nil {
		build.Fail("its result has no scale")
	}
	return o.in(0)
}

func readDequantize(o *foreignOperator) *ir.Value {
	x := o.in(0)
	if !tensors.IsFloat(x.DType) {
		build.Fail("its input is %v, and has no scale", x.Type)
	}
	if x.DType == o.resultType(0) {
		return x
	}
	return o.Cast(x, o.resultType(0))
}

func unary(kind ops.UnaryKind, code schema.Builtin, takes onert) builtin {
	return plain(ops.Unary{Kind: kind}, code, takes)
}

func gelu(kind ops.UnaryKind, takes onert) builtin {
	approximate := map[ops.UnaryKind]int32{ops.Gelu: flagCodes[false], ops.GeluTanh: flagCodes[true]}
	return with(ops.Unary{Kind: kind}, schema.GELU, takes, func(c *codec, op *ops.Unary) {
		enum(c, schema.GeluOptions.Approximate, &op.Kind, approximate)
	}).readBy(func(o *foreignOperator) *ir.Value {
		return o.Gelu(o.in(0), o.flag(schema.GeluOptions.Approximate))
	})
}

// binary is the row of a function of two elements. Other tools apply some of them to complex numbers too.
func binary(kind ops.BinaryKind, code schema.Builtin, takes onert) builtin {
	return plain(ops.Binary{Kind: kind}, code, takes).readBy(func(o *foreignOperator) *ir.Value {
		return o.Arithmetic(kind, o.in(0), o.in(1))
	})
}

// arithmetic is binary with a fused activation.
func arithmetic(kind ops.BinaryKind, code schema.Builtin, takes onert, activation schema.Slot) builtin {
	return with(ops.Binary{Kind: kind}, code, takes, func(c *codec, op *ops.Binary) {
		c.activation(activation, &op.Act)
	}).readBy(func(o *foreignOperator) *ir.Value {
		return o.activated(activation, o.Arithmetic(kind, o.in(0), o.in(1)))
	})
}
