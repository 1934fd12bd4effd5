// Package accuracy compares a result with what was expected.
package accuracy

import (
	"cmp"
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

const (
	// floor stands for the magnitude of zeros, so that a result has an error against them too.
	floor = 1e-6
	// outlierFactor is how many times the tolerance one element may be off.
	outlierFactor = 10
)

// Difference is how far a result is off. Its figures are finite.
type Difference struct {
	// Error is the relative L2 error of floats, or the share of the other elements that differ.
	Error float64
	// Absolute is the largest error of one float, and Worst is that as a share of the largest expected magnitude.
	Absolute, Worst float64
	// Mismatch says why the two cannot be compared, or is "".
	Mismatch string
	// Whole says that the elements are integers, bools or strings.
	Whole bool

	elements, wrong, bothNaN int
	norms                    norms
}

// Within reports whether the error is at most a tolerance, with no element off by more than ten times that.
// Integers, bools and strings must be equal, whatever the tolerance.
func (d Difference) Within(tolerance float64) bool {
	if d.Whole {
		return d.wrong == 0
	}
	return d.Mismatch == "" && d.Error <= tolerance && d.Worst <= outlierFactor*tolerance
}

func (d Difference) String() string { return d.Spell(0) }

// Spell describes the difference, with enough digits to show how it stands to a tolerance.
func (d Difference) Spell(tolerance float64) string {
	const decimals = 2
	switch {
	case d.Mismatch != "":
		return d.Mismatch
	case d.elements == 0:
		return "both are empty"
	case d.Whole:
		return fmt.Sprintf("%d of %d elements differ", d.wrong, d.elements)
	}
	text := fmt.Sprintf("relative L2 error %s, worst element %s",
		spell(d.Error, 'e', decimals, "", []float64{tolerance}),
		spell(d.Worst, 'e', decimals, "", []float64{outlierFactor * tolerance}))
	if tolerance > 0 && d.Error <= tolerance && !d.Within(tolerance) {
		text += fmt.Sprintf(", which is over %d times the tolerance", outlierFactor)
	}
	if d.bothNaN > 0 {
		text += fmt.Sprintf("; %d of %d elements are NaN in both", d.bothNaN, d.elements)
	}
	return text
}

func elements(t *tensor.Tensor) []float64 {
	if t.DType() == tensor.Complex64 {
		t = tensors.Wrap(tensor.Float32, tensor.Shape{2 * tensors.Len(t)}, t.Bytes())
	}
	return tensors.Floats(t)
}

// IsWhole reports whether a type's values are compared for equality: integers and bools.
func IsWhole(d tensor.DType) bool { return tensors.IsInteger(d) || d == tensor.Bool }

// IsFinite reports whether a number is neither NaN nor an infinity.
func IsFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func sameKind(a, b tensor.DType) bool {
	if a == tensor.String || b == tensor.String {
		return a == b
	}
	return IsWhole(a) == IsWhole(b) && tensors.IsFloat(a) == tensors.IsFloat(b)
}

// Compare measures a result. The types may differ in width, and NaN and infinities must be in the same places.
// Errors are measured against a magnitude of at least 1e-6.
func Compare(got, want *tensor.Tensor) Difference { return compare(got, want, floor) }

// CompareAtAnyScale is Compare for a gate. Tiny values may be what a model is for, as with likelihoods,
// so they are measured against their own magnitude. Only a want of zeros has none.
func CompareAtAnyScale(got, want *tensor.Tensor) Difference { return compare(got, want, 0) }

func compare(got, want *tensor.Tensor, least float64) Difference {
	switch {
	case !slices.Equal(got.Shape(), want.Shape()) || !sameKind(got.DType(), want.DType()):
		return Difference{Error: 1, Mismatch: fmt.Sprintf("it is %v, and %v was expected", got, want)}
	case want.DType() == tensor.String:
		return compareWhole(stringsOf(got), stringsOf(want))
	case IsWhole(want.DType()):
		return compareWhole(tensors.Ints(got), tensors.Ints(want))
	}
	return compareFloats(elements(got), elements(want), least)
}

// stringsOf gives none for a tensor of numbers.
func stringsOf(t *tensor.Tensor) []string {
	values, _ := tensor.Strings(t)
	return values
}

func compareWhole[T comparable](got, want []T) Difference {
	d := Difference{Whole: true, elements: len(want)}
	for i, x := range want {
		if x != got[i] {
			d.wrong++
		}
	}
	d.Error = float64(d.wrong) / float64(max(d.elements, 1))
	return d
}

func compareFloats(got, want []float64, least float64) Difference {
	// The norms are in units of the largest value, since those of float64 could overflow.
	unit := least
	for _, x := range want {
		if IsFinite(x) {
			unit = max(unit, math.Abs(x))
		}
	}
	unit = cmp.Or(unit, floor)
	d := Difference{elements: len(want)}
	var errorNorm, norm float64
	for i, x := range want {
		y := got[i]
		switch {
		case IsFinite(x) && IsFinite(y):
			errorNorm = math.Hypot(errorNorm, (y-x)/unit)
			norm = math.Hypot(norm, x/unit)
			d.Absolute = max(d.Absolute, math.Abs(y-x))
		case math.IsNaN(x) && math.IsNaN(y):
			d.bothNaN++
		case x != y:
			return Difference{Error: 1, Mismatch: fmt.Sprintf("element %d is %v, and %v was expected", i, y, x)}
		}
	}
	d.norms = norms{unit: unit, ofError: min(errorNorm, math.MaxFloat32), ofExpected: norm}
	d.Error = min(errorNorm/max(norm, 1), math.MaxFloat32)
	d.Worst = min(d.Absolute/unit, math.MaxFloat32)
	d.Absolute = min(d.Absolute, math.MaxFloat32)
	return d
}
