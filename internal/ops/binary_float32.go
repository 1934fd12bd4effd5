package ops

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// combineFloat32 spares the wide copies of operands of one shape, for the ops that fold a batch norm. Those round to
// the same bits through float64. It reports whether it took the op.
func combineFloat32(op Binary, out, x, y *tensor.Tensor) bool {
	if x.DType() != tensor.Float32 {
		return false
	}
	results, left, right := tensors.F32(out), tensors.F32(x), tensors.F32(y)
	switch op.Kind {
	case Add:
		for i := range results {
			results[i] = left[i] + right[i]
		}
	case Sub:
		for i := range results {
			results[i] = left[i] - right[i]
		}
	case Mul:
		for i := range results {
			results[i] = left[i] * right[i]
		}
	default:
		return false
	}
	for i, result := range results {
		if result != result { // hosts differ in the bits of the NaN that they compute
			results[i] = float32(math.NaN())
		}
	}
	return true
}
