package engine

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A list is a large tensor of which a loop's turn touches a small part, so a turn must not copy it. It lives in the
// pool, branches and loops hand its memory on, and an op that is its last reader changes it where it is.

// minListBytes is the size below which copying a value costs no more than handing it on.
const minListBytes = 256

func mayBeList(v *ir.Value) bool {
	return !v.IsConstant() && (!isStatic(v) || v.Bytes() >= minListBytes)
}

// editsFirstInput reports whether an op's result may be its first input with a part changed, added or cut off.
func editsFirstInput(op ir.Op) bool {
	switch op.(type) {
	case ops.Slice, ops.Reshape:
		return true
	}
	return device.IsEdit(op)
}

func isControl(op ir.Op) bool {
	_, ownsGraphs := op.(ops.Nested)
	return ownsGraphs
}

// staticLists finds the values of a branch or a loop that live in the pool, although their shapes are static.
func staticLists(g *ir.Graph) map[*ir.Value]bool {
	readInFull := map[*ir.Value]bool{}
	for _, node := range g.Nodes {
		_, moves := node.Op.(ops.Mover)
		if moves || editsFirstInput(node.Op) || isControl(node.Op) {
			continue
		}
		for _, v := range node.Inputs {
			readInFull[v] = true
		}
	}
	lists := map[*ir.Value]bool{}
	add := func(values []*ir.Value) {
		for _, v := range values {
			if isStatic(v) && mayBeList(v) && !readInFull[v] {
				lists[v] = true
			}
		}
	}
	add(g.Inputs)
	for _, node := range g.Nodes {
		edits := editsFirstInput(node.Op) && (lists[node.Inputs[0]] || !isStatic(node.Inputs[0]))
		if edits || isControl(node.Op) {
			add(node.Outputs)
		}
	}
	return lists
}

// editInPlace computes a result of some type in the memory of the step's first input, and reports whether it could.
func (p *Program) editInPlace(s *step, in []*slot, out *slot, t ir.Type) (bool, error) {
	op, list := s.node.Op, in[0]
	if !out.dynamic || list.held == nil || !p.keepsPlaces(op, in, t) {
		return false, nil
	}
	if !writes(op, list, t) {
		p.spare.hold(out, list.held, t)
		return true, nil
	}
	isLastReader := list.isSoleHolder() && slices.Contains(s.dying, list) && !slices.Contains(in[1:], list)
	if !isLastReader || !fitsIn(list.held, t) {
		return false, nil
	}
	if t.DType == tensor.String {
		return true, p.editStrings(op, in, out, t)
	}
	p.spare.hold(out, list.held, t)
	var operands [editOperands]*tensor.Tensor
	for i := range operands {
		operands[i] = in[i].Tensor
	}
	return true, p.editor.Apply(op, operands[:], out.Tensor)
}

// editOperands is the number of inputs of each edit that writes.
const editOperands = 3

func fitsIn(b *buffer, t ir.Type) bool {
	return limits.CheckTensor(t.DType, t.Shape) == nil && t.Bytes() <= len(b.data)
}

// keepsPlaces reports whether each element that an edit takes from its first input has the same offset in the result.
func (p *Program) keepsPlaces(op ir.Op, in []*slot, t ir.Type) bool {
	sameRows := func() bool { return len(t.Shape) > 0 && slices.Equal(in[0].Shape()[1:], t.Shape[1:]) }
	switch op.(type) {
	case ops.Pad:
		return sameRows() && p.editor.Ints(in[1].Tensor)[0] == 0
	case ops.Slice:
		isNotZero := func(start int) bool { return start != 0 }
		return sameRows() && !slices.ContainsFunc(p.editor.Ints(in[1].Tensor), isNotZero)
	}
	return true
}

// writes reports whether the result of an edit has any element that its first input lacks.
func writes(op ir.Op, list *slot, t ir.Type) bool {
	switch op.(type) {
	case ops.Slice, ops.Reshape:
		return false
	case ops.Pad:
		return t.Shape[0] != list.Shape()[0]
	}
	return true
}
