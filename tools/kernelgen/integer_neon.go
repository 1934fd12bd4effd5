package main

// integerNEON is Advanced SIMD. Only its kernels of quads need the dot product, and their inputs are signed.
type integerNEON struct {
	*neon
	unmasked
}

func newIntegerNEON() integerNEON {
	n := newNEON()
	return integerNEON{n, unmasked{n}}
}

func (n integerNEON) indexed(base, index gpr, offset int) mem {
	n.emit("ADD %s, %s, R15", index, base)
	return at("R15", offset)
}

// lanewise writes an instruction on three vectors of four lanes.
func (n integerNEON) lanewise(base uint32, mnemonic string, to, a, b vec) {
	n.word(base, to, a, b, "%s v%d.4s, v%d.4s, v%d.4s", mnemonic, to, a, b)
}

func (n integerNEON) loadBytes(v vec, m mem, size int, signed bool) {
	const unsignedBit = 1 << 29
	var sign uint32
	if !signed {
		sign = unsignedBit
	}
	mnemonic := either(signed, "sxtl", "uxtl")
	n.emit("%s %v, F%d", either(size == halfSize, "FMOVD", "FMOVS"), m, v)
	n.word(0x0F08A400|sign, v, v, 0, "%s v%d.8h, v%d.8b", mnemonic, v, v)
	if size == laneSize {
		n.word(0x0F10A400|sign, v, v, 0, "%s v%d.4s, v%d.4h", mnemonic, v, v)
	}
}

func (n integerNEON) storeBytes(vectors []vec, m mem, helpers vec) {
	for i, v := range vectors {
		n.toStored(v, helpers)
		n.word(0x0E612800, v, v, 0, "xtn v%d.4h, v%d.4s", v, v)
		n.word(0x0E212800, v, v, 0, "xtn v%d.8b, v%d.8h", v, v)
		n.emit("FMOVS F%d, %v", v, m.plus(i*n.lanes))
	}
}

func (n integerNEON) addQuads(sum, inputs, weights vec) {
	n.word(0x4E809400, sum, inputs, weights, "sdot v%d.4s, v%d.16b, v%d.16b", sum, inputs, weights)
}

func (n integerNEON) addPairs(sum, inputs, weights, helper vec) {
	upper := helper + 1
	n.word(0x0E60C000, helper, inputs, weights, "smull v%d.4s, v%d.4h, v%d.4h", helper, inputs, weights)
	n.word(0x4E60C000, upper, inputs, weights, "smull2 v%d.4s, v%d.8h, v%d.8h", upper, inputs, weights)
	n.lanewise(0x4EA0BC00, "addp", helper, helper, upper)
	n.compute(intAdd, sum, sum, helper)
}

func (n integerNEON) addProducts(sum, inputs, weights vec) {
	n.lanewise(0x4EA09400, "mla", sum, inputs, weights)
}

func (n integerNEON) multiply(to, a, b vec) { n.lanewise(0x4EA09C00, "mul", to, a, b) }

func (n integerNEON) shiftDown(v, counts, helper vec) {
	n.word(0x6EA0B800, helper, counts, 0, "neg v%d.4s, v%d.4s", helper, counts)
	n.lanewise(0x4EA04400, "sshl", v, v, helper)
}

func (n integerNEON) toFloats(v, _ vec) { n.word(0x4E21D800, v, v, 0, "scvtf v%d.4s, v%d.4s", v, v) }

func (n integerNEON) toIntegers(vectors []vec, floor vec, clamp clampFields) {
	n.broadcast(floor, clamp("floor"))
	for _, v := range vectors {
		n.lanewise(0x4E20C400, "fmaxnm", v, v, floor)
		n.word(0x4E21A800, v, v, 0, "fcvtns v%d.4s, v%d.4s", v, v)
	}
}
