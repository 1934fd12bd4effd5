package ir

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Type is what is known of a tensor before a run. The rank always is.
//
// Other packages size, copy and compare types only through the methods here, so a type can gain a field.
type Type struct {
	DType tensor.DType
	Shape tensor.Shape
	// Quant is nil unless the elements are integers that stand for real numbers.
	Quant *Quantization
}

// TypeOf gives a tensor's type.
func TypeOf(t *tensor.Tensor) Type { return Type{DType: t.DType(), Shape: t.Shape()} }

// String gives the type as float32[1, -1], or as int8[1, -1] (scale 0.5, zero point -3).
func (t Type) String() string {
	plain := t.DType.String() + t.Shape.String()
	if t.Quant == nil {
		return plain
	}
	return plain + " (" + t.Quant.String() + ")"
}

// Plain gives the type without its quantisation, which is the type of a tensor that holds the stored integers.
func (t Type) Plain() Type { return Type{DType: t.DType, Shape: t.Shape} }

// Bytes is the size of a tensor of a static type.
func (t Type) Bytes() int { return t.Shape.Elements() * t.DType.Size() }

// WithShape gives the type of the same elements in another shape.
func (t Type) WithShape(shape tensor.Shape) Type {
	t.Shape = shape
	return t
}

// Clone gives a type whose shape may be changed.
func (t Type) Clone() Type { return t.WithShape(slices.Clone(t.Shape)) }

// SameElements reports whether the elements of two types are stored alike and mean the same.
func (t Type) SameElements(other Type) bool {
	return t.DType == other.DType && t.Quant.Equal(other.Quant)
}

// Equal reports whether two types are the same, with the same sizes open.
func (t Type) Equal(other Type) bool {
	return t.SameElements(other) && slices.Equal(t.Shape, other.Shape)
}

// Covers reports whether every tensor of a narrower type is of this one.
func (t Type) Covers(narrow Type) bool {
	covers := func(wide, narrow int) bool { return wide == narrow || wide == tensor.Unknown }
	return t.SameElements(narrow) && slices.EqualFunc(t.Shape, narrow.Shape, covers)
}

// Admits reports whether a tensor could have both types.
func (t Type) Admits(other Type) bool {
	agree := func(a, b int) bool { return a == b || a == tensor.Unknown || b == tensor.Unknown }
	return t.SameElements(other) && slices.EqualFunc(t.Shape, other.Shape, agree)
}

// TypeKey stands for a type in a map. Equal types have equal keys.
type TypeKey struct {
	dtype tensor.DType
	sizes string
	quant string
}

// Key gives the type's key.
func (t Type) Key() TypeKey {
	return TypeKey{dtype: t.DType, sizes: t.Shape.String(), quant: t.Quant.key()}
}
