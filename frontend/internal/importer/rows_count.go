package importer

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// sparseCountRows has the ops of tf.sparse.bincount, which Keras's layers use for sparse=True.
func sparseCountRows(t table) {
	t.many("DenseCountSparseOutput", importDenseCount)
	t.many("SparseCountSparseOutput", importSparseCount)
	t.many("RaggedCountSparseOutput", importRaggedCount)
}

func importDenseCount(n *node) []*ir.Value {
	values := n.integral(0)
	if len(values.Shape) == 1 {
		return n.countVector(values)
	}
	n.ranked(0, 2)
	rowCount := n.Size(values, 0)
	zeros := n.Fill(n.Like(rowCount, 0), n.Sizes(values)...)
	rows := n.Add(zeros, n.ExpandDims(n.Iota(rowCount), 1))
	return n.SparseCounts(n.Reshape(values, -1), n.Reshape(rows, -1), rowCount, n.counting()).List()
}

func importSparseCount(n *node) []*ir.Value {
	indices, values, shape := n.ranked(0, 2), n.ranked(1, 1), n.ranked(2, 1)
	rank := max(indices.Shape[1], shape.Shape[0])
	if rank < 0 {
		build.Check(ops.MustBeKnown("the number of axes of its sparse tensor"))
	}
	if rank == 1 {
		return n.countVector(values)
	}
	n.RequireSize(n.Size(indices, 0), n.Size(values, 0), "it has {} indices for {} values")
	rows, rowCount := n.Pick(indices, 1, 0), n.AsSize(n.Narrow(shape, 0, 0, 1))
	n.RequireIndices(n.Indices(rows), rowCount)
	return n.SparseCounts(values, rows, rowCount, n.counting()).List()
}

func importRaggedCount(n *node) []*ir.Value {
	values := n.ranked(1, 1)
	rowCount := n.With(ops.Sub, n.Size(n.ranked(0, 1), 0), 1)
	rows := n.Pick(n.RaggedToSparse([]*ir.Value{n.in(0)}, values).Indices, 1, 0)
	return n.SparseCounts(values, rows, rowCount, n.counting()).List()
}

// countVector counts values that have no rows.
func (n *node) countVector(values *ir.Value) []*ir.Value {
	counts := n.SparseCounts(values, n.FullLike(values, 0), n.Ints(1), n.counting())
	return []*ir.Value{n.Narrow(counts.Indices, 1, 1, 1), counts.Values, n.Narrow(counts.Shape, 0, 1, 1)}
}

func (n *node) counting() compose.Counting {
	n.skip("output_type") // the weights have it
	return compose.Counting{
		Weights:   n.in(len(n.inputs) - 1),
		Binary:    n.flag("binary_output", false),
		MinLength: n.integer("minlength", -1),
		MaxLength: n.integer("maxlength", -1),
	}
}
