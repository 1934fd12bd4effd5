package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Rule looks at a node whose inputs have been rewritten already. It gives values to replace its results, or nil.
type Rule func(r *Rewriter, node *ir.Node) []*ir.Value

// Rewriter builds a graph anew, node by node, and knows how often each new value is read.
type Rewriter struct {
	*Builder
	rules []Rule
	// reads counts the new nodes that read a value, and the old ones that will.
	reads map[*ir.Value]int
	// superseded redirects the readers that are still to come.
	superseded map[*ir.Value]*ir.Value
	// Seen is for a rule to remember things in, within one graph.
	Seen map[Key]*ir.Node
	// checked has the values that a check reads already.
	checked map[*ir.Value]bool
	// alwaysRuns is false for a branch or a loop's body.
	alwaysRuns bool
}

const (
	// maxSources keeps a long chain of fused nodes from carrying all their names.
	maxSources = 32
	// maxRewritten bounds the work on loops within loops whose shapes keep changing.
	maxRewritten = 32 * limits.Nodes
)

// NodeError is an error that names its node already.
type NodeError struct{ error }

func (e NodeError) Unwrap() error { return e.error }

// Blame names a node in an error, unless it names one already.
func Blame(node string, err error) error {
	if err == nil || errors.As(err, &NodeError{}) {
		return err
	}
	return NodeError{fmt.Errorf("%s: %w", node, err)}
}

// Rewrite gives a new graph with types inferred again, constants folded, the rules applied and dead code removed.
// inputs narrows the types of g's inputs; nil keeps them.
func Rewrite(pool *Pool, g *ir.Graph, inputs []ir.Type, rules ...Rule) (result *ir.Graph, err error) {
	parameters := make([]*ir.Value, len(g.Inputs))
	for i, v := range g.Inputs {
		parameters[i] = &ir.Value{Type: v.Type}
		if inputs != nil {
			parameters[i].Type = inputs[i]
			parameters[i].Quant = v.Quant // which the type of a tensor lacks
		}
	}
	r := newRewriter(pool, rules)
	r.alwaysRuns = true
	err = Try(func() { result = r.rewrite(g, parameters, parameters) })
	pool.latest = result
	return result, Blameless(pool.ctx, err)
}

func newRewriter(pool *Pool, rules []Rule) *Rewriter {
	return &Rewriter{
		Builder:    New(pool),
		rules:      rules,
		superseded: map[*ir.Value]*ir.Value{},
		Seen:       map[Key]*ir.Node{},
		checked:    map[*ir.Value]bool{},
	}
}

// rewrite gives a graph that takes the parameters, and in which g's inputs are bound to the arguments.
func (r *Rewriter) rewrite(g *ir.Graph, parameters, arguments []*ir.Value) *ir.Graph {
	r.reads = make(map[*ir.Value]int, len(g.Nodes))
	r.added = func(node *ir.Node) {
		for _, input := range node.Inputs {
			r.count(input, 1)
		}
	}
	result := r.Graph(parameters, r.inline(g, arguments))
	result.InputNames, result.OutputNames = g.InputNames, g.OutputNames
	return result
}

// inline adds g's nodes. Each value that it returns is counted as read once.
func (r *Rewriter) inline(g *ir.Graph, arguments []*ir.Value) []*ir.Value {
	r.rewritten += len(g.Nodes) + 1
	if r.rewritten > maxRewritten {
		Check(fault.Errorf(fault.ErrLimit, "its loops are nested too deeply for their shapes to be worked out"))
	}
	copies := newCopyTable(g)
	adopted := g == r.latest
	current := func(values []*ir.Value) []*ir.Value {
		fresh := make([]*ir.Value, len(values))
		for i, v := range values {
			switch {
			case !v.IsConstant():
				fresh[i] = r.successor(copies.read(v))
			case adopted:
				fresh[i] = v
			default:
				fresh[i] = r.adopt(v)
			}
		}
		return fresh
	}
	r.expect(arguments[:len(g.Inputs)], copies.reads)
	copies.bind(g.Inputs, arguments)
	var old *ir.Node
	err := Try(func() {
		for _, old = range g.Nodes {
			r.Heed()
			r.Origin = Origin{old.Sources, old.Device, old.Reason}
			in := current(old.Inputs)
			first := len(r.Nodes)
			out := r.add(old.Op, in)
			if len(out) != len(old.Outputs) {
				Fail("it has %d results, and its op gives %d", len(old.Outputs), len(out))
			}
			r.expect(out, copies.reads)
			r.release(in)
			final := r.applyRules(out, first)
			inheritNames(old.Outputs, out, final, copies.reads)
			copies.bind(old.Outputs, final)
		}
	})
	if err != nil {
		Check(Blame(ops.Describe(old), err))
	}
	return current(g.Outputs)
}

// successor gives the value that has superseded v, or else v.
func (r *Rewriter) successor(v *ir.Value) *ir.Value { return cmp.Or(r.superseded[v], v) }

// expect counts, for each new value, the old nodes that will read it.
func (r *Rewriter) expect(values []*ir.Value, reads []int) {
	for i, v := range values {
		r.count(v, reads[i])
	}
}

// count changes the reads of a value. Nothing asks for those of a constant.
func (r *Rewriter) count(v *ir.Value, change int) {
	if !v.IsConstant() {
		r.reads[v] += change
	}
}

// applyRules rewrites the node that gives the values for as long as it is new and a rule takes it.
func (r *Rewriter) applyRules(values []*ir.Value, first int) []*ir.Value {
	for len(r.Nodes) > first && len(values) > 0 {
		node := r.Nodes[len(r.Nodes)-1]
		if !slices.Equal(node.Outputs, values) {
			break
		}
		first = len(r.Nodes)
		replacements := r.firstMatch(node)
		if replacements == nil {
			break
		}
		if ops.HasEffect(node.Op) {
			r.retire(node)
		}
		for i, v := range values {
			r.count(replacements[i], r.reads[v])
			delete(r.reads, v)
		}
		r.inheritSources(node, r.release(node.Inputs), r.Nodes[first:])
		values = replacements
	}
	return values
}

// firstMatch gives the replacements of the first rule that takes a node, or nil.
func (r *Rewriter) firstMatch(node *ir.Node) []*ir.Value {
	for _, rule := range r.rules {
		replacements := rule(r, node)
		if replacements != nil {
			return replacements
		}
	}
	return nil
}

// inheritSources gives the nodes that a rule added the names of the node it replaced, and of those that died with it.
func (r *Rewriter) inheritSources(replaced *ir.Node, dead, added []*ir.Node) {
	sources := r.Origin.Sources
	_, leads := replaced.Op.(ops.Multiplier) // a convolution keeps its own name first
	for _, node := range dead {
		if leads {
			sources = slices.Concat(sources, node.Sources)
		} else {
			sources = slices.Concat(node.Sources, sources)
		}
	}
	sources = sources[:min(len(sources), maxSources)]
	r.Origin.Sources = slices.Compact(slices.Clone(sources))
	for _, node := range added {
		if _, isCheck := node.Op.(ops.Check); !isCheck { // a check names the one node that it is about
			node.Sources = r.Origin.Sources
		}
	}
}

// release counts one read less of each value, and gives the nodes that nothing reads any more.
func (r *Rewriter) release(values []*ir.Value) (dead []*ir.Node) {
	for pending := slices.Clone(values); len(pending) > 0; {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		r.count(v, -1)
		if v.Node != nil && r.isDead(v.Node) {
			dead = append(dead, v.Node)
			pending = append(pending, v.Node.Inputs...)
		}
	}
	return dead
}

func (r *Rewriter) isDead(node *ir.Node) bool {
	return !slices.ContainsFunc(node.Outputs, r.IsRead) && !ops.HasEffect(node.Op)
}

// retire takes a node that a rule has replaced off the list of effects. It is among the latest.
func (r *Rewriter) retire(node *ir.Node) {
	for i, effect := range slices.Backward(r.Effects) {
		if effect == node {
			r.Effects = slices.Delete(r.Effects, i, i+1)
			return
		}
	}
}

// Supersede makes the nodes that are still to come read one value in place of another.
func (r *Rewriter) Supersede(old, better *ir.Value) {
	r.superseded[old] = better
	r.reads[better] += r.reads[old]
	addNames(better, old.Names)
}

// IsRead reports whether anything reads a value.
func (r *Rewriter) IsRead(v *ir.Value) bool { return r.reads[v] > 0 }

// ReadOnce reports whether only one input of one node reads a value.
func (r *Rewriter) ReadOnce(v *ir.Value) bool { return r.reads[v] == 1 }

// Producer gives the op that computes v, and its inputs, if the op is a T.
func Producer[T ir.Op](v *ir.Value) (op T, in []*ir.Value, ok bool) {
	if v.Node == nil {
		return op, nil, false
	}
	op, ok = v.Node.Op.(T)
	return op, v.Node.Inputs, ok
}

// Absorbable is Producer for a value that has no other reader, so that a rule may compute something else in its place.
func Absorbable[T ir.Op](r *Rewriter, v *ir.Value) (op T, in []*ir.Value, ok bool) {
	op, in, ok = Producer[T](v)
	return op, in, ok && r.ReadOnce(v)
}
