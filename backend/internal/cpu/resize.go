package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// resizeBilinear stretches each row that it needs to the new width, and interpolates between two such rows.
// That is TensorFlow's order, and so gives its bits.
func (b binding) resizeBilinear(op ops.ResizeBilinear) device.Kernel {
	from, to := imageOf(b.Inputs[0].Shape), imageOf(b.Outputs[0].Shape)
	if slices.Equal(b.Inputs[0].Shape, b.Outputs[0].Shape) {
		return func() error {
			copy(b.out[0].Bytes(), b.in[0].Bytes())
			return nil
		}
	}
	rows := op.Samples(from.Height, to.Height)
	stretchRow := newStretcher(op.Samples(from.Width, to.Width), to.Channels)
	length := to.Width * to.Channels
	return b.parallel(to.Count*to.Height, length*scalarWork, func(w *kernel.Worker, first, end int) {
		space := w.Scratch[0].Floats(2 * length)
		held := [2]int{-1, -1} // an even row, and an odd one
		stretched := func(row int) kernel.Operand {
			place := space[row%2*length:][:length]
			if held[row%2] != row {
				held[row%2] = row
				stretchRow(w, place, floats(b.in[0])[row*from.Width*from.Channels:])
			}
			return kernel.Matrix(place, 0)
		}
		for row := first; row < end; row++ {
			y := rows[row%to.Height]
			top := row / to.Height * from.Height
			out := kernel.Matrix(floats(b.out[0])[row*length:], 0)
			above, below := stretched(top+y.Low), stretched(top+y.High)
			w.Map(kernel.Lerp, kernel.Unbounded, 1, length, out, above, below, w.Number(0, y.Weight))
		}
	})
}

func (b binding) cropAndResize(op ops.CropAndResize) device.Kernel {
	in := make([]*tensor.Tensor, len(b.in))
	for i, argument := range b.in {
		in[i] = argument.Tensor
	}
	shape := b.Outputs[0].Shape
	create := func() []ops.Crossing { return make([]ops.Crossing, shape[2]) }
	work := 2 * shape[1:].Elements() * scalarWork
	boxes := parallelWith(b.Device, shape[0], work, create, func(columns []ops.Crossing, box int) {
		op.Crop(in, b.out[0].Tensor, box, columns)
	})
	return inTurn(func() error { return op.Check(in) }, boxes)
}
