package feed

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// spansLevels reports whether a pixel's 256 values are to be the 256 levels of a quantised input, as they are for
// most models. Whoever gives a mean or a deviation says which real numbers the pixels are.
func (r *reader) spansLevels() bool {
	port := r.port()
	return port.Scale != 0 && port.DType.Size() == 1 && r.Mean == nil && r.Deviation == nil
}

// levelScaling gives the mean and the deviation with which the darkest pixel is the input's lowest level, and the
// brightest its highest.
func (p Port) levelScaling() (mean, deviation []float64) {
	lowest, _ := ops.IntegerRange(p.DType)
	return []float64{float64(p.ZeroPoint - lowest)}, []float64{1 / float64(p.Scale)}
}

// stored gives real numbers as a quantised input stores them, and counts those that lie outside its range.
func (p Port) stored(shape tensor.Shape, values []float64) (t *tensor.Tensor, clipped int) {
	lowest, highest := ops.IntegerRange(p.DType)
	levels := make([]float64, len(values))
	for i, x := range values {
		level := math.RoundToEven(x/float64(p.Scale)) + float64(p.ZeroPoint)
		levels[i] = min(max(level, float64(lowest)), float64(highest))
		if math.Abs(level-levels[i]) > 1 { // the top of a range is often half a step short
			clipped++
		}
	}
	return tensors.FromFloats(p.DType, shape, levels...), clipped
}
