package packtest

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// AbsoluteInONE is how far ONE's own tests let a value be off.
const AbsoluteInONE = 0.001

// Farthest gives the error and the bound of the float that does worst in a test of ours without NNPA.
// The bound is ONE's, but grows with a value above 10: two sound CPUs differ by more than 0.001 in some thousands.
// A small value may be a difference of its like, so it counts as no smaller than the typical one.
func Farthest(got, want *tensor.Tensor) (off, bound float64) {
	results := tensors.Floats(got)
	expected := tensors.Floats(want)
	typical := medianMagnitude(expected)
	bound = AbsoluteInONE
	for i, x := range expected {
		if !accuracy.IsFinite(x) {
			continue
		}
		ownError := math.Abs(results[i] - x)
		ownBound := max(AbsoluteInONE, accuracy.Float32*max(math.Abs(x), typical))
		if ownError/ownBound > off/bound {
			off, bound = ownError, ownBound
		}
	}
	return off, bound
}

// medianMagnitude leaves out zeros, and takes the smaller of two in the middle.
func medianMagnitude(values []float64) float64 {
	var magnitudes []float64
	for _, x := range values {
		if x != 0 && accuracy.IsFinite(x) {
			magnitudes = append(magnitudes, math.Abs(x))
		}
	}
	if len(magnitudes) == 0 {
		return 0
	}
	slices.Sort(magnitudes)
	return magnitudes[(len(magnitudes)-1)/2]
}

// Passes reports whether a result meets the default bounds of `nnrun test`, for a test of ours.
// isRounded says that NNPA ran, or that the model computes in integers.
func Passes(got, want *tensor.Tensor, isRounded bool) bool {
	d := accuracy.CompareAtAnyScale(got, want)
	switch {
	case d.Whole:
		return d.Mismatch == "" && d.Error == 0
	case !d.Within(accuracy.DLFloat16):
		return false
	case isRounded:
		return true
	}
	off, bound := Farthest(got, want)
	return off <= bound
}
