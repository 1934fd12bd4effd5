package importer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// sparse gives the sparse tensor whose indices are an input, and whose values and shape are the next two.
func (n *node) sparse(first int) compose.SparseParts {
	return compose.SparseParts{Indices: n.integral(first), Values: n.in(first + 1), Shape: n.integral(first + 2)}
}

// sparseRows has the ops on sparse tensors and on sets.
func sparseRows(t table) {
	sparseMoveRows(t)
	sparseArithmeticRows(t)
	sparseCountRows(t)
	setRows(t)
}

func sparseMoveRows(t table) {
	t.many("SparseReorder", func(n *node) []*ir.Value { return n.Op(ops.SparseReorder{}, n.all(0, 0)...) })
	t.many("SparseFillEmptyRows", func(n *node) []*ir.Value { return n.Op(ops.SparseFillEmptyRows{}, n.all(0, 0)...) })
	t.many("SparseReshape", func(n *node) []*ir.Value {
		indices, shape := n.SparseReshape(n.in(0), n.in(1), n.in(2))
		return []*ir.Value{indices, shape}
	})
	t.many("SparseSlice", func(n *node) []*ir.Value { return n.SparseSlice(n.sparse(0), n.in(3), n.in(4)).List() })
	t.many("SparseConcat", importSparseConcat)
	t.many("SparseSplit", importSparseSplit)
}

// importSparseConcat reads all the indices, then all the values, and then all the shapes.
func importSparseConcat(n *node) []*ir.Value {
	count := max(len(n.inputs)/3, 1)
	parts := make([]compose.SparseParts, count)
	for i := range parts {
		parts[i] = compose.SparseParts{Indices: n.integral(i), Values: n.in(count + i), Shape: n.integral(2*count + i)}
	}
	return n.SparseConcat(n.integer("concat_dim", 0), parts).List()
}

func importSparseSplit(n *node) []*ir.Value {
	var indices, values, shapes []*ir.Value
	for _, part := range n.SparseSplit(n.sparse(1), n.fixedInt(0, "axis"), n.number("num_split")) {
		indices = append(indices, part.Indices)
		values = append(values, part.Values)
		shapes = append(shapes, part.Shape)
	}
	return slices.Concat(indices, values, shapes)
}

func sparseArithmeticRows(t table) {
	t.one("SparseTensorDenseMatMul", func(n *node) *ir.Value {
		return n.SparseMatMul(n.sparse(0), n.in(3), n.flag("adjoint_a", false), n.flag("adjoint_b", false))
	})
	t.many("SparseAdd", func(n *node) []*ir.Value {
		n.skip("Treal")
		return n.SparseAdd(n.sparse(0), n.sparse(ops.SparseParts), n.ranked(2*ops.SparseParts, 0)).List()
	})
	for name, kind := range map[string]ops.BinaryKind{
		"SparseSparseMaximum": ops.Maximum,
		"SparseSparseMinimum": ops.Minimum,
	} {
		t.many(name, func(n *node) []*ir.Value {
			result := n.SparseExtreme(kind, n.sparse(0), n.sparse(ops.SparseParts))
			return []*ir.Value{result.Indices, result.Values}
		})
	}
	t.one("SparseTensorDenseAdd", func(n *node) *ir.Value { return n.SparseDenseAdd(n.sparse(0), n.in(3)) })
	for name, kind := range map[string]ops.BinaryKind{
		"SparseDenseCwiseAdd": ops.Add,
		"SparseDenseCwiseMul": ops.Mul,
		"SparseDenseCwiseDiv": ops.Div,
	} {
		t.one(name, func(n *node) *ir.Value { return n.SparseWithDense(kind, n.sparse(0), n.in(3)) })
	}
	for name, kind := range map[string]compose.SegmentKind{
		"SparseReduceSum": compose.SegmentSum,
		"SparseReduceMax": compose.SegmentMax,
	} {
		t.one(name, func(n *node) *ir.Value {
			return n.SparseReduce(kind, n.sparse(0), n.fixedInts(3, "axes"), n.flag("keep_dims", false))
		})
	}
	for name, kind := range map[string]compose.SegmentKind{
		"SparseSegmentSumWithNumSegments":   compose.SegmentSum,
		"SparseSegmentMeanWithNumSegments":  compose.SegmentMean,
		"SparseSegmentSqrtNWithNumSegments": compose.SegmentSqrtN,
	} {
		t.one(name, func(n *node) *ir.Value {
			n.skip("sparse_gradient")
			return n.CountedSparseSegments(kind, n.in(0), n.integral(1), n.integral(2), n.ranked(3, 0))
		})
	}
	t.one("SegmentProd", func(n *node) *ir.Value { return n.SortedSegmentProduct(n.in(0), n.integral(1)) })
	t.one("UnsortedSegmentProd", func(n *node) *ir.Value {
		return n.UnsortedSegmentProduct(n.in(0), n.integral(1), n.integral(2))
	})
}

func setRows(t table) {
	for sparse := range 3 {
		t.many(ops.SetOperation{Sparse: sparse}.Name(), func(n *node) []*ir.Value {
			op := ops.SetOperation{
				Kind:    n.choice("set_operation", "a-b", "b-a", "intersection", "union"),
				Sparse:  sparse,
				Ordered: n.flag("validate_indices", true),
			}
			return n.Op(op, n.all(0, 0)...)
		})
	}
	t.one("SetSize", func(n *node) *ir.Value {
		return n.One(ops.SetSize{Ordered: n.flag("validate_indices", true)}, n.all(0, 0)...)
	})
	t.many("ListDiff", func(n *node) []*ir.Value {
		results := n.Op(ops.ListDiff{}, n.in(0), n.in(1))
		return []*ir.Value{results[0], n.Cast(results[1], n.dtype("out_idx", tensor.Int32))}
	})
}
