package main

import "fmt"

// integerX86 is AVX-512 with VNNI, or AVX2. Of the latter's kernels, only those of quads need AVX-VNNI.
// None uses VPMADDUBSW, whose sums saturate.
type integerX86 struct {
	*x86
	// masked says that K1 has the mask of an edge, and K2 the part of it for the next load or store.
	masked bool
	// isShuffled says that the lanes are in the order that packing undoes.
	isShuffled bool
}

const byteOrder = "byteOrder<>"

func newIntegerX86(x *x86) *integerX86 {
	// Packing works within each 16 bytes, and leaves there a word from each vector. This puts the words in order.
	parts := x.lanes / blockVectors
	for word := range x.lanes {
		source := word%parts*blockVectors + word/parts
		x.data = append(x.data, fmt.Sprintf("DATA %s+%d(SB)/4, $%d", byteOrder, laneSize*word, source))
	}
	x.data = append(x.data, fmt.Sprintf("GLOBL %s(SB), RODATA|NOPTR, $%d", byteOrder, laneSize*x.lanes))
	return &integerX86{x86: x}
}

// indexedByRegister is the spelling of x86 and s390x, whose addresses may have an index.
func indexedByRegister(base, index gpr, offset int) mem {
	return mem{index + "*1", at(base, offset).String()}
}

func (x *integerX86) indexed(base, index gpr, offset int) mem {
	return indexedByRegister(base, index, offset)
}

func (x *integerX86) masksEdges() bool { return x.wide }

func (x *integerX86) atEdge(mask mem, body func()) {
	if x.wide {
		x.emit("KMOVQ %v, K1", mask)
		x.masked = true
	}
	body()
	x.masked = false
}

func (x *integerX86) from(element int) {
	if x.masked {
		x.emit("KSHIFTRQ $%d, K1, K2", element)
	}
}

func (x *integerX86) loadElements(v vec, m mem, size int) {
	if x.masked {
		x.emit("VMOVDQU%d.Z %v, K2, %s", 8*size, m, x.v(v))
	} else {
		x.load(v, m)
	}
}

func (x *integerX86) storeElements(v vec, m mem, size int) {
	if x.masked {
		x.emit("VMOVDQU%d %s, K2, %v", 8*size, x.v(v), m)
	} else {
		x.store(v, m)
	}
}

func (x *integerX86) loadBytes(v vec, m mem, size int, signed bool) {
	mnemonic := either(signed, "VPMOVSXB", "VPMOVZXB") + either(size == halfSize, "W", "D")
	if x.masked {
		x.emit("%s.Z %v, K2, %s", mnemonic, m, x.v(v))
	} else {
		x.emit("%s %v, %s", mnemonic, m, x.v(v))
	}
}

// binary emits an instruction with its operands in Intel's order.
func (x *integerX86) binary(mnemonic string, to, a, b vec) {
	x.emit("%s %s, %s, %s", mnemonic, x.v(b), x.v(a), x.v(to))
}

func (x *integerX86) prepareBytes(helpers vec, clamp clampFields) {
	x.broadcast(helpers, clamp("lowHalves"))
	x.broadcast(helpers+1, clamp("lowBytes"))
	x.emit("VMOVUPS %s(SB), %s", byteOrder, x.v(helpers+2))
}

// storeBytes packs the distances from the lower bound, so that saturation applies that bound.
func (x *integerX86) storeBytes(vectors []vec, m mem, helpers vec) {
	lowHalves, lowBytes, order := helpers, helpers+1, helpers+2
	first, last := vectors[0], vectors[0]
	for i := 0; i < len(vectors); i += 2 {
		last = vectors[i]
		x.binary("VPACKSSDW", last, last, vectors[min(i+1, len(vectors)-1)])
		x.binary("VPSUBSW", last, last, lowHalves)
	}
	x.binary("VPACKUSWB", first, first, last)
	if !x.isShuffled {
		x.binary("VPERMD", first, order, first)
	}
	x.binary("VPADDB", first, first, lowBytes)
	bytes := len(vectors) * x.lanes
	register := fmt.Sprintf("%s%d", map[int]string{8: "X", 16: "X", 32: "Y", 48: "Z", 64: "Z"}[bytes], first)
	switch {
	case x.masked:
		x.emit("VMOVDQU8 %s, K1, %v", register, m)
	case bytes == wordBytes:
		x.emit("VMOVQ %s, %v", register, m)
	default:
		x.emit("VMOVUPS %s, %v", register, m)
	}
}

func (x *integerX86) addQuads(sum, inputs, weights vec) {
	if x.wide {
		x.binary("VPDPBUSD", sum, inputs, weights)
		return
	}
	// Go's assembler has only the form of AVX-512.
	const escape, noIndex, length256, prefix66, code = 0xc4, 1 << 6, 1 << 2, 1, 0x50
	x.encoded([]byte{
		escape,
		inverted(sum, 3)<<7 | noIndex | inverted(weights, 3)<<5 | map0F38,
		byte(^inputs&15)<<3 | length256 | prefix66,
		code,
		betweenRegisters | byte(sum&7)<<3 | byte(weights&7),
	}, "{vex} vpdpbusd ymm%d,ymm%d,ymm%d", sum, inputs, weights)
}

func (x *integerX86) addPairs(sum, inputs, weights, helper vec) {
	if x.wide {
		x.binary("VPDPWSSD", sum, inputs, weights)
		return
	}
	x.binary("VPMADDWD", helper, inputs, weights)
	x.compute(intAdd, sum, sum, helper)
}

// addProducts relies on the upper halves of the inputs, which are zero.
func (x *integerX86) addProducts(sum, inputs, weights vec) { x.addPairs(sum, inputs, weights, inputs) }

func (x *integerX86) multiply(to, a, b vec)      { x.binary("VPMULLD", to, a, b) }
func (x *integerX86) shiftDown(v, counts, _ vec) { x.binary("VPSRAVD", v, v, counts) }
func (x *integerX86) toFloats(v, _ vec)          { x.emit("VCVTDQ2PS %s, %s", x.v(v), x.v(v)) }

// toIntegers needs no bound: what does not fit gives the lowest integer.
func (x *integerX86) toIntegers(vectors []vec, _ vec, _ clampFields) {
	for _, v := range vectors {
		x.emit("VCVTPS2DQ %s, %s", x.v(v), x.v(v))
	}
}

// lookUp writes the kernel of a table of 256 bytes, which needs AVX-512 VBMI.
func (x *integerX86) lookUp(g integers) {
	const table, quarters = byteHelpers + 3, 4
	const indices, lower = 0, 1
	g.function("Table", "intMapArgs", func() {
		g.set(g.spare, g.field("table"))
		for i := range quarters {
			g.load(table+vec(i), at(g.spare, g.bytes(i)))
		}
		rowKernel{integers: g, sizes: []int{byteSize, byteSize}}.write(func(k rowKernel) {
			x.loadElements(indices, k.place(1, 0), byteSize)
			x.emit("VPMOVB2M %s, K3", x.v(indices))
			x.emit("VMOVAPS %s, %s", x.v(indices), x.v(lower))
			x.binary("VPERMI2B", lower, table, table+1)
			x.binary("VPERMI2B", indices, table+2, table+3)
			x.emit("VMOVDQU8 %s, K3, %s", x.v(indices), x.v(lower))
			x.storeElements(lower, k.place(0, 0), byteSize)
		})
	})
}
