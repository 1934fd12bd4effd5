package importer

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A list longer than this is always packed, so that writing one element does not copy too many.
const maxSpeltItems = 4 * maxUnrolledTurns

// list is a TensorArray or a TensorList. It is never changed: a write gives a new one.
//
// While its length and the indices are constants, it is spelt out as items. Otherwise it is packed in one tensor.
type list struct {
	dtype tensor.DType
	// declared is the shape of an element as the graph states it, with -1 for what it leaves open; or nil.
	declared *ir.Value
	// grows says that a write past the end extends the list.
	grows  bool
	length *ir.Value
	// items is nil where nothing was written.
	items []*ir.Value
	// data is [length, ...]. If elements may differ in shape they are padded, and sizes has a row for each.
	data, sizes *ir.Value
	// element covers the type of all that was written.
	element *ir.Type
}

// form is how a value crosses the edge of an If or a While: as one tensor, or as a list's parts.
type form struct {
	// tensor is the type of the value, or of a list's data.
	tensor *ir.Type
	isList bool
	length int
	ragged bool
}

func (f form) unwritten() bool { return f.tensor == nil }

func formOf(v value) form {
	l := v.list
	if l == nil {
		return form{tensor: &v.tensor.Type}
	}
	f := form{isList: true, length: tensor.Unknown}
	if count, ok := build.Uniform(l.length); ok {
		f.length = int(count)
	}
	if l.element != nil {
		f.tensor = &ir.Type{DType: l.dtype, Shape: slices.Concat([]int{f.length}, l.element.Shape)}
		f.ragged = l.sizes != nil || l.data == nil && !l.element.Shape.Static()
	}
	return f
}

func (f form) join(other form) form {
	if f.isList != other.isList {
		build.Fail("a value is a list on one path and a tensor on another")
	}
	if f.length != other.length {
		f.length = tensor.Unknown
	}
	a, b := cmp.Or(f.tensor, other.tensor), cmp.Or(other.tensor, f.tensor)
	if a == nil {
		return f
	}
	joined, err := ops.Join(*a, *b)
	build.Check(err)
	if f.isList {
		joined.Shape[0] = f.length
		f.ragged = f.ragged || other.ragged || !slices.Equal(a.Shape[1:], b.Shape[1:])
	}
	f.tensor = &joined
	return f
}

func (f form) equals(other form) bool {
	return f.length == other.length && f.ragged == other.ragged &&
		slices.EqualFunc(build.Types(f.parameters()), build.Types(other.parameters()), ops.Covers) && f.unwritten() == other.unwritten()
}

// parameters makes a value for each part.
func (f form) parameters() []*ir.Value {
	if f.unwritten() {
		return []*ir.Value{{Type: ir.Type{DType: tensor.Int32, Shape: tensor.Shape{1}}}}
	}
	parts := []*ir.Value{{Type: *f.tensor}}
	if f.ragged {
		parts = append(parts, &ir.Value{Type: ir.Type{DType: tensor.Int32, Shape: tensor.Shape{f.length, len(f.tensor.Shape) - 1}}})
	}
	return parts
}

// flatten gives a value's parts.
func (im *importer) flatten(v value, f form) []*ir.Value {
	switch {
	case !f.isList:
		return []*ir.Value{v.tensor}
	case f.unwritten():
		return []*ir.Value{v.list.length}
	}
	l := im.packed(v.list, f.tensor.Shape[1:])
	if !f.ragged {
		return []*ir.Value{l.data}
	}
	return []*ir.Value{l.data, im.sizesOf(l)}
}

// unflatten makes a value like another from the first of the parts, and gives the rest.
func (im *importer) unflatten(like value, f form, parts []*ir.Value) (value, []*ir.Value) {
	if !f.isList {
		return value{tensor: parts[0]}, parts[1:]
	}
	l := &list{dtype: like.list.dtype, declared: like.list.declared, grows: like.list.grows, length: parts[0]}
	if !f.unwritten() {
		l = im.withData(l, parts[0])
	} else if f.length != tensor.Unknown {
		l.length = im.Ints(f.length)
	}
	if f.ragged {
		l.sizes, parts = parts[1], parts[1:]
	}
	return value{list: l}, parts[1:]
}

// withData gives a list like l whose elements are the rows of data.
func (im *importer) withData(l *list, data *ir.Value) *list {
	length := im.Size(data, 0)
	return &list{
		dtype: l.dtype, declared: l.declared, grows: l.grows,
		length: length, data: data, element: &ir.Type{DType: data.DType, Shape: data.Shape[1:]},
	}
}

func (im *importer) sizesOf(l *list) *ir.Value {
	if l.sizes != nil {
		return l.sizes
	}
	sizes := im.Sizes(l.data)[1:]
	return im.Fill(im.Vector(sizes...), l.length, im.Ints(len(sizes)))
}

// blank gives the sizes of an element that was never written. A size that nothing tells is 0.
func (im *importer) blank(l *list, shape tensor.Shape) []*ir.Value {
	sizes := make([]*ir.Value, len(shape))
	for axis, size := range shape {
		sizes[axis] = im.Ints(max(size, 0))
		if size == tensor.Unknown && l.declared != nil && l.declared.Shape[0] == len(shape) {
			sizes[axis] = im.With(ops.Maximum, im.Narrow(l.declared, 0, axis, 1), 0)
		}
	}
	return sizes
}

// elementShape gives what is known of the shape of an element.
func (l *list) elementShape() tensor.Shape {
	if l.element != nil {
		return l.element.Shape
	}
	if l.declared == nil {
		build.Fail("it reads a list that was never written, and whose elements have no known shape")
	}
	sizes, err := ops.KnownInts(l.declared)
	build.Check(err)
	for axis, size := range sizes {
		sizes[axis] = max(size, tensor.Unknown)
	}
	return sizes
}

// packed gives the same list in one tensor. shape is that of the elements, in case none was written.
func (im *importer) packed(l *list, shape tensor.Shape) *list {
	if l.data != nil {
		return l
	}
	if l.element != nil && l.element.Shape.Static() {
		return im.withData(l, im.stack(l))
	}
	packed := im.withData(l, im.Fill(im.Scalar(l.dtype, 0), append([]*ir.Value{l.length}, im.blank(l, shape)...)...))
	for i, item := range l.items {
		if item != nil {
			packed = im.writePacked(packed, im.Ints(i), item)
		}
	}
	return packed
}

// stack gives the elements as the rows of one tensor.
func (im *importer) stack(l *list) *ir.Value {
	if l.data != nil || l.element == nil {
		return im.packed(l, l.elementShape()).data
	}
	items := make([]*ir.Value, len(l.items))
	for i := range items {
		items[i] = im.item(l, i)
	}
	return im.Stack(0, items...)
}

// item gives an element of a list that is spelt out: zeros, if it was never written.
func (im *importer) item(l *list, i int) *ir.Value {
	if i < len(l.items) && l.items[i] != nil {
		return l.items[i]
	}
	if written := slices.IndexFunc(l.items, func(v *ir.Value) bool { return v != nil }); written >= 0 {
		return im.Fill(im.Scalar(l.dtype, 0), im.Shape(l.items[written]))
	}
	return im.Fill(im.Scalar(l.dtype, 0), im.blank(l, l.elementShape())...)
}

// spelt gives the list's length and an index as numbers, if the list can be spelt out up to that index.
func (l *list) spelt(index *ir.Value) (length, i int, ok bool) {
	count, counted := build.Uniform(l.length)
	position, fixed := build.Uniform(index)
	return int(count), int(position), l.data == nil && counted && fixed && count >= 0 && max(count, position) < maxSpeltItems
}

// readList gives the element at an index, which is a size.
func (im *importer) readList(l *list, index *ir.Value) *ir.Value {
	if length, i, ok := l.spelt(index); ok {
		if i < 0 || i >= length {
			build.Check(ops.IndexError(i, length))
		}
		return im.item(l, i)
	}
	l = im.packed(l, l.elementShape())
	element := im.Gather(l.data, 0, im.Reshape(index))
	for axis, size := range element.Shape {
		if l.sizes != nil && size == tensor.Unknown {
			element = im.NarrowTo(element, axis, im.Ints(0), im.Narrow(im.Gather(l.sizes, 0, im.Reshape(index)), 0, axis, 1))
		}
	}
	return element
}

// writeList gives the list with an element at an index, which is a size.
func (im *importer) writeList(l *list, index, item *ir.Value) *list {
	if item.DType != l.dtype {
		build.Fail("it writes %v to a list of %v", item.DType, l.dtype)
	}
	length, i, ok := l.spelt(index)
	if !ok {
		return im.writePacked(im.packed(l, item.Shape), index, item)
	}
	if i < 0 || i >= length && !l.grows {
		build.Check(ops.IndexError(i, length))
	}
	element, err := ops.Join(*cmp.Or(l.element, &item.Type), item.Type)
	build.Check(err)
	written := *l
	written.element, written.items = &element, make([]*ir.Value, max(length, i+1))
	copy(written.items, l.items)
	written.items[i], written.length = item, im.Ints(len(written.items))
	return &written
}

func (im *importer) writePacked(l *list, index, item *ir.Value) *list {
	if len(item.Shape)+1 != len(l.data.Shape) {
		build.Fail("it writes %v to a list of %v; only sizes may differ", item.Type, *l.element)
	}
	ragged := l.sizes != nil || !item.Shape.Static() || !slices.Equal(item.Shape, l.element.Shape)
	extend := func(x *ir.Value, axis int, size *ir.Value) *ir.Value {
		return im.PadAxis(x, 0, axis, im.Ints(0), im.With(ops.Maximum, im.Sub(size, im.Size(x, axis)), 0))
	}
	update := func(array, row *ir.Value) *ir.Value {
		if l.grows {
			array = extend(array, 0, im.With(ops.Add, index, 1))
		}
		for axis, size := range row.Shape {
			if size == tensor.Unknown || size != array.Shape[axis+1] {
				array = extend(array, axis+1, im.Size(row, axis))
			}
		}
		position := im.Vector(index, im.Zeros(tensor.Int32, len(row.Shape)))
		return im.One(ops.Update{Strict: true}, array, im.ExpandDims(row, 0), position)
	}
	written := im.withData(l, update(l.data, item))
	if ragged {
		written.sizes = update(im.sizesOf(l), im.Shape(item))
	}
	return written
}

// concatList joins the elements along their first axis, and gives the length of each too.
func (im *importer) concatList(l *list) (joined, lengths *ir.Value) {
	if l.data == nil && l.element != nil {
		items, sizes := make([]*ir.Value, len(l.items)), make([]*ir.Value, len(l.items))
		for i := range items {
			items[i] = im.item(l, i)
			sizes[i] = im.Size(items[i], 0)
		}
		return im.Concat(0, items...), im.Vector(sizes...)
	}
	l = im.packed(l, l.elementShape())
	longest := im.Size(l.data, 1)
	joined = im.ReshapeTo(l.data, append([]*ir.Value{im.Mul(l.length, longest)}, im.Sizes(l.data)[2:]...)...)
	lengths = im.Pick(im.sizesOf(l), 1, 0)
	if l.sizes != nil {
		used := im.Reshape(im.Binary(ops.Less, im.Iota(longest), im.ExpandDims(lengths, 1)), -1)
		joined = im.Gather(joined, 0, im.Reshape(im.One(ops.Where{}, used), -1))
	}
	return joined, lengths
}
