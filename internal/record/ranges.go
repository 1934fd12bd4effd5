package record

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Extent gives the least and the most of a tensor's finite values, and allocates nothing.
// The least is above the most if there are none, or if they are not integers or floats of 32 or 64 bits.
func Extent(t *tensor.Tensor) (least, most float64) {
	switch t.DType() {
	case tensor.Float32:
		return extentOf[float32](t)
	case tensor.Float64:
		return extentOf[float64](t)
	case tensor.Int8:
		return extentOf[int8](t)
	case tensor.Int16:
		return extentOf[int16](t)
	case tensor.Int32:
		return extentOf[int32](t)
	case tensor.Int64:
		return extentOf[int64](t)
	case tensor.Uint8:
		return extentOf[uint8](t)
	case tensor.Uint16:
		return extentOf[uint16](t)
	case tensor.Uint32:
		return extentOf[uint32](t)
	default:
		return math.Inf(1), math.Inf(-1)
	}
}

type number interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

func extentOf[T number](t *tensor.Tensor) (least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for _, element := range tensors.Cast[T](t.Bytes()) {
		x := float64(element)
		if x < least && !math.IsInf(x, 0) {
			least = x
		}
		if x > most && !math.IsInf(x, 0) {
			most = x
		}
	}
	return least, most
}

// Near gives the values that lie beyond the range by no more than a margin, in widths of the range.
// A range of one value is as wide as that value is large.
func (r Range) Near(margin float64) (low, high float64) {
	width := r.Max - r.Min
	if width == 0 {
		width = math.Abs(r.Max)
	}
	return r.Min - float64(margin*width), r.Max + float64(margin*width)
}

// FarOutside gives a finite value of a tensor that is not near the range, if there is one.
func (r Range) FarOutside(t *tensor.Tensor, margin float64) (value float64, found bool) {
	low, high := r.Near(margin)
	least, most := Extent(t)
	if most > high {
		return most, true
	}
	return least, least < low
}
