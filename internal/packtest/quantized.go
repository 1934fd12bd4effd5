package packtest

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Integer kernels round in several ways, TensorFlow Lite's own among them. So a quantised result need not be equal to
// what is expected. Each element may be a step off, or the real numbers be as near as those of NNPA must.

// WithinAStep reports whether two tensors have one type and shape, and no two stored values differ by more than 1.
func WithinAStep(got, want *tensor.Tensor) bool {
	isNear := func(a, b int) bool { return max(a-b, b-a) <= 1 }
	return ir.TypeOf(got).Equal(ir.TypeOf(want)) && slices.EqualFunc(tensors.Ints(got), tensors.Ints(want), isNear)
}

// PassesQuantized is Passes for a result with a quantisation. want has its stored values, or real ones.
func PassesQuantized(got, want *tensor.Tensor, q *ir.Quantization) bool {
	if WithinAStep(got, want) {
		return true
	}
	if want.DType() == got.DType() {
		want = ops.RealValues(want, q)
	}
	return accuracy.CompareAtAnyScale(ops.RealValues(got, q), want).Within(accuracy.DLFloat16)
}
