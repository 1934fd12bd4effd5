package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

var (
	unaryFunctions = map[ops.UnaryKind]isa.Function{
		ops.Exp:     isa.Exp,
		ops.Log:     isa.Log,
		ops.Tanh:    isa.Tanh,
		ops.Sigmoid: isa.Sigmoid,
		ops.Sqrt:    isa.Sqrt,
		ops.Rsqrt:   isa.InvSqrt,
		// The two forms of GELU differ by less than 0.0005.
		ops.Gelu:     isa.Gelu,
		ops.GeluTanh: isa.Gelu,
	}
	binaryFunctions = map[ops.BinaryKind]isa.Function{
		ops.Add:     isa.Add,
		ops.Sub:     isa.Sub,
		ops.Mul:     isa.Mul,
		ops.Div:     isa.Div,
		ops.Minimum: isa.Min,
		ops.Maximum: isa.Max,
	}
	one      = number(1)
	two      = number(2)
	minusOne = number(-1)
)

func number(x float32) *ir.Value {
	return ir.Constant(tensors.FromFloats(tensor.Float32, nil, float64(x)))
}

func anyDims(machine.Dims) bool { return true }

// lower takes the nodes that machine.Target.Refusal admits.
func (l *lowering) lower(node *ir.Node) {
	in, out := l.realOperands(node), node.Outputs[0]
	switch op := node.Op.(type) {
	case ops.Reshape, ops.Dequantize:
		l.homes[out] = l.homeOf(in[0])
	case ops.Recurrent:
		l.recurrent(op, in, node.Outputs)
	case ops.Quantize:
		l.define(out, l.requantize(l.anyForm(in[0]), out, ops.Linear))
	case ops.Quantized:
		l.define(out, l.quantized(node, op, in))
	default:
		l.define(out, l.compute(op, in, out))
	}
}

// compute lowers an op of floats that has one result.
func (l *lowering) compute(op ir.Op, in []*ir.Value, out *ir.Value) sticks {
	dims, _ := l.rowsLike(out.Type, anyDims, machine.DataInputs(&ir.Node{Op: op, Inputs: in})...)
	switch op := op.(type) {
	case ops.Unary:
		return l.unary(op.Kind, l.form(in[0], dims))
	case ops.LeakyRelu:
		return l.leakyRelu(l.form(in[0], dims), op.Alpha)
	case ops.LayerNorm:
		return l.layerNorm(op, in)
	case ops.Binary:
		return l.activate(l.binary(op.Kind, in, out.Shape, dims), op.Act)
	case ops.ScaleShift:
		return l.activate(l.scaleShift(l.form(in[0], dims), in[1], in[2]), op.Act)
	case ops.Softmax:
		return l.softmax(op, in[0])
	case ops.Conv:
		return l.convolution(op, in, out, clipOf(op.Act))
	case ops.Depthwise:
		return l.depthwise(op, in, out, clipOf(op.Act))
	case ops.Pool:
		return l.pool(op, in[0], out)
	case ops.Reduce:
		if machine.IsOverRows(op, in[0].Shape) {
			return l.reduceRows(op, in[0])
		}
		return l.mean(in[0])
	case ops.Dense:
		return l.activate(l.dense(in), op.Act)
	case ops.MatMul:
		return l.matMul(op, in, out.Shape)
	case ops.Mover:
		return l.moves(op, in, out)
	}
	l.fallBack("the driver has no lowering for %s", op.Name())
	return sticks{}
}

// number gives one constant for each number, so that its sticks are shared.
func (l *lowering) number(x float32) *ir.Value {
	type key float32
	v, _ := device.Form(l.weights, key(x), func() (*ir.Value, error) { return number(x), nil })
	return v
}

// elementwise applies a function without parameters to operands of the same dimensions.
func (l *lowering) elementwise(f isa.Function, in ...sticks) sticks {
	return l.split(in[0].dims, l.limit(), func(out sticks, origin machine.Dims) {
		parts := make([]sticks, len(in))
		for i, s := range in {
			parts[i] = l.part(s, origin, out.dims)
		}
		l.emit(plainCall(f, out, parts...))
	})
}

// clipOf gives an activation's upper bound as NNPA takes it.
func clipOf(act ops.Activation) float32 {
	if act == ops.ActRelu6 {
		return 6
	}
	return 0
}

func (l *lowering) activate(x sticks, act ops.Activation) sticks {
	if act == ops.Linear {
		return x
	}
	return l.rectify(x, clipOf(act))
}

// rectify is a ReLU with an upper bound, or without one if that is 0.
func (l *lowering) rectify(x sticks, clip float32) sticks {
	return l.split(x.dims, l.limit(), func(out sticks, origin machine.Dims) {
		l.emit(reluCall(out, l.part(x, origin, out.dims), clip))
	})
}

// scaleShift takes constants with one element, or one for each column. A shift of nil is zero.
func (l *lowering) scaleShift(x sticks, scale, shift *ir.Value) sticks {
	return l.split(x.dims, l.limit(), func(out sticks, origin machine.Dims) {
		factors := vector(scale, origin[3], out.dims[3])
		factors.scales = true
		terms := vector(shift, origin[3], out.dims[3])
		l.emit(plainCall(isa.BatchNorm, out, l.part(x, origin, out.dims), l.constant(factors), l.constant(terms)))
	})
}

func (l *lowering) unary(kind ops.UnaryKind, x sticks) sticks {
	switch kind {
	case ops.Relu, ops.Relu6:
		return l.activate(x, ops.Activation(kind))
	case ops.Neg:
		return l.scaleShift(x, minusOne, nil)
	case ops.Square:
		return l.elementwise(isa.Mul, x, x)
	case ops.Swish:
		return l.elementwise(isa.Mul, x, l.elementwise(isa.Sigmoid, x))
	case ops.Mish:
		return l.mish(x)
	}
	return l.elementwise(unaryFunctions[kind], x)
}

// mish is x·n / (2 - n), with n = s·(2 - s) and s = sigmoid(x). Unlike the usual forms, that has no exponential to
// overflow, and no difference of near numbers.
func (l *lowering) mish(x sticks) sticks {
	s := l.elementwise(isa.Sigmoid, x)
	n := l.elementwise(isa.Mul, s, l.scaleShift(s, minusOne, two))
	return l.elementwise(isa.Mul, x, l.elementwise(isa.Div, n, l.scaleShift(n, minusOne, two)))
}

// binary prefers BATCHNORM, which takes a constant as one row. The other functions need it spread over all rows.
func (l *lowering) binary(kind ops.BinaryKind, in []*ir.Value, shape tensor.Shape, dims machine.Dims) sticks {
	if kind == ops.SquaredDifference {
		return l.unary(ops.Square, l.binary(ops.Sub, in, shape, dims))
	}
	for side, c := range in {
		x := in[1-side]
		if !isConstantRow(c, dims[3]) || x.Shape.Elements() != dims.Elements() {
			continue
		}
		switch {
		case kind == ops.Mul:
			return l.scaleShift(l.form(x, dims), c, nil)
		case kind == ops.Add:
			return l.scaleShift(l.form(x, dims), one, c)
		case kind == ops.Sub && side == 0:
			return l.scaleShift(l.form(x, dims), minusOne, c)
		}
	}
	return l.elementwise(binaryFunctions[kind], l.spread(in[0], shape, dims), l.spread(in[1], shape, dims))
}

// isConstantRow reports whether a value is a constant with one element, or with one for each column.
func isConstantRow(v *ir.Value, columns int) bool {
	return v.IsConstant() && (v.Shape.Elements() == 1 || machine.Rows(v.Shape) == machine.Dims{1, 1, 1, columns})
}

// matrices gives a value as a stack of matrices whose rows are its last axis.
func (l *lowering) matrices(v *ir.Value) sticks {
	isStack := func(d machine.Dims) bool { return d[1] == 1 }
	if dims, found := l.rowsLike(v.Type, isStack, v); found {
		return l.form(v, dims)
	}
	return l.form(v, machine.Stack(v.Shape))
}

func (l *lowering) softmax(op ops.Softmax, v *ir.Value) sticks {
	x := l.matrices(v)
	mode := isa.SoftmaxPlain
	if op.Log {
		mode = isa.SoftmaxLog
	}
	return l.split(x.dims, l.target.MaxSize, func(out sticks, origin machine.Dims) {
		l.emit(softmaxCall(out, l.part(x, origin, out.dims), mode))
	})
}

// moves lowers an op that only rearranges elements. An input that is all zeros needs no sticks.
func (l *lowering) moves(op ops.Mover, in []*ir.Value, out *ir.Value) sticks {
	moves, err := op.Moves(in, out.Shape)
	if err != nil {
		l.fallBack("%v", err)
		return sticks{}
	}
	s := l.scratch(machine.Image(out.Shape))
	for _, m := range moves {
		var from sticks
		if !build.IsAll(in[m.Input], 0) {
			from = l.anyForm(in[m.Input])
		}
		l.move(s, from, m.Copy)
	}
	return s
}
