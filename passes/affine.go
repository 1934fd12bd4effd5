package passes

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Folding rounds in other places than TensorFlow does. That hides in the error of a trained layer's own sum.
// Elsewhere it shows: in a floor that follows, or where large numbers cancel, as in (time - 1.7e9) / 7.
const (
	// Nothing is folded beyond these. A vast shift absorbs the terms of a sum, and a vast scale may overflow a weight.
	vastShift = 1 << 16
	vastScale = 1 << 40
	// modestOffset is about the range of a pixel. Rounding a number of that size costs 1e-5.
	modestOffset = 256
	// modestDeviations bounds the scaled mean of a batch norm that is merged into its shift.
	modestDeviations = 16
	// mostJoined covers the centring and scaling of a batch norm that has its own scale and shift in a later layer.
	mostJoined = 2
	// A sum of this many inexact products has an error of its own. More are asked for before a rounding.
	inexactTerms          = 2
	inexactTermsIfRounded = 8
	// More weights than this are read only if there is cause, since that computes them.
	mostWeightsRead = 1 << 16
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
	vector := r.Fill(r.Reshape(c, -1), r.Ints(channels))
	if vector.IsConstant() {
		return vector
	}
	return nil
}

// isWithin reports whether v is a float32 constant with no NaN, and no element larger in size than a bound.
func isWithin(v *ir.Value, bound float32) bool {
	isBeyond := func(x float32) bool { return x != x || max(x, -x) > bound }
	return v.IsConstant() && !slices.ContainsFunc(tensors.F32(v.Tensor()), isBeyond)
}

func affineOf(r *build.Rewriter, v *ir.Value) (a affine, ok bool) {
	op, in, ok := build.Producer[ops.Binary](v)
	if !ok || op.Act != ops.Linear {
		return a, false
	}
	x, c := in[0], in[1]
	swapped := x.IsConstant()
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
	return a, isWithin(a.shift, vastShift) && (a.scale == nil || isWithin(a.scale, vastScale))
}

// scaled gives a vector times the scale.
func (a affine) scaled(r *build.Rewriter, vector *ir.Value) *ir.Value {
	if a.scale == nil {
		return vector
	}
	return r.Mul(vector, a.scale)
}

// mergesModestly reports whether no large number would cancel, were an earlier offset merged with the shift.
func (a affine) mergesModestly(r *build.Rewriter, offset *ir.Value) bool {
	return isWithin(offset, modestOffset) && isWithin(a.scaled(r, offset), modestOffset) &&
		isWithin(a.shift, modestOffset)
}

// underReshape looks through a Reshape that keeps the last axis and has no other reader. wrap puts it back.
func underReshape(r *build.Rewriter, v *ir.Value) (inner *ir.Value, wrap func(*ir.Value) []*ir.Value) {
	op, in, ok := build.Absorbable[ops.Reshape](r, v)
	if !ok || len(v.Shape) == 0 || len(in[0].Shape) == 0 {
		return v, result
	}
	channels := v.Shape[len(v.Shape)-1]
	if channels != in[0].Shape[len(in[0].Shape)-1] {
		return v, result
	}
	return in[0], func(x *ir.Value) []*ir.Value { return result(r.One(op, x, in[1])) }
}

// foldAffine folds a batch norm, a bias or a scale into the op before it. markForFusing must have seen the graph.
func foldAffine(r *build.Rewriter, node *ir.Node) []*ir.Value {
	if len(node.Outputs) != 1 {
		return nil
	}
	a, ok := affineOf(r, node.Outputs[0])
	if !ok {
		return nil
	}
	x, wrap := underReshape(r, a.x)
	if x.Node == nil || !r.ReadOnce(x) || mustStayApart(node, x.Node) {
		return nil
	}
	if activated, ok := x.Node.Op.(ops.Activated); ok && activated.Activation() != ops.Linear {
		return nil
	}
	var folded *ir.Value
	switch x.Node.Op.(type) {
	case ops.Conv, ops.Dense, ops.Depthwise:
		copiesTable := a.scale != nil && isTied(x.Node)
		if !copiesTable && hidesInSum(r, a, x.Node, isRounded(node)) {
			folded = foldIntoWeights(r, a, x.Node)
		}
	case ops.LayerNorm:
		folded = foldIntoWeights(r, a, x.Node)
	case ops.ScaleShift:
		if !isRounded(node) && a.mergesModestly(r, x.Node.Inputs[2]) {
			folded = foldIntoWeights(r, a, x.Node)
		}
	default:
		if !isRounded(node) {
			folded = joinScaleAndShift(r, a, x)
		}
	}
	if folded == nil {
		return nil
	}
	return wrap(folded)
}

// hidesInSum reports whether folding into a product changes it no more than another order of its sum would.
func hidesInSum(r *build.Rewriter, a affine, product *ir.Node, rounded bool) bool {
	weights, bias := product.Inputs[1], product.Inputs[2]
	switch {
	case rounded:
		return hasInexactTerms(weights, inexactTermsIfRounded*bias.Shape[0])
	case a.scale == nil && build.IsAll(bias, 0):
		return true // it is just one more term
	case weights.Shape.Elements() > mostWeightsRead && a.mergesModestly(r, bias):
		return true
	}
	return hasInexactTerms(weights, inexactTerms*bias.Shape[0])
}

// hasInexactTerms reports whether some number of the weights are known, and look trained.
func hasInexactTerms(weights *ir.Value, count int) bool {
	if !weights.IsConstant() {
		return false
	}
	data, _ := weights.Peek()
	return tensors.HasUnround(tensors.F32(data), count)
}

// foldIntoWeights takes a node whose inputs are a value, weights and a bias. It gives nil unless those are known.
func foldIntoWeights(r *build.Rewriter, a affine, node *ir.Node) *ir.Value {
	x, weights, bias := node.Inputs[0], node.Inputs[1], node.Inputs[2]
	if !bias.IsConstant() || a.scale != nil && !weights.IsConstant() {
		return nil
	}
	// The shape in which a scale lines up with the weights' outputs.
	layout := []int{-1}
	switch node.Op.(type) {
	case ops.Conv:
		layout = []int{-1, 1, 1, 1}
	case ops.Dense:
		layout = []int{-1, 1}
	}
	if a.scale != nil {
		weights = r.Mul(weights, r.Reshape(a.scale, layout...))
	}
	return r.One(node.Op, x, weights, r.Add(a.scaled(r, bias), a.shift))
}

// joinScaleAndShift makes one op of a shift, the scaling before it, and what it can of the steps before that.
// It may give nil.
func joinScaleAndShift(r *build.Rewriter, a affine, scaled *ir.Value) *ir.Value {
	scaling, ok := affineOf(r, scaled)
	if !ok || scaling.scale == nil || a.scale != nil || a.uniform && scaling.uniform {
		return nil
	}
	if !a.mergesModestly(r, scaling.shift) {
		return nil
	}
	joined := affine{x: scaling.x, scale: scaling.scale, shift: r.Add(scaling.shift, a.shift)}
	for range mostJoined {
		earlier, ok := affineOf(r, joined.x)
		if !ok || !r.ReadOnce(joined.x) {
			break
		}
		offset := joined.scaled(r, earlier.shift)
		if !isWithin(earlier.shift, modestOffset) || !isWithin(offset, modestDeviations) {
			break
		}
		joined = affine{x: earlier.x, scale: earlier.scaled(r, joined.scale), shift: r.Add(offset, joined.shift)}
	}
	return r.One(ops.ScaleShift{}, joined.x, joined.scale, joined.shift)
}
