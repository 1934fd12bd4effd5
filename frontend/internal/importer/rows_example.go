package importer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// exampleRows has the ops that parse tf.train.Example. They differ in how they are given the keys.
func exampleRows(t table) {
	t.many("ParseExampleV2", func(n *node) []*ir.Value { return n.parseExample(n.all(0, 0)) })
	t.many("ParseExample", importFirstParseExample)
	t.many("ParseSequenceExampleV2", importSequenceExample)
	t.many("ParseSequenceExample", importFirstSequenceExample)
	t.many("ParseSingleExample", func(n *node) []*ir.Value {
		none := n.keyVector(nil)
		in := []*ir.Value{n.ranked(0, 0), none, n.keysOf("sparse_keys"), n.keysOf("dense_keys"), none}
		return n.parseExample(append(in, n.all(0, 0)[1:]...))
	})
}

// importFirstParseExample reads the records, their names, each sparse key, each dense key, and the defaults.
func importFirstParseExample(n *node) []*ir.Value {
	in := []*ir.Value{n.ranked(0, 1), n.ranked(1, 1)}
	next := len(in)
	for _, count := range []int{n.number("Nsparse"), n.number("Ndense"), 0} {
		keys := make([]*ir.Value, count)
		for i := range keys {
			keys[i] = n.ranked(next+i, 0)
		}
		in = append(in, n.keyVector(keys))
		next += count
	}
	return n.parseExample(append(in, n.all(0, 0)[next:]...))
}

func (n *node) keyVector(keys []*ir.Value) *ir.Value {
	if len(keys) == 0 {
		return n.Constant(tensors.FromStrings(tensor.Shape{0}))
	}
	return n.Stack(0, keys...)
}

// keysOf gives an attribute that lists strings as a constant.
func (n *node) keysOf(name string) *ir.Value {
	keys := n.attr(name).GetList().GetS()
	vector, err := tensor.FromStrings(keys, len(keys))
	build.Check(err)
	return n.Constant(vector)
}

func (n *node) featureTypes(name string) (types []tensor.DType) {
	for _, given := range n.attr(name).GetList().GetType() {
		dtype, err := given.DType()
		build.Check(err)
		types = append(types, dtype)
	}
	return types
}

func (n *node) featureShapes(name string) (shapes []tensor.Shape) {
	for _, shape := range n.attr(name).GetList().GetShape() {
		if shape.GetUnknownRank() {
			failDamaged("its attribute %q has a shape of unknown rank", name)
		}
		shapes = append(shapes, shape.Sizes())
	}
	return shapes
}

// parseExample takes the inputs of ParseExampleV2.
func (n *node) parseExample(in []*ir.Value) []*ir.Value {
	n.skip("num_sparse")
	return n.parseFeatures(n.exampleOp(""), in)
}

// exampleOp reads the attributes that describe features. Their names start with a prefix.
func (n *node) exampleOp(prefix string) ops.ParseExample {
	return ops.ParseExample{
		SparseTypes: n.featureTypes(prefix + "sparse_types"),
		DenseShapes: n.featureShapes(prefix + "dense_shapes"),
		RaggedTypes: n.featureTypes(prefix + "ragged_value_types"),
		SplitTypes:  n.featureTypes(prefix + "ragged_split_types"),
	}
}

func (n *node) parseFeatures(op ops.ParseExample, in []*ir.Value) []*ir.Value {
	results := slices.Clone(n.Op(op, in...))
	records, sparse := in[0], len(op.SparseTypes)
	if len(records.Shape) == 0 {
		return results
	}
	// A batch size that does not pass through the op stays known to what follows, such as a dense layer.
	batch := n.Cast(n.Size(records, 0), tensor.Int64)
	shapes := results[2*sparse:][:sparse]
	for i, shape := range shapes {
		shapes[i] = n.Concat(0, batch, n.Narrow(shape, 0, 1, 1))
	}
	return results
}
