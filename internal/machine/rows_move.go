package machine

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func init() {
	add(reshapeRefusal, reshapeCost)
}

func reshapeRefusal(question, ops.Reshape) string { return "" }

// A Reshape is a view on the CPU. Sticks hold rows, so they are laid anew if the length of the rows changes.
func reshapeCost(q question, _ ops.Reshape) times {
	if lastSize(q.in[0]) == lastSize(q.out) {
		return times{}
	}
	return times{nnpa: q.copying(Image(q.out))}
}

// moveRefusal is for all the other ops that only move data.
func moveRefusal(q question) string {
	for _, i := range q.node.Op.(ops.Mover).Controls() {
		if !q.node.Inputs[i].IsConstant() {
			return "what it moves is decided at run time"
		}
	}
	switch q.node.Op.(type) {
	case ops.Concat, ops.Slice, ops.Tile:
		return ""
	case ops.Pad:
		filler := q.node.Inputs[2]
		return unless(isZero(filler), "it does not pad with a constant 0")
	case ops.Transpose, ops.Gather, ops.StridedSlice:
		return unless(keepsRuns(q.node), "it does not move whole runs of sticks")
	}
	return "the driver does not do " + q.node.Op.Name() + " in sticks"
}

// keepsRuns reports whether a move keeps runs of the last axis together.
func keepsRuns(node *ir.Node) bool {
	last := len(node.Inputs[0].Shape) - 1
	switch op := node.Op.(type) {
	case ops.Transpose:
		return last >= 0 && op.Perm[last] == last
	case ops.Gather:
		return op.Axis != last
	case ops.StridedSlice:
		steps := node.Inputs[3]
		return last >= 0 && (!steps.IsConstant() || tensors.Ints(steps.Tensor())[last] == 1)
	}
	return true
}

func moveCost(q question) times {
	if _, inPlace := q.node.Op.(ops.Update); inPlace {
		return q.move.over(Image(q.in[1]))
	}
	if !keepsRuns(q.node) {
		return times{cpu: q.scalar().at(q.out.Elements())}
	}
	return q.move.over(Image(q.out))
}
