package cpu

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// tabulated is some elementwise nodes between two values of 8 bits, as one table.
type tabulated struct {
	ops.Table
	nodes []*ir.Node
}

// Name says what the table computes, which is neither its Dequantize nor its Quantize.
func (t tabulated) Name() string {
	inner := slices.DeleteFunc(slices.Clone(t.nodes), func(node *ir.Node) bool {
		switch node.Op.(type) {
		case ops.Quantize, ops.Dequantize:
			return true
		}
		return false
	})
	if len(inner) == 0 {
		return ops.Quantize{}.Name()
	}
	return "Table(" + chain{nodes: inner}.Name() + ")"
}

// Parts makes a table a device.Fused.
func (t tabulated) Parts() []*ir.Node { return t.nodes }

// intLayer is a node for which isIntLayer holds, with what has been fused into it. Its inputs are that node's,
// and then the residuals.
type intLayer struct {
	nodes []*ir.Node
	main  *ir.Node
	// pad, if it is set, gives main its input.
	pad *ir.Node
	// What that reads is input 0, or is made of it by a unary map, or by another layer.
	source *ir.Node
	before *intLayer
	sinks  []intSink
}

// intSink is a map of the result before it.
type intSink struct {
	node *ir.Node
	// residual, unless it is 0, is the input of the layer that a binary map has on one of its sides.
	residual, residualSide int
}

func (l intLayer) Name() string                       { return nameOf(l.nodes) }
func (intLayer) Infer([]*ir.Value) ([]ir.Type, error) { return nil, errFused }
func (l intLayer) MACs(_, _ []tensor.Shape) int       { return macsOf(l.nodes) }

// Parts makes a layer a device.Fused.
func (l intLayer) Parts() (parts []*ir.Node) {
	for _, node := range l.nodes {
		parts = append(parts, device.PartsOf(node)...)
	}
	return parts
}

func intLayerOf(node *ir.Node) (intLayer, bool) {
	if l, isFused := node.Op.(intLayer); isFused {
		return l, true
	}
	return intLayer{nodes: []*ir.Node{node}, main: node}, isIntLayer(node)
}

// unpadded is the value that a layer slides over.
func (l intLayer) unpadded() *ir.Value { return cmp.Or(l.pad, l.main).Inputs[0] }

// isSimple reports whether a layer reads and writes its channels all at once and as they are.
func (l intLayer) isSimple() bool { return intGroups(l.main) == 1 && intMultiplier(l.main) == 1 }

// fuseIntegers makes tables, and then lets layers of 8-bit integers compute the maps around them.
// A map that could join either of two layers joins the one before it.
func fuseIntegers(g *ir.Graph, team *kernel.Team) {
	isQuantized := func(node *ir.Node) bool { return len(node.Outputs) == 1 && node.Outputs[0].Quant != nil }
	if !slices.ContainsFunc(g.Nodes, isQuantized) {
		return
	}
	fuseLayers := func(f *fuser, node *ir.Node) { f.fuseIntLayer(node, team) }
	for _, pass := range []func(*fuser, *ir.Node){(*fuser).tabulate, fuseLayers} {
		f := &fuser{reads: build.Reads(g)}
		for _, node := range g.Nodes {
			if node.Device != ir.NNPA && len(node.Outputs) == 1 {
				pass(f, node)
			}
		}
		g.Nodes = build.Needed(g.Nodes, g.Outputs)
	}
}

// mostTabulated bounds the search for the nodes of a table.
const mostTabulated = 32

// tabulate takes the last node of a function of one value of 8 bits.
func (f *fuser) tabulate(node *ir.Node) {
	result := node.Outputs[0]
	if result.Quant == nil || result.DType.Size() != 1 {
		return
	}
	var nodes []*ir.Node
	if !collectElementwise(&nodes, f.original(node), mostTabulated) {
		return
	}
	x := nodes[0].Inputs[0]
	if x.IsConstant() {
		return
	}
	if table, ok := ops.Tabulate(nodes); ok {
		node.Op, node.Inputs = tabulated{table, nodes}, []*ir.Value{x}
	}
}

// collectElementwise lists in order a node and those that it comes from, back to quantised values.
// It fails at a node that is not elementwise.
func collectElementwise(nodes *[]*ir.Node, node *ir.Node, depth int) bool {
	if node == nil || depth == 0 || len(*nodes) > mostTabulated {
		return false
	}
	if _, ok := ops.FloatForm(node.Op).(ops.Elementwise); !ok {
		return false
	}
	for _, v := range node.Inputs {
		isKnown := v.IsConstant() || v.Quant != nil || slices.Contains(*nodes, v.Node)
		if !isKnown && !collectElementwise(nodes, v.Node, depth-1) {
			return false
		}
	}
	*nodes = append(*nodes, node)
	return true
}

func (f *fuser) fuseIntLayer(node *ir.Node, team *kernel.Team) {
	switch {
	case isUnaryMap(node):
		f.fuseIntSink(node, 0)
	case isEvenBinaryMap(node):
		if !f.fuseIntSink(node, 1) {
			f.fuseIntSink(node, 0)
		}
	case isIntLayer(node):
		f.fuseIntSource(node, team)
	}
}

// alone gives the node on the CPU that computes a value with no other reader, or nil.
func (f *fuser) alone(v *ir.Value) *ir.Node {
	if v.Node == nil || v.Node.Device == ir.NNPA || f.reads[v] != 1 {
		return nil
	}
	return v.Node
}

// fuseIntSink makes a map the layer that computes one of its inputs, if it can.
func (f *fuser) fuseIntSink(node *ir.Node, side int) bool {
	before := f.alone(node.Inputs[side])
	if before == nil || isUnaryMap(before) || !isQuantizedByte(node.Inputs[side]) {
		return false
	}
	l, ok := intLayerOf(before)
	if !ok || !l.isSimple() {
		return false
	}
	s := intSink{node: f.original(node)}
	inputs := slices.Clip(before.Inputs)
	if isBinaryMap(node) {
		s.residual, s.residualSide = len(inputs), 1-side
		inputs = append(inputs, node.Inputs[s.residualSide])
	}
	l.nodes = append(slices.Clip(l.nodes), s.node)
	l.sinks = append(slices.Clip(l.sinks), s)
	node.Op, node.Inputs, node.Sources = l, inputs, before.Sources
	return true
}

// fuseIntSource lets a layer read through a Pad, and compute a unary map or another layer before that.
func (f *fuser) fuseIntSource(node *ir.Node, team *kernel.Team) {
	l, _ := intLayerOf(f.original(node))
	if pad := f.alone(node.Inputs[0]); pad != nil && canPadItself(l.main, pad) {
		l.pad = pad
		l.nodes = []*ir.Node{pad, l.main}
	}
	x := l.unpadded()
	if before := f.alone(x); before != nil && l.isSimple() {
		other, isLayer := intLayerOf(before)
		switch {
		case isUnaryMap(before):
			l.source, x = before, before.Inputs[0]
			l.nodes = slices.Insert(l.nodes, 0, before)
		case isLayer && l.shouldCompute(other, team):
			l.before, x = &other, before.Inputs[0]
			l.nodes = slices.Concat(other.nodes, l.nodes)
		}
	}
	if len(l.nodes) > 1 {
		node.Op, node.Inputs = l, slices.Concat([]*ir.Value{x}, node.Inputs[1:])
	}
}

// isLight reports whether a layer does so little with each element that its time goes to moving them.
func (l intLayer) isLight() bool {
	switch l.main.Op.(ops.Quantized).Op.(type) {
	case ops.Depthwise, ops.Pool:
		return true
	}
	return false
}

// shouldCompute reports whether a layer gains by computing, block by block, the one that gives it its input.
// The longest chain is a product, a light layer and a pointwise product.
func (l intLayer) shouldCompute(before intLayer, team *kernel.Team) bool {
	const leastPixels = 24 // for each thread, since the threads can then share no columns
	hasPixels := pixelsOf(l.main.Outputs[0].Shape) >= leastPixels*team.Threads()
	if !hasPixels || !before.isSimple() || len(before.sinks) > 0 || l.isLight() == before.isLight() {
		return false
	}
	if before.isLight() {
		return intGeometryOf(l.main) == kernel.Pointwise
	}
	terms := before.main.Inputs[1].Shape[1:].Elements()
	return before.before == nil && team.OverlapPays(intGeometryOf(l.main), intImageOf(l.unpadded().Shape), terms)
}

// canPadItself reports whether a node is a Pad whose work a layer's own padding can do.
func canPadItself(layer, pad *ir.Node) bool {
	window, size, slides := intWindowOf(layer)
	if pad.Op != ir.Op(ops.Pad{}) || !slides || !isQuantizedByte(pad.Inputs[0]) {
		return false
	}
	x, padded := pad.Inputs[0], pad.Outputs[0].Shape
	isFixed := pad.Inputs[1].IsConstant() && pad.Inputs[2].IsConstant()
	if !isFixed || padded[0] != x.Shape[0] || padded[3] != x.Shape[3] {
		return false
	}
	if pool, isPool := layer.Op.(ops.Quantized).Op.(ops.Pool); isPool {
		return !pool.Average && window.Paddings(padded, size) == [2][2]int{}
	}
	return fillOf(pad) == codingOf(x).ZeroPoint
}

func fillOf(pad *ir.Node) int { return tensors.Ints(pad.Inputs[2].Tensor())[0] }

// takesIntStrides reports whether a node of 8-bit integers takes any operand as a part of wider pixels.
func takesIntStrides(node *ir.Node) bool {
	_, isLayer := intLayerOf(node)
	return isLayer || isUnaryMap(node) || isEvenBinaryMap(node)
}

// overwrittenBytes lists the inputs of a node of 8-bit integers over which it can write its result.
func overwrittenBytes(node *ir.Node) (inputs []int) {
	if l, isFused := node.Op.(intLayer); isFused {
		for _, s := range l.sinks {
			isSpare := s.residual != 0 && node.Inputs[s.residual] != node.Inputs[0]
			if isSpare && node.Outputs[0].DType == node.Inputs[s.residual].DType {
				inputs = append(inputs, s.residual)
			}
		}
		return inputs
	}
	if isUnaryMap(node) && node.Inputs[0].DType == node.Outputs[0].DType || isEvenBinaryMap(node) {
		return []int{0}
	}
	return nil
}
