package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// poolFirst swaps a linear 1x1 convolution with the average pool that shrinks its result, as between the blocks of a
// DenseNet. The convolution then has fewer pixels.
func (f *fuser) poolFirst(node *ir.Node, d *Device) {
	pool, pools := node.Op.(ops.Pool)
	if !pools || !pool.Average || pixelsOf(node.Outputs[0].Shape) >= pixelsOf(node.Inputs[0].Shape) {
		return
	}
	first := node.Inputs[0].Node
	if _, isOpen := f.open(node.Inputs[0]); !isOpen || first.Device == ir.NNPA {
		return
	}
	c, _ := convolutionOf(f.original(first))
	_, isConv := c.main.Op.(ops.Conv)
	isLinear := isConv && c.isFixedPointwise() && c.params == kernel.Unbounded && !c.residualBefore
	if !isLinear || !d.mayRegroup(filters{c.main.Inputs[1]}) {
		return
	}
	// A source runs on its own again. Its node is still in the graph.
	x := c.main.Inputs[0]
	c.nodes = slices.DeleteFunc(slices.Clone(c.nodes), func(part *ir.Node) bool { return part == c.source })
	c.source = nil

	shape := slices.Clone(node.Outputs[0].Shape)
	shape[3] = channels(x.Shape)
	pooled := replaceResult(first, shape)
	f.reads[pooled] = 1
	node.Inputs = first.Inputs
	first.Op = pool
	first.Inputs = []*ir.Value{x}
	first.Sources, node.Sources = node.Sources, first.Sources
	rewire(node, c, ops.UnitWindow, pooled)
}

// absorbPadding lets a max pool pass over the zeros that are padded around a convolution's result, if that is never
// negative: they cannot be larger than anything in their window.
func (f *fuser) absorbPadding(node *ir.Node) {
	pool, pools := node.Op.(ops.Pool)
	if !pools || pool.Average || pool.Same || pool.Bottomless || f.reads[node.Inputs[0]] != 1 {
		return
	}
	pad := node.Inputs[0].Node
	margins, padsZeros := zeroMargins(pad)
	if !padsZeros || !isNeverNegative(pad.Inputs[0]) {
		return
	}
	for axis, sides := range margins {
		if max(sides[0], sides[1]) >= pool.Size[axis] { // a window could have nothing but zeros
			return
		}
	}
	pool.Pad = margins
	node.Op = pool
	node.Inputs = []*ir.Value{pad.Inputs[0]}
}

// zeroMargins gives the zeros that a node puts around the height and the width of images, if that is all it does.
func zeroMargins(node *ir.Node) (margins [2][2]int, ok bool) {
	if node == nil {
		return margins, false
	}
	_, pads := node.Op.(ops.Pad)
	if !pads || !node.Inputs[1].IsConstant() || !node.Inputs[2].IsConstant() {
		return margins, false
	}
	sides := tensors.Ints(node.Inputs[1].Tensor())
	margins = [2][2]int{{sides[2], sides[3]}, {sides[4], sides[5]}}
	padsOthers := sides[0] != 0 || sides[1] != 0 || sides[6] != 0 || sides[7] != 0
	return margins, !padsOthers && slices.Min(sides) >= 0 && tensors.F32(node.Inputs[2].Tensor())[0] == 0
}

func isNeverNegative(v *ir.Value) bool {
	if v.Node == nil {
		return false
	}
	c, ok := convolutionOf(v.Node)
	return ok && c.params.Low >= 0 && c.last == nil && !c.residualAfter
}
