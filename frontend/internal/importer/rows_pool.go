package importer

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func poolRows(t table) {
	t.one("MaxPool", func(n *node) *ir.Value {
		return n.pool(n.ranked(0, 4), false, n.integers("ksize"), n.integers("strides"))
	})
	t.one("AvgPool", func(n *node) *ir.Value {
		return n.pool(n.ranked(0, 4), true, n.integers("ksize"), n.integers("strides"))
	})
	t.one("MaxPoolV2", func(n *node) *ir.Value {
		return n.pool(n.ranked(0, 4), false, n.fixedInts(1, "window"), n.fixedInts(2, "stride list"))
	})
	t.one("MaxPool3D AvgPool3D", importPool3D)
	t.many("MaxPoolWithArgmax", importPoolWithArgmax)
	t.one("Dilation2D", func(n *node) *ir.Value {
		w, filter := n.window(4, n.integers("strides")), n.filter(1, 3)
		w.dilations = n.factors("rate list", n.integers("rates"), 4)
		var largest *ir.Value
		n.eachTap(n.ranked(0, 4), w, filter.Shape, math.Inf(-1), func(y, x int, tap *ir.Value) {
			if sum := n.Add(tap, n.Pick(n.Pick(filter, 0, y), 0, x)); largest == nil {
				largest = sum
			} else {
				largest = n.Binary(ops.Maximum, largest, sum)
			}
		})
		return largest
	})
}

func (n *node) eachTap(x *ir.Value, w window, kernel []int, outside float64, visit func(y, x int, tap *ir.Value)) {
	for row, rows := range n.taps(x, w, 0, kernel[0], outside) {
		for column, tap := range n.taps(rows, w, 1, kernel[1], outside) {
			n.count()
			visit(row, column, tap)
		}
	}
}

func (n *node) pool(x *ir.Value, average bool, size, strides []int) *ir.Value {
	if !average && !n.channelsFirst() && len(size) == 4 && len(strides) == 4 && size[3] > 1 {
		if n.skip("padding", "explicit_paddings"); size[0]*size[1]*size[2] != 1 || strides[0]*strides[1]*strides[2] != 1 || strides[3] != size[3] {
			build.Fail("a pool across channels must not also pool across space, and must step by its window")
		}
		return n.Reduce(ops.Max, n.ReshapeTo(x, append(n.Sizes(x)[:3], n.Ints(-1, size[3]))...), false, 4)
	}
	op := ops.Pool{Average: average, Size: [2]int(n.factors("window", size, 4)), Window: n.window(4, strides).image()}
	return n.channelsLast(x, func(x *ir.Value) *ir.Value {
		x = n.PadImage(x, -math.MaxFloat32, op.Pad)
		op.Pad = [2][2]int{}
		return n.One(op, x)
	})
}

// importPool3D pools each image, and then across the depth.
func importPool3D(n *node) *ir.Value {
	w, size := n.window(5, n.integers("strides")), n.factors("window", n.integers("ksize"), 5)
	planar := ops.Pool{Average: n.op() == "AvgPool3D", Size: [2]int(size[1:]), Window: w.image()}
	across := planar
	across.Size, across.Stride = [2]int{size[0], 1}, [2]int{w.strides[0], 1}
	return n.channelsLast(n.ranked(0, 5), func(x *ir.Value) *ir.Value {
		x = n.perImage(x, func(x *ir.Value) *ir.Value { return n.One(planar, x) })
		sizes := n.Sizes(x)
		x = n.One(across, n.ReshapeTo(x, sizes[0], sizes[1], n.Mul(sizes[2], sizes[3]), sizes[4]))
		sizes[1] = n.Size(x, 1)
		return n.ReshapeTo(x, sizes...)
	})
}

func importPoolWithArgmax(n *node) []*ir.Value {
	x, size := n.ranked(0, 4), n.factors("window", n.integers("ksize"), 4)
	w, sizes := n.window(4, n.integers("strides")), n.Sizes(x)
	if !n.flag("include_batch_in_index", false) {
		sizes[0] = n.Ints(1)
	}
	var positions []*ir.Value
	n.eachTap(n.ReshapeTo(n.Iota(n.Product(sizes...)), sizes...), w, size, 0, func(_, _ int, tap *ir.Value) { positions = append(positions, tap) })
	var largest, at *ir.Value
	n.eachTap(x, w, size, math.Inf(-1), func(row, column int, tap *ir.Value) {
		position := positions[row*size[1]+column]
		if largest == nil {
			largest, at = tap, n.Fill(position, n.Shape(tap))
			return
		}
		at, largest = n.Select(n.Binary(ops.Greater, tap, largest), position, at), n.Binary(ops.Maximum, largest, tap)
	})
	return []*ir.Value{largest, n.Cast(at, n.dtype("Targmax", tensor.Int64))}
}
