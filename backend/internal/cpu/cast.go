package cpu

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

type (
	integer interface {
		int8 | uint8 | int32 | int64
	}
	number interface{ integer | float32 | float64 }
	// conversion casts the elements that from holds.
	conversion func(to, from []byte)
)

// scalarWork is the work of an element that is computed without vectors.
const scalarWork = 2 * kernel.ElementWork

func (b binding) cast() device.Kernel {
	from, to := b.Inputs[0].DType, b.Outputs[0].DType
	var convert conversion
	switch to {
	case tensor.Bool:
		convert = conversionToTruths(from)
	case tensor.Float32:
		convert = conversionTo(from, convertPlainly[float32, float32], convertPlainly[float32, float64])
	case tensor.Float64:
		convert = conversionTo(from, convertPlainly[float64, float32], convertPlainly[float64, float64])
	case tensor.Int8, tensor.Uint8:
		convert = conversionTo(from, truncate[uint8, int32, float32], truncate[uint8, int32, float64])
	case tensor.Int32:
		convert = conversionTo(from, truncate[int32, int32, float32], truncate[int32, int32, float64])
	case tensor.Int64:
		convert = conversionTo(from, truncate[int64, int64, float32], truncate[int64, int64, float64])
	}
	if convert == nil {
		return nil
	}
	return b.parallel(b.Outputs[0].Shape.Elements(), scalarWork, func(_ *kernel.Worker, first, end int) {
		convert(b.out[0].Bytes()[first*to.Size():], b.in[0].Bytes()[first*from.Size():end*from.Size()])
	})
}

func conversionTo[To number](from tensor.DType, of32 func([]To, []float32), of64 func([]To, []float64)) conversion {
	switch from {
	case tensor.Bool:
		return onBytes(fromTruths[To])
	case tensor.Int8:
		return onBytes(convertPlainly[To, int8])
	case tensor.Uint8:
		return onBytes(convertPlainly[To, uint8])
	case tensor.Int32:
		return onBytes(convertPlainly[To, int32])
	case tensor.Int64:
		return onBytes(convertPlainly[To, int64])
	case tensor.Float32:
		return onBytes(of32)
	case tensor.Float64:
		return onBytes(of64)
	}
	return nil
}

func conversionToTruths(from tensor.DType) conversion {
	switch from {
	case tensor.Int8, tensor.Uint8:
		return onBytes(toTruths[uint8])
	case tensor.Int32:
		return onBytes(toTruths[int32])
	case tensor.Int64:
		return onBytes(toTruths[int64])
	case tensor.Float32:
		return onBytes(toTruths[float32])
	case tensor.Float64:
		return onBytes(toTruths[float64])
	}
	return nil
}

func toTruths[From number](to []uint8, from []From) {
	to = to[:len(from)]
	for i, x := range from {
		var truth uint8
		if x != 0 {
			truth = 1
		}
		to[i] = truth
	}
}

func onBytes[To, From number](convert func([]To, []From)) conversion {
	return func(to, from []byte) { convert(tensors.Cast[To](to), tensors.Cast[From](from)) }
}

func convertPlainly[To, From number](to []To, from []From) {
	to = to[:len(from)]
	for i, x := range from {
		to[i] = To(x)
	}
}

func fromTruths[To number](to []To, from []byte) {
	to = to[:len(from)]
	for i, x := range from {
		const roundUp, byteBits = math.MaxUint8, 8
		to[i] = To((int32(x) + roundUp) >> byteBits) // 1 for any byte but 0, without a branch
	}
}

// truncate goes by way of a wide integer. What does not fit that becomes its least value, as in TensorFlow on x86.
func truncate[To integer, Wide int32 | int64, From float32 | float64](to []To, from []From) {
	least := int64(math.MinInt64)
	if int64(Wide(least)) != least {
		least = math.MinInt32
	}
	bound := -From(least)
	to = to[:len(from)]
	for i, x := range from {
		if x >= -bound && x < bound {
			to[i] = To(Wide(x))
		} else {
			to[i] = To(least)
		}
	}
}
