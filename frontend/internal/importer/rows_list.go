package importer

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func listOf(l *list) []value { return []value{{list: l}} }

func listRows(t table) {
	tensorArrayRows(t)
	create := func(n *node, shapeInput int, length *ir.Value) *list {
		return n.declare(&list{dtype: n.dtype("element_dtype", 0), length: length}, shapeInput)
	}
	t.values("TensorListReserve", func(n *node) []value { return listOf(create(n, 0, n.size(1))) })
	t.values("EmptyTensorList", func(n *node) []value { return listOf(create(n, 0, n.Ints(0))) })
	t.values("TensorListFromTensor", func(n *node) []value { return listOf(n.withData(create(n, 1, nil), n.in(0))) })
	t.values("TensorListSetItem", func(n *node) []value {
		l := *n.list(0)
		l.grows = n.flag("resize_if_index_out_of_bounds", false)
		return listOf(n.writeList(&l, n.size(1), n.in(2)))
	})
	t.values("TensorListPushBack", func(n *node) []value {
		l := *n.list(0)
		l.grows = true
		return listOf(n.writeList(&l, l.length, n.in(1)))
	})
	t.values("TensorListPopBack", func(n *node) []value {
		l := n.declare(n.list(0), 1)
		last := n.With(ops.Sub, l.length, 1)
		return []value{{list: n.resized(l, last)}, {tensor: n.readList(l, last)}}
	})
	t.values("TensorListResize", func(n *node) []value { return listOf(n.resized(n.list(0), n.size(1))) })
	t.values("TensorListScatter TensorListScatterV2", func(n *node) []value {
		length := n.With(ops.Add, n.Reduce(ops.Max, n.Vector(n.index(1), n.Ints(-1)), true, 0), 1)
		if n.op() == "TensorListScatterV2" {
			length = n.Binary(ops.Maximum, length, n.size(3))
		}
		return listOf(n.scatterList(create(n, 2, length), n.index(1), n.in(0)))
	})
	t.values("TensorListScatterIntoExistingList", func(n *node) []value {
		l := *n.list(0)
		l.grows = true
		return listOf(n.scatterList(&l, n.index(2), n.in(1)))
	})
	t.one("TensorListGetItem", func(n *node) *ir.Value { return n.readList(n.declare(n.list(0), 2), n.size(1)) })
	t.one("TensorListGather", func(n *node) *ir.Value { return n.gatherList(n.declare(n.list(0), 2), n.index(1)) })
	t.one("TensorListLength", func(n *node) *ir.Value { return n.Reshape(n.list(0).length) })
	t.one("TensorListStack", func(n *node) *ir.Value {
		n.skip("num_elements")
		return n.stack(n.declare(n.list(0), 1))
	})
	t.many("TensorListConcat TensorListConcatV2", func(n *node) []*ir.Value { return n.importConcat(n.list(0)) })
}

// tensorArrayRows let a TensorArray's flow carry the list, since it orders the writes. The handle carries nothing.
func tensorArrayRows(t table) {
	t.values("TensorArrayV3", func(n *node) []value {
		n.skip("clear_after_read", "identical_element_shapes", "tensor_array_name")
		l := &list{dtype: n.dtype("dtype", 0), length: n.size(0), grows: n.flag("dynamic_size", false)}
		if shape := n.attr("element_shape").GetShape(); shape != nil && !shape.GetUnknownRank() {
			l.declared = n.Ints(shape.Sizes()...)
		}
		return []value{{tensor: n.Ints()}, {list: l}}
	})
	t.values("TensorArrayWriteV3", func(n *node) []value { return listOf(n.writeList(n.list(3), n.size(1), n.in(2))) })
	t.values("TensorArrayScatterV3", func(n *node) []value { return listOf(n.scatterList(n.list(3), n.index(1), n.in(2))) })
	t.one("TensorArrayReadV3", func(n *node) *ir.Value { return n.readList(n.list(2), n.size(1)) })
	t.one("TensorArraySizeV3", func(n *node) *ir.Value { return n.Reshape(n.list(1).length) })
	t.one("TensorArrayGatherV3", func(n *node) *ir.Value {
		n.skip("element_shape")
		return n.gatherList(n.list(2), n.index(1))
	})
	t.many("TensorArrayConcatV3", func(n *node) []*ir.Value { return n.importConcat(n.list(1)) })
	t.lenient("TensorArrayCloseV3", func(*node) []value { return nil })
}

func (n *node) importConcat(l *list) []*ir.Value {
	n.skip("element_shape", "element_shape_except0")
	joined, lengths := n.concatList(l)
	return []*ir.Value{joined, n.Cast(lengths, tensor.Int64)}
}

// declare notes the element shape that an input states. A scalar states nothing.
func (n *node) declare(l *list, input int) *list {
	if shape := n.index(input); len(shape.Shape) == 1 && shape.Shape.Static() && (l.declared == nil || l.element == nil) {
		declared := *l
		if declared.declared = shape; l.declared != nil && l.declared.Shape[0] == shape.Shape[0] {
			declared.declared = n.Binary(ops.Maximum, shape, l.declared)
		}
		return &declared
	}
	return l
}

func (n *node) resized(l *list, length *ir.Value) *list {
	if _, count, ok := l.spelt(length); ok && count > 0 || l.element == nil {
		resized := *l
		if resized.length = length; l.element != nil {
			resized.items = make([]*ir.Value, count)
			copy(resized.items, l.items)
		}
		return &resized
	}
	l = n.packed(l, l.elementShape())
	resized := n.withData(l, n.Fit(l.data, 0, length))
	if l.sizes != nil {
		resized.sizes = n.Fit(l.sizes, 0, length)
	}
	return resized
}

// rowSizes gives the sizes of all axes but the first.
func (n *node) rowSizes(rows *ir.Value) []*ir.Value {
	return n.Sizes(rows)[build.Axis(0, len(rows.Shape))+1:]
}

// countsUp reports whether indices are 0, 1 and so on, and gives how many as a size.
func (n *node) countsUp(indices *ir.Value) (*ir.Value, bool) {
	if _, in, ok := build.Producer[ops.Range](indices); ok {
		return n.Reshape(in[1], 1), build.IsAll(in[0], 0) && build.IsAll(in[2], 1)
	}
	count := n.Size(indices, 0)
	return count, indices.IsConstant() && build.IsAll(n.Sub(indices, n.Iota(count)), 0)
}

func (n *node) gatherList(l *list, indices *ir.Value) *ir.Value {
	if count, ok := n.countsUp(indices); ok {
		return n.NarrowTo(n.stack(l), 0, n.Ints(0), count)
	}
	return n.Gather(n.stack(l), 0, indices)
}

func (n *node) scatterList(l *list, indices, rows *ir.Value) *list {
	length := l.length
	if l.grows {
		length = n.Reduce(ops.Max, n.Vector(length, n.With(ops.Add, indices, 1)), true, 0)
	}
	if _, ok := n.countsUp(indices); ok && l.element == nil {
		if length.IsConstant() || rows.Shape.Static() || l.grows {
			rows = n.Fit(rows, 0, length)
		}
		return n.withData(l, rows)
	}
	data := n.Fill(n.Like(rows, 0), append([]*ir.Value{length}, n.rowSizes(rows)...)...)
	if l.element != nil {
		data = n.Fit(n.stack(l), 0, length)
	}
	return n.withData(l, n.One(ops.Scatter{}, data, n.ExpandDims(indices, 1), rows))
}
