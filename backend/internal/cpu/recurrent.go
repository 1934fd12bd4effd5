package cpu

import (
	"errors"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// recurrent multiplies the inputs of all steps at once, and then takes each step's hidden state through its gates.
func (b binding) recurrent(op ops.Recurrent) (device.Kernel, error) {
	if !b.Inputs[ops.RecurrentWeights].IsConstant() || !b.Inputs[ops.RecurrentHiddenWeights].IsConstant() {
		return nil, nil
	}
	x, units := b.Inputs[ops.RecurrentInput].Shape, channels(b.Outputs[0].Shape)
	steps, batch, width := x[0], x[1], op.Cell.Gates()*units
	// own multiplies the inputs, and fed the hidden state that is fed back.
	own := product(x, tensor.Shape{steps * batch, width})
	fed := product(tensor.Shape{batch, units}, tensor.Shape{batch, width})
	var ownErr, fedErr error
	own.Weights, ownErr = b.packedFor(b.Node, b.Inputs[ops.RecurrentWeights], kernel.Pointwise, 0, width)
	fed.Weights, fedErr = b.packedFor(b.Node, b.Inputs[ops.RecurrentHiddenWeights], kernel.Pointwise, 0, width)
	sizeErr := limits.CheckTensor(tensor.Float32, tensor.Shape{steps, batch, width})
	if err := errors.Join(ownErr, fedErr, sizeErr); err != nil {
		return nil, err
	}
	isFinite := b.isFinite(b.Inputs[ops.RecurrentHiddenWeights])
	var sums, next kernel.Operand
	gates := b.parallel(batch, 4*width*kernel.ElementWork, func(w *kernel.Worker, first, end int) {
		rows := end - first
		a, h := sums.From(first, 0), fed.Out.From(first, 0)
		out := next.From(first, 0)
		if op.Cell == ops.LSTM {
			cell := matrix(b.out[1]).From(first, 0)
			w.Map(kernel.LSTMCell, kernel.Unbounded, rows, units,
				out, cell, h, h.From(0, units), h.From(0, 2*units), h.From(0, 3*units), cell)
			return
		}
		w.Map(kernel.Add, kernel.Unbounded, rows, 2*units, h, h, a)
		w.Map(kernel.GRUCell, kernel.Unbounded, rows, units,
			out, h, h.From(0, units), a.From(0, 2*units), h.From(0, 2*units), fed.In.From(first, 0))
	})
	return func() error {
		space := b.sums.Floats((steps + 1) * batch * width)
		own.In.Operand = matrix(b.in[ops.RecurrentInput])
		own.Start = kernel.Matrix(floats(b.in[ops.RecurrentBias]), 0)
		own.Out.Data = space[batch*width:]
		own.Run(b.Team)
		fed.Start = kernel.Matrix(floats(b.in[ops.RecurrentHiddenBias]), 0)
		fed.Out.Data = space
		next = matrix(b.in[ops.RecurrentHidden])
		if op.Cell == ops.LSTM {
			copy(floats(b.out[1]), floats(b.in[ops.RecurrentCell]))
		}
		for t := range steps {
			fed.In.Operand = next
			sums = own.Out.From(t*batch, 0)
			next = matrix(b.out[0]).From(t*batch, 0)
			if op.Cell == ops.LSTM {
				fed.Finish.Before = sums
			}
			switch {
			case t > 0 || !isFinite || slices.ContainsFunc(floats(b.in[ops.RecurrentHidden]), isNotZero):
				fed.Run(b.Team)
			case op.Cell == ops.LSTM: // most sequences start from zeros, whose product is known
				b.Team.Caller().Map(kernel.Add, kernel.Unbounded, batch, width, fed.Out.Operand, fed.Start, sums)
			default:
				kernel.CopyRows(fed.Out.Operand, fed.Start, batch, width)
			}
			if err := gates(); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// product gives a matrix product that has no weights yet.
func product(in, out tensor.Shape) *kernel.Convolution {
	return &kernel.Convolution{In: imageOf(in), Out: imageOf(out), Geometry: kernel.Pointwise, Finish: kernel.Plain}
}

func isNotZero(x float32) bool { return x != 0 }

// isFinite reports whether zeros times some weights are zeros.
func (d *Device) isFinite(weights *ir.Value) bool {
	type key struct{ *ir.Value }
	finite, _ := device.Form(d.Weights, key{weights}, func() (bool, error) {
		return ops.AllFinite(tensors.F32(weights.Tensor())), nil
	})
	return finite
}
