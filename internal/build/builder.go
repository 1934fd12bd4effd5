// Package build makes and rewrites graphs. A Builder infers types and folds constants as each op is added.
//
// Composing ops would drown in error checks, so a Builder that meets an error unwinds to the nearest Try.
package build

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Origin is what the nodes that are added inherit.
type Origin struct {
	Sources []string
	Device  ir.Device
	Reason  string
}

// Builder appends nodes in an order in which they can run.
type Builder struct {
	Nodes []*ir.Node
	// Effects lists those of the Nodes that a Graph keeps though no output needs them.
	Effects []*ir.Node
	Origin  Origin
	*Pool
	added func(*ir.Node)
	// proofs keeps what has been worked out of open sizes.
	proofs *prover
	naming naming
}

// New makes a Builder whose constants are in the given pool.
func New(pool *Pool) *Builder { return &Builder{Pool: pool} }

type failure struct{ error }

// Check unwinds to the nearest Try if err is not nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Fail unwinds to the nearest Try with a new error.
func Fail(format string, args ...any) { Check(fmt.Errorf(format, args...)) }

// Try runs f, and returns the error with which it unwound.
func Try(f func()) (err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	f()
	return nil
}

// Op adds an op and gives its results. These may be constants, or values that exist already.
func (b *Builder) Op(op ir.Op, in ...*ir.Value) []*ir.Value {
	types := Infer(op, in)
	if ops.HasEffect(op) {
		return b.addEffect(op, in, types)
	}
	results := b.known(op, in, types)
	if results != nil {
		mayFold := len(results) == 0 || b.keepChecks(op, in, results[0])
		if mayFold {
			return results
		}
	}
	if same := unchanged(op, in, types); same != nil {
		return []*ir.Value{same}
	}
	hint := b.hint(op, in, types)
	if hint != nil && settled(hint) {
		return []*ir.Value{b.Constant(hint)}
	}
	node := b.Append(op, b.withSettledShape(op, in, types), types)
	if hint != nil {
		node.Outputs[0].Hint = hint
	}
	return node.Outputs
}

// One is Op for the first result.
func (b *Builder) One(op ir.Op, in ...*ir.Value) *ir.Value { return b.Op(op, in...)[0] }

// Infer is ir.Infer, within the limits.
func Infer(op ir.Op, in []*ir.Value) []ir.Type {
	types, err := ir.Infer(op, in)
	Check(err)
	for _, t := range types {
		Check(limits.CheckTensor(t.DType, t.Shape))
	}
	return types
}

// Append adds a node as it is.
func (b *Builder) Append(op ir.Op, in []*ir.Value, types []ir.Type) *ir.Node {
	node := &ir.Node{
		Op: op, Inputs: slices.Clone(in), Outputs: make([]*ir.Value, len(types)),
		Sources: b.Origin.Sources, Device: b.Origin.Device, Reason: b.Origin.Reason,
	}
	for i, t := range types {
		node.Outputs[i] = &ir.Value{Type: t, Node: node}
	}
	b.Nodes = append(b.Nodes, node)
	if ops.HasEffect(op) {
		b.Effects = append(b.Effects, node)
	}
	if b.added != nil {
		b.added(node)
	}
	return node
}

// Graph gives the graph of the nodes that the outputs and the effects need.
func (b *Builder) Graph(inputs, outputs []*ir.Value) *ir.Graph {
	return &ir.Graph{Inputs: inputs, Outputs: outputs, Nodes: NeededBy(b.Nodes, outputs, b.Effects)}
}

// Needed gives those of the nodes that have an effect, and those that they or the values depend on.
func Needed(nodes []*ir.Node, values []*ir.Value) []*ir.Node {
	return NeededBy(nodes, values, Effects(nodes))
}

// NeededBy gives, of the nodes, the listed effects and those that they or the values depend on.
func NeededBy(nodes []*ir.Node, values []*ir.Value, effects []*ir.Node) []*ir.Node {
	live := map[*ir.Node]bool{} // only of the nodes still to come, so that it stays in the cache
	for _, node := range effects {
		live[node] = true
	}
	for _, v := range values {
		live[v.Node] = true
	}
	var needed []*ir.Node
	for _, node := range slices.Backward(nodes) {
		if live[node] {
			needed = append(needed, node)
			delete(live, node)
			for _, input := range node.Inputs {
				live[input.Node] = true
			}
		}
	}
	slices.Reverse(needed)
	return needed
}

// unchanged gives the input that an op would merely repeat, or nil.
func unchanged(op ir.Op, in []*ir.Value, types []ir.Type) *ir.Value {
	same := false
	switch op := op.(type) {
	case ops.Cast:
		same = op.To == in[0].DType
	case ops.Transpose:
		same = slices.IsSorted(op.Perm)
	case ops.Concat:
		same = len(in) == 1
	case ops.Reduce:
		same = len(op.Axes) == 0
	case ops.Pad:
		same = IsAll(in[1], 0)
	case ops.Reshape:
		same = Spellable(in[0].Shape) && slices.Equal(in[0].Shape, types[0].Shape)
	case ops.Slice:
		isWhole := func(size, whole int) bool { return size == whole || size == -1 }
		same = IsAll(in[1], 0) && in[2].IsConstant() &&
			slices.EqualFunc(tensors.Ints(in[2].Tensor()), in[0].Shape, isWhole)
	case ops.Tile, ops.BroadcastTo:
		same = in[0].Shape.Static() && slices.Equal(in[0].Shape, types[0].Shape)
	case ops.Select:
		for condition, choice := range []*ir.Value{in[2], in[1]} {
			isChosen := IsAll(in[0], float64(condition))
			if isChosen && choice.Shape.Static() && slices.Equal(choice.Shape, types[0].Shape) {
				return choice
			}
		}
	}
	if same {
		return in[0]
	}
	return nil
}

// withSettledShape gives a Reshape a constant shape where one will do.
func (b *Builder) withSettledShape(op ir.Op, in []*ir.Value, types []ir.Type) []*ir.Value {
	if _, ok := op.(ops.Reshape); ok && Spellable(types[0].Shape) {
		return []*ir.Value{in[0], b.Ints(types[0].Shape...)}
	}
	return in
}

// Spellable reports whether a shape can be given to Reshape as a constant.
func Spellable(shape []int) bool {
	first := slices.Index(shape, -1)
	return first < 0 || !slices.Contains(shape[first+1:], -1) && !slices.Contains(shape, 0)
}
