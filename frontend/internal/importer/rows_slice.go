package importer

import (
	"math/bits"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func sliceRows(t table) {
	t.one("Slice", func(n *node) *ir.Value { return n.One(ops.Slice{}, n.in(0), n.index(1), n.index(2)) })
	t.one("StridedSlice", func(n *node) *ir.Value { return n.stridedSlice(n.in(0)) })
	t.one("TensorStridedSliceUpdate", func(n *node) *ir.Value {
		x := n.in(0)
		sizes := n.Sizes(x)
		positions := n.stridedSlice(n.ReshapeTo(n.Iota(n.Product(sizes...)), sizes...))
		updates := n.Reshape(n.Fill(n.in(4), n.Shape(positions)), -1)
		return n.ReshapeTo(n.One(ops.Scatter{}, n.Reshape(x, -1), n.Reshape(positions, -1, 1), updates), sizes...)
	})
	t.many("Unpack", func(n *node) []*ir.Value {
		x, parts := n.in(0), make([]*ir.Value, n.number("num"))
		axis := build.Axis(n.integer("axis", 0), len(x.Shape))
		if size := x.Shape[axis]; size != tensor.Unknown && size != len(parts) {
			build.Fail("axis %d of %v does not have %d elements", axis, x.Type, len(parts))
		}
		for i := range parts {
			parts[i] = n.Pick(x, axis, i)
		}
		return parts
	})
	t.many("Split", func(n *node) []*ir.Value {
		x, axis, count := n.in(1), n.fixedInt(0, "axis"), max(n.number("num_split"), 1)
		return n.split(x, axis, slices.Repeat([]*ir.Value{n.With(ops.FloorDiv, n.Size(x, axis), float64(count))}, count))
	})
	t.many("SplitV", func(n *node) []*ir.Value {
		x, axis, given := n.in(0), n.fixedInt(2, "axis"), n.index(1)
		rest := n.Sub(n.Size(x, axis), n.Reduce(ops.Sum, n.With(ops.Maximum, given, 0), true, 0))
		sizes := make([]*ir.Value, n.number("num_split"))
		for i := range sizes {
			size := n.Narrow(given, 0, i, 1)
			sizes[i] = n.Select(n.With(ops.Less, size, 0), rest, size)
			if known, ok := build.Uniform(size); ok && known >= 0 {
				sizes[i] = size
			}
		}
		return n.split(x, axis, sizes)
	})
	t.one("ReverseV2", func(n *node) *ir.Value { return n.reverse(n.in(0), n.fixedInts(1, "axis list")) })
	t.one("Reverse", func(n *node) *ir.Value {
		chosen := tensors.Floats(n.fixed(1, "axis list"))
		return n.reverse(n.in(0), slices.DeleteFunc(ops.Axes(len(chosen)), func(axis int) bool { return chosen[axis] == 0 }))
	})
	t.one("Roll", func(n *node) *ir.Value {
		x, axes, shifts := n.in(0), n.fixedInts(2, "axis list"), n.sizes(1)
		if len(axes) != len(shifts) {
			build.Fail("it has %d shifts for %d axes", len(shifts), len(axes))
		}
		for i, axis := range axes {
			size := n.Size(x, axis)
			kept := n.Sub(size, n.Binary(ops.FloorMod, shifts[i], n.With(ops.Maximum, size, 1)))
			x = n.ReshapeTo(n.Concat(axis, n.NarrowTo(x, axis, kept, n.Ints(-1)), n.NarrowTo(x, axis, n.Ints(0), kept)), n.Shape(x))
		}
		return x
	})
}

func (n *node) reverse(x *ir.Value, axes []int) *ir.Value {
	for _, axis := range build.Axes(x, axes) {
		x = n.Every(x, axis, -1)
	}
	return x
}

func (n *node) split(x *ir.Value, axis int, sizes []*ir.Value) []*ir.Value {
	parts, start := make([]*ir.Value, len(sizes)), n.Ints(0)
	for i, size := range sizes {
		parts[i], start = n.NarrowTo(x, axis, start, size), n.Add(start, size)
	}
	if left, ok := build.Uniform(n.Sub(n.Size(x, axis), start)); ok && left != 0 {
		build.Fail("its %d parts do not add up to axis %d of %v", len(sizes), axis, x.Type)
	}
	return parts
}

// stridedSlice resolves the ellipsis, new axes and single indices, which other runtimes get wrong.
func (n *node) stridedSlice(x *ir.Value) *ir.Value {
	begin, end, step := n.sizes(1), n.sizes(2), n.sizes(3)
	mask := func(name string) uint { return uint(n.integer(name, 0)) & (1<<len(begin) - 1) }
	openBegin, openEnd, ellipsis := mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask")
	inserted, single := mask("new_axis_mask")&^ellipsis, mask("shrink_axis_mask")
	rank := len(x.Shape)
	skipped := rank - (len(begin) - bits.OnesCount(ellipsis|inserted))
	if len(end) != len(begin) || len(step) != len(begin) || bits.OnesCount(ellipsis) > 1 || skipped < 0 {
		build.Fail("its %d indices do not fit %v", len(begin), x.Type)
	}
	const newAxis = -1
	var layout []int
	op := ops.StridedSlice{BeginMask: 1<<rank - 1, EndMask: 1<<rank - 1}
	starts, ends := slices.Repeat([]*ir.Value{n.Ints(0)}, rank), slices.Repeat([]*ir.Value{n.Ints(0)}, rank)
	steps, axis, ranged := slices.Repeat([]*ir.Value{n.Ints(1)}, rank), 0, false
	for i := range begin {
		switch bit := uint(1) << i; {
		case ellipsis&bit != 0:
			layout, axis = append(layout, ops.Axes(rank)[axis:axis+skipped]...), axis+skipped
		case inserted&bit != 0:
			layout = append(layout, newAxis)
		case single&bit != 0:
			index := begin[i]
			if known, ok := build.Uniform(index); !ok || known < 0 {
				index = n.Add(index, n.Mul(n.Cast(n.With(ops.Less, index, 0), tensor.Int32), n.Size(x, axis)))
			}
			x, axis = n.NarrowTo(x, axis, index, n.Ints(1)), axis+1
		default:
			if openBegin&bit == 0 {
				starts[axis], op.BeginMask = begin[i], op.BeginMask&^(1<<axis)
			}
			if openEnd&bit == 0 {
				ends[axis], op.EndMask = end[i], op.EndMask&^(1<<axis)
			}
			ranged = ranged || openBegin&openEnd&bit == 0 || !build.IsAll(step[i], 1)
			steps[axis], layout, axis = step[i], append(layout, axis), axis+1
		}
	}
	if ranged {
		x = n.One(op, x, n.Vector(starts...), n.Vector(ends...), n.Vector(steps...))
	}
	if layout = append(layout, ops.Axes(rank)[axis:]...); slices.Equal(layout, ops.Axes(rank)) {
		return x
	}
	sizes := make([]*ir.Value, len(layout))
	for i, source := range layout {
		if sizes[i] = n.Ints(1); source != newAxis {
			sizes[i] = n.Size(x, source)
		}
	}
	return n.ReshapeTo(x, sizes...)
}
