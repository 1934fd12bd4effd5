package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// adjustment is a scale or a mask within an attention. BERT and Keras 2 add or subtract their masks,
// and Keras 3 selects between a score and a number.
type adjustment struct {
	node *ir.Node
	// operand is what the node takes beside the scores. It is the attention's input with the given index.
	operand *ir.Value
	input   int
	strides []int
	// side is the place of the scores among the node's inputs.
	side int
	// selects says that the operand is a condition, which may put filler in a score's place.
	// Otherwise the function combines the two.
	selects  bool
	filler   float32
	function kernel.Function
}

// mostAdjustments is enough for a scale, a bias for positions and two masks.
const mostAdjustments = 4

// adjusted goes back from a value, through at most some adjustments, to the result of a node that is their source.
// It gives nil unless there is one, and nothing else reads the values on the way.
func (f *fuser) adjusted(v *ir.Value, most int, isSource func(*ir.Node) bool) (*ir.Value, []adjustment) {
	if most < 0 || v.Node == nil || f.reads[v] != 1 || v.Node.Device == ir.NNPA {
		return nil, nil
	}
	if isSource(v.Node) {
		return v, nil
	}
	for side, input := range v.Node.Inputs {
		last, adjusts := adjustmentOf(v.Node, side)
		if !adjusts {
			continue
		}
		source, earlier := f.adjusted(input, most-1, isSource)
		if source != nil {
			return source, append(earlier, last)
		}
	}
	return nil, nil
}

// adjustmentOf gives a node as an adjustment of one of its inputs, if it is one.
func adjustmentOf(node *ir.Node, side int) (adjustment, bool) {
	j := adjustment{node: node, side: side}
	switch op := node.Op.(type) {
	case ops.Binary:
		function, hasKernel := binaryFunctions[op.Kind]
		if !hasKernel || op.Act != ops.Linear || !isPlainFloat(node) {
			return j, false
		}
		j.function = function
		j.operand = node.Inputs[1-side]
	case ops.Select:
		const condition, sumOfSides = 0, 1 + 2
		if side == condition {
			return j, false
		}
		filler := node.Inputs[sumOfSides-side]
		if !filler.IsConstant() || filler.Shape.Elements() != 1 || !isStaticNode(node) {
			return j, false
		}
		j.selects = true
		j.filler = tensors.F32(filler.Tensor())[0]
		j.operand = node.Inputs[condition]
	default:
		return j, false
	}
	shape := node.Outputs[0].Shape
	j.strides = ops.BroadcastStrides(j.operand.Shape, len(shape))
	return j, slices.Equal(node.Inputs[side].Shape, shape)
}

func isStaticNode(node *ir.Node) bool {
	return !slices.ContainsFunc(node.Inputs, func(v *ir.Value) bool { return !v.Shape.Static() })
}

// adjust applies some adjustments to the scores of a band.
func (b binding) adjust(w *kernel.Worker, a *attention, list []adjustment, at band, scores kernel.Operand) {
	for i := range list {
		j := &list[i]
		rowStep, columnStep := j.strides[len(a.batch)], j.strides[len(a.batch)+1]
		start := a.headOffset(j.strides, at.head) + at.top*rowStep
		if j.selects {
			for row := range at.rows {
				conditions := b.in[j.input].Bytes()[start+row*rowStep:]
				j.fillBarred(scores.From(row, 0).Data[:a.keys], conditions, columnStep)
			}
			continue
		}
		other := kernel.Operand{Data: floats(b.in[j.input])[start:], Stride: rowStep, Splat: columnStep == 0}
		terms := [2]kernel.Operand{other, other}
		terms[j.side] = scores
		w.Map(j.function, kernel.Unbounded, at.rows, a.keys, scores, terms[0], terms[1])
	}
}

// fillBarred replaces the scores of a row that its conditions do not select.
func (j *adjustment) fillBarred(scores []float32, conditions []byte, step int) {
	const ifTrue = 1
	keepsIfTrue := j.side == ifTrue
	for i := range scores {
		if (conditions[i*step] != 0) != keepsIfTrue {
			scores[i] = j.filler
		}
	}
}
