package main

import "fmt"

// halver spells the three instructions that come with NNPA, and convert between float32 and DLFLOAT16.
type halver struct {
	// round is VCRNF: the four floats of high, and then those of low, become eight halves.
	round func(to, high, low vec)
	// lengthen is VCLFNH and VCLFNL, the reverse.
	lengthen func(high, low, from vec)
}

// The codes of the formats that those instructions take.
const (
	dlFloatFormat = 0
	floatFormat   = 2
)

const (
	// octetsInTurn is how many vectors of eight halves one turn of the loop converts. kernel.nativeTurn is their size.
	octetsInTurn = 4
	// An octet has registers for its high floats, its low floats and its halves.
	octetRegisters = 3
)

// The registers of the loops. Those below them are left to the stand-ins.
const (
	highLargest vec = 16 + iota
	lowLargest
	magnitudeMask
	firstOctet
)

// nativeConversions writes the kernels around the three instructions. qemu lacks those, so it also writes the same
// kernels around stand-ins, for tests.
func (z *vx) nativeConversions(g *generator) {
	g.function("NativeEncode", "mapArgs", func() { z.encodeOctets(g, z.realHalver()) })
	g.function("NativeDecode", "mapArgs", func() { z.decodeOctets(g, z.realHalver()) })
	g.function("StandInEncode", "mapArgs", func() { z.encodeOctets(g, halver{round: z.standInRound(g)}) })
	g.function("StandInDecode", "mapArgs", func() { z.decodeOctets(g, halver{lengthen: z.standInLengthen(g)}) })
}

func (z *vx) realHalver() halver {
	write := func(mnemonic string, opcode, to, from byte, registers ...vec) {
		const prefix = 0xE6
		code, names := vectorRegisters(opcode, [3]byte{0, from, to}, registers)
		code[0] = prefix
		z.raw(code, fmt.Sprintf("%s %s,%d,%d", mnemonic, names, to, from))
	}
	return halver{
		round: func(to, high, low vec) { write("vcrnf", 0x75, dlFloatFormat, floatFormat, to, high, low) },
		lengthen: func(high, low, from vec) {
			write("vclfnh", 0x56, floatFormat, dlFloatFormat, high, from)
			write("vclfnl", 0x5E, floatFormat, dlFloatFormat, low, from)
		},
	}
}

func (z *vx) standInRound(g *generator) func(to, high, low vec) {
	encode := g.encoder()
	return func(to, high, low vec) {
		z.compute(bitOr, original, high, high)
		encode()
		z.compute(bitOr, to, converted, converted)
		z.compute(bitOr, original, low, low)
		encode()
		z.emit("VPKF V%d, V%d, V%d", to, converted, to)
	}
}

func (z *vx) standInLengthen(g *generator) func(high, low, from vec) {
	decode := g.decoder()
	g.zero(halvesHelper)
	half := func(merge string, to, from vec) {
		z.emit("%s V%d, V%d, V%d", merge, from, halvesHelper, original)
		decode()
		z.compute(bitOr, to, converted, converted)
	}
	return func(high, low, from vec) {
		half("VMRHH", high, from)
		half("VMRLH", low, from)
	}
}

// octet is eight elements: their registers, and their places in memory.
type octet struct {
	high, low, halves       vec
	highAt, lowAt, halvesAt mem
}

// eachOctet runs body for each eight elements of each row. Like zDNN, it asks for the lines that come next on both
// sides: the floats of the row's next stick, and the sticks of a later row.
func (z *vx) eachOctet(g *generator, makesHalves bool, body func(o octet)) {
	const line = 256
	g.zero(highLargest)
	g.zero(lowLargest)
	g.alongRows(2, func(pointers []gpr) {
		to, from := pointers[0], pointers[1]
		floats, halves := to, from
		if makesHalves {
			floats, halves = from, to
		}
		turn := func(octets int) {
			for i := range octets {
				first := firstOctet + vec(i*octetRegisters)
				body(octet{
					high: first, highAt: at(floats, g.bytes(2*i)),
					low: first + 1, lowAt: at(floats, g.bytes(2*i+1)),
					halves: first + 2, halvesAt: at(halves, g.bytes(i)),
				})
			}
			g.advance(floats, g.bytes(2*octets))
			g.advance(halves, g.bytes(octets))
		}
		z.prefetchData(forFetch, at(from, line))
		z.prefetchData(forStore, at(to, line))
		g.ifSet(g.field("turns"), func() { g.loop(g.spare, func() { turn(octetsInTurn) }) })
		g.ifSet(g.field("singles"), func() { g.loop(g.spare, func() { turn(1) }) })
	})
}

func (z *vx) encodeOctets(g *generator, h halver) {
	z.broadcast(magnitudeMask, g.bits(g.table(), magnitudeBits))
	keepLargest := func(largest, floats vec) {
		z.compute(bitAnd, floats, floats, magnitudeMask)
		z.compute(intMax, largest, largest, floats)
	}
	z.eachOctet(g, true, func(o octet) {
		z.load(o.high, o.highAt)
		z.load(o.low, o.lowAt)
		h.round(o.halves, o.high, o.low)
		z.store(o.halves, o.halvesAt)
		keepLargest(highLargest, o.high)
		keepLargest(lowLargest, o.low)
	})
	z.compute(intMax, highLargest, highLargest, lowLargest)
	z.store(highLargest, g.field("total"))
}

func (z *vx) decodeOctets(g *generator, h halver) {
	z.broadcast(magnitudeMask, g.bits(g.table(), ninf<<halfBits|ninf))
	keepLargest := func(halves vec) { z.emit("VMXH V%d, V%d, V%d", highLargest, halves, highLargest) }
	z.eachOctet(g, false, func(o octet) {
		z.load(o.halves, o.halvesAt)
		h.lengthen(o.high, o.low, o.halves)
		z.store(o.high, o.highAt)
		z.store(o.low, o.lowAt)
		z.compute(bitAnd, o.halves, o.halves, magnitudeMask)
		keepLargest(o.halves)
	})
	// The total is read from the upper half of each lane.
	z.shift(lowLargest, highLargest, halfBits)
	keepLargest(lowLargest)
	z.store(highLargest, g.field("total"))
}
