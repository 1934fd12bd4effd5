package kernel

import (
	"encoding/binary"
	"math"
)

// DLFLOAT16 has a sign, 6 bits of exponent and 9 of fraction. It has no subnormal numbers, and one code for NaN and infinity.
const (
	// NINF is the magnitude of that code.
	NINF        = 0x7FFF
	signBit     = 0x8000
	exponentGap = 0xC000
)

// ToDLFloat rounds to the nearest DLFLOAT16, and ties away from zero.
func ToDLFloat(x float32) uint16 {
	bits := math.Float32bits(x)
	magnitude := int(bits&^(1<<31)+0x2000)>>14 - exponentGap
	return uint16(bits>>16)&signBit | uint16(min(max(magnitude, 0), NINF))
}

// FromDLFloat is exact. NINF gives NaN.
func FromDLFloat(code uint16) float32 {
	sign := uint32(code&signBit) << 16
	switch magnitude := uint32(code &^ signBit); magnitude {
	case 0:
		return math.Float32frombits(sign)
	case NINF:
		return float32(math.NaN())
	default:
		return math.Float32frombits(sign | (magnitude+exponentGap)<<14)
	}
}

// Overflows reports whether a magnitude that Encode gave became NINF.
func Overflows(largest float32) bool { return ToDLFloat(largest) == NINF }

// Halves is a matrix of big-endian DLFLOAT16. Its stride is in bytes.
type Halves struct {
	Data   []byte
	Stride int
}

// convert runs a conversion over the whole vectors of each row. It gives their columns, and the largest total.
func (w *Worker) convert(kernel func(*mapArgs), floatSide int, floats Operand, halves Halves, rows, columns int) (done int, largest uint32) {
	a := &w.mapArgs
	if done = columns &^ (w.lanes - 1); kernel == nil || done == 0 || rows == 0 {
		return 0, 0
	}
	w.operands[0], w.halves = floats, halves // keeps them off the stack
	a.rows, a.vectors = rows, done/w.lanes
	a.bind(floatSide, address(floats.Data, extent(rows, floats.Stride, done)), 4*w.lanes, 4*floats.Stride)
	a.bind(1-floatSide, address(halves.Data, extent(rows, halves.Stride, 2*done)), 2*w.lanes, halves.Stride)
	kernel(a)
	for _, lane := range a.total[:w.lanes] {
		largest = max(largest, math.Float32bits(lane))
	}
	return done, largest
}

// Encode converts a matrix to DLFLOAT16, and gives the largest magnitude in it, which is NaN if an element is.
func (w *Worker) Encode(to Halves, from Operand, rows, columns int) float32 {
	done, largest := w.convert(w.encode, 1, from, to, rows, columns)
	for row := 0; done < columns && row < rows; row++ {
		for column := done; column < columns; column++ {
			x := from.Data[row*from.Stride+column]
			largest = max(largest, math.Float32bits(x)&^(1<<31))
			binary.BigEndian.PutUint16(to.Data[row*to.Stride+2*column:], ToDLFloat(x))
		}
	}
	return math.Float32frombits(largest)
}

// Decode converts a matrix from DLFLOAT16, and gives the largest magnitude among its codes.
func (w *Worker) Decode(to Operand, from Halves, rows, columns int) uint16 {
	done, shifted := w.convert(w.decode, 0, to, from, rows, columns)
	largest := uint16(shifted >> 16)
	if largest == NINF {
		done = 0 // the vector code takes it for a number
	}
	for row := 0; done < columns && row < rows; row++ {
		for column := done; column < columns; column++ {
			code := binary.BigEndian.Uint16(from.Data[row*from.Stride+2*column:])
			largest, to.Data[row*to.Stride+column] = max(largest, code&^signBit), FromDLFloat(code)
		}
	}
	return largest
}
