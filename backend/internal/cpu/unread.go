package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// skipUnreadPixels moves the strides of 1x1 convolutions into the convolution that they read, which then computes
// only the pixels that they use. Each stage of a ResNet ends so. The steps keep their nodes, and so their counts.
func skipUnreadPixels(g *ir.Graph) {
	reads := build.Reads(g)
	readers := map[*ir.Value][]*ir.Node{}
	var nodes []*ir.Node
	for _, node := range slices.Backward(g.Nodes) {
		nodes = append(nodes, node)
		if _, ok := plainConvolution(node); !ok {
			continue
		}
		result := node.Outputs[0]
		stride, isShared := commonStride(readers[result])
		if isShared && len(readers[result]) == reads[result] {
			nodes = append(nodes, thinOut(node, readers[result], stride)...)
		}
		readers[node.Inputs[0]] = append(readers[node.Inputs[0]], node)
	}
	slices.Reverse(nodes)
	g.Nodes = nodes
}

// plainConvolution gives a node as a Conv of the CPU with one term, which reads input 0 as it is.
func plainConvolution(node *ir.Node) (convolution, bool) {
	original := *node
	c, ok := convolutionOf(&original)
	if !ok || node.Device == ir.NNPA || c.source != nil || len(c.more) > 0 {
		return c, false
	}
	_, isConv := c.main.Op.(ops.Conv)
	return c, isConv
}

// commonStride gives the stride of some convolutions, if they all take the same single pixels, and leave others out.
func commonStride(readers []*ir.Node) (stride [2]int, ok bool) {
	for i, reader := range readers {
		c, _ := plainConvolution(reader)
		g := c.geometry()
		in, out := imageOf(reader.Inputs[0].Shape), imageOf(reader.Outputs[0].Shape)
		skips := g.Kernel == kernel.Pointwise.Kernel && g.Stride != kernel.Pointwise.Stride && !g.Pads(&in, &out)
		if !skips || i > 0 && g.Stride != stride {
			return stride, false
		}
		stride = g.Stride
	}
	return stride, len(readers) > 0
}

// thinOut makes a convolution take over the stride of its readers. It gives the nodes that must run before it.
func thinOut(node *ir.Node, readers []*ir.Node, stride [2]int) (before []*ir.Node) {
	shape := slices.Clone(readers[0].Outputs[0].Shape)
	shape[3] = channels(node.Outputs[0].Shape)
	c, _ := plainConvolution(node)
	window := c.main.Op.(ops.Conv).Window
	window.Pad = window.Paddings(node.Inputs[0].Shape, c.geometry().Kernel)
	window.Same = false
	window.Stride = [2]int{window.Stride[0] * stride[0], window.Stride[1] * stride[1]}
	thin := replaceResult(node, shape)
	rewire(node, c, window, node.Inputs[0])
	if c.residualBefore || c.residualAfter {
		// The mean of one pixel is that pixel. A maximum would pass over a NaN.
		pick := ops.Pool{Average: true, Size: kernel.Pointwise.Kernel, Window: ops.UnitWindow}
		pick.Stride = stride
		picker := &ir.Node{Op: pick, Inputs: []*ir.Value{node.Inputs[ownInputs]}, Device: ir.CPU, Sources: node.Sources}
		node.Inputs[ownInputs] = replaceResult(picker, shape)
		before = append(before, picker)
	}
	for _, reader := range readers {
		c, _ := plainConvolution(reader)
		rewire(reader, c, ops.UnitWindow, thin)
	}
	return before
}

// replaceResult gives a node a new result. Its copies keep the old one.
func replaceResult(node *ir.Node, shape tensor.Shape) *ir.Value {
	result := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: shape}, Node: node}
	node.Outputs = []*ir.Value{result}
	return result
}

// rewire makes a node a plain convolution with another window and input, and the node's present result.
func rewire(node *ir.Node, c convolution, window ops.Window, x *ir.Value) {
	main := *c.main
	op := main.Op.(ops.Conv)
	op.Window = window
	main.Op = op
	main.Inputs = slices.Concat([]*ir.Value{x}, main.Inputs[1:])
	main.Outputs = node.Outputs
	c.main = &main
	node.Op = c
	node.Inputs = slices.Concat([]*ir.Value{x}, node.Inputs[1:])
}
