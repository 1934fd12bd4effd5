package importer

import (
	"bytes"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ParseSequenceExampleV2 first has the inputs of ParseExampleV2, for the context. These stand before the defaults.
const (
	listSparseKeys = ops.ExampleDefaults + iota
	listDenseKeys
	listRaggedKeys
	listMayBeMissing
	contextDefaults
)

// featureList is a feature list of a vector of records.
type featureList struct {
	compose.SparseParts
	// steps has a count for each record, and lengths one for each step.
	steps, lengths *ir.Value
}

// importFirstSequenceExample reads the records, their names and the defaults. Its attributes have the keys.
func importFirstSequenceExample(n *node) []*ir.Value {
	n.skip("Ncontext_dense")
	optional := n.attr("feature_list_dense_missing_assumed_empty").GetList().GetS()
	var mayBeMissing []int
	for i, key := range n.attr("feature_list_dense_keys").GetList().GetS() {
		mayBeMissing = append(mayBeMissing, 0)
		if slices.ContainsFunc(optional, func(other []byte) bool { return bytes.Equal(key, other) }) {
			mayBeMissing[i] = 1
		}
	}
	noRagged := n.keyVector(nil)
	secondVersion := valuesOf(
		n.ranked(0, 1), n.ranked(1, 1),
		n.keysOf("context_sparse_keys"), n.keysOf("context_dense_keys"), noRagged,
		n.keysOf("feature_list_sparse_keys"), n.keysOf("feature_list_dense_keys"), noRagged,
		n.Ints(mayBeMissing...),
	)
	n.inputs = append(secondVersion, n.inputs[2:]...)
	return importSequenceExample(n)
}

func importSequenceExample(n *node) []*ir.Value {
	n.skip("Ncontext_sparse", "Nfeature_list_sparse", "Nfeature_list_dense")
	n.in(listMayBeMissing) // it fails if there are too few inputs
	in := n.all(0, 0)
	context, lists := n.exampleOp("context_"), n.exampleOp("feature_list_")
	if slices.ContainsFunc(context.DenseShapes, func(shape tensor.Shape) bool { return !shape.Static() }) {
		build.Fail("the dense features of a context must have fixed shapes")
	}
	return slices.Concat(
		n.parseFeatures(context, slices.Concat(in[:listSparseKeys], in[contextDefaults:])),
		n.sparseFeatureLists(lists.SparseTypes),
		n.denseFeatureLists(n.featureTypes("feature_list_dense_types"), lists.DenseShapes),
		n.raggedFeatureLists(lists.RaggedTypes, lists.SplitTypes),
	)
}

// featureList parses the list that has one of the keys of an input.
func (n *node) featureList(op ops.ParseFeatureList, keys, index int) featureList {
	results := n.Op(op, n.Reshape(n.in(0), -1), n.Pick(n.ranked(keys, 1), 0, index))
	sparse := compose.SparseParts{Indices: results[0], Values: results[1], Shape: results[2]}
	return featureList{SparseParts: sparse, steps: results[3], lengths: results[4]}
}

func (n *node) sparseFeatureLists(types []tensor.DType) []*ir.Value {
	const ownAxes = 2 // the step and the value
	rank := len(n.in(0).Shape) + ownAxes
	first := 1 + ownAxes - rank // a lone record has no axis for the batch
	var indices, values, shapes []*ir.Value
	for i, dtype := range types {
		list := n.featureList(ops.ParseFeatureList{Type: dtype}, listSparseKeys, i)
		indices = append(indices, n.Narrow(list.Indices, 1, first, rank))
		values = append(values, list.Values)
		shapes = append(shapes, n.Narrow(list.Shape, 0, first, rank))
	}
	return slices.Concat(indices, values, shapes)
}

func (n *node) denseFeatureLists(types []tensor.DType, shapes []tensor.Shape) []*ir.Value {
	mayBeMissing := tensors.Ints(compose.Known(n.Cast(n.in(listMayBeMissing), tensor.Bool), "list of optional lists"))
	if len(shapes) != len(types) || len(mayBeMissing) != len(types) {
		failDamaged("it does not describe each of its %d dense feature lists", len(types))
	}
	batch := n.Shape(n.in(0))
	var values, lengths []*ir.Value
	for i, dtype := range types {
		list := n.featureList(ops.ParseFeatureList{Type: dtype, Required: mayBeMissing[i] == 0}, listDenseKeys, i)
		width := n.Ints(bounded(int64(shapes[i].Elements())))
		fits := n.Binary(ops.Equal, n.Indices(list.lengths), width)
		n.Require(fits, "the steps of a feature list have {} values, and the model reads {}", list.lengths, width)
		steps := n.AsSize(n.Narrow(list.Shape, 0, 1, 1))
		zeros := n.Fill(n.Like(list.Values, 0), n.Size(list.steps, 0), steps, width)
		padded := n.One(ops.Scatter{}, zeros, list.Indices, list.Values)
		values = append(values, n.ReshapeTo(padded, batch, steps, n.Ints(shapes[i]...)))
		lengths = append(lengths, n.ReshapeTo(list.steps, batch))
	}
	return slices.Concat(values, lengths)
}

func (n *node) raggedFeatureLists(types, splitTypes []tensor.DType) []*ir.Value {
	if len(splitTypes) != len(types) {
		failDamaged("it does not describe each of its %d ragged feature lists", len(types))
	}
	var values, outer, inner []*ir.Value
	for i, dtype := range types {
		splitsOf := func(counts *ir.Value) *ir.Value {
			ends := n.One(ops.Scan{}, counts)
			return n.Cast(n.Concat(0, n.Zeros(tensor.Int64, 1), ends), splitTypes[i])
		}
		list := n.featureList(ops.ParseFeatureList{Type: dtype}, listRaggedKeys, i)
		values = append(values, list.Values)
		outer = append(outer, splitsOf(list.steps))
		inner = append(inner, splitsOf(list.lengths))
	}
	return slices.Concat(values, outer, inner)
}
