package machine

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// This file prices the copies that the driver makes between sticks, where an instruction cannot read a tensor as it
// lies. The CPU makes them.

// SameBytes reports whether a tensor's sticks are also those of the same elements with other dimensions.
func SameBytes(a, b Dims) bool {
	oneGroup := a[3] <= StickElements
	wholePages := a[2]%PageSticks == 0 && b[2]%PageSticks == 0
	return a[3] == b[3] && (oneGroup || a[0] == b[0]) && (a[2] == b[2] || wholePages)
}

// Stack lays a shape out for a function that takes the rows of matrices.
// Each matrix is padded to whole pages. Where that would waste rows, all go into one matrix.
func Stack(shape tensor.Shape) Dims {
	if stack := Matrices(shape); stack[2]%PageSticks == 0 {
		return stack
	}
	return Rows(shape)
}

// copying is the time to fill sticks with runs of neighbouring elements.
func (m *measured) copying(d Dims) Picoseconds { return m.move.over(d).nnpa }

// gathering is the time to fill sticks one element at a time.
func (m *measured) gathering(d Dims) Picoseconds { return m.scalar().at(d.Elements()) }

// mostTraced bounds how many elementwise ops a layout is followed through, so that long chains are priced quickly.
const mostTraced = 8

// layoutOf gives the dimensions in which a value lies in sticks, and reports whether it does. A value that is yet to
// be converted does not, and neither does one whose move a Reshape has paid for: both get the layout that is asked.
func (q question) layoutOf(v *ir.Value, budget int) (Dims, bool) {
	if !isInSticks(v) {
		return Dims{}, false
	}
	shape := q.sizes.Of(v)
	switch ops.FloatForm(v.Node.Op).(type) {
	case ops.MatMul, ops.Recurrent:
		return Matrices(shape), true
	case ops.Dense, ops.Softmax:
		stack := q.stackOf(v.Node.Inputs[0], budget-1)
		stack[3] = lastSize(shape)
		return stack, true
	case ops.Reshape:
		return q.inheritedLayout(v, budget-1)
	case ops.Elementwise, ops.ScaleShift:
		if inherited, has := q.inheritedLayout(v, budget-1); has {
			return inherited, true
		}
	}
	return Image(shape), true
}

// inheritedLayout gives the layout of the first operand in sticks that has the same rows as a result, if there is one.
func (q question) inheritedLayout(result *ir.Value, budget int) (Dims, bool) {
	rows := Rows(q.sizes.Of(result))
	operands := result.Node.Inputs
	first := slices.IndexFunc(operands, func(v *ir.Value) bool { return isInSticks(v) && Rows(q.sizes.Of(v)) == rows })
	if first < 0 || budget <= 0 {
		return Dims{}, false
	}
	return q.layoutOf(operands[first], budget)
}

// stackOf gives the dimensions in which a value is read as a stack of matrices. One that lies so already stays.
func (q question) stackOf(v *ir.Value, budget int) Dims {
	if budget > 0 {
		if layout, lies := q.layoutOf(v, budget); lies && layout[1] == 1 {
			return layout
		}
	}
	return Stack(q.sizes.Of(v))
}

// resultLayout gives the dimensions in which an elementwise node computes.
func (q question) resultLayout() Dims {
	if inherited, has := q.inheritedLayout(q.node.Outputs[0], mostTraced); has {
		return inherited
	}
	return Image(q.out)
}

// relaying is the time to give an instruction an operand in the dimensions that it needs.
func (q question) relaying(operand int, wanted Dims) Picoseconds {
	layout, lies := q.layoutOf(q.node.Inputs[operand], mostTraced)
	if !lies || SameBytes(layout, wanted) {
		return 0
	}
	return q.copying(wanted)
}

// spreading is relaying for an operand that may be broadcast. A constant is expanded ahead of the run.
func (q question) spreading(operand int, wanted Dims) Picoseconds {
	switch shape := q.in[operand]; {
	case q.node.Inputs[operand].IsConstant():
		return 0
	case shape.Elements() == wanted.Elements():
		return q.relaying(operand, wanted)
	}
	return q.copying(wanted)
}

// framing is the time to give a window its image. NNPA adds SAME padding itself, if the image is at most so large.
// Other padding is written out, with a copy of the image.
func (q question) framing(w ops.Window, window [2]int, largest int) Picoseconds {
	image := Image(q.in[0])
	spent := q.relaying(0, image)
	pad := w.Paddings(q.in[0], window)
	byNNPA := w.Same && max(image[1], image[2]) <= largest
	if pad == [2][2]int{} || byNNPA {
		return spent
	}
	image[1] += pad[0][0] + pad[0][1]
	image[2] += pad[1][0] + pad[1][1]
	return spent + q.copying(image)
}
