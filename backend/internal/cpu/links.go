package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

var (
	// binaryFunctions take a bool as 1 or 0.
	binaryFunctions = map[ops.BinaryKind]kernel.Function{
		ops.Add: kernel.Add, ops.Sub: kernel.Sub, ops.Mul: kernel.Mul, ops.Div: kernel.Div,
		ops.Maximum: kernel.Maximum, ops.Minimum: kernel.Minimum, ops.SquaredDifference: kernel.SquaredDifference,
		ops.Pow:     kernel.Pow,
		ops.Greater: kernel.Greater, ops.GreaterEqual: kernel.GreaterEqual,
		ops.Less: kernel.Greater, ops.LessEqual: kernel.GreaterEqual, // with their operands swapped
		ops.Equal: kernel.Equal, ops.NotEqual: kernel.NotEqual,
		ops.LogicalAnd: kernel.Minimum, ops.LogicalOr: kernel.Maximum,
	}
)

// linkOf gives the function that computes a node in a chain, and its operands.
func linkOf(node *ir.Node) (link kernel.Link, operands []*ir.Value, ok bool) {
	isOther := func(v *ir.Value) bool { return v.DType != tensor.Float32 && v.DType != tensor.Bool }
	if slices.ContainsFunc(node.Inputs, isOther) || slices.ContainsFunc(node.Outputs, isOther) {
		return link, nil, false
	}
	link.Params = kernel.Unbounded
	operands = node.Inputs
	switch op := node.Op.(type) {
	case ops.Binary:
		link.Function, ok = binaryFunctions[op.Kind]
		link.Params = boundsOf(op.Act)
		if op.Kind == ops.Less || op.Kind == ops.LessEqual {
			operands = []*ir.Value{operands[1], operands[0]}
		}
		return link, operands, ok && (link.Function <= kernel.Clamp || op.Act == ops.Linear)
	case ops.ScaleShift:
		link.Function = kernel.MulAdd
		link.Params = boundsOf(op.Act)
		return link, operands, true
	case ops.Select:
		link.Function = kernel.Select
		return link, operands, true
	case ops.Cast:
		link.Function = kernel.Clamp
		return link, operands, operands[0].DType == tensor.Bool
	}
	m, ok := mappingOf(node.Op)
	return kernel.Link{Function: m.function, Params: m.params}, operands, ok
}

// longestChain bounds the time that it takes to make one.
const longestChain = 32

// fuseChains makes each elementwise node take over those before it whose results nothing else reads.
func fuseChains(g *ir.Graph) {
	f := &fuser{reads: build.Reads(g)}
	taken := map[*ir.Node]bool{}
	take := func(nodes []*ir.Node) {
		for _, node := range nodes {
			taken[node] = true
		}
	}
	for _, node := range slices.Backward(g.Nodes) {
		if f.reducesChain(node) {
			nodes := f.chainTo(node.Inputs[0].Node)
			take(append(nodes, node.Inputs[0].Node))
			c := newChain(nodes)
			node.Op = reducedChain{c, f.original(node)}
			node.Inputs = c.inputs
			continue
		}
		if taken[node] || !isLink(node) {
			continue
		}
		nodes := f.chainTo(node)
		take(nodes)
		c := newChain(nodes)
		if !f.fuseIntoConvolution(node, c) && len(nodes) > 1 {
			node.Op = c
			node.Inputs = c.inputs
		}
	}
}

func isLink(node *ir.Node) bool {
	_, _, ok := linkOf(node)
	return ok && !slices.ContainsFunc(node.Inputs, ops.IsUnranked)
}

// chainTo gives the longest chain that ends in a node, in order.
func (f *fuser) chainTo(last *ir.Node) []*ir.Node {
	nodes := []*ir.Node{f.original(last)}
	readsWithin := map[*ir.Value]int{}
	for i := 0; i < len(nodes); i++ {
		for _, v := range nodes[i].Inputs {
			readsWithin[v]++
			isPrivate := v.Node != nil && readsWithin[v] == f.reads[v]
			// A smaller value would be computed again for each of its copies.
			if !isPrivate || !slices.Equal(v.Shape, last.Outputs[0].Shape) || !joinsChain(v.Node) {
				continue
			}
			longer := append(nodes, v.Node)
			if len(longer) <= longestChain && len(inputsOf(longer)) <= mostOperands {
				nodes = longer
			}
		}
	}
	slices.Reverse(nodes)
	return nodes
}

// joinsChain leaves out the batch norm of a concatenation, which alone can read that inside a wider one.
func joinsChain(node *ir.Node) bool {
	if _, scales := node.Op.(ops.ScaleShift); scales {
		source := node.Inputs[0].Node
		return isLink(node) && (source == nil || !joinsChannels(source))
	}
	return isLink(node)
}

// fuseIntoConvolution lets a convolution apply a chain to each block of its result, if all else that the chain reads
// is constant, and the same for each pixel.
func (f *fuser) fuseIntoConvolution(node *ir.Node, c chain) bool {
	result := node.Outputs[0]
	tail := &tail{links: c.links, constants: make([]kernel.Operand, len(c.inputs))}
	var x *ir.Value
	for i, v := range c.inputs {
		count := v.Shape.Elements()
		switch {
		case v.DType != tensor.Float32:
			return false
		case v.IsConstant() && count == channels(v.Shape):
			tail.constants[i] = kernel.Operand{Data: tensors.F32(v.Tensor()), Splat: count == 1}
		case x == nil:
			x = v
			tail.input = i
		default:
			return false
		}
	}
	if x == nil || x.Node == nil || result.DType != tensor.Float32 || !slices.Equal(x.Shape, result.Shape) {
		return false
	}
	before, ok := convolutionOf(x.Node)
	if !ok || before.last != nil || before.groups() != 1 || f.reads[x] != countReads(c.nodes, x) {
		return false
	}
	before.last = &mapping{tail: tail}
	before.nodes = slices.Concat(before.nodes, c.nodes)
	node.Op = before
	node.Inputs = x.Node.Inputs
	node.Sources = x.Node.Sources
	return true
}

func countReads(nodes []*ir.Node, v *ir.Value) (count int) {
	for _, node := range nodes {
		for _, input := range node.Inputs {
			if input == v {
				count++
			}
		}
	}
	return count
}

// tail is a chain that ends a convolution.
type tail struct {
	links *kernel.Chain
	// constants has the chain's inputs, but for the one that is the convolution's result.
	constants []kernel.Operand
	input     int
}

func (t *tail) apply(w *kernel.Worker, block kernel.Operand, pixels, firstChannel, channels int) {
	var in [mostOperands]kernel.Operand
	for i, constant := range t.constants {
		in[i] = constant.From(0, firstChannel)
	}
	in[t.input] = block
	w.Apply(t.links, pixels, channels, block, in[:len(t.constants)])
}
