package importer

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func signalRows(t table) {
	t.one("AudioSpectrogram", func(n *node) *ir.Value {
		return n.One(ops.Spectrogram{Window: n.integer("window_size", 0), Stride: n.integer("stride", 0), Squared: n.flag("magnitude_squared", false)}, n.in(0))
	})
	t.one("Mfcc", func(n *node) *ir.Value {
		return n.One(ops.MFCC{
			Lower: n.float("lower_frequency_limit", 20), Upper: n.float("upper_frequency_limit", 4000),
			Channels: n.integer("filterbank_channel_count", 40), Coefficients: n.integer("dct_coefficient_count", 13),
		}, n.in(0), n.in(1))
	})
	for i, suffix := range []string{"", "2D", "3D"} {
		dims := i + 1
		t.one("FFT"+suffix, func(n *node) *ir.Value { return n.fourier(n.in(0), false, dims, 1) })
		t.one("IFFT"+suffix, func(n *node) *ir.Value { return n.fourier(n.in(0), true, dims, 1) })
		t.one("RFFT"+suffix, func(n *node) *ir.Value {
			x, lengths := n.in(0), n.transformLengths(dims)
			for axis, length := range lengths {
				x = n.Fit(x, axis-dims, length)
			}
			spectrum := n.fourier(n.Cast(x, tensor.Complex64), false, 1, 1)
			return n.fourier(n.NarrowTo(spectrum, -1, n.Ints(0), n.bins(lengths[dims-1])), false, dims, 2)
		})
		t.one("IRFFT"+suffix, func(n *node) *ir.Value {
			x, lengths := n.in(0), n.transformLengths(dims)
			length := lengths[dims-1]
			for axis, size := range append(lengths[:dims-1:dims-1], n.bins(length)) {
				x = n.Fit(x, axis-dims, size)
			}
			re, im := n.parts(n.fourier(x, true, dims, 2))
			mirrored := func(x *ir.Value) *ir.Value {
				return n.Every(n.NarrowTo(x, -1, n.Ints(1), n.Sub(length, n.bins(length))), -1, -1)
			}
			whole := n.complex(n.Concat(-1, re, mirrored(re)), n.Concat(-1, im, n.Unary(ops.Neg, mirrored(im))))
			re, _ = n.parts(n.fourier(whole, true, 1, 1))
			return re
		})
	}
}

func (n *node) transformLengths(dims int) []*ir.Value {
	lengths := n.sizes(1)
	if len(lengths) != dims || n.dtype("Treal", tensor.Float32) != tensor.Float32 {
		build.Fail("it must be of float32, with %d lengths", dims)
	}
	return lengths
}

// bins is the number of coefficients that determine a real signal.
func (n *node) bins(length *ir.Value) *ir.Value {
	return n.With(ops.Add, n.With(ops.FloorDiv, length, 2), 1)
}

// fourier transforms the axes from the outermost to the innermost, both counted from the end.
func (n *node) fourier(x *ir.Value, inverse bool, outermost, innermost int) *ir.Value {
	for axis := -outermost; axis <= -innermost; axis++ {
		x = n.MoveAxis(n.One(ops.FFT{Inverse: inverse}, n.MoveAxis(x, axis, -1)), -1, axis)
	}
	return x
}
