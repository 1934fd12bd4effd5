package machine

import (
	"math/bits"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The ops here run only on the CPU. None was measured, so each is priced as the measured work that is most like it.
func init() {
	addForCPU(lrnTime)
	addForCPU(scatterTime)
	addForCPU(suppressionTime)
	addForCPU(spectrogramTime)
	addForCPU(mfccTime)
	addForCPU(func(q question, _ ops.ResizeBilinear) Picoseconds { return q.interpolation() })
	addForCPU(func(q question, _ ops.CropAndResize) Picoseconds { return q.interpolation() })
	addForCPU(func(q question, _ ops.GatherND) Picoseconds { return q.add.cpu.at(q.out.Elements()) })
	addForCPU(func(q question, _ ops.Scan) Picoseconds { return q.scalar().at(q.in[0].Elements()) })
	addForCPU(func(q question, _ ops.Where) Picoseconds { return q.scalar().at(q.in[0].Elements()) })
	addForCPU(func(q question, _ ops.TopK) Picoseconds { return q.halvings(q.in[0], lastSize(q.out)) })
	addForCPU(func(q question, _ ops.Unique) Picoseconds { return q.halvings(q.in[0], lastSize(q.in[0])) })
	addForCPU(func(q question, _ ops.FFT) Picoseconds { return q.halvings(q.out, lastSize(q.out)) })
	addForCPU(func(q question, _ ops.Random) Picoseconds { return q.exp.cpu.at(q.out.Elements()) })
	addForCPU(func(q question, _ ops.Shape) Picoseconds { return q.add.cpu.at(0) })
	addForCPU(func(q question, _ ops.If) Picoseconds { return q.add.cpu.at(0) })
	addForCPU(func(q question, _ ops.While) Picoseconds { return q.add.cpu.at(0) })
	add(argMaxRefusal, argMaxCost)
}

// onePass is the time of an op without a row: that of an addition over the largest of its tensors.
func onePass(q question) times {
	largest := q.out.Elements()
	for _, shape := range q.in {
		largest = max(largest, shape.Elements())
	}
	return times{cpu: q.add.cpu.at(largest)}
}

// halvings is the time of a sort or a Fourier transform: a step for each element, and each time that length halves.
func (q question) halvings(shape tensor.Shape, length int) Picoseconds {
	return q.scalar().at(timesOver(shape, bits.Len(uint(length))))
}

// timesOver counts the work of some steps for each element.
func timesOver(shape tensor.Shape, steps int) int {
	return tensor.Shape{shape.Elements(), steps}.Elements()
}

// interpolation reads four neighbours for each element of the result.
func (q question) interpolation() Picoseconds {
	const neighbours = 4
	return q.add.cpu.at(timesOver(q.out, neighbours))
}

func lrnTime(q question, op ops.LRN) Picoseconds {
	window := min(2*op.Radius+1, lastSize(q.out))
	return q.add.cpu.at(timesOver(q.out, window)) + q.binaryOnCPU(ops.Pow).at(q.out.Elements())
}

// Scatter copies its input, and then combines the updates into the copy.
func scatterTime(q question, _ ops.Scatter) Picoseconds {
	return q.add.cpu.at(q.out.Elements()) + q.scalar().at(q.in[2].Elements())
}

// Suppression sorts the scores, and compares each box with those that it picks.
func suppressionTime(q question, _ ops.NonMaxSuppression) Picoseconds {
	scores := q.in[1]
	return q.halvings(scores, scores.Elements()) + q.div.cpu.at(timesOver(scores, q.out.Elements()))
}

// Each frame is a Fourier transform, which is twice as long as its bins.
func spectrogramTime(q question, op ops.Spectrogram) Picoseconds {
	return q.halvings(q.out, op.Window).repeated(2)
}

// MFCC takes the root of each bin, and then multiplies the channels by a matrix of cosines.
func mfccTime(q question, op ops.MFCC) Picoseconds {
	return q.div.cpu.at(q.in[0].Elements()) + q.scalar().at(timesOver(q.out, op.Channels))
}

func argMaxRefusal(q question, op ops.ArgMax) string {
	if q.Version == 0 {
		return q.lacksFunction()
	}
	return "on NNPA, " + op.Name() + " would compare rounded values, and could give another index"
}

func argMaxCost(q question, _ ops.ArgMax) times { return times{cpu: q.scalar().at(q.in[0].Elements())} }

// unaryOnCPU gives the regression of any function of one element.
func (m *measured) unaryOnCPU(kind ops.UnaryKind) line {
	if own, has := m.unary[kind]; has {
		return own.cpu
	}
	switch kind {
	case ops.Abs, ops.Ceil, ops.Floor, ops.Round, ops.LogicalNot, "Sign", "Invert", "IsFinite", "IsInf", "IsNan":
		return m.add.cpu
	case ops.Sqrt, ops.Rsqrt, ops.ComplexAbs:
		return m.div.cpu
	case ops.Softplus:
		return m.exp.cpu.plus(m.log.cpu)
	}
	return m.exp.cpu // like it, the rest are polynomials
}

// binaryOnCPU gives the regression of any function of two elements.
func (m *measured) binaryOnCPU(kind ops.BinaryKind) line {
	if own, has := m.binary[kind]; has {
		return own.cpu
	}
	switch kind {
	case ops.FloorDiv, ops.FloorMod, "TruncateMod":
		return m.div.cpu
	case ops.Pow:
		return m.log.cpu.plus(m.exp.cpu)
	case "Atan2":
		return m.div.cpu.plus(m.exp.cpu)
	}
	return m.add.cpu
}
