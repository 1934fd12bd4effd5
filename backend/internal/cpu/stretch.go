package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
)

// stretcher brings a row of pixels to a new width.
type stretcher func(w *kernel.Worker, out, in []float32)

func newStretcher(columns []ops.Sample, channels int) stretcher {
	const (
		// manyChannels is where it pays to copy pixels side by side, and to interpolate them with vectors.
		manyChannels = 8
		// longestPeriod covers the usual factors.
		longestPeriod = 16
		// shortestSeries is a mean number of pixels that is worth a call.
		shortestSeries = 3
	)
	if channels < manyChannels {
		return stretchByElements(columns, channels)
	}
	for period := 1; period <= longestPeriod && channels >= wholeVectors; period++ {
		found := seriesOf(columns, period)
		if shortestSeries*len(found) <= len(columns) {
			return stretchBySeries(found, period, channels)
		}
	}
	return stretchByCopies(columns, channels)
}

func stretchByElements(columns []ops.Sample, channels int) stretcher {
	return func(_ *kernel.Worker, out, in []float32) {
		for c := range channels {
			for i, x := range columns {
				left, right := in[x.Low*channels+c], in[x.High*channels+c]
				out[i*channels+c] = left + float32((right-left)*x.Weight)
			}
		}
	}
}

func stretchByCopies(columns []ops.Sample, channels int) stretcher {
	weights := make([]float32, len(columns)*channels)
	for i := range weights {
		weights[i] = columns[i/channels].Weight
	}
	return func(w *kernel.Worker, out, in []float32) {
		right := w.Scratch[1].Floats(len(out))
		for i, x := range columns {
			copy(out[i*channels:][:channels], in[x.Low*channels:])
			copy(right[i*channels:][:channels], in[x.High*channels:])
		}
		left := kernel.Matrix(out, 0)
		w.Map(kernel.Lerp, kernel.Unbounded, 1, len(out),
			left, left, kernel.Matrix(right, 0), kernel.Matrix(weights, 0))
	}
}

// series is new pixels a period apart that have one weight, and lie between old ones that follow each other.
// An enlargement by a whole factor has few of them.
type series struct {
	ops.Sample
	first, count int
}

func seriesOf(columns []ops.Sample, period int) (found []series) {
	for phase := range min(period, len(columns)) {
		s := series{Sample: columns[phase], first: phase}
		for i := phase; i < len(columns); i += period {
			expected := ops.Sample{Low: s.Low + s.count, High: s.High + s.count, Weight: s.Weight}
			if columns[i] != expected {
				found = append(found, s)
				s = series{Sample: columns[i], first: i}
			}
			s.count++
		}
		found = append(found, s)
	}
	return found
}

func stretchBySeries(all []series, period, channels int) stretcher {
	return func(w *kernel.Worker, out, in []float32) {
		pixels := kernel.Matrix(in, channels)
		for _, s := range all {
			w.Map(kernel.Lerp, kernel.Unbounded, s.count, channels,
				kernel.Matrix(out[s.first*channels:], period*channels),
				pixels.From(s.Low, 0), pixels.From(s.High, 0), w.Number(0, s.Weight))
		}
	}
}
