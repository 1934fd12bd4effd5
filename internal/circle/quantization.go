package circle

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// This file reads a tensor's table of quantisation.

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

// widenNibbles makes int8 of weights that have 4 bits. The first of each two is the low half of its byte.
func (d *decoder) widenNibbles(t *storedTensor) {
	const nibbleBits = 4
	count := t.shape.Elements()
	if t.typeCode != schema.TypeINT4 || count < 1 || len(t.data) != (count+1)/2 || t.sparsity != nil {
		return
	}
	wide := make([]byte, d.afford(count, 1))
	for i := range wide {
		inHighHalf := t.data[i/2] << (nibbleBits * (1 - i%2))
		wide[i] = byte(int8(inHighHalf) >> nibbleBits)
	}
	t.typeCode, t.data = schema.TypeINT8, wide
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
