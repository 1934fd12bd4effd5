// Package accuracy compares a result with what was expected.
package accuracy

import (
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The default tolerances: of float32, and once NNPA has run.
const (
	Float32   = 1e-4
	DLFloat16 = 3e-2
)

// Difference is how far a result is off.
type Difference struct {
	// Error is the relative L2 error of floats, or the share of the other elements that differ.
	Error float64
	// Worst is the largest error of one element, as a share of the largest expected magnitude.
	Worst float64
	// Mismatch says why the two cannot be compared, or is "".
	Mismatch string
	exact    bool
}

// Within reports whether the error is at most a tolerance, with no element off by more than ten times that.
// At the tolerance of float32, integers must be equal.
func (d Difference) Within(tolerance float64) bool {
	if d.exact && tolerance <= Float32 {
		tolerance = 0
	}
	return d.Mismatch == "" && d.Error <= tolerance && d.Worst <= 10*tolerance
}

func (d Difference) String() string {
	switch {
	case d.Mismatch != "":
		return d.Mismatch
	case d.exact:
		return fmt.Sprintf("%.3g%% of the elements differ", 100*d.Error)
	}
	return fmt.Sprintf("relative L2 error %.2e, worst element %.2e", d.Error, d.Worst)
}

func elements(t *tensor.Tensor) []float64 {
	if t.DType() == tensor.Complex64 {
		t = tensors.Wrap(tensor.Float32, tensor.Shape{2 * tensors.Len(t)}, t.Bytes())
	}
	return tensors.Floats(t)
}

func isWhole(d tensor.DType) bool { return tensors.IsInteger(d) || d == tensor.Bool }

// Compare measures a result. The types may differ in width, and NaN and infinities must be in the same places.
func Compare(got, want *tensor.Tensor) Difference {
	if !slices.Equal(got.Shape(), want.Shape()) || isWhole(got.DType()) != isWhole(want.DType()) || tensors.IsFloat(got.DType()) != tensors.IsFloat(want.DType()) {
		return Difference{Error: 1, Mismatch: fmt.Sprintf("it is %v, and %v was expected", got, want)}
	}
	if isWhole(want.DType()) {
		wrong, values := 0, tensors.Ints(got)
		for i, x := range tensors.Ints(want) {
			if x != values[i] {
				wrong++
			}
		}
		return Difference{Error: float64(wrong) / float64(max(len(values), 1)), exact: true}
	}
	const floor = 1e-6 // so that a result of zeros has an error too
	var errorNorm, norm, worst, largest float64
	values := elements(got)
	for i, x := range elements(want) {
		switch y := values[i]; {
		case x-x == 0 && y-y == 0:
			errorNorm, norm = math.Hypot(errorNorm, y-x), math.Hypot(norm, x)
			worst, largest = max(worst, math.Abs(y-x)), max(largest, math.Abs(x))
		case x != y && (x == x || y == y):
			return Difference{Error: 1, Mismatch: fmt.Sprintf("element %d is %v, and %v was expected", i, y, x)}
		}
	}
	return Difference{Error: min(errorNorm/max(norm, floor), math.MaxFloat32), Worst: worst / max(largest, floor)}
}
