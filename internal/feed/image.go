package feed

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/photo"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// brightest is a pixel's largest value.
const brightest = 255

// ScalingError reports a wrong call, not a wrong file: a Mean or a Deviation that the image cannot take.
type ScalingError struct{ Channels int }

func (e ScalingError) Error() string {
	return fmt.Sprintf("the mean and the deviation take one number, or one for each of the %d channels, "+
		"and the second cannot be 0", e.Channels)
}

func (r *reader) decodeImage(data []byte) (*tensor.Tensor, error) {
	p, err := photo.Decode(data, r.port().Shape)
	if err != nil {
		return nil, err
	}
	shape := p.Pixels.Shape()
	channels, channelStride := 1, 1
	if p.ChannelAxis >= 0 {
		channels = shape[p.ChannelAxis]
		channelStride = shape[p.ChannelAxis+1:].Elements()
	}
	isQuantised := r.port().Scale != 0
	whole := !tensors.IsFloat(r.port().DType) && !isQuantised
	mean, deviation, err := r.scaling(channels, whole)
	if err != nil {
		return nil, err
	}
	values := tensors.Cast[float64](p.Pixels.Bytes())
	for i, x := range values {
		channel := i / channelStride
		values[i] = (x - mean[channel%len(mean)]) / deviation[channel%len(deviation)]
		if whole {
			values[i] = math.Round(values[i])
		}
	}
	r.note("%dx%d pixels, resized to %dx%d, and scaled as (x - %s) / %s",
		p.From.X, p.From.Y, p.To.X, p.To.Y, spelt(mean), spelt(deviation))
	if isQuantised {
		stored, clipped := r.port().stored(shape, values)
		if clipped > 0 {
			r.note("%d of its values are outside the range of the quantised input, and are clipped; "+
				"check the mean and the deviation", clipped)
		}
		return stored, nil
	}
	if whole {
		return tensors.FromFloats(tensor.Int64, shape, values...), nil
	}
	return p.Pixels, nil
}

// scaling fills in the defaults. whole says that the input takes whole numbers.
func (r *reader) scaling(channels int, whole bool) (mean, deviation []float64, err error) {
	mean, deviation = r.Mean, r.Deviation
	if r.spansLevels() {
		mean, deviation = r.port().levelScaling()
	}
	if mean == nil {
		mean = []float64{0}
	}
	switch {
	case deviation == nil && whole:
		deviation = []float64{1}
	case deviation == nil:
		deviation = []float64{brightest}
	}
	fits := func(numbers []float64) bool { return len(numbers) == 1 || len(numbers) == channels }
	if !fits(mean) || !fits(deviation) || slices.Contains(deviation, 0) {
		return nil, nil, fault.Mark(fault.ErrOption, ScalingError{Channels: channels})
	}
	return mean, deviation, nil
}

func spelt(numbers []float64) string { return strings.Trim(fmt.Sprintf("%.6g", numbers), "[]") }
