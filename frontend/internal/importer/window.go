package importer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// window is how a node slides over its spatial axes, of which there are two or three.
type window struct {
	strides, dilations []int
	same               bool
	pad                [][2]int
}

const maxStride = 1 << 20

func (n *node) channelsFirst() bool {
	return n.choice("data_format", "NHWC", "NCHW", "NDHWC", "NCDHW")[1] == 'C'
}

// channelsLast calls f on x with its channels last, and gives the result in the node's own format.
// The transposes between neighbouring nodes cancel later.
func (n *node) channelsLast(x *ir.Value, f func(x *ir.Value) *ir.Value) *ir.Value {
	if n.channelsFirst() {
		return n.MoveAxis(f(n.MoveAxis(x, 1, -1)), -1, 1)
	}
	return f(x)
}

// spatial gives the entries for the spatial axes from a list with one for every axis, whose others must equal rest.
func spatial[T comparable](n *node, what string, all []T, rank int, rest T) []T {
	if len(all) != rank {
		build.Fail("its %s has %d entries, and needs %d", what, len(all), rank)
	}
	channels, kept := all[rank-1], all[1:rank-1]
	if n.channelsFirst() {
		channels, kept = all[1], all[2:]
	}
	if all[0] != rest || channels != rest {
		build.Fail("its %s %v reaches across the batch or the channels, which is not supported", what, all)
	}
	return kept
}

func (n *node) factors(what string, all []int, rank int) []int {
	if slices.ContainsFunc(all, func(x int) bool { return x < 1 || x > maxStride }) {
		build.Fail("its %s %v must be positive, and at most %d", what, all, maxStride)
	}
	return spatial(n, what, all, rank, 1)
}

func (n *node) window(rank int, strides []int) window {
	w := window{
		strides:   n.factors("stride list", strides, rank),
		dilations: n.factors("dilation list", n.integers("dilations", slices.Repeat([]int{1}, rank)...), rank),
		pad:       make([][2]int, rank-2),
	}
	explicit := n.integers("explicit_paddings")
	switch n.choice("padding", "VALID", "SAME", "EXPLICIT") {
	case "SAME":
		w.same = true
	case "EXPLICIT":
		var pairs [][2]int
		for i := 0; i+1 < len(explicit); i += 2 {
			pairs = append(pairs, [2]int(explicit[i:]))
		}
		w.pad = spatial(n, "padding", pairs, rank, [2]int{})
	}
	return w
}

// image is the window over the last two spatial axes.
func (w window) image() ops.Window {
	last := len(w.strides) - 2
	return ops.Window{Stride: [2]int(w.strides[last:]), Dilation: [2]int(w.dilations[last:]), Same: w.same, Pad: [2][2]int(w.pad[last:])}
}

// margins gives the padding of a spatial axis of the given size, as sizes.
func (n *node) margins(w window, axis int, size *ir.Value, kernel int) (before, after *ir.Value) {
	if !w.same {
		return n.Ints(w.pad[axis][0]), n.Ints(w.pad[axis][1])
	}
	reach := (kernel-1)*w.dilations[axis] + 1
	lastStart := n.With(ops.Mul, n.With(ops.FloorDiv, n.With(ops.Sub, size, 1), float64(w.strides[axis])), float64(w.strides[axis]))
	total := n.With(ops.Maximum, n.Sub(n.With(ops.Add, lastStart, float64(reach)), size), 0)
	before = n.With(ops.FloorDiv, total, 2)
	return before, n.Sub(total, before)
}

// taps pads a spatial axis of x with a value, and gives what each position of the kernel sees of it.
func (n *node) taps(x *ir.Value, w window, axis, kernel int, outside float64) []*ir.Value {
	if kernel < 1 || kernel > maxTaps {
		build.Fail("its kernel has a side of %d, and the limit is %d", kernel, maxTaps)
	}
	before, after := n.margins(w, axis, n.Size(x, axis+1), kernel)
	x = n.PadAxis(x, outside, axis+1, before, after)
	span := n.With(ops.Maximum, n.With(ops.Sub, n.Size(x, axis+1), float64((kernel-1)*w.dilations[axis])), 0)
	taps := make([]*ir.Value, kernel)
	for k := range taps {
		taps[k] = n.Every(n.NarrowTo(x, axis+1, n.Ints(k*w.dilations[axis]), span), axis+1, w.strides[axis])
	}
	return taps
}

const maxTaps = 1024

// perImage calls f on an NDHWC value with its depth moved into the batch.
func (n *node) perImage(x *ir.Value, f func(x *ir.Value) *ir.Value) *ir.Value {
	sizes := n.Sizes(x)
	y := f(n.ReshapeTo(x, n.Mul(sizes[0], sizes[1]), sizes[2], sizes[3], sizes[4]))
	return n.ReshapeTo(y, append(sizes[:2], n.Sizes(y)[1:]...)...)
}
