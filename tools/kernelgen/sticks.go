package main

import (
	"fmt"
	"strings"
)

// stickBytes hold 64 codes of DLFLOAT16: two vectors of AVX-512, which convert to four of floats.
const stickBytes = 128

// The vector registers of the kernels on sticks.
const (
	codes vec = iota
	upperHalves
	lowerHalves
	largestCode
	largestFloat
	byteSwap
	quarterOrder
	codeMagnitude
	floatMagnitude
	upperGap
	roundAndRebias
	lowBound
	highBound
	// These are the first of two,
	firstFloats
	_
	secondFloats
	_
	roundedFloats
	_
	// and these the first of four.
	scales
	shifts = scales + 4
)

// stickKernels write the kernels that walk down a column of sticks. They need masks, and arithmetic on 16 bits.
type stickKernels struct {
	*generator
	x *x86
}

func (g *generator) sticks() string {
	x, isX86 := g.target.(*x86)
	if !isX86 || !x.wide {
		return "sticks: nil"
	}
	s := stickKernels{g, x}
	s.words("byteSwap", 0x0607040502030001, 0x0e0f0c0d0a0b0809)
	// Unpacking and packing work within each 16 bytes. These orders of the 8-byte quarters make up for that.
	s.words("beforeUnpacking", 0, 4, 1, 5, 2, 6, 3, 7)
	s.words("afterPacking", 0, 2, 4, 6, 1, 3, 5, 7)
	var maps strings.Builder
	for _, m := range []struct {
		name string
		body func()
	}{
		{"Add", s.binary(add)}, {"Sub", s.binary(sub)}, {"Mul", s.binary(mul)},
		{"Maximum", s.binary(atLeast)}, {"Minimum", s.binary(atMost)},
		{"Clamp", s.clamp}, {"MulAdd", s.mulAdd},
	} {
		fmt.Fprintf(&maps, "%s: %s,\n", m.name, g.function("Sticks"+m.name, "stickArgs", m.body))
	}
	return fmt.Sprintf(
		"sticks: &stickKernels{\ndecode: %s,\nencode: %s,\nmaps: [functionCount]func(*stickArgs){\n%s},\n}",
		g.function("SticksDecode", "stickArgs", s.decodeRows),
		g.function("SticksEncode", "stickArgs", s.encodeRows),
		maps.String())
}

func (s stickKernels) words(symbol string, words ...uint64) {
	for i, word := range words {
		s.x.data = append(s.x.data, fmt.Sprintf("DATA %s<>+%d(SB)/8, $0x%016x", symbol, i*wordBytes, word))
	}
	s.x.data = append(s.x.data, fmt.Sprintf("GLOBL %s<>(SB), RODATA|NOPTR, $%d", symbol, len(words)*wordBytes))
}

// do writes an instruction, with its operands in the assembler's order.
func (s stickKernels) do(mnemonic string, operands ...any) {
	var texts []string
	for _, operand := range operands {
		switch o := operand.(type) {
		case vec:
			texts = append(texts, s.x.v(o))
		case int:
			texts = append(texts, fmt.Sprintf("$%d", o))
		default:
			texts = append(texts, fmt.Sprint(o))
		}
	}
	s.emit("%s %s", mnemonic, strings.Join(texts, ", "))
}

// floatMask and codeMask have the columns of one vector of a row.
func floatMask(vector int) string { return fmt.Sprintf("K%d", 1+vector) }
func codeMask(half int) string    { return fmt.Sprintf("K%d", 5+half) }

const nonzeroMask = "K7"

// begin loads the masks and the constants.
func (s stickKernels) begin() {
	const bothHalves = 1<<halfBits + 1
	s.do("KMOVQ", s.field("columns"), codeMask(0))
	s.do("KSHIFTRQ", 2*s.lanes, codeMask(0), codeMask(1))
	for vector := range 4 {
		s.do("KSHIFTRQ", vector*s.lanes, codeMask(0), floatMask(vector))
	}
	table := s.table()
	s.broadcast(codeMagnitude, s.bits(table, ninf*bothHalves))
	s.broadcast(floatMagnitude, s.bits(table, magnitudeBits))
	s.broadcast(upperGap, s.bits(table, exponentGap>>halfBits*bothHalves))
	s.broadcast(roundAndRebias, s.bits(table, 1<<32+1<<(droppedBits-1)-exponentGap))
	s.do("VBROADCASTI32X4", "byteSwap<>(SB)", byteSwap)
	s.zero(largestCode)
	s.zero(largestFloat)
}

// pointer loads a field into a register of its own.
func (s stickKernels) pointer(field string) gpr {
	r := s.register()
	s.set(r, s.field(field))
	return r
}

// walk runs body for each half of each stick that has columns, and then leaves the largest magnitudes.
// The floats may be absent.
func (s stickKernels) walk(sticks []gpr, floats gpr, body func(half int)) {
	const page = 4096 // on lies the next plane, if planes are small, and the hardware does not fetch across pages
	rows, inPlane := s.pointer("rows"), s.pointer("firstRows")
	half := func(i int) {
		for _, stick := range sticks {
			s.do("PREFETCHT0", at(stick, page+s.bytes(i)))
		}
		body(i)
	}
	s.loop(rows, func() {
		half(0)
		s.ifSet(s.field("isWide"), func() { half(1) })
		if floats != "" {
			s.addMemory(floats, s.field("floatStride"))
		}
		for _, stick := range sticks {
			s.advance(stick, stickBytes)
		}
		samePlane := s.label()
		s.advance(inPlane, -1)
		s.branch(inPlane, false, samePlane)
		s.set(inPlane, s.field("planeRows"))
		for _, stick := range sticks {
			s.addMemory(stick, s.field("planeSkip"))
		}
		s.line(samePlane + ":")
	})
	s.shift(codes, largestCode, halfBits)
	s.compute(intMax, largestCode, largestCode, codes)
	s.saveLargest(largestCode, "largestCode")
	s.saveLargest(largestFloat, "largestFloat")
}

func (s stickKernels) saveLargest(v vec, field string) {
	for lanes := s.lanes / 2; lanes > 0; lanes /= 2 {
		s.do("VALIGND", lanes, v, v, codes)
		s.compute(intMax, v, v, codes)
	}
	s.emit("VMOVD X%d, %v", v, s.field(field))
}

func (s stickKernels) loadCodes(stick gpr, half int) {
	s.do("VMOVDQU16.Z", at(stick, s.bytes(half)), codeMask(half), codes)
	s.do("VPSHUFB", byteSwap, codes, codes)
}

func (s stickKernels) storeCodes(stick gpr, half int) {
	s.do("VPSHUFB", byteSwap, codes, codes)
	s.do("VMOVDQU16", codes, codeMask(half), at(stick, s.bytes(half)))
}

// copySigns gives magnitudes the signs of other 16-bit lanes.
func (s stickKernels) copySigns(to, from vec) {
	const firstOrSecondAndNotThird = 0xF4
	s.do("VPTERNLOGD", firstOrSecondAndNotThird, codeMagnitude, from, to)
}

// widen turns the codes into two vectors of floats. It works out their upper and lower halves apart.
func (s stickKernels) widen(to vec) {
	s.compute(bitAnd, upperHalves, codes, codeMagnitude)
	s.do("VPMAXUW", upperHalves, largestCode, largestCode)
	s.do("VPTESTMW", upperHalves, upperHalves, nonzeroMask)
	s.do("VPSRLW", halfBits-droppedBits, upperHalves, upperHalves)
	s.do("VPADDW.Z", upperGap, upperHalves, nonzeroMask, upperHalves)
	s.copySigns(upperHalves, codes)
	s.do("VPSLLW", droppedBits, codes, lowerHalves)
	s.do("VPUNPCKLWD", upperHalves, lowerHalves, to)
	s.do("VPUNPCKHWD", upperHalves, lowerHalves, to+1)
}

// narrow rounds the first floats into the codes. Packing saturates, which clamps magnitudes and keeps signs.
func (s stickKernels) narrow() {
	for i := range vec(2) {
		v := roundedFloats + i
		s.compute(bitAnd, v, firstFloats+i, floatMagnitude)
		s.compute(intMax, largestFloat, largestFloat, v)
		s.compute(intAdd, v, v, roundAndRebias)
		s.do("VPSRAD", droppedBits, v, v)
	}
	s.do("VPACKUSDW", roundedFloats+1, roundedFloats, codes)
	s.do("VPMINUW", codeMagnitude, codes, codes)
	s.do("VPACKSSDW", firstFloats+1, firstFloats, upperHalves)
	s.copySigns(codes, upperHalves)
}

func (s stickKernels) decodeRows() {
	s.begin()
	s.do("VMOVUPS", "beforeUnpacking<>(SB)", quarterOrder)
	from, to := s.pointer("first"), s.pointer("floats")
	s.walk([]gpr{from}, to, func(half int) {
		s.loadCodes(from, half)
		s.do("VPERMQ", codes, quarterOrder, codes)
		s.widen(firstFloats)
		for i := range 2 {
			s.do("VMOVUPS", firstFloats+vec(i), floatMask(2*half+i), at(to, s.bytes(2*half+i)))
		}
	})
}

func (s stickKernels) encodeRows() {
	s.begin()
	s.do("VMOVUPS", "afterPacking<>(SB)", quarterOrder)
	from, to := s.pointer("floats"), s.pointer("out")
	s.walk([]gpr{to}, from, func(half int) {
		for i := range 2 {
			s.do("VMOVUPS.Z", at(from, s.bytes(2*half+i)), floatMask(2*half+i), firstFloats+vec(i))
		}
		s.narrow()
		s.do("VPERMQ", codes, quarterOrder, codes)
		s.storeCodes(to, half)
	})
}

// mapRows computes from sticks to sticks. The order of the lanes does not matter here, since narrow undoes widen's.
func (s stickKernels) mapRows(inputs []string, compute func(x, y vec, vector int)) {
	sticks := []gpr{s.pointer("out")}
	for _, input := range inputs {
		sticks = append(sticks, s.pointer(input))
	}
	s.walk(sticks, "", func(half int) {
		for i, input := range sticks[1:] {
			s.loadCodes(input, half)
			s.widen([]vec{firstFloats, secondFloats}[i])
		}
		for i := range 2 {
			compute(firstFloats+vec(i), secondFloats+vec(i), 2*half+i)
		}
		s.narrow()
		s.storeCodes(sticks[0], half)
	})
}

func (s stickKernels) binary(op operation) func() {
	return func() {
		s.begin()
		s.mapRows([]string{"first", "second"}, func(x, y vec, _ int) {
			if op != atLeast && op != atMost {
				s.compute(op, x, x, y)
				return
			}
			// Both orders together give a zero the sign that the kernel on floats gives it.
			s.compute(op, roundedFloats, y, x)
			s.compute(op, x, x, y)
			s.compute(bitOr, x, x, roundedFloats)
		})
	}
}

func (s stickKernels) clamp() {
	s.begin()
	s.broadcast(lowBound, s.element("bounds", 0, floatBytes))
	s.broadcast(highBound, s.element("bounds", 1, floatBytes))
	s.mapRows([]string{"first"}, func(x, _ vec, _ int) {
		s.compute(atLeast, x, x, lowBound)
		s.compute(atMost, x, x, highBound)
	})
}

// mulAdd takes one stick of scales and one of shifts for all rows.
func (s stickKernels) mulAdd() {
	s.begin()
	second, third := s.pointer("second"), s.pointer("third")
	for half := range 2 {
		s.loadCodes(second, half)
		s.widen(scales + vec(2*half))
		s.loadCodes(third, half)
		s.widen(shifts + vec(2*half))
	}
	s.mapRows([]string{"first"}, func(x, _ vec, vector int) {
		s.fmaTo(x, x, scales+vec(vector), shifts+vec(vector))
	})
}
