package compose

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// sparseUnion has a row for each position that either of two sparse tensors lists.
type sparseUnion struct {
	indices *ir.Value
	// Where only one tensor lists a position, first and last both have its value, and isShared is false.
	first, last, isShared *ir.Value
}

// runsOf marks the first and the last row of each run of equal indices.
func (b Builder) runsOf(indices, shape *ir.Value) (isFirst, isLast *ir.Value) {
	nowhere := b.ExpandDims(b.FullLike(shape, -1), 0)
	differs := b.Binary(ops.NotEqual, b.Concat(0, nowhere, indices), b.Concat(0, indices, nowhere))
	isBorder := b.Reduce(ops.Any, differs, false, 1)
	rows := b.Iota(b.Size(indices, 0))
	return b.Gather(isBorder, 0, rows), b.Gather(isBorder, 0, b.With(ops.Add, rows, 1))
}

// requireAscending makes a run fail on indices for which TensorFlow's result has no meaning.
func (b Builder) requireAscending(s SparseParts) {
	b.requireSparse(s)
	b.RequireNotNegative(s.Indices, "an index")
	sorted := b.Op(ops.SparseReorder{}, s.List()...)[0]
	b.Require(b.Binary(ops.Equal, sorted, s.Indices), "its indices are not in order; sort them with tf.sparse.reorder")
	isFirst, _ := b.runsOf(s.Indices, s.Shape)
	b.Require(isFirst, "one of its sparse tensors lists a position twice")
}

func (b Builder) unionOf(x, y SparseParts) sparseUnion {
	b.requireAscending(x)
	b.requireAscending(y)
	b.RequireOneShape(x.Shape, y.Shape, "the dense shapes of its operands")
	const message = "its operands have the shapes {} and {}, which must be the same"
	b.Require(b.Binary(ops.Equal, x.Shape, y.Shape), message, x.Shape, y.Shape)
	sorted := b.Op(ops.SparseReorder{}, b.Concat(0, x.Indices, y.Indices), b.Concat(0, x.Values, y.Values), x.Shape)
	indices, values := sorted[0], sorted[1]
	isFirst, isLast := b.runsOf(indices, x.Shape)
	return sparseUnion{
		indices:  b.RowsWhere(indices, isFirst),
		first:    b.RowsWhere(values, isFirst),
		last:     b.RowsWhere(values, isLast),
		isShared: b.RowsWhere(b.Unary(ops.LogicalNot, isLast), isFirst),
	}
}

// SparseAdd adds two sparse tensors. It drops a sum of two listed values whose magnitude is below the threshold.
func (b Builder) SparseAdd(x, y SparseParts, threshold *ir.Value) SparseParts {
	union := b.unionOf(x, y)
	sums := b.Add(union.first, union.last)
	isLarge := b.Binary(ops.LessEqual, threshold, b.Unary(ops.Abs, sums))
	isKept := b.Binary(ops.LogicalOr, isLarge, b.Unary(ops.LogicalNot, union.isShared))
	return SparseParts{
		Indices: b.RowsWhere(union.indices, isKept),
		Values:  b.RowsWhere(b.Select(union.isShared, sums, union.first), isKept),
		Shape:   x.Shape,
	}
}

// SparseExtreme gives the maximum or the minimum of two sparse tensors, wherever either lists a value.
func (b Builder) SparseExtreme(kind ops.BinaryKind, x, y SparseParts) SparseParts {
	union := b.unionOf(x, y)
	others := b.Select(union.isShared, union.last, b.Like(union.last, 0))
	return SparseParts{Indices: union.indices, Values: b.Binary(kind, union.first, others), Shape: x.Shape}
}
