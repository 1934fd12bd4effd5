package ops

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	unknown = tensor.Unknown
	anyRank = -1
	// maxAttribute keeps arithmetic on strides, windows and paddings far from overflow.
	maxAttribute = 1 << 24
)

// class is a set of element types.
type class struct {
	name string
	has  func(tensor.DType) bool
}

var (
	anyType  = class{"any type", func(tensor.DType) bool { return true }}
	floats   = class{"a floating-point type", tensors.IsFloat}
	integers = class{"an integer type", tensors.IsInteger}
	numbers  = class{"a real number type", isReal}
	f32      = exactly(tensor.Float32)
	i32      = exactly(tensor.Int32)
	boolean  = exactly(tensor.Bool)
	// likeFirst is the type of input 0.
	likeFirst = class{}
)

// takes reports whether a type is of the class. A quantised one is not of the integers.
func (c class) takes(t ir.Type) bool {
	return c.has(t.DType) && (t.Quant == nil || c.name == anyType.name)
}

func isReal(d tensor.DType) bool { return tensors.IsFloat(d) || tensors.IsInteger(d) }

func exactly(dtype tensor.DType) class {
	return class{dtype.String(), func(d tensor.DType) bool { return d == dtype }}
}

// operand describes one input of an op.
type operand struct {
	name  string
	class class
	rank  int
}

// expect checks the number, types and ranks of an op's inputs.
func expect(in []*ir.Value, operands ...operand) error {
	if len(in) != len(operands) {
		return fmt.Errorf("it has %d inputs, and needs %d", len(in), len(operands))
	}
	for i, want := range operands {
		switch got := in[i]; {
		case want.class.has == nil && got.DType != in[0].DType:
			return fmt.Errorf("%s is %v, and must be %v like %s", want.name, got.Type, in[0].DType, operands[0].name)
		case want.class.has == nil && !got.SameElements(in[0].Type):
			return fmt.Errorf("%s is %v, and must be quantised like %s", want.name, got.Type, operands[0].name)
		case got.Quant.PerChannel():
			return fmt.Errorf("%s is %v, and cannot have several scales", want.name, got.Type)
		case want.class.has != nil && !want.class.takes(got.Type):
			return fmt.Errorf("%s is %v, and must be of %s", want.name, got.Type, want.class.name)
		case want.rank != anyRank && len(got.Shape) != want.rank:
			return fmt.Errorf("%s is %v, and must have %d axes", want.name, got.Type, want.rank)
		}
	}
	return nil
}

func one(dtype tensor.DType, shape tensor.Shape) ([]ir.Type, error) {
	return []ir.Type{{DType: dtype, Shape: shape}}, nil
}

// moved gives the type of a result that consists of a value's elements.
func moved(from *ir.Value, shape tensor.Shape) ([]ir.Type, error) {
	return []ir.Type{from.WithShape(shape)}, nil
}

// agree reports whether two sizes could be equal.
func agree(a, b int) bool { return a == b || a == unknown || b == unknown }

func checkAxis(axis int, v *ir.Value) error {
	if axis < 0 || axis >= len(v.Shape) {
		return fmt.Errorf("%v has no axis %d", v.Type, axis)
	}
	return nil
}

// around splits a shape into the elements before, along and after an axis.
func around(shape tensor.Shape, axis int) (outer, size, inner int) {
	return shape[:axis].Elements(), shape[axis], shape[axis+1:].Elements()
}

// MustBeKnown is the error for a size that an op needs when compiling, and that is open.
func MustBeKnown(what string) error {
	err := fmt.Errorf("%s must be known when compiling; give the inputs fixed shapes", what)
	return fault.Advise(err, fault.Shape.To("NAME=SIZES"))
}

// KnownInts gives the elements of a small integer value, with ir.Unsettled for those that are not known.
func KnownInts(v *ir.Value) ([]int, error) {
	count := v.Shape.Elements()
	switch {
	case count < 0:
		return nil, MustBeKnown("the length of " + v.String())
	case count > 2*limits.Rank:
		return nil, fmt.Errorf("%v is too long to describe a tensor's axes", v.Type)
	case v.IsConstant():
		return tensors.Ints(v.Tensor()), nil
	case v.Hint != nil:
		return tensors.Ints(v.Hint), nil
	}
	return slices.Repeat([]int{ir.Unsettled}, count), nil
}

// knownPerAxis is KnownInts for a value that must have count elements.
func knownPerAxis(v *ir.Value, name string, count int) ([]int, error) {
	values, err := KnownInts(v)
	if err == nil && len(values) != count {
		err = fmt.Errorf("%s has %d elements, and needs %d", name, len(values), count)
	}
	return values, err
}

// knownSizes is KnownInts for sizes, which cannot be negative.
func knownSizes(v *ir.Value) (tensor.Shape, error) {
	sizes, err := KnownInts(v)
	for i, size := range sizes {
		switch {
		case size == ir.Unsettled && !v.IsConstant():
			sizes[i] = unknown
		case size < 0 || size > limits.TensorBytes:
			return nil, fmt.Errorf("%d is not a valid size", size)
		}
	}
	return sizes, err
}

func allConstant(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !v.IsConstant() })
}

func dataOf(values []*ir.Value) []*tensor.Tensor {
	data := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		data[i] = v.Tensor()
	}
	return data
}

// times multiplies sizes that may be unknown.
func times(sizes ...int) int { return tensor.Shape(sizes).Elements() }

// plus adds sizes that may be unknown.
func plus(sizes ...int) int {
	sum := 0
	for _, size := range sizes {
		if size < 0 {
			return unknown
		}
		sum += size
	}
	return sum
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}
