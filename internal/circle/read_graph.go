package circle

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// graphReader builds one subgraph of one of our files.
type graphReader struct {
	*reader
	stored *storedGraph
	// values has the tensors that are known so far, by their indices.
	values map[int]*ir.Value
	height int
}

// tensor checks its index, which may come from the notes.
func (s *graphReader) tensor(index int) *storedTensor {
	requireIntact(inRange(index, s.stored.tensors))
	return &s.stored.tensors[index]
}

// define makes the values that a node writes. The inputs of the graph have no node.
func (s *graphReader) define(indices []int, node *ir.Node) []*ir.Value {
	values := make([]*ir.Value, len(indices))
	for i, index := range indices {
		if s.values[index] != nil {
			build.Check(writtenTwice(index))
		}
		declared, err := s.tensor(index).declared()
		build.Check(err)
		values[i] = &ir.Value{Type: declared, Node: node}
		s.values[index] = values[i]
	}
	return values
}

// use gives values that are written already, or constant.
func (s *graphReader) use(indices []int) []*ir.Value {
	values := make([]*ir.Value, len(indices))
	for i, index := range indices {
		if s.values[index] == nil {
			s.values[index] = s.constant(index)
		}
		values[i] = s.values[index]
	}
	return values
}

func (s *graphReader) constant(index int) *ir.Value {
	v, err := s.constants.of(s.tensor(index))
	build.Check(err)
	if v == nil {
		build.Check(readTooEarly(index))
	}
	return v
}

func (s *graphReader) read(index int) *readGraph {
	stored := s.stored
	g := &ir.Graph{
		Inputs:      s.define(stored.inputs, nil),
		InputNames:  stored.names(stored.inputs),
		OutputNames: stored.names(stored.outputs),
	}
	next := 0 // the first operator of the next note
	for _, n := range s.notes.Graphs[index] {
		requireIntact(n.isValid() && n.Operators <= len(stored.operators)-next && inRange(n.Reason, s.notes.Reasons))
		err := build.Try(func() {
			if n.Composite != nil && n.Composite.Op == weightsComposite {
				s.readWeights(n.Composite)
			} else {
				g.Nodes = append(g.Nodes, s.readNode(n, next))
			}
		})
		if err != nil {
			build.Check(build.Blame(fmt.Sprintf("operator %d of subgraph %d", next, index), err))
		}
		next += n.Operators
	}
	requireIntact(next == len(stored.operators))
	g.Outputs = s.use(stored.outputs)
	s.insertChecks(g, index)
	return &readGraph{Graph: g, height: s.height}
}

// readNode reads the op that a note is about, whose operators start at a position.
func (s *graphReader) readNode(n note, position int) *ir.Node {
	node := &ir.Node{Sources: n.Sources, Device: n.Device, Reason: s.notes.Reasons[n.Reason]}
	if n.Composite != nil {
		s.readComposite(node, n.Composite)
	} else {
		s.readOperator(node, &s.stored.operators[position], n.Custom)
	}
	restoreTensorNames(node, n.Tensors)
	return node
}

func (n note) isValid() bool {
	switch {
	case n.Device != ir.CPU && n.Device != ir.NNPA:
		return false
	case n.Composite == nil:
		return n.Operators == 1
	case n.Composite.Op == checkComposite:
		return n.Operators == 0
	}
	return n.Operators >= 1
}

func (s *graphReader) readComposite(node *ir.Node, c *composite) {
	node.Inputs = s.use(widen(c.Inputs))
	node.Outputs = s.define(widen(c.Outputs), node)
	s.restoreSigns(node, c.Unsigned)
	if c.Op == quantizedComposite {
		node.Op = readQuantized(node, c.Fields)
	} else {
		node.Op = decodeComposite(c.Op, c.Fields)
	}
}

func decodeComposite(name string, fields []byte) ir.Op {
	decodeOp := composites[name]
	if decodeOp == nil {
		build.Check(fault.Errorf(fault.ErrUnsupported,
			"this release does not know the composite %q; upgrade nnrun", name))
	}
	op, err := decodeOp(fields)
	build.Check(err)
	return op
}

// widen gives tensors' indices as the reader has them.
func widen(indices []int32) []int {
	wide := make([]int, len(indices))
	for i, index := range indices {
		wide[i] = int(index)
	}
	return wide
}

func (s *graphReader) readOperator(node *ir.Node, o *storedOperator, kept *customNote) {
	c := &codec{code: o.builtin, inputs: s.use(o.inputs), pool: s.pool, lookUp: s.inner}
	node.Outputs = s.define(o.outputs, node)
	c.outputs = node.Outputs
	switch row := builtinsByCode[o.builtin]; {
	case row.op != nil:
		if o.options.tag == row.options {
			c.options = o.options
		}
		node.Op = row.carry(c, row.op)
	case o.isFlex():
		s.readFlexOperator(node, o, c, kept)
	default:
		build.Check(fault.Errorf(fault.ErrUnsupported, "%s is not supported", o.describe()))
	}
	node.Inputs = c.inputs
	checkArity(node)
}

// readFlexOperator reads one of our ops that circle lacks, or an op of TensorFlow that the compiler kept as it was.
func (s *graphReader) readFlexOperator(node *ir.Node, o *storedOperator, c *codec, kept *customNote) {
	row, isOurs := findFlex(func(f flex) bool { return flexPrefix+f.name == o.custom })
	if !isOurs || kept != nil {
		node.Op = readCustom(o.custom, o.customOptions, node.Outputs, kept)
		return
	}
	node.Op = row.decode(c, o.customOptions)
	used := len(node.Outputs) - len(row.spare)
	requireIntact(used >= 0)
	node.Outputs = node.Outputs[:used]
	for _, spare := range o.outputs[used:] {
		delete(s.values, spare)
	}
}

// inner gives a subgraph that an operator of this one runs.
func (s *graphReader) inner(index int) *ir.Graph {
	g := s.graph(index)
	s.height = max(s.height, g.height+1)
	return g.Graph
}

// checkArity makes sure of what a rewrite assumes of an op that owns graphs.
func checkArity(node *ir.Node) {
	fits := func(g *ir.Graph, inputs, outputs int) bool {
		return len(g.Inputs) == inputs && len(g.Outputs) == outputs
	}
	valid := true
	inputs, outputs := len(node.Inputs), len(node.Outputs)
	switch op := node.Op.(type) {
	case ops.If:
		valid = fits(op.Then, inputs-1, outputs) && fits(op.Else, inputs-1, outputs)
	case ops.While:
		valid = fits(op.Cond, inputs, 1) && fits(op.Body, inputs, inputs) && inputs == outputs
	}
	if !valid {
		build.Fail("its subgraphs do not fit its inputs and results")
	}
}
