package kernel

import (
	"encoding/binary"
	"math"
)

// DLFLOAT16 has a sign, 6 bits of exponent and 9 of fraction.
// It has no subnormal numbers, and one code for both NaN and infinity.
const (
	// NINF is the magnitude of that code.
	NINF      = 0x7FFF
	signBit   = 0x8000
	halfBytes = 2

	floatSignBit = 1 << 31
	// droppedBits is how many more bits of fraction a float32 has.
	droppedBits = 23 - 9
	// exponentGap is the difference between the two biases, in the exponent's place.
	exponentGap = (127 - 31) << 9
)

// ToDLFloat rounds to the nearest DLFLOAT16, and ties away from zero.
func ToDLFloat(x float32) uint16 {
	const halfUnit = 1 << (droppedBits - 1)
	bits := math.Float32bits(x)
	magnitude := int(bits&^floatSignBit+halfUnit)>>droppedBits - exponentGap
	return uint16(bits>>16)&signBit | uint16(min(max(magnitude, 0), NINF))
}

// The operands of a conversion's kernel.
const (
	outputSide = iota
	inputSide
)

// FromDLFloat is exact. NINF gives NaN.
func FromDLFloat(code uint16) float32 {
	sign := uint32(code&signBit) << 16
	switch magnitude := uint32(code &^ signBit); magnitude {
	case 0:
		return math.Float32frombits(sign)
	case NINF:
		return float32(math.NaN())
	default:
		return math.Float32frombits(sign | (magnitude+exponentGap)<<droppedBits)
	}
}

// Overflows reports whether a magnitude that Encode gave became NINF.
func Overflows(largest float32) bool { return ToDLFloat(largest) == NINF }

// Halves is a matrix of big-endian DLFLOAT16. Its stride is in bytes.
type Halves struct {
	Data   []byte
	Stride int
}

// hold keeps the matrices of a conversion off the stack.
func (w *Worker) hold(floats Operand, halves Halves) {
	w.operands[0] = floats
	w.halves = halves
}

// convert runs a conversion over the whole vectors of each row. It gives their columns, and the largest total.
func (w *Worker) convert(
	kernel func(*mapArgs), floatSide int, floats Operand, halves Halves, rows, columns int,
) (done int, largest uint32) {
	done = columns &^ (w.lanes - 1)
	if kernel == nil || done == 0 || rows == 0 {
		return 0, 0
	}
	w.hold(floats, halves)
	a := &w.mapArgs
	a.rows = rows
	a.vectors = done / w.lanes
	a.turns = done / nativeTurn
	a.singles = done % nativeTurn / nativeOctet
	floatsAt := address(floats.Data, extent(rows, floats.Stride, done))
	halvesAt := address(halves.Data, extent(rows, halves.Stride, halfBytes*done))
	a.bind(floatSide, floatsAt, floatBytes*w.lanes, floatBytes*floats.Stride)
	a.bind(1-floatSide, halvesAt, halfBytes*w.lanes, halves.Stride)
	kernel(a)
	for _, lane := range a.total[:w.lanes] {
		largest = max(largest, math.Float32bits(lane))
	}
	return done, largest
}

// Encode converts a matrix to DLFLOAT16, and gives the largest magnitude in it, which is NaN if an element is.
func (w *Worker) Encode(to Halves, from Operand, rows, columns int) float32 {
	if w.takesAsSticks(to, rows, columns) {
		w.hold(from, to)
		return w.encodeSticks(to.asSticks(rows), from.Data, from.Stride, rows, columns)
	}
	kernel := w.encode
	if w.convertsNatively(columns) {
		kernel = w.native.encode
	}
	done, largest := w.convert(kernel, inputSide, from, to, rows, columns)
	for row := 0; done < columns && row < rows; row++ {
		for column := done; column < columns; column++ {
			x := from.Data[row*from.Stride+column]
			largest = max(largest, math.Float32bits(x)&^floatSignBit)
			binary.BigEndian.PutUint16(to.Data[row*to.Stride+halfBytes*column:], ToDLFloat(x))
		}
	}
	return math.Float32frombits(largest)
}

// Decode converts a matrix from DLFLOAT16, and gives the largest magnitude among its codes.
func (w *Worker) Decode(to Operand, from Halves, rows, columns int) uint16 {
	if w.takesAsSticks(from, rows, columns) {
		w.hold(to, from)
		largest := w.decodeSticks(to.Data, to.Stride, from.asSticks(rows), rows, columns)
		if largest != NINF {
			return largest
		}
	}
	kernel := w.decode
	if w.convertsNatively(columns) {
		kernel = w.native.decode
	}
	done, shifted := w.convert(kernel, outputSide, to, from, rows, columns)
	largest := uint16(shifted >> 16)
	if largest == NINF {
		done = 0 // the vector code takes it for a number
	}
	for row := 0; done < columns && row < rows; row++ {
		for column := done; column < columns; column++ {
			code := binary.BigEndian.Uint16(from.Data[row*from.Stride+halfBytes*column:])
			largest = max(largest, code&^signBit)
			to.Data[row*to.Stride+column] = FromDLFloat(code)
		}
	}
	return largest
}
