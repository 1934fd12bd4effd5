package ops

import (
	"errors"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Pool takes the largest or the mean element of each window of an NHWC input. Padding takes no part.
type Pool struct {
	Average bool `json:",omitempty"`
	Size    [2]int
	Window
}

func (op Pool) Name() string {
	if op.Average {
		return "AvgPool"
	}
	return "MaxPool"
}

func (op Pool) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", numbers, 4}); err != nil {
		return nil, err
	}
	if op.Dilation != UnitWindow.Dilation || op.Pad != UnitWindow.Pad {
		return nil, errors.New("a pool takes neither dilation nor explicit padding")
	}
	shape, err := op.output(in[0].Shape, op.Size, in[0].Shape[3])
	return []ir.Type{{DType: in[0].DType, Shape: shape}}, err
}

func (op Pool) Eval(in, out []*tensor.Tensor) error {
	x, channels := tensors.Floats(in[0]), in[0].Shape()[3]
	result := make([]float64, tensors.Len(out[0]))
	op.slide(in[0].Shape(), out[0].Shape(), op.Size, func(pixel int, taps []tap) {
		for c := range channels {
			sum, largest := 0.0, math.Inf(-1)
			for _, tap := range taps {
				value := x[tap.pixel*channels+c]
				sum, largest = sum+value, max(largest, value)
			}
			result[pixel*channels+c] = largest
			if op.Average {
				result[pixel*channels+c] = sum / float64(len(taps))
			}
		}
	})
	tensors.SetFloats(out[0], result)
	return nil
}
