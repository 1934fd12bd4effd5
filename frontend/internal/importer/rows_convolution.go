package importer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func convolutionRows(t table) {
	for rank, names := range map[int][2]string{4: {"Conv2D", "Conv2DBackpropInput"}, 5: {"Conv3D", "Conv3DBackpropInputV2"}} {
		t.one(names[0], func(n *node) *ir.Value {
			w := n.window(rank, n.integers("strides"))
			return n.channelsLast(n.ranked(0, rank), func(x *ir.Value) *ir.Value { return n.convolve(x, n.filter(1, rank), w) })
		})
		t.one(names[1], func(n *node) *ir.Value {
			w, sizes := n.window(rank, n.integers("strides")), n.sizes(0)
			switch {
			case len(sizes) == rank && n.channelsFirst():
				sizes = sizes[2:]
			case len(sizes) == rank:
				sizes = sizes[1 : rank-1]
			case len(sizes) != rank-2:
				build.Fail("its output shape has %d entries, and needs %d", len(sizes), rank)
			}
			return n.channelsLast(n.ranked(2, rank), func(x *ir.Value) *ir.Value { return n.deconvolve(x, n.filter(1, rank), w, sizes) })
		})
	}
	t.one("DepthwiseConv2dNative", func(n *node) *ir.Value {
		w, filter := n.window(4, n.integers("strides")), n.filter(1, 4)
		shape := filter.Shape
		return n.channelsLast(n.ranked(0, 4), func(x *ir.Value) *ir.Value {
			if x.Shape[3] >= 0 && x.Shape[3] != shape[2] {
				build.Fail("the input %v has %d channels, and the filter takes %d", x.Shape, x.Shape[3], shape[2])
			}
			channels := shape[2] * shape[3]
			return n.One(ops.Depthwise{Window: w.image()}, x, n.Reshape(filter, 1, shape[0], shape[1], channels), n.Zeros(x.DType, channels))
		})
	})
	// optimize_for_inference writes these two.
	t.one("FusedPadConv2D", func(n *node) *ir.Value {
		return n.convolve(n.mirrorPad(n.ranked(0, 4), 1), n.filter(2, 4), n.window(4, n.integers("strides")))
	})
	t.one("FusedResizeAndPadConv2D", func(n *node) *ir.Value {
		resized := n.One(ops.ResizeBilinear{AlignCorners: n.flag("resize_align_corners", false)}, n.in(0), n.index(1))
		return n.convolve(n.mirrorPad(resized, 2), n.filter(3, 4), n.window(4, n.integers("strides")))
	})
	t.one("ExtractImagePatches", func(n *node) *ir.Value {
		w, size := n.window(4, n.integers("strides")), n.factors("kernel", n.integers("ksizes"), 4)
		w.dilations = n.factors("rate list", n.integers("rates"), 4)
		x := n.ranked(0, 4)
		for axis := 1; axis >= 0; axis-- {
			x = n.Concat(3, n.taps(x, w, axis, size[axis], 0)...)
		}
		return x
	})
}

func (n *node) filter(input, rank int) *ir.Value {
	filter := n.ranked(input, rank)
	if filter.Shape.Elements() < 1 {
		build.Fail("its filter is %v, and must have a shape that is known and not empty", filter.Type)
	}
	return filter
}

// convolve takes a filter in TensorFlow's layout. In three dimensions it sums a convolution for each depth.
func (n *node) convolve(x, filter *ir.Value, w window) *ir.Value {
	planar := func(x, filter *ir.Value) *ir.Value {
		return n.One(ops.Conv{Window: w.image()}, x, n.MoveAxis(filter, 3, 0), n.Zeros(x.DType, filter.Shape[3]))
	}
	if len(x.Shape) == 4 {
		return planar(x, filter)
	}
	taps := n.taps(x, w, 0, filter.Shape[0], 0)
	return n.perImage(taps[0], func(sum *ir.Value) *ir.Value {
		shape := n.Shape(sum)
		sum = planar(sum, n.Pick(filter, 0, 0))
		for k, tap := range taps[1:] {
			sum = n.Add(sum, planar(n.ReshapeTo(tap, shape), n.Pick(filter, 0, k+1)))
		}
		return sum
	})
}

// deconvolve is a transposed convolution to the given spatial sizes. Each phase of the stride is an ordinary
// convolution with a part of the filter, so it runs on NNPA and on any runtime, and multiplies no inserted zeros.
func (n *node) deconvolve(x, filter *ir.Value, w window, sizes []*ir.Value) *ir.Value {
	dims := len(sizes)
	outputs, inputs := filter.Shape[dims], filter.Shape[dims+1]
	if x.Shape[dims+1] >= 0 && x.Shape[dims+1] != inputs {
		build.Fail("the input %v has %d channels, and the filter takes %d; groups are not supported", x.Shape, x.Shape[dims+1], inputs)
	}
	ones := slices.Repeat([]int{1}, dims)
	full := window{strides: ones, dilations: ones, pad: make([][2]int, dims)}
	var split, lengths, tapAxes, phaseAxes []int
	starts := make([]*ir.Value, dims)
	for axis, stride := range w.strides {
		kernel := filter.Shape[axis]
		before, after := n.margins(w, axis, sizes[axis], kernel)
		reach := (kernel-1)*w.dilations[axis] + 1
		expected := n.With(ops.FloorDiv, n.With(ops.Add, n.Add(n.Add(sizes[axis], before), after), float64(stride-reach)), float64(stride))
		if count, ok := build.Uniform(expected); ok && x.Shape[axis+1] >= 0 && int(count) != x.Shape[axis+1] {
			build.Fail("its output shape does not fit the input %v: axis %d would be %v", x.Shape, axis+1, count)
		}
		if dilation := w.dilations[axis]; dilation > 1 {
			spread := n.PadAxis(n.ExpandDims(filter, axis+1), 0, axis+1, n.Ints(0), n.Ints(dilation-1))
			filter = n.Reshape(spread, slices.Replace(slices.Clone(filter.Shape), axis, axis+1, -1)...)
		}
		length := (reach + stride - 1) / stride
		filter = n.Fit(filter, axis, n.Ints(length*stride))
		starts[axis], full.pad[axis] = before, [2]int{length - 1, length - 1}
		split, lengths = append(split, length, stride), append(lengths, length)
		tapAxes, phaseAxes = append(tapAxes, 2*axis), append(phaseAxes, 2*axis+1)
	}
	filter = n.Transpose(n.Reshape(filter, append(split, outputs, inputs)...), slices.Concat(tapAxes, []int{2*dims + 1}, phaseAxes, []int{2 * dims})...)
	filter = n.Reshape(filter, append(lengths, inputs, -1)...)
	for axis := range dims {
		filter = n.Every(filter, axis, -1)
	}
	y := n.Spread(n.convolve(x, filter, full), w.strides...)
	for axis, start := range starts {
		y = n.NarrowTo(n.Fit(y, axis+1, n.Add(start, sizes[axis])), axis+1, start, sizes[axis])
	}
	return y
}
