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

func elementwiseRows(t table) {
	for _, kind := range ops.UnaryKinds() {
		if !slices.Contains([]ops.UnaryKind{ops.Gelu, ops.GeluTanh, ops.Mish, ops.Swish}, kind) {
			t.one(string(kind), func(n *node) *ir.Value { return n.Unary(kind, n.in(0)) })
		}
	}
	binary := func(names string, kind ops.BinaryKind) {
		t.one(names, func(n *node) *ir.Value {
			n.skip("incompatible_shape_error")
			if n.in(0).DType == tensor.Complex64 {
				return n.complexBinary(kind, n.in(0), n.in(1))
			}
			return n.Binary(kind, n.in(0), n.in(1))
		})
	}
	for _, kind := range ops.BinaryKinds() {
		binary(string(kind), kind)
	}
	binary("AddV2", ops.Add)
	binary("RealDiv", ops.Div)
	binary("Mod", "TruncateMod")
	t.one("TruncateDiv", func(n *node) *ir.Value {
		quotient := n.Div(n.in(0), n.in(1))
		if tensors.IsFloat(quotient.DType) {
			return n.Select(n.With(ops.Less, quotient, 0), n.Unary(ops.Ceil, quotient), n.Unary(ops.Floor, quotient))
		}
		return quotient
	})
	t.one("AddN AccumulateNV2", func(n *node) *ir.Value {
		n.skip("shape")
		sum := n.in(0)
		for _, term := range n.all(0, 0)[1:] {
			sum = n.Add(sum, term)
		}
		return sum
	})
	t.one("Rint", func(n *node) *ir.Value { return n.Unary(ops.Round, n.in(0)) })
	t.one("Reciprocal Inv", func(n *node) *ir.Value { return n.Div(n.Like(n.in(0), 1), n.in(0)) })
	t.one("DivNoNan", func(n *node) *ir.Value { return n.zeroWhereZero(n.in(1), n.Div(n.in(0), n.in(1))) })
	t.one("MulNoNan", func(n *node) *ir.Value { return n.zeroWhereZero(n.in(1), n.Mul(n.in(0), n.in(1))) })
	t.one("Xdivy", func(n *node) *ir.Value { return n.zeroWhereZero(n.in(0), n.Div(n.in(0), n.in(1))) })
	t.one("Xlogy", func(n *node) *ir.Value { return n.zeroWhereZero(n.in(0), n.Mul(n.in(0), n.Unary(ops.Log, n.in(1)))) })
	t.one("Xlog1py", func(n *node) *ir.Value { return n.zeroWhereZero(n.in(0), n.Mul(n.in(0), n.Unary("Log1p", n.in(1)))) })
	t.one("ApproximateEqual", func(n *node) *ir.Value {
		return n.With(ops.Less, n.Unary(ops.Abs, n.Sub(n.in(0), n.in(1))), float64(n.float("tolerance", 1e-5)))
	})
	t.one("ClipByValue", func(n *node) *ir.Value { return n.Clamp(n.in(0), n.in(1), n.in(2)) })
	t.one("LeakyRelu", func(n *node) *ir.Value { return n.One(ops.LeakyRelu{Alpha: n.float("alpha", 0.2)}, n.in(0)) })
	t.one("Softsign", func(n *node) *ir.Value { return n.Div(n.in(0), n.With(ops.Add, n.Unary(ops.Abs, n.in(0)), 1)) })
	t.one("Selu", func(n *node) *ir.Value {
		const scale, alpha = 1.0507009873554805, 1.6732632423543772
		return n.With(ops.Mul, n.One(ops.LeakyRelu{Alpha: alpha}, n.Unary("Elu", n.in(0))), scale)
	})
	t.one("BiasAdd BiasAddV1", func(n *node) *ir.Value {
		x, bias := n.in(0), n.ranked(1, 1)
		axis := build.Axis(-1, len(x.Shape))
		if n.channelsFirst() {
			axis = build.Axis(1, len(x.Shape))
		}
		if size := x.Shape[axis]; min(size, bias.Shape[0]) >= 0 && size != bias.Shape[0] {
			build.Fail("it has %d biases for the %d channels of %v", bias.Shape[0], size, x.Type)
		}
		return n.Add(x, n.onAxis(bias, axis, len(x.Shape)))
	})
	t.one("Cast", func(n *node) *ir.Value {
		to := n.dtype("DstT", 0)
		if n.flag("Truncate", false) && tensors.IsFloat(to) && to.Size() < n.in(0).DType.Size() {
			build.Fail("truncating casts are not supported; export the graph without Truncate")
		}
		return n.Cast(n.in(0), to)
	})
	t.one("Bitcast", func(n *node) *ir.Value { return n.One(ops.Bitcast{To: n.dtype("type", 0)}, n.in(0)) })
	t.one("SelectV2", func(n *node) *ir.Value { return n.Select(n.in(0), n.in(1), n.in(2)) })
	t.one("Select", func(n *node) *ir.Value {
		condition := n.in(0)
		if len(condition.Shape) == 1 {
			condition = n.onAxis(condition, 0, len(n.in(1).Shape)) // it chooses whole rows
		}
		return n.Select(condition, n.in(1), n.in(2))
	})
	t.one("Bucketize", func(n *node) *ir.Value {
		boundaries := n.attr("boundaries").GetList().GetF()
		vector := n.Constant(tensors.Wrap(tensor.Float32, tensor.Shape{len(boundaries)}, tensors.Cast[byte](boundaries)))
		below := n.Binary(ops.Less, n.ExpandDims(n.Cast(n.in(0), tensor.Float32), -1), vector)
		return n.countTrue(n.Unary(ops.LogicalNot, below))
	})
}

// countTrue counts along the last axis, as int32.
func (n *node) countTrue(x *ir.Value) *ir.Value {
	return n.Reduce(ops.Sum, n.Cast(x, tensor.Int32), false, -1)
}

func (n *node) zeroWhereZero(test, result *ir.Value) *ir.Value {
	return n.Select(n.With(ops.Equal, test, 0), n.Like(result, 0), result)
}

// onAxis shapes a vector to broadcast along one axis of a value of the given rank.
func (n *node) onAxis(vector *ir.Value, axis, rank int) *ir.Value {
	return n.Reshape(vector, append([]int{-1}, slices.Repeat([]int{1}, max(rank-axis-1, 0))...)...)
}

// roundAway rounds halves away from zero, as C does.
func (n *node) roundAway(x *ir.Value) *ir.Value {
	almostHalf := float64(math.Nextafter32(0.5, 0))
	rounded := n.Unary(ops.Floor, n.With(ops.Add, n.Unary(ops.Abs, x), almostHalf))
	return n.Select(n.With(ops.Less, x, 0), n.Unary(ops.Neg, rounded), rounded)
}
