package keras

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("MelSpectrogram", melSpectrogram)
	define("STFTSpectrogram", stftSpectrogram)
}

func melSpectrogram(l *layer) forward {
	length, stride := l.count("fft_length"), l.count("sequence_stride")
	if l.compute == tensor.Float64 {
		refuse("its dtype float64")
	}
	taper := l.taper(length)
	bands := l.melBands(length/2 + 1)
	exponent := l.number("mag_exp", 2)
	scale := l.decibels()
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		frames := c.Mul(c.centredFrames(x, length, stride), c.Constant(taper))
		re, im := c.Parts(c.RealFourier(frames, []*ir.Value{c.Ints(length)}))
		power := c.Add(c.Unary(ops.Square, re), c.Unary(ops.Square, im))
		if exponent != 2 {
			power = c.With(ops.Pow, power, exponent/2)
		}
		return unmasked(c.TransposeMatrices(scale(c, c.Dense(power, c.Constant(bands)))))
	}
}

// centredFrames cuts the last axis of x into frames, of which the first is centred on the first sample.
func (c *call) centredFrames(x *ir.Value, length, stride int) *ir.Value {
	last := build.Axis(-1, len(x.Shape))
	margins := append(make([]int, 2*last), length/2, length/2)
	x = c.MirrorPad(x, c.Reshape(c.Ints(margins...), -1, 2), compose.Reflect)
	count := c.With(ops.FloorDiv, c.With(ops.Add, c.Size(x, last), float64(stride-length)), float64(stride))
	starts := c.With(ops.Mul, c.Iota(count), float64(stride))
	return c.Gather(x, last, c.Add(c.ExpandDims(starts, 1), c.Iota(c.Ints(length))))
}

// taper gives the factors for the samples of a frame.
func (l *layer) taper(length int) *tensor.Tensor {
	const hannMean, hammingMean = 0.5, 0.54
	width := l.integer("sequence_length", length)
	if width < 1 || width > length {
		l.wrongType("sequence_length", "from 1 to its fft_length")
	}
	kind := l.choice("window", "", "hann", "hamming")
	if kind == "" {
		width = length
	}
	mean := hannMean
	if kind == "hamming" {
		mean = hammingMean
	}
	build.Check(limits.CheckTensor(tensor.Float64, tensor.Shape{length}))
	factors := make([]float64, length)
	period := float64(width - width%2) // TensorFlow's periodic window is symmetric if its width is odd
	for i := range width {
		factor := 1.0
		if kind != "" && width > 1 {
			factor = mean - float64((1-mean)*math.Cos(2*math.Pi*float64(i)/period))
		}
		factors[(length-width)/2+i] = factor
	}
	return tensors.FromFloats(tensor.Float32, tensor.Shape{length}, factors...)
}

// melBands gives the weights [bands, bins] of triangles that are evenly spaced on the mel scale.
func (l *layer) melBands(bins int) *tensor.Tensor {
	const breakHertz = 700
	pitch := func(hertz float64) float64 { return math.Log1p(hertz / breakHertz) }
	shape := tensor.Shape{l.count("num_mel_bins"), bins}
	highest := l.number("sampling_rate", 0) / 2
	low := pitch(l.number("min_freq", 0))
	spacing := (pitch(l.number("max_freq", math.Trunc(highest))) - low) / float64(shape[0]+1)
	build.Check(limits.CheckTensor(tensor.Float64, shape))
	weights := make([]float64, shape.Elements())
	for bin := 1; bin < bins; bin++ {
		place := (pitch(highest*float64(bin)/float64(bins-1)) - low) / spacing
		for band := range shape[0] {
			weights[band*bins+bin] = max(0, 1-math.Abs(place-float64(band+1)))
		}
	}
	return tensors.FromFloats(tensor.Float32, shape, weights...)
}

// decibels gives the function that scales powers. Its floor lies below the loudest of the whole batch, as in Keras.
func (l *layer) decibels() activation {
	const perNeper = 10 / math.Ln10
	least, span := l.number("min_power", 0), l.number("top_db", math.Inf(1))
	reference := perNeper * math.Log(max(math.Abs(l.number("ref_power", 1)), least))
	if !l.flag("power_to_db", true) {
		return activations["linear"]
	}
	return func(c *call, power *ir.Value) *ir.Value {
		nepers := c.Unary(ops.Log, c.With(ops.Maximum, power, least))
		level := c.With(ops.Sub, c.With(ops.Mul, nepers, perNeper), reference)
		loudest := c.Reduce(ops.Max, level, false, ops.Axes(len(level.Shape))...)
		return c.Binary(ops.Maximum, level, c.With(ops.Sub, loudest, span))
	}
}

// stftSpectrogram is a transform by two convolutions, whose kernels can be learnt.
func stftSpectrogram(l *layer) forward {
	l.ignore("window", "periodic", "scaling") // the kernels hold them
	mode := l.choice("mode", "log", "magnitude", "psd", "real", "imag", "angle", "stft")
	length := l.count("frame_length")
	bins := l.integer("fft_length", 1<<bits.Len(uint(length-1)))/2 + 1
	s := sliding{kernel: []int{length}, isChannelsFirst: l.channelsFirst()}
	s.Strides = []int{l.integer("frame_step", length/2)}
	s.Dilations = []int{1}
	s.Same = l.choice("padding", "valid", "same") == "same"
	compose.CheckFactors("frame_step", s.Strides)
	keepsChannels := l.flag("expand_dims", false)
	realKernel, imaginaryKernel := l.weightIf(mode != "imag", "real_kernel"), l.weightIf(mode != "real", "imag_kernel")
	return func(c *call) []signal {
		x := c.ranked(3)
		if !s.isChannelsFirst {
			x = c.TransposeMatrices(x)
		}
		batch, channels := c.Size(x, 0), c.Size(x, 1)
		tracks := c.ReshapeTo(x, c.Product(batch, channels), c.Size(x, 2), c.Ints(1))
		transform := func(kernel *weight) *ir.Value {
			if kernel == nil {
				return nil
			}
			return s.slide(c, c.Convolve, tracks, s.filter(c, kernel, 1, bins))
		}
		y := c.spectrum(mode, transform(realKernel), transform(imaginaryKernel))
		frames, width := c.Size(y, 1), c.Size(y, 2)
		y = c.ReshapeTo(y, batch, channels, frames, width)
		switch {
		case keepsChannels && s.isChannelsFirst:
			return unmasked(y)
		case keepsChannels:
			return unmasked(c.MoveAxis(y, 1, -1))
		case s.isChannelsFirst:
			return unmasked(c.ReshapeTo(c.TransposeMatrices(y), batch, c.Product(channels, width), frames))
		}
		return unmasked(c.ReshapeTo(c.MoveAxis(y, 1, 2), batch, frames, c.Product(channels, width)))
	}
}

// spectrum combines the parts [tracks, frames, bins] of a transform. A part that the mode does not need is nil.
func (c *call) spectrum(mode string, re, im *ir.Value) *ir.Value {
	const leastPower, binAxis = 1e-7, 2
	switch mode {
	case "real", "imag":
		return cmp.Or(re, im)
	case "angle":
		return c.Binary("Atan2", im, re)
	case "stft":
		return c.Concat(binAxis, re, im)
	}
	power := c.Add(c.Unary(ops.Square, re), c.Unary(ops.Square, im))
	if mode == "psd" { // each bin but the outer two stands for its mirror image too
		inner := c.Narrow(power, binAxis, 1, lastSize(power)-2)
		return c.Add(power, c.PadAxis(inner, 0, binAxis, c.Ints(1), c.Ints(1)))
	}
	magnitude := c.Unary(ops.Sqrt, c.With(ops.Maximum, power, leastPower))
	if mode == "magnitude" {
		return magnitude
	}
	return c.Unary(ops.Log, magnitude)
}
