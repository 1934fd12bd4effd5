package importer

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func reductionRows(t table) {
	reduce := func(n *node, kind ops.ReduceKind, x *ir.Value) *ir.Value {
		return n.Reduce(kind, x, n.flag("keep_dims", false), n.fixedInts(1, "axis list")...)
	}
	t.one("Sum Mean Prod Max Min Any All", func(n *node) *ir.Value { return reduce(n, ops.ReduceKind(n.op()), n.in(0)) })
	t.one("EuclideanNorm", func(n *node) *ir.Value { return n.Unary(ops.Sqrt, reduce(n, ops.Sum, n.Unary(ops.Square, n.in(0)))) })
	t.one("L2Loss", func(n *node) *ir.Value {
		return n.With(ops.Mul, n.Reduce(ops.Sum, n.Unary(ops.Square, n.in(0)), false, ops.Axes(len(n.in(0).Shape))...), 0.5)
	})
	t.one("ArgMax ArgMin", func(n *node) *ir.Value {
		x := n.in(0)
		if x.DType == tensor.Bool {
			x = n.Cast(x, tensor.Int32)
		}
		axis := build.Axis(n.fixedInt(1, "axis"), len(x.Shape))
		return n.One(ops.ArgMax{Axis: axis, Smallest: n.op() == "ArgMin", Index: n.dtype("output_type", tensor.Int64)}, x)
	})
	t.one("Cumsum Cumprod", func(n *node) *ir.Value {
		return n.One(ops.Scan{
			Axis: build.Axis(n.fixedInt(1, "axis"), len(n.in(0).Shape)), Product: n.op() == "Cumprod",
			Exclusive: n.flag("exclusive", false), Reverse: n.flag("reverse", false),
		}, n.in(0))
	})
	t.many("TopK TopKV2", func(n *node) []*ir.Value {
		n.skip("sorted") // sorted is one of the orders that it allows
		k := n.Ints(n.integer("k", 0))
		if n.op() == "TopKV2" {
			k = n.size(1)
		}
		top := n.Op(ops.TopK{}, n.in(0), n.Reshape(k))
		return []*ir.Value{top[0], n.Cast(top[1], n.dtype("index_type", tensor.Int32))}
	})
	t.one("InTopKV2", func(n *node) *ir.Value {
		scores := n.ranked(0, 2)
		target := n.One(ops.Gather{Axis: 1, BatchDims: 1}, scores, n.ExpandDims(n.index(1), 1))
		return n.Binary(ops.Less, n.countTrue(n.Binary(ops.Greater, scores, target)), n.index(2))
	})
	t.many("Unique UniqueWithCounts", func(n *node) []*ir.Value {
		found, index := n.Op(ops.Unique{}, n.in(0)), n.dtype("out_idx", tensor.Int32)
		ones := n.Fill(n.Scalar(index, 1), n.Shape(found[1]))
		return []*ir.Value{found[0], n.Cast(found[1], index), n.segments(ops.Add, 0, ones, found[1], n.Size(found[0], 0))}
	})
}
