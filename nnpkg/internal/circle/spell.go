package circle

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// spell writes a node with plainer ops where circle has no operator for it, or ONE's runtime no kernel. It gives nil otherwise.
func spell(b *build.Builder, node *ir.Node) []*ir.Value {
	if mover, ok := node.Op.(ops.Mover); ok && node.Outputs[0].DType == tensor.Complex64 {
		return spellComplexMove(b, mover, node)
	}
	var v *ir.Value
	switch in := node.Inputs; op := node.Op.(type) {
	case ops.Recurrent:
		return spellRecurrent(b, op, in)
	case ops.Unary:
		v = spellUnary(b, op.Kind, in[0])
	case ops.Binary:
		if op.Kind == ops.Maximum && in[0].DType == tensor.Int32 {
			v = b.Sub(b.Add(in[0], in[1]), b.Binary(ops.Minimum, in[0], in[1]))
		}
	case ops.Select:
		if in[1].DType == tensor.Int32 {
			v = blend(b, in[0], in[1], in[2])
		}
	case ops.ScaleShift:
		v = b.One(ops.Binary{Kind: ops.Add, Act: op.Act}, b.Mul(in[0], in[1]), in[2])
	case ops.LayerNorm:
		centred := b.Sub(in[0], b.Reduce(ops.Mean, in[0], true, -1))
		variance := b.Reduce(ops.Mean, b.Unary(ops.Square, centred), true, -1)
		v = b.Add(b.Mul(b.Mul(centred, b.Unary(ops.Rsqrt, b.With(ops.Add, variance, float64(op.Epsilon)))), in[1]), in[2])
	case ops.Conv:
		v = spellConv(b, op, in)
	case ops.Depthwise:
		if pad := op.Pad; pad != [2][2]int{} {
			op.Pad = [2][2]int{}
			v = b.One(op, b.PadImage(in[0], 0, pad), in[1], in[2])
		}
	case ops.MatMul:
		if in[0].IsConstant() && !in[1].IsConstant() {
			v = b.MoveAxis(b.One(ops.MatMul{TransposeA: !op.TransposeB, TransposeB: !op.TransposeA}, in[1], in[0]), -1, -2)
		}
	case ops.Reduce:
		v = spellReduce(b, op, in[0])
	case ops.Slice:
		v = spellSlice(b, in, node.Outputs[0].Shape)
	case ops.Gather:
		v = spellGather(b, op, in[0], in[1])
	case ops.Pad:
		v = spellPad(b, in)
	case ops.Update:
		v = spellUpdate(b, op, in)
	}
	if v == nil {
		return nil
	}
	return []*ir.Value{v}
}

// spellComplexMove moves the real and the imaginary parts apart, since other runtimes can only reshape complex numbers.
func spellComplexMove(b *build.Builder, op ops.Mover, node *ir.Node) []*ir.Value {
	if _, reshapes := op.(ops.Reshape); reshapes {
		return nil
	}
	var parts [2]*ir.Value
	for part := range parts {
		in := slices.Clone(node.Inputs)
		for i, v := range in {
			if v.DType == tensor.Complex64 {
				in[i] = b.Pick(b.One(ops.Bitcast{To: tensor.Float32}, v), -1, part)
			}
		}
		parts[part] = b.One(node.Op, in...)
	}
	return b.Op(ops.Bitcast{To: tensor.Complex64}, b.Stack(-1, parts[:]...))
}

func spellUnary(b *build.Builder, kind ops.UnaryKind, x *ir.Value) *ir.Value {
	switch kind {
	case ops.Swish:
		return b.Mul(x, b.Unary(ops.Sigmoid, x))
	case ops.Mish:
		return b.Mul(x, b.Unary(ops.Tanh, b.Unary(ops.Softplus, x)))
	case ops.Softplus:
		tail := b.Unary(ops.Exp, b.Unary(ops.Neg, b.Unary(ops.Abs, x)))
		return b.Add(b.Unary(ops.Relu, x), b.Unary(ops.Log, b.With(ops.Add, tail, 1)))
	case ops.Ceil:
		return b.Unary(ops.Neg, b.Unary(ops.Floor, b.Unary(ops.Neg, x)))
	case "IsNan":
		return b.Binary(ops.NotEqual, x, x)
	case "IsFinite":
		return b.With(ops.Equal, b.Sub(x, x), 0)
	}
	return nil
}

// blend selects between integers with arithmetic.
func blend(b *build.Builder, condition, x, y *ir.Value) *ir.Value {
	return b.Add(y, b.Mul(b.Cast(condition, x.DType), b.Sub(x, y)))
}

func spellConv(b *build.Builder, op ops.Conv, in []*ir.Value) *ir.Value {
	x, filter := in[0], in[1]
	if pad := op.Pad; pad != [2][2]int{} {
		op.Pad = [2][2]int{}
		return b.One(op, b.PadImage(x, 0, pad), filter, in[2])
	}
	depth := filter.Shape[3]
	if x.Shape[3] <= depth {
		return nil
	}
	groups := make([]*ir.Value, x.Shape[3]/depth)
	width := filter.Shape[0] / len(groups)
	for g := range groups {
		groups[g] = b.One(op, b.Narrow(x, 3, g*depth, depth), b.Narrow(filter, 0, g*width, width), b.Narrow(in[2], 0, g*width, width))
	}
	return b.Concat(3, groups...)
}

// inThreeAxes applies f to the middle of [before, axis, after], for runtimes that stop at a rank of 4 or 5.
func inThreeAxes(b *build.Builder, x *ir.Value, axis int, f func(*ir.Value) *ir.Value) *ir.Value {
	sizes := b.Sizes(x)
	y := f(b.ReshapeTo(x, b.Product(sizes[:axis]...), sizes[axis], b.Product(sizes[axis+1:]...)))
	sizes[axis] = b.Size(y, 1)
	return b.ReshapeTo(y, sizes...)
}

func spellReduce(b *build.Builder, op ops.Reduce, x *ir.Value) *ir.Value {
	switch rank := len(x.Shape); {
	case op.Kind == ops.Min && tensors.IsFloat(x.DType):
		return b.Unary(ops.Neg, b.Reduce(ops.Max, b.Unary(ops.Neg, x), op.KeepDims, op.Axes...))
	case rank > 4 && (op.Kind != ops.Mean || tensors.IsFloat(x.DType)):
		for _, axis := range op.Axes {
			x = inThreeAxes(b, x, axis, func(x *ir.Value) *ir.Value { return b.Reduce(op.Kind, x, true, 1) })
		}
	case rank == 4 && !op.KeepDims && len(op.Axes) <= 2 && !slices.Equal(op.Axes, []int{1, 2}) && !slices.Equal(op.Axes, []int{3}):
		x = b.Reduce(op.Kind, x, true, op.Axes...)
	default:
		return nil
	}
	if op.KeepDims {
		return x
	}
	return b.Squeeze(x, op.Axes...)
}

func spellSlice(b *build.Builder, in []*ir.Value, out tensor.Shape) *ir.Value {
	x, rank := in[0], len(out)
	if !in[1].IsConstant() || !in[2].IsConstant() || rank <= 4 && x.DType == tensor.Float32 {
		return nil
	}
	begin, end, open := tensors.Ints(in[1].Tensor()), make([]int, rank), 0
	for axis, size := range out {
		if end[axis] = begin[axis] + size; size == tensor.Unknown {
			open |= 1 << axis
		}
		if rank > 5 && (begin[axis] != 0 || size != x.Shape[axis]) {
			x = inThreeAxes(b, x, axis, func(x *ir.Value) *ir.Value { return b.Narrow(x, 1, begin[axis], size) })
		}
	}
	if rank > 5 {
		return x
	}
	return b.One(ops.StridedSlice{EndMask: open}, x, in[1], b.Ints(end...), b.Ints(slices.Repeat([]int{1}, rank)...))
}

// spellGather does without batch_dims, which ONE's runtime silently ignores: each batch's indices get an offset.
func spellGather(b *build.Builder, op ops.Gather, x, indices *ir.Value) *ir.Value {
	if op.BatchDims == 0 {
		return nil
	}
	between, indexAxes := op.Axis-op.BatchDims, len(indices.Shape)-op.BatchDims
	x = b.MoveAxis(x, op.Axis, op.BatchDims)
	sizes := b.Sizes(x)
	batch := slices.Clip(sizes[:op.BatchDims])
	starts := b.ReshapeTo(b.Mul(b.Iota(b.Product(batch...)), sizes[op.BatchDims]), append(batch, slices.Repeat([]*ir.Value{b.Ints(1)}, indexAxes)...)...)
	rows := b.ReshapeTo(x, append([]*ir.Value{b.Product(sizes[:op.BatchDims+1]...)}, sizes[op.BatchDims+1:]...)...)
	gathered := b.Gather(rows, 0, b.Add(b.Cast(indices, tensor.Int32), starts))
	axes, after := ops.Axes(len(gathered.Shape)), op.BatchDims+indexAxes
	return b.Transpose(gathered, slices.Concat(axes[:op.BatchDims], axes[after:][:between], axes[op.BatchDims:after], axes[after+between:])...)
}

func spellPad(b *build.Builder, in []*ir.Value) *ir.Value {
	x := in[0]
	if len(x.Shape) <= 4 || !in[1].IsConstant() {
		return nil
	}
	margins := tensors.Ints(in[1].Tensor())
	for axis := range x.Shape {
		if before, after := margins[2*axis], margins[2*axis+1]; before+after > 0 {
			x = inThreeAxes(b, x, axis, func(x *ir.Value) *ir.Value {
				return b.One(ops.Pad{}, x, b.Reshape(b.Ints(0, 0, before, after, 0, 0), 3, 2), in[2])
			})
		}
	}
	return x
}

// spellUpdate drops the check of the position, which only nnrun makes.
func spellUpdate(b *build.Builder, op ops.Update, in []*ir.Value) *ir.Value {
	array, row := in[0], in[1]
	if !op.Strict {
		return nil
	}
	if array.DType != tensor.Int32 || !row.Shape.Static() || row.Shape[0] != 1 || !slices.Equal(array.Shape[1:], row.Shape[1:]) {
		return b.One(ops.Update{}, in...)
	}
	chosen := b.Binary(ops.Equal, b.Iota(b.Size(array, 0)), b.Narrow(in[2], 0, 0, 1))
	return blend(b, b.Reshape(chosen, append([]int{-1}, slices.Repeat([]int{1}, len(row.Shape)-1)...)...), row, array)
}

func spellRecurrent(b *build.Builder, op ops.Recurrent, in []*ir.Value) []*ir.Value {
	x, hidden, state := in[ops.RecurrentInput], in[ops.RecurrentHidden], in[len(in)-1]
	units := in[ops.RecurrentHiddenWeights].Shape[1]
	rows := b.One(ops.Dense{}, b.Reshape(x, -1, in[ops.RecurrentWeights].Shape[1]), in[ops.RecurrentWeights], in[ops.RecurrentBias])
	inputs, steps := b.Reshape(rows, x.Shape[0], -1, rows.Shape[1]), make([]*ir.Value, x.Shape[0])
	gate := func(sums *ir.Value, q int) *ir.Value { return b.Narrow(sums, 1, q*units, units) }
	for t := range steps {
		own, fed := b.Pick(inputs, 0, t), b.One(ops.Dense{}, hidden, in[ops.RecurrentHiddenWeights], in[ops.RecurrentHiddenBias])
		sums := b.Add(own, fed)
		open := func(q int) *ir.Value { return b.Unary(ops.Sigmoid, gate(sums, q)) }
		if op.Cell == ops.LSTM {
			state = b.Add(b.Mul(open(0), state), b.Mul(open(1), b.Unary(ops.Tanh, gate(sums, 2))))
			hidden = b.Mul(open(3), b.Unary(ops.Tanh, state))
		} else {
			candidate := b.Unary(ops.Tanh, b.Add(gate(own, 2), b.Mul(open(1), gate(fed, 2))))
			hidden = b.Add(candidate, b.Mul(open(0), b.Sub(hidden, candidate)))
		}
		steps[t] = hidden
	}
	return []*ir.Value{b.Stack(0, steps...), state}[:op.Cell.Gates()-2]
}
