package quantize

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func isA[T ir.Op](node *ir.Node) bool {
	_, is := node.Op.(T)
	return is
}

// noBias is the place of the bias of an op that has none.
const noBias = -1

// operand is a constant input of a node that holds weights.
type operand struct {
	node *ir.Node
	// input is the place of the weights, and bias that of what is added to their products.
	input, bias int
	// axis runs over the channels, each of which may have a scale of its own.
	axis int
	// factor is the value that the weights multiply.
	factor *ir.Value
}

func (o operand) value() *ir.Value { return o.node.Inputs[o.input] }

// weightsOf lists the weights of a node.
func weightsOf(node *ir.Node) []operand {
	var found []operand
	switch op := node.Op.(type) {
	case ops.Conv, ops.Depthwise, ops.Dense:
		axis, _ := ops.ChannelAxis(op)
		found = []operand{{node: node, input: 1, bias: 2, axis: axis, factor: node.Inputs[0]}}
	case ops.Recurrent:
		found = []operand{
			{node: node, input: ops.RecurrentWeights, bias: ops.RecurrentBias, factor: node.Inputs[0]},
			{node: node, input: ops.RecurrentHiddenWeights, bias: ops.RecurrentHiddenBias, factor: node.Outputs[0]},
		}
	case ops.MatMul:
		found = []operand{
			{node: node, input: 0, bias: noBias, axis: matrixAxis(node.Inputs[0], op.TransposeA)},
			{node: node, input: 1, bias: noBias, axis: matrixAxis(node.Inputs[1], !op.TransposeB)},
		}
	case ops.Gather:
		found = []operand{{node: node, input: 0, bias: noBias, axis: op.Axis}}
	}
	return slices.DeleteFunc(found, func(o operand) bool {
		v := o.value()
		return !v.IsConstant() || v.DType != tensor.Float32 || v.Shape.Elements() == 0
	})
}

// matrixAxis gives the axis of the columns of a stack of matrices, or else that of its rows.
func matrixAxis(v *ir.Value, ofColumns bool) int {
	if ofColumns {
		return len(v.Shape) - 1
	}
	return len(v.Shape) - 2
}

const (
	// Fewer weights, in all or for each scale, save too little to be worth their rounding.
	fewestWeights   = 1024
	fewestForAScale = 8
	// In a trained table, at least one number in so many is not round.
	unroundAmong = 4
)

// isWorthStoring reports whether the weights of an op that computes in floats should be stored as integers.
func (o operand) isWorthStoring() bool {
	v := o.value()
	count := v.Shape.Elements()
	if v.Stored != nil || count < fewestWeights || count < fewestForAScale*v.Shape[o.axis] {
		return false
	}
	if !isA[ops.Gather](o.node) {
		return true
	}
	// A table of round numbers is no embedding. It holds data, such as prices or codes, that must stay exact.
	return tensors.HasUnround(tensors.F32(v.Tensor()), count/unroundAmong)
}

// longestSum keeps a sum of products of 8 bits within half of the range of int32. The other half is for the bias.
const longestSum = 1 << 15

// isIntegerProduct reports whether a node multiplies by weights, and has a form that does so in integers.
func isIntegerProduct(node *ir.Node) bool {
	_, hasChannels := ops.ChannelAxis(node.Op)
	if !hasChannels || len(weightsOf(node)) == 0 || node.Inputs[0].IsConstant() {
		return false
	}
	weights, bias := node.Inputs[1], node.Inputs[2]
	return bias.IsConstant() && weights.Shape.Elements() <= longestSum*bias.Shape[0]
}

const (
	// workOfAWeight is about how many multiply-accumulates fit into the time that it takes to read a float32.
	workOfAWeight = 32
	// A last layer is cheap if it does no more than this share of the model's work, or than this much.
	cheapShare = 0.05
	cheapWork  = 1e6
)

func workOf(node *ir.Node) float64 {
	work := float64(ops.MACs(node))
	if work > 0 {
		for _, o := range weightsOf(node) {
			work += float64(workOfAWeight * o.value().Shape.Elements())
		}
	}
	return work
}

// lastLayers finds the cheap products that no other follows. In integers, each would round the model's own
// results to 256 levels, which makes ties of classes that are close.
func lastLayers(g *ir.Graph) map[*ir.Node]bool {
	total := 0.0
	ops.Walk(g, func(node *ir.Node) { total += workOf(node) })
	last := map[*ir.Node]bool{}
	feedsProduct := map[*ir.Node]bool{}
	for _, node := range slices.Backward(g.Nodes) {
		isProduct := isA[ops.Nested](node) || ops.MACs(node) > 0
		if isProduct && !feedsProduct[node] {
			last[node] = workOf(node) <= max(cheapShare*total, cheapWork)
		}
		for _, v := range node.Inputs {
			feedsProduct[v.Node] = feedsProduct[v.Node] || isProduct || feedsProduct[node]
		}
	}
	return last
}
