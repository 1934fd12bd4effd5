package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Fuse joins a graph's nodes that can share one pass over memory, and says which values to compute inside
// the concatenations that they end up in. It changes the graph. Fused nodes have ops that only this device runs.
func (d *Device) Fuse(g *ir.Graph) map[*ir.Value]device.Embedding {
	fuseIntegers(g, d.Team)
	f := &fuser{reads: build.Reads(g)}
	for _, node := range g.Nodes {
		if node.Device == ir.NNPA || len(node.Outputs) != 1 || !isPlainFloat(node) {
			continue
		}
		f.absorbPadding(node)
		f.poolFirst(node, d)
		f.fuseSource(node)
		f.fuseTerm(node)
		f.fuseBias(node)
		f.fuseResidual(node)
		f.fuseActivation(node)
		f.fuseAttention(node)
		f.fuseAttentionOutput(node)
	}
	g.Nodes = build.Needed(g.Nodes, g.Outputs)
	skipUnreadPixels(g)
	f.reads = build.Reads(g)
	f.fuseBottlenecks(g, d.Team)
	f.fuseRelays(g)
	g.Nodes = build.Needed(g.Nodes, g.Outputs)
	fuseChains(g)
	g.Nodes = build.Needed(g.Nodes, g.Outputs)
	return embed(g)
}

// fuser lets a node take over the work of those before it, which nothing then needs.
type fuser struct{ reads map[*ir.Value]int }

// original copies a node as it is before it is fused.
func (*fuser) original(node *ir.Node) *ir.Node {
	copied := *node
	return &copied
}

// open gives the convolution that computes a value with no other reader, if more can be fused into it.
func (f *fuser) open(v *ir.Value) (convolution, bool) {
	if v.Node == nil || f.reads[v] != 1 {
		return convolution{}, false
	}
	c, ok := convolutionOf(v.Node)
	return c, ok && c.last == nil && !c.residualAfter
}

func (f *fuser) fuseSource(node *ir.Node) {
	c, ok := convolutionOf(f.original(node))
	if !ok || c.geometry() != kernel.Pointwise || c.groups() != 1 {
		return
	}
	x := node.Inputs[0]
	if x.Node == nil || f.reads[x] != 1 || pixelsOf(x.Shape) != pixelsOf(node.Outputs[0].Shape) {
		return
	}
	_, scales := x.Node.Op.(ops.ScaleShift)
	_, depthwise := x.Node.Op.(ops.Depthwise)
	canBeSource := (scales || depthwise && slides(x.Node) && !multiplies(x.Node)) && isPlainFloat(x.Node)
	if canBeSource && x.Node.Inputs[1].IsConstant() && x.Node.Inputs[2].IsConstant() {
		c.source, c.nodes = x.Node, []*ir.Node{x.Node, c.main}
		node.Op, node.Inputs = c, []*ir.Value{x.Node.Inputs[0], node.Inputs[1], node.Inputs[2]}
	}
}

// extend makes a node the convolution before it, with the node's own work fused in.
func (f *fuser) extend(node, before *ir.Node, c convolution, more ...*ir.Value) {
	c.nodes = append(slices.Clip(c.nodes), f.original(node))
	node.Op, node.Inputs, node.Sources = c, slices.Concat(before.Inputs, more), before.Sources
}

func (f *fuser) fuseResidual(node *ir.Node) {
	op, ok := node.Op.(ops.Binary)
	if !ok || op.Kind != ops.Add || !slices.Equal(node.Inputs[0].Shape, node.Inputs[1].Shape) {
		return
	}
	for side, v := range slices.Backward(node.Inputs) {
		c, ok := f.open(v)
		switch {
		case !ok || c.residualBefore:
			continue
		case c.params == kernel.Unbounded:
			c.residualBefore, c.params = true, boundsOf(op.Act)
		case op.Act == ops.Linear:
			c.residualAfter = true
		default:
			continue
		}
		f.extend(node, v.Node, c, node.Inputs[1-side])
		return
	}
}

func (f *fuser) fuseActivation(node *ir.Node) {
	m, ok := mappingOf(node.Op)
	if !ok {
		return
	}
	c, ok := f.open(node.Inputs[0])
	if !ok {
		return
	}
	if c.params == kernel.Unbounded && (m.function == kernel.Leaky || m.function == kernel.Clamp) {
		c.params = m.params
	} else {
		c.last = &m
	}
	f.extend(node, node.Inputs[0].Node, c)
}

// takesStrides reports whether a node can write its result, and read the given input, as a part of wider pixels.
func takesStrides(node *ir.Node, input int) bool {
	switch node.Op.(type) {
	case bottleneck, relay:
		return input == 0 || input >= ownInputs
	}
	if _, ok := convolutionOf(node); ok {
		return input == 0 || input >= ownInputs
	}
	if _, scales := node.Op.(ops.ScaleShift); scales && isPlainFloat(node) || slides(node) && !multiplies(node) {
		return input == 0
	}
	return joinsChannels(node) || takesIntStrides(node)
}

// embed goes from the last concatenation to the first, so that one can itself be part of another.
func embed(g *ir.Graph) map[*ir.Value]device.Embedding {
	embedded, needsDense := map[*ir.Value]device.Embedding{}, map[*ir.Value]bool{}
	for _, v := range g.Outputs {
		needsDense[v] = true
	}
	for _, node := range g.Nodes {
		for i, v := range node.Inputs {
			needsDense[v] = needsDense[v] || !takesStrides(node, i)
		}
	}
	for _, node := range slices.Backward(g.Nodes) {
		if !joinsChannels(node) {
			continue
		}
		place, inner := embedded[node.Outputs[0]]
		if !inner {
			place.Whole = node.Outputs[0]
		}
		for _, part := range node.Inputs {
			_, taken := embedded[part]
			if !taken && !needsDense[part] && part.Node != nil && takesStrides(part.Node, 0) {
				embedded[part] = place
			}
			place.Offset += channels(part.Shape)
		}
	}
	return embedded
}
