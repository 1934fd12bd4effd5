package machine

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Times are in picoseconds, and integers, so that placement is the same on every host.

// line is a fixed time in nanoseconds, and a time for each thousand units of work in picoseconds.
type line struct{ fixed, perThousand int }

func (l line) at(work int) int { return 1000*l.fixed + min(work, 1<<44)/10*l.perThousand/100 }

// paddedRows is how the measurements weigh the rows of a page.
func paddedRows(rows int) int { return Up(rows, 2) + Up(rows, PageSticks) }

func paddedWork(d Dims) int {
	return tensor.Shape{d[0], d[1], paddedRows(d[2]), Up(d[3], StickElements)}.Elements()
}

// Times is how long something takes on each device.
type Times struct{ CPU, NNPA int }

func (t Times) plus(other Times, count int) Times {
	return Times{t.CPU + count*other.CPU, t.NNPA + count*other.NNPA}
}

func (c cost) over(d Dims) Times { return Times{c.cpu.at(d.Elements()), c.nnpa.at(paddedWork(d))} }

// product is the time of a stack of matrix products in one instruction.
func (m *measured) product(count, rows, depth, columns int) Times {
	return Times{
		m.matMul.cpu.at(tensor.Shape{count, rows, depth, columns}.Elements()),
		m.matMul.nnpa.at(tensor.Shape{count, paddedRows(rows), Up(depth, StickElements), Up(columns, StickElements)}.Elements()),
	}
}

// Conversion gives the time to turn a value into sticks, and back.
func (t Target) Conversion(v *ir.Value) (stick, unstick int) {
	m, d := t.measured(), Image(ops.Nominal(v.Shape))
	if t.Version > 0 { // z17 was measured by the element
		return m.stick.at(d.Elements()), m.unstick.at(d.Elements())
	}
	return m.stick.at(paddedWork(d)), m.unstick.at(paddedWork(d))
}

// Cost estimates the time of a node that NNPA can run, without conversions.
func (t Target) Cost(node *ir.Node) Times {
	m := t.measured()
	in, out := ops.NominalShapes(node.Inputs), Image(ops.Nominal(node.Outputs[0].Shape))
	var times Times
	switch op := node.Op.(type) {
	case ops.Conv:
		return m.product(out[0]*out[1]*in[1][1]*in[1][2], out[2], in[1][3], out[3])
	case ops.Dense:
		times = m.product(1, Rows(in[0])[2], in[1][1], in[1][0])
	case ops.MatMul:
		rows, depth, columns := op.Sizes(in[0], in[1])
		times = m.product(out.Elements()/(rows*columns), rows, depth, columns)
	case ops.Recurrent:
		x, units := in[ops.RecurrentInput], in[ops.RecurrentHidden][1]
		gates := op.Cell.Gates()
		times = m.product(x[0], x[1], x[2], gates*units).plus(m.product(1, x[1], units, gates*units), x[0]).
			plus(m.sigmoid.over(Dims{gates, 1, x[1], units}), x[0])
	case ops.Pool:
		times = m.mean.over(Dims{out[0] * out[1], op.Size[0] * op.Size[1], out[2], out[3]})
	case ops.Reduce:
		if times = m.mean.over(Image(in[0])); IsOverRows(op, in[0]) && op.Kind != ops.Max && op.Kind != ops.Min {
			times.NNPA = m.mean.over(RowStack(in[0])).NNPA + m.move.over(Image(in[0])).NNPA
		}
	case ops.LayerNorm:
		// The CPU passes over the rows three times. NNPA has two functions on a stack of them, two moves, and the scale.
		stack := RowStack(in[0])
		times = Times{3 * m.add.over(out).CPU, m.mean.over(stack).NNPA + m.add.over(stack).NNPA + 2*m.move.over(out).NNPA + m.add.over(out).NNPA}
	case ops.Softmax:
		times = m.softmax.over(out)
	case ops.Unary:
		times = m.unary[op.Kind].over(out)
	case ops.Binary:
		times = m.binary[op.Kind].over(out)
	case ops.ScaleShift:
		times = m.add.over(out)
	case ops.LeakyRelu:
		if times = times.plus(m.add.over(out), 2); t.Version > 0 {
			times.NNPA = m.relu.over(out).NNPA
		}
	case ops.Reshape:
	default:
		times = m.move.over(out)
	}
	if activated, ok := node.Op.(ops.Activated); ok && activated.Activation() != ops.Linear {
		times.NNPA += m.relu.over(out).NNPA
	}
	return times
}
