package compose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Table is two constants: a vector of keys, which are integers or strings, and a row of values for each.
type Table struct{ Keys, Values *ir.Value }

// Lookup gives a table's value for each of the keys, or else the fallback.
// It refuses a table that has a key twice, with different values.
func (b Builder) Lookup(table Table, keys, fallback *ir.Value) *ir.Value {
	table = b.Distinct(table)
	return b.One(ops.Lookup{}, keys, table.Keys, table.Values, fallback)
}

// Distinct gives a table in which each key is once. A key that is repeated must have the same value each time.
func (b Builder) Distinct(table Table) Table {
	table = Table{Keys: b.Computed(table.Keys), Values: b.Computed(table.Values)}
	RequireRank(table.Keys, 1, "table's keys")
	if len(table.Values.Shape) == 0 || table.Values.Shape[0] != table.Keys.Shape[0] {
		build.Fail("its table's keys are %v, and its values %v do not match", table.Keys.Type, table.Values.Type)
	}
	keys, values := table.Keys.Tensor(), table.Values.Tensor()
	width := values.Shape()[1:].Elements()
	index := ops.IndexOf(keys)
	return b.Filter(table, func(row int) bool {
		first, _ := index.Find(keys, row)
		for k := range width {
			if !bytes.Equal(ops.ElementBytes(values, first*width+k), ops.ElementBytes(values, row*width+k)) {
				build.Fail("its table has the key %s twice, with different values; "+
					"export the model with each key once", spellKey(keys, row))
			}
		}
		return first == row
	})
}

func spellKey(keys *tensor.Tensor, i int) string {
	if keys.DType() == tensor.String {
		return fmt.Sprintf("%.100q", tensors.StringAt(keys, i))
	}
	return fmt.Sprint(tensors.Ints(keys)[i])
}

// Filter gives a table of the rows that are to be kept.
func (b Builder) Filter(table Table, keep func(row int) bool) Table {
	var kept []int
	for row := range table.Keys.Shape[0] {
		if keep(row) {
			kept = append(kept, row)
		}
	}
	if len(kept) == table.Keys.Shape[0] {
		return table
	}
	rows := b.Constant(tensors.FromInts(tensor.Int32, tensor.Shape{len(kept)}, kept...))
	return Table{Keys: b.Computed(b.Gather(table.Keys, 0, rows)), Values: b.Computed(b.Gather(table.Values, 0, rows))}
}

// HashBucketFast gives each string's bucket, by FarmHash.
func (b Builder) HashBucketFast(x *ir.Value, buckets int64) *ir.Value {
	return b.One(ops.HashBucket{Kind: ops.FarmHash, Buckets: buckets}, x)
}

// HashBucketStrong gives each string's bucket, by SipHash with a key.
func (b Builder) HashBucketStrong(x *ir.Value, buckets int64, key [2]int64) *ir.Value {
	return b.One(ops.HashBucket{Kind: ops.SipHash, Buckets: buckets, Key: key}, x)
}

// HashedCross gives one bucket for the same element of all the columns, which hold int64 or strings.
func (b Builder) HashedCross(buckets int64, columns ...*ir.Value) *ir.Value {
	const defaultKey = 0xdecafcaffe // of tf.sparse.cross_hashed
	return b.One(ops.HashedCross{Buckets: buckets, Key: defaultKey}, columns...)
}

// DenseOfCross gives the dense form of a sparse tensor, if that is the hashed cross of dense columns of one feature,
// and otherwise nil. Keras crosses that way, and without the sparse tensor its rows are known to stay apart.
func (b Builder) DenseOfCross(indices, values, shape *ir.Value) *ir.Value {
	node := values.Node
	if node == nil {
		return nil
	}
	op, isCross := node.Op.(ops.SparseCross)
	if !isCross || !op.Hashed || op.Sparse > 0 || [3]*ir.Value(node.Outputs) != [3]*ir.Value{indices, values, shape} {
		return nil
	}
	for _, column := range node.Inputs {
		if column.Shape[1] != 1 {
			return nil
		}
	}
	crossed := b.One(ops.HashedCross{Buckets: op.Buckets, Key: op.Key}, node.Inputs...)
	rows := b.Size(crossed, 0)
	longestRow := b.With(ops.Minimum, rows, 1)
	return b.ReshapeTo(crossed, rows, longestRow)
}

// Computed gives a part of a table as a constant. Folding leaves a result to the run if it is much larger than its
// operands, as a long range is, but a table is needed at once.
func (b Builder) Computed(v *ir.Value) *ir.Value {
	if v.IsConstant() {
		return v
	}
	computed := map[*ir.Value]*ir.Value{}
	constantOf := func(v *ir.Value) *ir.Value {
		known := cmp.Or(computed[v], v)
		if !known.IsConstant() {
			build.Check(errTableNotKnown)
		}
		return known
	}
	held := 0
	for _, node := range build.NeededBy(b.Nodes, []*ir.Value{v}, nil) {
		if !ops.IsPure(node.Op) || !ops.CanEval(node.Op) {
			build.Check(errTableNotKnown)
		}
		var operands []*ir.Value
		var in, out []*tensor.Tensor
		for _, input := range node.Inputs {
			operands = append(operands, constantOf(input))
			in = append(in, constantOf(input).Tensor())
		}
		for _, t := range build.Infer(node.Op, operands) {
			held += t.Bytes()
			if held > limits.TensorBytes {
				build.Check(fault.Errorf(fault.ErrLimit, "computing its table takes more than the limit of 2 GiB"))
			}
			out = append(out, tensors.Zeros(t.DType, t.Shape))
		}
		build.Check(ops.Eval(node.Op, in, out))
		for i, result := range node.Outputs {
			computed[result] = b.Constant(out[i])
		}
	}
	return constantOf(v)
}

var errTableNotKnown = errors.New("what it puts in a table is known only in a run, and a package's tables are " +
	"constants; export a model that fills its tables as it is loaded")
