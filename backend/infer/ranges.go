package infer

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// How far a value may lie outside its range without a warning, in widths of that range.
// Floats only lose some precision there, but integers clip.
const (
	marginInFloats   = 1
	marginInIntegers = 0.25
)

// calibratedRange is the range that an input had when its package was calibrated.
type calibratedRange struct {
	record.Range
	input  int
	margin float64
	// hasWarned ends the looking, since one warning is enough.
	hasWarned atomic.Bool
}

func calibratedRanges(pkg *frontend.Placed, rounded []*roundedInput) (ranges []*calibratedRange) {
	if pkg.Calibration == nil {
		return nil
	}
	for _, r := range pkg.Calibration.Ranges {
		input := slices.Index(pkg.Graph.InputNames, r.Input)
		watched := &calibratedRange{Range: r, input: input, margin: marginInFloats}
		if slices.ContainsFunc(rounded, func(r *roundedInput) bool { return r.input == input }) {
			watched.margin = marginInIntegers
		}
		ranges = append(ranges, watched)
	}
	return ranges
}

// isSurelyNear looks at floats with the CPU's vectors, since FarOutside would take a tenth of a small model's time.
func (r *calibratedRange) isSurelyNear(w *kernel.Worker, t *tensor.Tensor) bool {
	if t.DType() != tensor.Float32 {
		return false
	}
	least, most := w.Extent(tensors.F32(t))
	low, high := r.Near(r.margin)
	return float64(least) >= low && float64(most) <= high
}

// checkRanges warns of inputs that are unlike the calibration data: what was measured does not hold for them.
func (m *Model) checkRanges(w *kernel.Worker, inputs []*tensor.Tensor) {
	for _, r := range m.ranges {
		if r.hasWarned.Load() || r.isSurelyNear(w, inputs[r.input]) {
			continue
		}
		value, isFar := r.FarOutside(inputs[r.input], r.margin)
		if !isFar || r.hasWarned.Swap(true) {
			continue
		}
		warning := fmt.Sprintf("input %q has the value %.6g, far outside the range of %.6g to %.6g that the package "+
			"was calibrated on, so its error may be larger than was measured; "+
			"check how the input is scaled, or calibrate again with such rows", r.Input, value, r.Min, r.Max)
		m.addWarning(warning)
		m.system.log(slog.LevelWarn, "an input is unlike the calibration data", "warning", warning)
	}
}
