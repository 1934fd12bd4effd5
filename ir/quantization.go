package ir

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Quantization says which real numbers a tensor's integers stand for: scale * (stored - zero point).
// It must not change once a type has it.
type Quantization struct {
	// Scales has one scale for the whole tensor, or one for each index of Axis.
	Scales []float32
	// ZeroPoints is as long as Scales.
	ZeroPoints []int
	Axis       int
}

// PerTensor gives the quantisation with one scale and one zero point.
func PerTensor(scale float32, zeroPoint int) *Quantization {
	return &Quantization{Scales: []float32{scale}, ZeroPoints: []int{zeroPoint}}
}

// PerChannel reports whether there are several scales. It is false for nil.
func (q *Quantization) PerChannel() bool { return q != nil && len(q.Scales) > 1 }

// At gives the scale and the zero point at an index of Axis.
func (q *Quantization) At(channel int) (scale float32, zeroPoint int) {
	if !q.PerChannel() {
		channel = 0
	}
	return q.Scales[channel], q.ZeroPoints[channel]
}

// Equal reports whether two quantisations, which may be nil, give the same integers the same meaning.
func (q *Quantization) Equal(other *Quantization) bool {
	if q == other || q == nil || other == nil {
		return q == other
	}
	sameAxis := q.Axis == other.Axis || !q.PerChannel()
	return sameAxis && slices.Equal(q.Scales, other.Scales) && slices.Equal(q.ZeroPoints, other.ZeroPoints)
}

// String gives "scale 0.5, zero point -3", or "64 scales on axis 0".
func (q *Quantization) String() string {
	if q.PerChannel() {
		return fmt.Sprintf("%d scales on axis %d", len(q.Scales), q.Axis)
	}
	return fmt.Sprintf("scale %v, zero point %d", q.Scales[0], q.ZeroPoints[0])
}

// key spells all of a quantisation, which may be nil.
func (q *Quantization) key() string {
	switch {
	case q == nil:
		return ""
	case q.PerChannel():
		return fmt.Sprint(q.Axis, q.Scales, q.ZeroPoints)
	}
	return q.String()
}

// QuantizedConstant makes a value of a tensor whose integers stand for real numbers. A nil q gives a plain constant.
func QuantizedConstant(t *tensor.Tensor, q *Quantization) *Value {
	v := Constant(t)
	v.Quant = q
	return v
}

// quantizationAware is implemented by the ops that know what to do with a quantised operand.
type quantizationAware interface{ TakesQuantized() }

// Infer is op.Infer, but keeps quantised values from the ops that would take them for plain integers.
func Infer(op Op, inputs []*Value) ([]Type, error) {
	if _, isAware := op.(quantizationAware); !isAware {
		for i, v := range inputs {
			if v.Quant != nil {
				return nil, fmt.Errorf("input %d is %v, and %s takes nothing that is quantised", i, v.Type, op.Name())
			}
		}
	}
	return op.Infer(inputs)
}
