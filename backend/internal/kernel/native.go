package kernel

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"
)

// The native kernels convert eight elements at a time, and four times that in a turn of their loop.
const (
	nativeOctet = 8
	nativeTurn  = 4 * nativeOctet
)

// nativeConversions are kernels around the instructions that come with NNPA: VCRNF, VCLFNH and VCLFNL.
// They have never run on a machine that has those, so they are not taken on trust.
type nativeConversions struct {
	encode, decode func(*mapArgs)
	// objection says why they must not be used, or gives "".
	objection func() string
}

// offerNative gives a set such kernels. They are held against the portable code before their first use,
// and without the facility they are never executed.
func (s *Set) offerNative(hasFacility bool, encode, decode func(*mapArgs)) {
	trial := *s
	trial.native = &nativeConversions{encode, decode, func() string { return "" }}
	s.native = &nativeConversions{encode, decode, sync.OnceValue(func() string {
		if !hasFacility {
			return "this machine lacks them"
		}
		return disagreement(&Worker{Set: &trial})
	})}
}

// convertsNatively reports whether rows of a length go to the native kernels.
func (s *Set) convertsNatively(columns int) bool {
	return s.native != nil && columns%nativeOctet == 0 && s.native.objection() == ""
}

// Conversions says in words which code converts to and from DLFLOAT16.
func (s *Set) Conversions() string {
	const instructions = "VCRNF, VCLFNH and VCLFNL"
	switch {
	case s.native == nil:
		return fmt.Sprintf("%s kernels", s.name)
	case s.native.objection() != "":
		return fmt.Sprintf("%s kernels, and not %s, since %s", s.name, instructions, s.native.objection())
	}
	return instructions + ", which agree with the portable code"
}

// converter is the conversions of a Worker.
type converter interface {
	Encode(to Halves, from Operand, rows, columns int) float32
	Decode(to Operand, from Halves, rows, columns int) uint16
}

// trialColumns takes both loops of a kernel.
const trialColumns = nativeTurn + nativeOctet

// disagreement describes the first result that is not the portable code's, or gives "".
// It tries every code and each border between two, and then what is beyond the range, in each lane.
func disagreement(c converter) string {
	var codes []uint16
	var floats []float32
	for code := range uint16(NINF) {
		const halfUnit = 1 << (droppedBits - 1)
		tie := (uint32(code)+exponentGap)<<droppedBits + halfUnit
		codes = append(codes, code, code|signBit)
		sign := uint32(code%2) * floatSignBit
		floats = append(floats, math.Float32frombits(sign|(tie-1)), math.Float32frombits(sign|tie))
	}
	last := len(floats) - 1 // that tie rounds up to NINF
	faults := []string{decodingFault(c, codes), encodingFault(c, floats[:last])}
	infinity, nan := float32(math.Inf(1)), float32(math.NaN())
	edges := []float32{0, math.SmallestNonzeroFloat32, 1e-20, 0x1p-31, floats[last], math.MaxFloat32, infinity, nan}
	for lane := range trialColumns {
		for _, x := range edges {
			faults = append(faults, encodingFault(c, inLane(lane, x)), encodingFault(c, inLane(lane, -x)))
		}
		faults = append(faults, decodingFault(c, inLane[uint16](lane, NINF)))
		faults = append(faults, decodingFault(c, inLane[uint16](lane, signBit|NINF)))
	}
	return cmp.Or(faults...)
}

// inLane gives one element after some zeros.
func inLane[T any](lane int, x T) []T { return append(make([]T, lane), x) }

// inRows adds zeros up to whole rows.
func inRows[T any](elements []T) (padded []T, rows int) {
	rows = ceilDiv(len(elements), trialColumns)
	return slices.Concat(elements, make([]T, rows*trialColumns-len(elements))), rows
}

func encodingFault(c converter, floats []float32) string {
	floats, rows := inRows(floats)
	halves := make([]byte, halfBytes*len(floats))
	largest := c.Encode(Halves{halves, halfBytes * trialColumns}, Matrix(floats, trialColumns), rows, trialColumns)
	var wantLargest uint32
	for i, x := range floats {
		got, want := binary.BigEndian.Uint16(halves[halfBytes*i:]), ToDLFloat(x)
		bothNINF := got&want&NINF == NINF // its sign means nothing
		if got != want && !bothNINF {
			return fmt.Sprintf("they make %#04x of %g, and not %#04x", got, x, want)
		}
		wantLargest = max(wantLargest, math.Float32bits(x)&^floatSignBit)
	}
	if math.Float32bits(largest) != wantLargest {
		return fmt.Sprintf("they give %g as the largest number, and not %g", largest, math.Float32frombits(wantLargest))
	}
	return ""
}

func decodingFault(c converter, codes []uint16) string {
	codes, rows := inRows(codes)
	var halves []byte
	var wantLargest uint16
	for _, code := range codes {
		halves = binary.BigEndian.AppendUint16(halves, code)
		wantLargest = max(wantLargest, code&^signBit)
	}
	floats := make([]float32, len(codes))
	largest := c.Decode(Matrix(floats, trialColumns), Halves{halves, halfBytes * trialColumns}, rows, trialColumns)
	for i, code := range codes {
		if want := FromDLFloat(code); math.Float32bits(floats[i]) != math.Float32bits(want) {
			return fmt.Sprintf("they make %g of %#04x, and not %g", floats[i], code, want)
		}
	}
	if largest != wantLargest {
		return fmt.Sprintf("they give %#04x as the largest code, and not %#04x", largest, wantLargest)
	}
	return ""
}
