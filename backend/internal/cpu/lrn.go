package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
)

// lrn lays the squares of some pixels out with zeros between them, so that each window is a sum of shifted copies.
// It takes the power by way of a logarithm, which needs a positive base.
func (b binding) lrn(op ops.LRN) device.Kernel {
	hasPositiveBase := op.Bias > 0 && op.Alpha >= 0
	if !hasPositiveBase || op.Beta == 0 {
		return nil
	}
	const blockElements = 2048
	width := channels(b.Outputs[0].Shape)
	radius := min(op.Radius, width-1)
	padded := width + radius
	block := max(blockElements/padded, 1)
	work := width * (2*radius*kernel.Add.Work() + kernel.Log.Work() + kernel.Exp.Work())
	return b.parallel(pixelsOf(b.Outputs[0].Shape), work, func(w *kernel.Worker, first, end int) {
		squares := w.Scratch[0].Floats(block*padded + 2*radius)
		sums := kernel.Matrix(w.Scratch[1].Floats(block*padded), padded)
		clear(squares)
		for top := first; top < end; top += block {
			rows := min(block, end-top)
			x := matrix(b.in[0]).From(top, 0)
			apply := func(f kernel.Function, columns int, operands ...kernel.Operand) {
				w.Map(f, kernel.Unbounded, rows, columns, operands...)
			}
			apply(kernel.Square, width, kernel.Matrix(squares[radius:], padded), x)
			copy(sums.Data, squares)
			for shift := 1; shift <= 2*radius; shift++ {
				apply(kernel.Add, padded, sums, sums, kernel.Matrix(squares[shift:], padded))
			}
			apply(kernel.MulAdd, padded, sums, sums, w.Number(0, op.Alpha), w.Number(1, op.Bias))
			apply(kernel.Log, padded, sums, sums)
			apply(kernel.Mul, padded, sums, sums, w.Number(0, -op.Beta))
			apply(kernel.Exp, padded, sums, sums)
			apply(kernel.Mul, width, matrix(b.out[0]).From(top, 0), x, sums)
		}
	})
}
