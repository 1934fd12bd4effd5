package main

// integerVX is the vector facility of z14. It has no dot product of bytes, and converts only integers of 64 bits.
type integerVX struct {
	*vx
	unmasked
}

func newIntegerVX() integerVX {
	z := newVX()
	return integerVX{z, unmasked{z}}
}

func (z integerVX) indexed(base, index gpr, offset int) mem {
	return indexedByRegister(base, index, offset)
}

func (z integerVX) loadBytes(v vec, m mem, size int, signed bool) {
	unpack := either(signed, "VUPH", "VUPLH")
	z.emit("%s %v, V%d", either(size == halfSize, "VLREPG", "VLREPF"), m, v)
	z.emit("%sB V%d, V%d", unpack, v, v)
	if size == laneSize {
		z.emit("%sH V%d, V%d", unpack, v, v)
	}
}

func (z integerVX) storeBytes(vectors []vec, m mem, helpers vec) {
	for i, v := range vectors {
		z.toStored(v, helpers)
		z.emit("VPKF V%d, V%d, V%d", v, v, v)
		z.emit("VPKH V%d, V%d, V%d", v, v, v)
		z.emit("VSTEF $0, V%d, %v", v, m.plus(i*z.lanes))
	}
}

func (z integerVX) addQuads(_, _, _ vec) { panic("s390x has no dot product of bytes") }

func (z integerVX) addPairs(sum, inputs, weights, _ vec) {
	z.emit("VMAEH V%d, V%d, V%d, V%d", inputs, weights, sum, sum)
	z.emit("VMAOH V%d, V%d, V%d, V%d", inputs, weights, sum, sum)
}

// addProducts multiplies the lower halves, which are the odd ones.
func (z integerVX) addProducts(sum, inputs, weights vec) {
	z.emit("VMAOH V%d, V%d, V%d, V%d", inputs, weights, sum, sum)
}

func (z integerVX) multiply(to, a, b vec) { z.emit("VMLF V%d, V%d, V%d", a, b, to) }

func (z integerVX) shiftDown(v, counts, _ vec) {
	const word = 2
	z.encode("vesravf", 0x7A, [3]byte{0, 0, word}, "", v, v, counts)
}

// toFloats goes through float64, which holds each integer exactly, and so rounds once.
func (z integerVX) toFloats(v, helper vec) {
	const long = 3
	z.emit("VUPHF V%d, V%d", v, helper)
	z.emit("VUPLF V%d, V%d", v, v)
	for _, half := range []vec{helper, v} {
		z.encode("vcdgb", 0xC3, [3]byte{0, 0, long}, ",0,0", half, half)
		z.encode("vflrd", 0xC5, [3]byte{0, 0, long}, ",0,0", half, half)
		z.emit("VESRLG $32, V%d, V%d", half, half)
	}
	z.emit("VPKG V%d, V%d, V%d", helper, v, v)
}

// toIntegers adds a float so large that the sum has no fraction. The bits of that sum count up from the float's.
func (z integerVX) toIntegers(vectors []vec, helpers vec, clamp clampFields) {
	const passOverNaN = 4
	floor, rounder := helpers, helpers+1
	z.broadcast(floor, clamp("floor"))
	z.broadcast(rounder, clamp("rounder"))
	for _, v := range vectors {
		z.encode("vfmaxsb", 0xEF, [3]byte{0, passOverNaN << 4, short}, ",4", v, v, floor)
		z.compute(add, v, v, rounder)
		z.emit("VSF V%d, V%d, V%d", rounder, v, v)
	}
}
