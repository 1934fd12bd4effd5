package circle

import (
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// This file reads and writes a tensor's table of quantisation.

// quantization gives nil for a tensor that has no scale. Some converters write a scale of 0 for that.
func (d *decoder) quantization(table *schema.Quantization) *ir.Quantization {
	if table == nil || table.ScaleLength() == 0 || table.ScaleLength() == 1 && table.Scale(0) == 0 {
		return nil
	}
	count := d.afford(table.ScaleLength(), 1)
	zeroPoints := table.ZeroPointLength()
	d.require(zeroPoints <= 1 || zeroPoints == count)
	q := &ir.Quantization{Scales: make([]float32, count), ZeroPoints: make([]int, count)}
	for i := range count {
		q.Scales[i] = table.Scale(i)
		if zeroPoints > 0 {
			q.ZeroPoints[i] = int(table.ZeroPoint(i % zeroPoints))
		}
	}
	if q.PerChannel() {
		q.Axis = int(table.QuantizedDimension())
	}
	return q
}

// meaning gives the quantisation that a tensor of a type has in a graph. Scales mean nothing on floats, and wide
// integers have them only as biases.
func (t *storedTensor) meaning(dtype tensor.DType) (*ir.Quantization, error) {
	isBias := (dtype == tensor.Int32 || dtype == tensor.Int64) && len(t.data) > 0
	isNarrow := dtype == tensor.Int8 || dtype == tensor.Uint8 || dtype == tensor.Int16
	q := t.quantization
	if q == nil || !isBias && !isNarrow {
		return nil, nil
	}
	if q.PerChannel() && len(t.shape) == 1 { // older converters give a bias the axis of its filter
		q = &ir.Quantization{Scales: q.Scales, ZeroPoints: q.ZeroPoints}
	}
	low, high := ops.IntegerRange(dtype)
	isBadScale := func(scale float32) bool { return !(scale >= 0 && scale <= math.MaxFloat32) }
	isBadPoint := func(point int) bool { return point < low || point > high }
	switch {
	case slices.ContainsFunc(q.Scales, isBadScale) || slices.ContainsFunc(q.ZeroPoints, isBadPoint):
		return nil, fault.Errorf(fault.ErrDamaged, "the tensor %q has an impossible scale or zero point", t.name)
	case q.PerChannel() && (!inRange(q.Axis, t.shape) || t.shape[q.Axis] != len(q.Scales)):
		return nil, fault.Errorf(fault.ErrDamaged, "the tensor %q has the shape %v, and %v", t.name, t.shape, q)
	case q.PerChannel() && len(t.data) == 0:
		return nil, fault.Errorf(fault.ErrUnsupported,
			"the tensor %q has %v, which only weights may have; %s", t.name, q, compileInstead)
	}
	return q, nil
}

// quantizationWriter writes equal tables and vectors once, since a small model's scales rival its weights.
type quantizationWriter struct {
	*flatbuffers.Builder
	tables map[ir.TypeKey]offset
	scales map[string]offset
	points map[string]offset
}

func newQuantizationWriter(b *flatbuffers.Builder) *quantizationWriter {
	return &quantizationWriter{
		Builder: b,
		tables:  map[ir.TypeKey]offset{},
		scales:  map[string]offset{},
		points:  map[string]offset{},
	}
}

// table gives 0 for a type that needs none.
func (w *quantizationWriter) table(t ir.Type) offset {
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
	if w.tables[key] != 0 {
		return w.tables[key]
	}
	scales := sharedVector(w, w.scales, q.Scales, flatbuffers.SizeFloat32, w.PrependFloat32)
	points := sharedVector(w, w.points, q.ZeroPoints, flatbuffers.SizeInt64, func(p int) { w.PrependInt64(int64(p)) })
	schema.QuantizationStart(w.Builder)
	schema.QuantizationAddScale(w.Builder, scales)
	schema.QuantizationAddZeroPoint(w.Builder, points)
	schema.QuantizationAddQuantizedDimension(w.Builder, int32(q.Axis))
	w.tables[key] = schema.QuantizationEnd(w.Builder)
	return w.tables[key]
}

// sharedVector gives 0 for no values. size is that of an element in the file.
func sharedVector[T any](w *quantizationWriter, known map[string]offset, values []T, size int, prepend func(T)) offset {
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
