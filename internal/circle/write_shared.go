package circle

import (
	"fmt"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// tableWriter writes equal tables and vectors once, since in a small model they rival the weights.
type tableWriter struct {
	*flatbuffers.Builder
	quantizations map[ir.TypeKey]offset
	scales        map[string]offset
	points        map[string]offset
	shapes        map[string]offset
	options       map[string]offset
}

func newTableWriter(b *flatbuffers.Builder) *tableWriter {
	return &tableWriter{
		Builder:       b,
		quantizations: map[ir.TypeKey]offset{},
		scales:        map[string]offset{},
		points:        map[string]offset{},
		shapes:        map[string]offset{},
		options:       map[string]offset{},
	}
}

// quantization gives 0 for a type that needs none.
func (w *tableWriter) quantization(t ir.Type) offset {
	q := t.Quant
	switch {
	case q != nil:
	case t.DType == tensor.Int16:
		// onert wants a zero point of an int16 tensor. It has no scale, so the tensor is not a quantised one.
		q = &ir.Quantization{ZeroPoints: []int{0}}
	default:
		return 0
	}
	key := ir.Type{Quant: t.Quant}.Key()
	if w.quantizations[key] != 0 {
		return w.quantizations[key]
	}
	scales := sharedVector(w, w.scales, q.Scales, flatbuffers.SizeFloat32, w.PrependFloat32)
	points := sharedVector(w, w.points, q.ZeroPoints, flatbuffers.SizeInt64, func(p int) { w.PrependInt64(int64(p)) })
	schema.QuantizationStart(w.Builder)
	schema.QuantizationAddScale(w.Builder, scales)
	schema.QuantizationAddZeroPoint(w.Builder, points)
	schema.QuantizationAddQuantizedDimension(w.Builder, int32(q.Axis))
	w.quantizations[key] = schema.QuantizationEnd(w.Builder)
	return w.quantizations[key]
}

// sharedVector gives 0 for no values. size is that of an element in the file.
func sharedVector[T any](w *tableWriter, known map[string]offset, values []T, size int, prepend func(T)) offset {
	key := string(tensors.Cast[byte](values))
	if len(values) == 0 || known[key] != 0 {
		return known[key]
	}
	w.StartVector(size, len(values), size)
	for _, value := range slices.Backward(values) {
		prepend(value)
	}
	known[key] = w.EndVector(len(values))
	return known[key]
}

func (w *tableWriter) shape(sizes tensor.Shape) offset {
	key := sizes.String()
	if w.shapes[key] == 0 {
		w.shapes[key] = intVector(w.Builder, sizes)
	}
	return w.shapes[key]
}

// optionsOf gives 0 for an operator that has no table of options.
func (w *tableWriter) optionsOf(o operator) offset {
	const mostSlots = 8
	key := fmt.Sprint(o.optionsTag, o.options)
	if o.optionsTag == schema.BuiltinOptionsNONE || w.options[key] != 0 {
		return w.options[key]
	}
	w.StartObject(mostSlots)
	for _, field := range o.options {
		switch field.slot.Bytes {
		case flatbuffers.SizeInt64:
			w.PrependInt64(field.value)
		case flatbuffers.SizeInt32:
			w.PrependInt32(int32(field.value))
		default:
			w.PrependInt8(int8(field.value))
		}
		w.Slot(field.slot.Index)
	}
	w.options[key] = w.EndObject()
	return w.options[key]
}
