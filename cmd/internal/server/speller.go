package server

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// speller writes a tensor's values as JSON, with the words NaN and Infinity as TensorFlow Serving and Python have them.
type speller struct {
	dtype  tensor.DType
	floats []float64
	ints   []int
}

func newSpeller(t *tensor.Tensor) speller {
	if tensors.IsInteger(t.DType()) || t.DType() == tensor.Bool {
		return speller{dtype: t.DType(), ints: tensors.Ints(t)}
	}
	return speller{dtype: t.DType(), floats: tensors.Floats(t)}
}

// append spells the values from first on as nested lists of a shape.
func (s speller) append(text []byte, first int, shape tensor.Shape) []byte {
	if len(shape) == 0 {
		return s.appendValue(text, first)
	}
	text = append(text, '[')
	for k, step := 0, shape[1:].Elements(); k < shape[0]; k++ {
		if k > 0 {
			text = append(text, ',')
		}
		text = s.append(text, first+k*step, shape[1:])
	}
	return append(text, ']')
}

func (s speller) appendValue(text []byte, i int) []byte {
	switch {
	case s.dtype == tensor.Bool:
		return strconv.AppendBool(text, s.ints[i] != 0)
	case s.ints != nil:
		return strconv.AppendInt(text, int64(s.ints[i]), 10)
	case math.IsInf(s.floats[i], 1):
		return append(text, "Infinity"...)
	case math.IsInf(s.floats[i], -1):
		return append(text, "-Infinity"...)
	}
	return strconv.AppendFloat(text, s.floats[i], 'g', -1, max(32, 8*s.dtype.Size()))
}

// spellable refuses the outputs that HTTP's protocols have no type for.
func spellable(outputs []*tensor.Tensor) error {
	if slices.ContainsFunc(outputs, func(t *tensor.Tensor) bool { return t.DType() == tensor.Complex64 }) {
		return errors.New("an output has complex numbers, which this protocol lacks; use gRPC")
	}
	return nil
}
