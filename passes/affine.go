package passes

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// affine is x*scale + shift along the last axis. Both are constant vectors; a scale of nil is 1.
type affine struct {
	x, scale, shift *ir.Value
	// uniform says that every channel is treated alike.
	uniform bool
}

// channelVector gives a constant that varies only along x's last axis as a vector of that length, or nil.
func channelVector(r *build.Rewriter, c, x *ir.Value) *ir.Value {
	if !c.IsConstant() || c.DType != tensor.Float32 || len(x.Shape) == 0 || x.Shape[len(x.Shape)-1] < 1 {
		return nil
	}
	channels := x.Shape[len(x.Shape)-1]
	if !fitsWithin(c.Shape, append(slices.Repeat(tensor.Shape{1}, len(x.Shape)-1), channels)) {
		return nil
	}
	if vector := r.Fill(r.Reshape(c, -1), r.Ints(channels)); vector.IsConstant() {
		return vector
	}
	return nil
}

func isFinite(v *ir.Value) bool {
	return v.IsConstant() && !slices.ContainsFunc(tensors.F32(v.Tensor()), func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) })
}

func affineOf(r *build.Rewriter, v *ir.Value) (a affine, ok bool) {
	op, in, ok := build.Producer[ops.Binary](v)
	if !ok || op.Act != ops.Linear {
		return a, false
	}
	x, c, swapped := in[0], in[1], in[0].IsConstant()
	if swapped {
		x, c = c, x
	}
	vector := channelVector(r, c, x)
	if vector == nil {
		return a, false
	}
	a = affine{x: x, shift: r.Zeros(tensor.Float32, vector.Shape...), uniform: c.Shape.Elements() == 1}
	switch {
	case op.Kind == ops.Add:
		a.shift = vector
	case op.Kind == ops.Sub && swapped:
		a.scale, a.shift = r.With(ops.Sub, a.shift, 1), vector
	case op.Kind == ops.Sub:
		a.shift = r.Unary(ops.Neg, vector)
	case op.Kind == ops.Mul:
		a.scale = vector
	case op.Kind == ops.Div && !swapped:
		a.scale = r.Div(r.Like(vector, 1), vector)
	default:
		return a, false
	}
	return a, isFinite(a.shift) && (a.scale == nil || isFinite(a.scale))
}

// underReshape looks through a Reshape that keeps the last axis and has no other reader. wrap puts it back.
func underReshape(r *build.Rewriter, v *ir.Value) (inner *ir.Value, wrap func(*ir.Value) []*ir.Value) {
	op, in, ok := build.Absorbable[ops.Reshape](r, v)
	if !ok || len(v.Shape) == 0 || len(in[0].Shape) == 0 || v.Shape[len(v.Shape)-1] != in[0].Shape[len(in[0].Shape)-1] {
		return v, result
	}
	return in[0], func(x *ir.Value) []*ir.Value { return result(r.One(op, x, in[1])) }
}

// foldAffine folds a batch norm, a bias or a scale into the op before it.
func foldAffine(r *build.Rewriter, node *ir.Node) []*ir.Value {
	if len(node.Outputs) != 1 {
		return nil
	}
	a, ok := affineOf(r, node.Outputs[0])
	if !ok {
		return nil
	}
	x, wrap := underReshape(r, a.x)
	if x.Node == nil || !r.ReadOnce(x) {
		return nil
	}
	op, in := x.Node.Op, x.Node.Inputs
	if activated, ok := op.(ops.Activated); ok && activated.Activation() != ops.Linear {
		return nil
	}
	// The shape in which a scale lines up with the weights' outputs.
	var layout []int
	switch op.(type) {
	case ops.Conv:
		layout = []int{-1, 1, 1, 1}
	case ops.Dense:
		layout = []int{-1, 1}
	case ops.Depthwise, ops.ScaleShift, ops.LayerNorm:
		layout = []int{-1}
	default:
		// Arithmetic on plain numbers keeps its own rounding: it may be about to be floored.
		before, ok := affineOf(r, x)
		if !ok || before.scale == nil || a.scale != nil || a.uniform && before.uniform {
			return nil
		}
		return wrap(r.One(ops.ScaleShift{}, before.x, before.scale, r.Add(before.shift, a.shift)))
	}
	weights, bias := in[1], in[2]
	if !bias.IsConstant() || a.scale != nil && !weights.IsConstant() {
		return nil
	}
	if a.scale != nil {
		weights, bias = r.Mul(weights, r.Reshape(a.scale, layout...)), r.Mul(bias, a.scale)
	}
	return wrap(r.One(op, in[0], weights, r.Add(bias, a.shift)))
}
