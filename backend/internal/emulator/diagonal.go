package emulator

import (
	"bytes"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

var zeroStick [stickBytes]byte

// isDiagonal reports whether a filter takes each output from the input of the same number alone, as when it stands
// for a depthwise convolution.
func (s *sticks) isDiagonal() bool {
	channels := s.dims[3]
	if s.dims[2] != channels || channels > stickColumns {
		return false
	}
	for tap := range s.dims[0] * s.dims[1] {
		for i := range channels {
			stick := s.data[tap*s.planeStep+i*stickBytes:][:channels*cellBytes]
			before, after := stick[:i*cellBytes], stick[(i+1)*cellBytes:]
			if !bytes.HasPrefix(zeroStick[:], before) || !bytes.HasPrefix(zeroStick[:], after) {
				return false
			}
		}
	}
	return true
}

// convolveDiagonally leaves out the products with zero. It reports false if it met NINF, which those would spread.
func (e *Emulator) convolveDiagonally(g kernel.Geometry, bounds kernel.Params) bool {
	filter := &e.in[1]
	taps, channels := filter.dims[0]*filter.dims[1], filter.dims[3]
	space := e.weights.Floats((taps + 1) * channels)
	bias, weights := space[:channels], space[channels:]
	w := e.team.Caller()
	e.in[2].Fill(w, kernel.Matrix(bias, 0), 0, 1)
	for tap := range taps {
		diagonal := kernel.Halves{Data: filter.data[tap*filter.planeStep:], Stride: stickBytes + cellBytes}
		if w.Decode(kernel.Matrix(weights[tap*channels:], 1), diagonal, channels, 1) == kernel.NINF {
			return false
		}
	}
	e.window = kernel.Window{
		Kind:     kernel.Weighted,
		In:       imageOf(nil, e.in[0].dims),
		Out:      imageOf(nil, e.out[0].dims),
		Geometry: g,
		Weights:  weights,
		Bias:     bias,
		Bounds:   bounds,
	}
	e.slideWindow()
	return !e.violated.Load()
}
