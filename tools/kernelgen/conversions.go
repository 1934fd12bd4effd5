package main

import "fmt"

const (
	// droppedBits is how many more bits of fraction a float32 has than a DLFLOAT16.
	droppedBits = fractionBits - 9
	// exponentGap is the difference between the two biases, in the place of a float32's exponent.
	exponentGap = (127 - 31) << fractionBits
	// halfBits is the size of a DLFLOAT16, and ninf its largest magnitude.
	halfBits = 16
	ninf     = 0x7FFF
)

// The vector registers of a conversion. Its constants follow them.
const (
	largestMagnitude vec = iota
	halvesHelper
	original
	magnitude
	converted
	firstConstant
)

// conversions go between float32 and big-endian DLFLOAT16.
// Each leaves the largest magnitude that it met in the total.
func (g *generator) conversions() string {
	encode := g.function("Encode", "mapArgs", g.encode)
	decode := g.function("Decode", "mapArgs", g.decode)
	if z, isVX := g.target.(*vx); isVX {
		z.nativeConversions(g)
	}
	return fmt.Sprintf("encode: %s, decode: %s", encode, decode)
}

func (g *generator) encode() {
	encode := g.encoder()
	g.convertRows(true, func(to, from mem) {
		g.load(original, from)
		encode()
		g.storeHalves(converted, to, halvesHelper)
	})
}

// encoder gives a function that rounds the original floats into the lower halves of converted.
func (g *generator) encoder() func() {
	const halfUnit = 1 << (droppedBits - 1)
	constant := g.constantLoader()
	mask := constant(magnitudeBits)
	roundAndRebias := constant(1<<32 + halfUnit - exponentGap)
	lowest := constant(0)
	highest := constant(ninf << droppedBits)
	return func() {
		sign := g.splitSign(mask)
		g.shift(sign, sign, -halfBits)
		g.compute(intAdd, converted, magnitude, roundAndRebias)
		g.compute(intMax, converted, converted, lowest)
		g.compute(intMin, converted, converted, highest)
		g.shift(converted, converted, -droppedBits)
		g.compute(bitOr, converted, converted, sign)
	}
}

func (g *generator) decode() {
	decode := g.decoder()
	g.convertRows(false, func(to, from mem) {
		g.loadHalves(original, from, halvesHelper)
		decode()
		g.store(converted, to)
	})
}

// decoder gives a function that turns the upper halves of the original into converted floats.
func (g *generator) decoder() func() {
	constant := g.constantLoader()
	mask := constant(magnitudeBits)
	rebias := constant(exponentGap)
	return func() {
		sign := g.splitSign(mask)
		g.shift(converted, magnitude, droppedBits-halfBits)
		g.compute(intAdd, converted, converted, rebias)
		g.keepIfPositive(converted, converted, magnitude) // zero stays zero
		g.compute(bitOr, converted, converted, sign)
	}
}

// constantLoader gives a function that loads a constant into the next free register.
func (g *generator) constantLoader() func(bits uint32) vec {
	table := g.table()
	next := firstConstant
	return func(bits uint32) vec {
		v := next
		next++
		g.broadcast(v, g.bits(table, bits))
		return v
	}
}

// convertRows runs body for each vector of each row.
func (g *generator) convertRows(storesHalves bool, body func(to, from mem)) {
	g.zero(largestMagnitude)
	g.prepareHalves(halvesHelper, storesHalves)
	g.rowsOfVectors(2, func(pointers []gpr) { body(at(pointers[0], 0), at(pointers[1], 0)) })
	g.store(largestMagnitude, g.field("total"))
}

// splitSign takes the magnitude out of the original and keeps the largest. It gives the register with the sign.
func (g *generator) splitSign(mask vec) (sign vec) {
	g.compute(bitAnd, magnitude, original, mask)
	g.compute(intMax, largestMagnitude, largestMagnitude, magnitude)
	g.compute(bitXor, original, original, magnitude)
	return original
}
