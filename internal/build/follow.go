package build

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// sizeOfResult gives an open size of a node's result in terms of the node's inputs, given that the node runs.
func (p *prover) sizeOfResult(v *ir.Value, axis int) term {
	in, last := v.Node.Inputs, len(v.Shape)-1
	switch op := ops.FloatForm(v.Node.Op).(type) {
	case ops.Softmax, ops.ScaleShift, ops.LayerNorm, ops.LRN, ops.Scan, ops.Update, ops.Scatter:
		return p.size(in[0], axis)
	case ops.Elementwise:
		if len(in) == 1 {
			return p.size(in[0], axis)
		}
		return p.broadcastSize(in, last-axis)
	case ops.Conv, ops.Depthwise, ops.Pool, ops.ResizeBilinear:
		if axis == 0 {
			return p.size(in[0], axis)
		}
	case ops.Dense, ops.TopK:
		if axis != last {
			return p.size(in[0], axis)
		}
	case ops.MatMul:
		return p.sizeOfProduct(op, in, last-axis)
	case ops.Recurrent:
		// The last axis is the units, and the one before it the batch, with or without the steps before that.
		if axis != last {
			return p.size(in[ops.RecurrentInput], axis+2-last)
		}
	case ops.Reduce:
		if op.KeepDims {
			return p.size(in[0], axis)
		}
		return p.size(in[0], axesBut(in[0], op.Axes...)[axis])
	case ops.ArgMax:
		return p.size(in[0], axesBut(in[0], op.Axis)[axis])
	case ops.While:
		return p.sizeAfterLoop(v, axis)
	default:
		return p.sizeOfMoved(v, axis)
	}
	return p.opaque()
}

func axesBut(v *ir.Value, removed ...int) []int {
	return slices.DeleteFunc(ops.Axes(len(v.Shape)), func(axis int) bool { return slices.Contains(removed, axis) })
}

// sizeOfMoved is sizeOfResult for the ops that only move data, or that are told their shape.
func (p *prover) sizeOfMoved(v *ir.Value, axis int) term {
	switch in := v.Node.Inputs; op := v.Node.Op.(type) {
	case ops.Transpose:
		return p.size(in[0], op.Perm[axis])
	case ops.Concat:
		if axis != op.Axis {
			return p.size(in[0], axis)
		}
	case ops.Gather:
		source := p.shape(in[0])
		indices := p.shape(in[1])
		return slices.Concat(source[:op.Axis], indices[op.BatchDims:], source[op.Axis+1:])[axis]
	case ops.Reshape:
		return p.sizeOfReshaped(in[0], p.operand(in[1]), axis)
	case ops.BroadcastTo:
		return p.operand(in[1])[axis]
	case ops.Random:
		return p.operand(in[0])[axis]
	case ops.Tile:
		return p.times(p.size(in[0], axis), p.operand(in[1])[axis])
	case ops.Range:
		if canHint(in[1].Type) && IsAll(in[0], 0) && IsAll(in[2], 1) {
			return p.elements(in[1])[0]
		}
	case ops.Pad:
		margins := p.operand(in[1])
		if margins[2*axis].is(0) && margins[2*axis+1].is(0) {
			return p.size(in[0], axis)
		}
	case ops.Slice:
		size := p.operand(in[2])[axis]
		if !size.signed {
			return size
		}
		if size.is(-1) && p.operand(in[1])[axis].is(0) {
			return p.size(in[0], axis)
		}
	case ops.StridedSlice:
		step := p.operand(in[3])[axis]
		isWhole := SpansAxis(op, axis)
		if isWhole && (step.is(1) || step.is(-1)) {
			return p.size(in[0], axis)
		}
	}
	return p.opaque()
}

// SpansAxis reports whether a StridedSlice masks both bounds of an axis, and so runs from one end to the other.
func SpansAxis(op ops.StridedSlice, axis int) bool {
	bothMasked := op.BeginMask & op.EndMask
	return bothMasked&(1<<axis) != 0
}

// operand is elements for an input with a number or two for each axis, which may be of any integer type.
func (p *prover) operand(v *ir.Value) []term {
	if canHint(v.Type) {
		return p.elements(v)
	}
	terms := make([]term, v.Shape.Elements())
	for i := range terms {
		terms[i] = p.opaque()
	}
	return terms
}

// broadcastSize gives the size of the axis that has so many after it.
func (p *prover) broadcastSize(in []*ir.Value, after int) term {
	size := number(1)
	for _, v := range in {
		if axis := len(v.Shape) - 1 - after; axis >= 0 {
			size = p.broadcast(size, p.size(v, axis))
		}
	}
	return size
}

func (p *prover) sizeOfProduct(op ops.MatMul, in []*ir.Value, after int) term {
	const columns, rows = 0, 1
	operand, transposed := in[0], op.TransposeA
	switch after {
	case columns:
		operand, transposed = in[1], op.TransposeB
	case rows:
	default:
		return p.broadcastSize(in, after)
	}
	if transposed {
		after = 1 - after
	}
	return p.size(operand, len(operand.Shape)-1-after)
}

func (p *prover) sizeOfReshaped(x *ir.Value, asked []term, axis int) term {
	if !asked[axis].signed {
		return asked[axis]
	}
	rest := p.product(slices.Delete(slices.Clone(asked), axis, axis+1)...)
	if rest.isNumber() && rest.factor > 0 {
		return p.over(p.count(x), rest)
	}
	return p.opaque()
}

func (p *prover) sizeAfterLoop(v *ir.Value, axis int) term {
	parameter := v.Node.Op.(ops.While).Body.Inputs[slices.Index(v.Node.Outputs, v)]
	size := p.body(v.Node).size(parameter, axis)
	if size.equals(p.size(v.Node.Inputs[slices.Index(v.Node.Outputs, v)], axis)) {
		return size
	}
	return p.opaque()
}

// body gives the prover of a loop's body. It assumes that a turn keeps every size, and drops each assumption that a
// turn does not bear out, until those that are left prove each other.
func (p *prover) body(loop *ir.Node) *prover {
	graph := loop.Op.(ops.While).Body
	type assumption struct{ input, axis int }
	var kept []assumption
	for i, parameter := range graph.Inputs {
		for axis, size := range parameter.Shape {
			if size == tensor.Unknown {
				kept = append(kept, assumption{i, axis})
			}
		}
	}
	for p.bodies[loop] == nil {
		inner := newProver(p.symbols)
		inner.inLoop, inner.depth = true, p.depth
		for i, parameter := range graph.Inputs {
			if graph.Outputs[i] == parameter && canHint(parameter.Type) {
				inner.vectors[parameter] = p.elements(loop.Inputs[i])
			}
		}
		for _, a := range kept {
			inner.sizes[axisOf{graph.Inputs[a.input], a.axis}] = p.size(loop.Inputs[a.input], a.axis)
		}
		assumed := len(kept)
		kept = slices.DeleteFunc(kept, func(a assumption) bool {
			return !inner.size(graph.Outputs[a.input], a.axis).equals(p.size(loop.Inputs[a.input], a.axis))
		})
		if len(kept) == assumed {
			p.bodies[loop] = inner
		}
	}
	return p.bodies[loop]
}
