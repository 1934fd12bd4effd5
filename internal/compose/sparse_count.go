package compose

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Counting says how SparseCounts counts.
type Counting struct {
	// Weights has one for each value, or none, and then each counts as 1. It has the type of the counts.
	Weights *ir.Value
	// Binary gives 1 for each value that occurs.
	Binary bool
	// The result has MaxLength columns. If that is negative, it has those that it needs, and at least MinLength.
	MinLength, MaxLength int
}

// SparseCounts counts how often each of a vector of values occurs in each row, and gives a sparse matrix.
// rows has the row of each value, and rowCount is a size.
func (b Builder) SparseCounts(values, rows, rowCount *ir.Value, c Counting) SparseParts {
	values = b.Cast(values, tensor.Int64)
	b.RequireNotNegative(values, "a value to count")
	places := b.Stack(1, b.Cast(rows, tensor.Int64), values)
	weights := b.weightsOfCount(c.Weights, b.Size(values, 0))
	width := b.Cast(b.Ints(c.MaxLength), tensor.Int64)
	if c.MaxLength < 0 {
		least := b.Cast(b.Ints(max(c.MinLength, 1)), tensor.Int64)
		width = b.Reduce(ops.Max, b.Concat(0, least, b.With(ops.Add, values, 1)), true, 0)
	} else {
		isCounted := b.Binary(ops.Less, values, width)
		places = b.RowsWhere(places, isCounted)
		weights = b.RowsWhere(weights, isCounted)
	}
	shape := b.Concat(0, b.Cast(rowCount, tensor.Int64), width)
	sorted := b.Op(ops.SparseReorder{}, places, weights, shape)
	isFirst, _ := b.runsOf(sorted[0], shape)
	indices := b.RowsWhere(sorted[0], isFirst)
	distinct := b.Size(indices, 0)
	if c.Binary {
		return SparseParts{Indices: indices, Values: b.Fill(b.Like(weights, 1), distinct), Shape: shape}
	}
	runs := b.With(ops.Sub, b.One(ops.Scan{}, b.Cast(isFirst, tensor.Int32)), 1)
	sums := b.UnsortedSegments(SegmentSum, sorted[1], runs, distinct)
	return SparseParts{Indices: indices, Values: sums, Shape: shape}
}

// weightsOfCount gives a count of weights, which are 1 if none is given.
func (b Builder) weightsOfCount(given, count *ir.Value) *ir.Value {
	given = b.Reshape(given, -1)
	size := b.Size(given, 0)
	fits := b.Binary(ops.LogicalOr, b.With(ops.Equal, size, 0), b.Binary(ops.Equal, size, count))
	b.Require(fits, "it has {} weights for {} values", size, count)
	return b.Fit(b.Concat(0, given, b.Fill(b.Like(given, 1), count)), 0, count)
}
