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

// cost is what an op takes on the two devices of a z16.
type cost struct{ cpu, nnpa line }

var (
	addCost     = cost{line{400, 118_000}, line{2130, 38_800}}
	reluCost    = cost{line{400, 118_000}, line{1220, 28_300}}
	sigmoidCost = cost{line{250, 5_380_000}, line{4550, 42_700}}
	softmaxCost = cost{line{3850, 6_480_000}, line{38_240, 732_000}}
	meanCost    = cost{line{0, 122_000}, line{11_940, 10_700}}
	matMulCost  = cost{line{1230, 82_800}, line{3240, 1250}}
	stickCost   = line{0, 97_400}
	unstickCost = line{0, 105_000}
	// A move within sticks is the CPU's work too, on half the bytes.
	moveCost = cost{line{400, 118_000}, line{400, 30_000}}

	unaryCosts = map[ops.UnaryKind]cost{
		ops.Relu: reluCost, ops.Relu6: reluCost, ops.Neg: addCost, ops.Square: addCost,
		ops.Exp:     {line{0, 4_190_000}, line{2940, 30_300}},
		ops.Log:     {line{0, 5_570_000}, line{1930, 35_200}},
		ops.Tanh:    {line{4590, 1_520_000}, line{3170, 27_500}},
		ops.Sigmoid: sigmoidCost,
		ops.Swish:   {line{650, 5_498_000}, line{6610, 81_700}},
	}
	binaryCosts = map[ops.BinaryKind]cost{
		ops.Add: addCost, ops.Sub: addCost, ops.Mul: addCost, ops.Maximum: addCost, ops.Minimum: addCost,
		ops.Div: {line{600, 1_440_000}, line{4270, 39_600}},
	}
)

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
func product(count, rows, depth, columns int) Times {
	return Times{
		matMulCost.cpu.at(tensor.Shape{count, rows, depth, columns}.Elements()),
		matMulCost.nnpa.at(tensor.Shape{count, paddedRows(rows), Up(depth, StickElements), Up(columns, StickElements)}.Elements()),
	}
}

// Conversion gives the time to turn a value into sticks, and back.
func Conversion(v *ir.Value) (stick, unstick int) {
	work := paddedWork(Image(ops.Nominal(v.Shape)))
	return stickCost.at(work), unstickCost.at(work)
}

// Cost estimates the time of a node that NNPA can run, without conversions.
func (Target) Cost(node *ir.Node) Times {
	in, out := ops.NominalShapes(node.Inputs), Image(ops.Nominal(node.Outputs[0].Shape))
	var times Times
	switch op := node.Op.(type) {
	case ops.Conv:
		return product(out[0]*out[1]*in[1][1]*in[1][2], out[2], in[1][3], out[3])
	case ops.Dense:
		times = product(1, Rows(in[0])[2], in[1][1], in[1][0])
	case ops.MatMul:
		rows, depth, columns := op.Sizes(in[0], in[1])
		times = product(out.Elements()/(rows*columns), rows, depth, columns)
	case ops.Recurrent:
		x, units := in[ops.RecurrentInput], in[ops.RecurrentHidden][1]
		gates := op.Cell.Gates()
		times = product(x[0], x[1], x[2], gates*units).plus(product(1, x[1], units, gates*units), x[0]).
			plus(sigmoidCost.over(Dims{gates, 1, x[1], units}), x[0])
	case ops.Pool:
		times = meanCost.over(Dims{out[0] * out[1], op.Size[0] * op.Size[1], out[2], out[3]})
	case ops.Reduce:
		times = meanCost.over(Image(in[0]))
	case ops.Softmax:
		times = softmaxCost.over(out)
	case ops.Unary:
		times = unaryCosts[op.Kind].over(out)
	case ops.Binary:
		times = binaryCosts[op.Kind].over(out)
	case ops.ScaleShift:
		times = addCost.over(out)
	case ops.LeakyRelu:
		times = times.plus(addCost.over(out), 2)
	case ops.Reshape:
	default:
		times = moveCost.over(out)
	}
	if activated, ok := node.Op.(ops.Activated); ok && activated.Activation() != ops.Linear {
		times.NNPA += reluCost.over(out).NNPA
	}
	return times
}
