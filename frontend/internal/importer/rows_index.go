package importer

import (
	"math"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func indexRows(t table) {
	t.one("XlaDynamicUpdateSlice", func(n *node) *ir.Value { return n.One(ops.Update{}, n.in(0), n.in(1), n.index(2)) })
	t.one("Gather GatherV2 ResourceGather", func(n *node) *ir.Value {
		n.checkUnchanged()
		op := ops.Gather{BatchDims: n.integer("batch_dims", 0)}
		if op.BatchDims < 0 {
			op.BatchDims += len(n.in(1).Shape)
		}
		if op.Axis = op.BatchDims; n.op() == "GatherV2" {
			op.Axis = build.Axis(n.fixedInt(2, "axis"), len(n.in(0).Shape))
		}
		return n.One(op, n.in(0), n.in(1))
	})
	t.one("GatherNd", func(n *node) *ir.Value { return n.One(ops.GatherND{}, n.in(0), n.checkedIndices(1)) })
	t.one("Where", func(n *node) *ir.Value { return n.One(ops.Where{}, n.Cast(n.in(0), tensor.Bool)) })
	t.one("OneHot", func(n *node) *ir.Value {
		indices := n.index(0)
		rank := len(indices.Shape) + 1
		axis := build.Axis(n.integer("axis", -1), rank)
		classes := n.onAxis(n.Iota(n.index(1)), axis, rank)
		return n.Select(n.Binary(ops.Equal, n.ExpandDims(indices, axis), classes), n.in(2), n.in(3))
	})
	t.one("ReverseSequence", importReverseSequence)
	t.one("LowerBound UpperBound", func(n *node) *ir.Value {
		kind := map[string]ops.BinaryKind{"LowerBound": ops.Less, "UpperBound": ops.LessEqual}[n.op()]
		before := n.Binary(kind, n.ExpandDims(n.ranked(0, 2), 1), n.ExpandDims(n.ranked(1, 2), 2))
		return n.Cast(n.countTrue(before), n.dtype("out_type", tensor.Int32))
	})
	t.many("DynamicPartition", func(n *node) []*ir.Value {
		rows, partitions := n.flattenTo(n.in(0), n.index(1))
		parts := make([]*ir.Value, n.number("num_partitions"))
		for i := range parts {
			parts[i] = n.Gather(rows, 0, n.Reshape(n.One(ops.Where{}, n.With(ops.Equal, partitions, float64(i))), -1))
		}
		return parts
	})
	scatterRows(t)
	segmentRows(t)
}

func (n *node) checkedIndices(input int) *ir.Value {
	n.choice("bad_indices_policy", "", "DEFAULT", "ERROR")
	return n.index(input)
}

// flattenTo makes a vector of indices, and one axis of the leading axes of data that they stand for.
func (n *node) flattenTo(data, indices *ir.Value) (rows, flat *ir.Value) {
	if len(indices.Shape) > len(data.Shape) {
		build.Fail("the indices %v have more axes than the data %v", indices.Shape, data.Shape)
	}
	flat = n.Reshape(indices, -1)
	return n.ReshapeTo(data, append([]*ir.Value{n.Size(flat, 0)}, n.Sizes(data)[len(indices.Shape):]...)...), flat
}

func importReverseSequence(n *node) *ir.Value {
	x := n.in(0)
	batch, sequence := build.Axis(n.integer("batch_dim", 0), len(x.Shape)), build.Axis(n.integer("seq_dim", 0), len(x.Shape))
	perm := append([]int{batch, sequence}, slices.DeleteFunc(ops.Axes(len(x.Shape)), func(axis int) bool { return axis == batch || axis == sequence })...)
	x = n.Transpose(x, perm...)
	lengths, steps := n.ExpandDims(n.index(1), 1), n.Iota(n.Size(x, 1))
	sources := n.Select(n.Binary(ops.Less, steps, lengths), n.Sub(n.With(ops.Sub, lengths, 1), steps), steps)
	back := make([]int, len(perm))
	for i, axis := range perm {
		back[axis] = i
	}
	return n.Transpose(n.One(ops.Gather{Axis: 1, BatchDims: 1}, x, sources), back...)
}

func scatterRows(t table) {
	for name, combine := range map[string]ops.BinaryKind{"Update": "", "Add": ops.Add, "Max": ops.Maximum, "Min": ops.Minimum} {
		t.one("TensorScatter"+name, func(n *node) *ir.Value {
			return n.One(ops.Scatter{Combine: combine}, n.in(0), n.checkedIndices(1), n.in(2))
		})
	}
	t.one("TensorScatterSub", func(n *node) *ir.Value {
		return n.One(ops.Scatter{Combine: ops.Add}, n.in(0), n.checkedIndices(1), n.Unary(ops.Neg, n.in(2)))
	})
	t.one("ScatterNd", func(n *node) *ir.Value {
		combine := ops.Add
		if n.in(1).DType == tensor.Bool {
			combine = ""
		}
		return n.One(ops.Scatter{Combine: combine}, n.Fill(n.Like(n.in(1), 0), n.index(2)), n.checkedIndices(0), n.in(1))
	})
	t.one("SparseToDense", func(n *node) *ir.Value {
		indices := n.index(0)
		if len(indices.Shape) < 2 {
			indices = n.Reshape(indices, -1, 1)
		}
		return n.One(ops.Scatter{}, n.Fill(n.in(3), n.index(1)), indices, n.Fill(n.in(2), n.Size(indices, 0)))
	})
	t.one("DynamicStitch ParallelDynamicStitch", func(n *node) *ir.Value {
		count := max(len(n.inputs)/2, 1)
		rows, indices := make([]*ir.Value, count), make([]*ir.Value, count)
		for i := range count {
			rows[i], indices[i] = n.flattenTo(n.in(count+i), n.index(i))
		}
		return n.segments("", 0, n.Concat(0, rows...), n.Vector(indices...), n.segmentCount(n.Vector(indices...)))
	})
}

func (n *node) segmentCount(ids *ir.Value) *ir.Value {
	return n.With(ops.Add, n.Reduce(ops.Max, n.Vector(ids, n.Ints(-1)), true, 0), 1)
}

// segments combines the rows of data that have the same id. Negative ids are dropped, into a spare first row.
func (n *node) segments(combine ops.BinaryKind, start float64, data, ids, count *ir.Value) *ir.Value {
	rows, ids := n.flattenTo(data, ids)
	initial := n.Like(rows, start)
	if low, high := ops.IntegerRange(rows.DType); tensors.IsInteger(rows.DType) && start != 0 {
		initial = n.Constant(tensors.FromInts(rows.DType, nil, map[bool]int{true: low, false: high}[start < 0]))
	}
	totals := n.Fill(initial, append([]*ir.Value{n.With(ops.Add, count, 1)}, n.Sizes(rows)[1:]...)...)
	shifted := n.ExpandDims(n.With(ops.Maximum, n.With(ops.Add, ids, 1), 0), 1)
	return n.NarrowTo(n.One(ops.Scatter{Combine: combine}, totals, shifted, rows), 0, n.Ints(1), count)
}

func segmentRows(t table) {
	t.one("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin", func(n *node) *ir.Value {
		return n.unsortedSegments(strings.TrimPrefix(n.op(), "UnsortedSegment"), n.in(0), n.index(1), n.size(2))
	})
	t.one("SegmentSum SegmentMean SegmentMax SegmentMin", func(n *node) *ir.Value {
		return n.sortedSegments(strings.TrimPrefix(n.op(), "Segment"), n.in(0), n.index(1))
	})
	t.one("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", func(n *node) *ir.Value {
		n.skip("sparse_gradient")
		return n.sortedSegments(strings.TrimPrefix(n.op(), "SparseSegment"), n.Gather(n.in(0), 0, n.index(1)), n.index(2))
	})
}

func (n *node) unsortedSegments(kind string, data, ids, count *ir.Value) *ir.Value {
	switch kind {
	case "Max":
		return n.segments(ops.Maximum, -math.MaxFloat32, data, ids, count)
	case "Min":
		return n.segments(ops.Minimum, math.MaxFloat32, data, ids, count)
	}
	return n.segments(ops.Add, 0, data, ids, count)
}

// sortedSegments gives 0 for a segment that is empty.
func (n *node) sortedSegments(kind string, data, ids *ir.Value) *ir.Value {
	count := n.segmentCount(ids)
	totals := n.unsortedSegments(kind, data, ids, count)
	members := n.onAxis(n.segments(ops.Add, 0, n.Fill(n.Like(data, 1), n.Shape(ids)), ids, count), 0, len(totals.Shape))
	switch kind {
	case "Sum":
		return totals
	case "Mean":
		return n.Div(totals, n.With(ops.Maximum, members, 1))
	case "SqrtN":
		return n.Div(totals, n.Unary(ops.Sqrt, n.With(ops.Maximum, members, 1)))
	}
	return n.zeroWhereZero(members, totals)
}
