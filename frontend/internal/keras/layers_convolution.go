package keras

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	for axes := 1; axes <= 3; axes++ {
		define(fmt.Sprintf("Conv%dD", axes), convolving(axes, plainConvolution))
		define(fmt.Sprintf("Conv%dDTranspose", axes), convolving(axes, transposedConvolution))
	}
	for axes := 1; axes <= 2; axes++ {
		define(fmt.Sprintf("DepthwiseConv%dD", axes), convolving(axes, depthwiseConvolution))
		define(fmt.Sprintf("SeparableConv%dD", axes), convolving(axes, separableConvolution))
	}
}

// sliding tells how a layer's kernel slides over its input.
type sliding struct {
	compose.Window
	kernel                    []int
	isCausal, isChannelsFirst bool
}

func readSliding(l *layer, axes int) sliding {
	if l.from.backend == "theano" {
		unsupported("it was trained on Theano, which flips its kernels; convert the weights for TensorFlow first")
	}
	padding := l.choice("padding", "valid", "same", "causal")
	s := sliding{kernel: l.perAxis("kernel_size", axes, 0), isChannelsFirst: l.channelsFirst()}
	s.Strides = l.perAxis("strides", axes, 1)
	s.Dilations = l.perAxis("dilation_rate", axes, 1)
	s.Same = padding == "same"
	s.isCausal = padding == "causal"
	compose.CheckFactors("kernel_size", s.kernel)
	compose.CheckFactors("strides", s.Strides)
	compose.CheckFactors("dilation_rate", s.Dilations)
	return s
}

// reach is the span of the dilated kernel along an axis.
func (s sliding) reach(axis int) int { return (s.kernel[axis]-1)*s.Dilations[axis] + 1 }

// filter loads a weight that has the kernel's axes and two more.
func (s sliding) filter(c *call, w *weight, rows, columns int) *ir.Value {
	return c.load(w, append(slices.Clone(s.kernel), rows, columns)...)
}

// slider is compose's Convolve, or the like, for images or volumes.
type slider func(x, filter *ir.Value, w compose.Window) *ir.Value

// slide applies a filter to x, whose channels are last. A sequence is taken for an image of one row.
func (s sliding) slide(c *call, apply slider, x, filter *ir.Value) *ir.Value {
	if len(s.kernel) > 1 {
		return apply(x, filter, s.Window)
	}
	if s.isCausal {
		x = c.PadAxis(x, 0, 1, c.Ints(s.reach(0)-1), c.Ints(0))
	}
	row := compose.Window{Strides: []int{1, s.Strides[0]}, Dilations: []int{1, s.Dilations[0]}, Same: s.Same}
	return c.Squeeze(apply(c.ExpandDims(x, 1), c.ExpandDims(filter, 0), row), 1)
}

// convolution declares a layer's kernels, and gives the function that applies them to channels that are last.
type convolution func(l *layer, s sliding) activation

func convolving(axes int, declare convolution) constructor {
	return func(l *layer) forward {
		l.readAdapters()
		s := readSliding(l, axes)
		convolve := declare(l, s)
		bias := l.weightIf(l.flag("use_bias", true), "bias")
		activate := l.activation("activation", "linear")
		if s.isChannelsFirst {
			// An activation such as softmax works along the last axis, whatever that holds.
			inPlace := activate
			activate = func(c *call, y *ir.Value) *ir.Value { return inPlace(c, c.MoveAxis(y, -1, 1)) }
		}
		return func(c *call) []signal {
			x := c.toCompute(c.ranked(axes + 2))
			if s.isChannelsFirst {
				x = c.MoveAxis(x, 1, -1)
			}
			product := convolve(c, x)
			if s.isChannelsFirst && bias != nil {
				column := append([]int{-1}, slices.Repeat([]int{1}, axes)...)
				c.checkAddend(c.MoveAxis(product, -1, 1), c.Reshape(bias.stored(), column...))
			}
			return unmasked(c.finish(product, c.load(bias, lastSize(product)), activate))
		}
	}
}

func plainConvolution(l *layer, s sliding) activation {
	filters := l.count("filters")
	groups := l.integer("groups", 1)
	kernel := l.weight("kernel")
	return func(c *call, x *ir.Value) *ir.Value {
		filter := s.filter(c, kernel, tensor.Unknown, filters)
		c.RequireChannels(x, filter.Shape[len(s.kernel)]*groups)
		return s.slide(c, c.Convolve, x, filter)
	}
}

// readOneGroup reads the argument groups, which Keras 2 also writes for the layers that cannot use it.
func readOneGroup(l *layer) {
	if l.integer("groups", 1) != 1 {
		l.wrongType("groups", "1")
	}
}

func depthwiseConvolution(l *layer, s sliding) activation {
	readOneGroup(l)
	multiplier := l.integer("depth_multiplier", 1)
	role := "depthwise_kernel"
	if l.isKeras3() && strings.HasPrefix(l.class, "Depthwise") {
		role = "kernel"
	}
	kernel := l.weight(role)
	return func(c *call, x *ir.Value) *ir.Value {
		return s.slide(c, c.Depthwise, x, s.filter(c, kernel, lastSize(x), multiplier))
	}
}

func separableConvolution(l *layer, s sliding) activation {
	depthwise := depthwiseConvolution(l, s)
	filters := l.count("filters")
	kernel := l.weight("pointwise_kernel")
	ones := slices.Repeat([]int{1}, len(s.kernel))
	pointwise := sliding{Window: compose.Window{Strides: ones, Dilations: ones}, kernel: ones}
	return func(c *call, x *ir.Value) *ir.Value {
		x = c.toCompute(depthwise(c, x))
		return pointwise.slide(c, c.Convolve, x, pointwise.filter(c, kernel, lastSize(x), filters))
	}
}

func transposedConvolution(l *layer, s sliding) activation {
	readOneGroup(l)
	filters := l.count("filters")
	kernel := l.weight("kernel")
	// surplus is what each axis of the result has beyond its stride times the input's size.
	surplus := make([]int, len(s.kernel))
	for axis, extra := range l.perAxis("output_padding", len(s.kernel), 0) {
		reach, stride := s.reach(axis), s.Strides[axis]
		switch {
		case l.has("output_padding") && s.Same:
			surplus[axis] = reach%2 + extra - stride
		case l.has("output_padding"):
			surplus[axis] = reach + extra - stride
		case !s.Same:
			surplus[axis] = max(reach-stride, 0)
		}
	}
	return func(c *call, x *ir.Value) *ir.Value {
		var sizes []*ir.Value
		if len(s.kernel) == 1 {
			sizes = append(sizes, c.Ints(1))
		}
		for axis, stride := range s.Strides {
			sizes = append(sizes, c.Add(c.Mul(c.Size(x, axis+1), c.Ints(stride)), c.Ints(surplus[axis])))
		}
		deconvolve := func(x, filter *ir.Value, w compose.Window) *ir.Value { return c.Deconvolve(x, filter, sizes, w) }
		return s.slide(c, deconvolve, x, s.filter(c, kernel, filters, lastSize(x)))
	}
}
