package build

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Passes rearrange weights, such as the gates of an LSTM. Weights that came from int8 should still be stored so.

// mostMovedWeights bounds the elements of each constant whose scales are followed through a move.
const mostMovedWeights = 1 << 22

// storedAfter gives the int8 form of what a move makes of constants that have one, or nil if there is none.
// The integers and their scales are moved apart, and the scales must then follow one axis.
func storedAfter(op ir.Op, in []*ir.Value, result ir.Type) *ir.Value {
	mover, moves := op.(ops.Mover)
	if !moves || result.Shape.Elements() > mostMovedWeights {
		return nil
	}
	for i, v := range in {
		if !slices.Contains(mover.Controls(), i) && !hasSymmetricBytes(v) {
			return nil
		}
	}
	integers, scales := make([]*tensor.Tensor, len(in)), make([]*tensor.Tensor, len(in))
	for i, v := range in {
		if slices.Contains(mover.Controls(), i) {
			integers[i], scales[i] = v.Tensor(), v.Tensor()
			continue
		}
		integers[i], _ = v.Stored.Peek()
		ones := tensors.Wrap(tensor.Int8, v.Shape, slices.Repeat([]byte{1}, v.Shape.Elements()))
		scales[i] = ops.RealValues(ones, v.Stored.Quant)
	}
	moved := allocate([]ir.Type{{DType: tensor.Int8, Shape: result.Shape}, result})
	if ops.Eval(op, integers, moved[:1]) != nil || ops.Eval(op, scales, moved[1:]) != nil {
		return nil
	}
	q := quantizationOf(moved[1])
	if q == nil {
		return nil
	}
	return ir.QuantizedConstant(moved[0], q)
}

func hasSymmetricBytes(v *ir.Value) bool {
	if v.Stored == nil || v.Stored.DType != tensor.Int8 || v.Shape.Elements() > mostMovedWeights {
		return false
	}
	return !slices.ContainsFunc(v.Stored.Quant.ZeroPoints, func(point int) bool { return point != 0 })
}

// quantizationOf gives the quantisation under which each element has the given scale, or nil if there is none.
func quantizationOf(scales *tensor.Tensor) *ir.Quantization {
	all, shape := tensors.F32(scales), scales.Shape()
	if first := all[0]; first > 0 && !slices.ContainsFunc(all, func(scale float32) bool { return scale != first }) {
		return ir.PerTensor(first, 0)
	}
	for axis, size := range shape {
		run := shape[axis+1:].Elements()
		q := &ir.Quantization{Scales: make([]float32, size), ZeroPoints: make([]int, size), Axis: axis}
		for channel := range size {
			q.Scales[channel] = all[channel*run]
		}
		follows := size > 1
		for i := 0; follows && i < len(all); i++ {
			follows = all[i] == q.Scales[i/run%size]
		}
		if follows {
			return q
		}
	}
	return nil
}
