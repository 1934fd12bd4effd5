package ops

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// FFT is the discrete Fourier transform of the last axis.
type FFT struct {
	Inverse bool `json:",omitempty"`
}

func (op FFT) Name() string {
	if op.Inverse {
		return "IFFT"
	}
	return "FFT"
}

func (FFT) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", exactly(tensor.Complex64), anyRank}); err != nil {
		return nil, err
	}
	return []ir.Type{in[0].Type}, checkAxis(0, in[0])
}

func (op FFT) Eval(in, out []*tensor.Tensor) error {
	length := in[0].Shape()[len(in[0].Shape())-1]
	if tensors.Len(in[0]) == 0 {
		return nil
	}
	copy(out[0].Bytes(), in[0].Bytes())
	plan, wide := fourier.NewCmplxFFT(length), make([]complex128, length)
	transform, scale := plan.Coefficients, complex(1, 0)
	if op.Inverse {
		transform, scale = plan.Sequence, complex(1/float64(length), 0)
	}
	for row := range slices.Chunk(tensors.Cast[complex64](out[0].Bytes()), length) {
		for i, z := range row {
			wide[i] = complex128(z)
		}
		for i, z := range transform(wide, wide) {
			row[i] = complex64(z * scale)
		}
	}
	return nil
}

// Bitcast reads the same bytes as another type of the same size, or complex64 as a last axis of two float32 and back.
// Other changes of size would depend on the host's byte order.
type Bitcast struct{ To tensor.DType }

func (Bitcast) Name() string { return "Bitcast" }

func (op Bitcast) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}); err != nil {
		return nil, err
	}
	switch from, shape := in[0].DType, in[0].Shape; {
	case from == tensor.Complex64 && op.To == tensor.Float32:
		return one(op.To, slices.Concat(shape, tensor.Shape{2}))
	case from == tensor.Float32 && op.To == tensor.Complex64 && len(shape) > 0 && shape[len(shape)-1] == 2:
		return one(op.To, shape[:len(shape)-1])
	case from.Size() == op.To.Size() && numbers.has(from) && numbers.has(op.To):
		return one(op.To, shape)
	}
	return nil, fmt.Errorf("reading %v as %v depends on the host's byte order", in[0].Type, op.To)
}

func (Bitcast) Eval(in, out []*tensor.Tensor) error {
	copy(out[0].Bytes(), in[0].Bytes())
	return nil
}
