package main

import (
	"fmt"
	"go/format"
	"strconv"
	"strings"
)

// integerTarget spells the instructions that kernels of 8-bit integers need besides those of a target.
// A lane has 32 bits, as it has for floats.
type integerTarget interface {
	target
	// indexed addresses the sum of two registers and an offset, for the next instruction.
	indexed(base, index gpr, offset int) mem

	// masksEdges reports whether atEdge can be used.
	masksEdges() bool
	// atEdge runs body, whose loads and stores touch only the elements that have a bit in a mask.
	atEdge(mask mem, body func())
	// from says at which element of that mask the next load or store begins.
	from(element int)
	// loadElements and storeElements move a whole vector of elements of a size.
	loadElements(v vec, m mem, size int)
	storeElements(v vec, m mem, size int)
	// loadBytes fills a vector with bytes, each widened to a size.
	loadBytes(v vec, m mem, size int, signed bool)
	// prepareBytes fills three registers, from helpers on, for storeBytes.
	prepareBytes(helpers vec, clamp clampFields)
	// storeBytes takes up to four vectors of integers that are no greater than the upper bound.
	// It applies the lower bound and the zero point. It changes the vectors.
	storeBytes(vectors []vec, m mem, helpers vec)

	// addQuads adds to each lane the four products of its bytes, and addPairs the two products of its halves.
	addQuads(sum, inputs, weights vec)
	addPairs(sum, inputs, weights, helper vec)
	// addProducts takes inputs from 0 to 255, and weights that fit 16 bits. It may change the inputs.
	addProducts(sum, inputs, weights vec)
	multiply(to, a, b vec)
	// shiftDown shifts right and keeps the sign. It may change helper.
	shiftDown(v, counts, helper vec)

	// toFloats may change helper.
	toFloats(v, helper vec)
	// toIntegers rounds with ties to even. NaN, and what is below the lower bound, give no more than that bound.
	// It may change two registers, from helpers on.
	toIntegers(vectors []vec, helpers vec, clamp clampFields)
}

// clampFields addresses the fields of a kernel.clampArgs.
type clampFields func(name string) mem

// The sizes of elements.
const (
	byteSize = 1
	halfSize = 2
	laneSize = 4
)

// integers writes the kernels of one integerTarget.
type integers struct {
	*generator
	isa integerTarget
}

func (g integers) clamp(name string) mem {
	return mem{g.args, fmt.Sprintf("(%s_clamp+clampArgs_%s)", g.argsType, name)}
}

// round turns floats into what storeBytes takes. It may change two registers, from helpers on.
func (g integers) round(vectors []vec, helpers vec) {
	g.broadcast(helpers, g.clamp("ceiling"))
	for _, v := range vectors {
		g.compute(atMost, v, v, helpers)
	}
	g.isa.toIntegers(vectors, helpers, g.clamp)
}

// firstVectors lists the registers from 0 on.
func firstVectors(count int) []vec {
	vectors := make([]vec, count)
	for i := range vectors {
		vectors[i] = vec(i)
	}
	return vectors
}

// common writes the kernels that need no dot product of bytes, and gives the fields that list them.
func (g integers) common() string {
	return fmt.Sprintf("lanes: %d, tileVectors: %d, masksEdges: %t,\ntiles: [tileKinds]tileKernels{\n%s},\n%s",
		g.lanes, g.tileVectors, g.isa.masksEdges(), g.commonTiles(), g.rowKernels())
}

// integerFiles adds the kernels of 8-bit integers. Each instruction set has a kernel.integerSet, and those with
// a dot product of bytes have kernels for that beside it.
func integerFiles(files map[string][]byte) error {
	targets := []integerTarget{newIntegerX86(newAVX2()), newIntegerX86(newAVX512()), newIntegerNEON(), newIntegerVX()}
	for _, isa := range targets {
		g := integers{&generator{target: isa, machine: isa.describe()}, isa}
		set := g.name
		g.name += "Int"
		g.line(header + "#include \"go_asm.h\"\n#include \"textflag.h\"")
		text := fmt.Sprintf("var %sIntegers = integerSet{\n%s,\n}\n\n", set, g.common())
		if g.arch != "s390x" {
			text += fmt.Sprintf("var %sQuads = %s\n\n", set, g.tiles(quads))
		}
		if x, isX86 := isa.(*integerX86); isX86 && x.wide {
			x.lookUp(g)
			text += fmt.Sprintf("var %sTriples = %s\n\n", set, x.triples(g))
		}
		if len(g.data) > 0 {
			g.line("\n" + strings.Join(g.data, "\n"))
		}
		stubs, err := format.Source(fmt.Appendf(nil, "%spackage kernel\n\n%s%s", header, text, g.stubs.String()))
		if err != nil {
			return err
		}
		base := set + "_int_" + g.arch
		files[base+".s"] = []byte(g.text.String())
		files[base+".go"] = stubs
	}
	return nil
}

// unmasked is the part of an integerTarget for a set that loads and stores only whole vectors.
type unmasked struct{ plain target }

func (unmasked) masksEdges() bool                    { return false }
func (unmasked) atEdge(_ mem, body func())           { body() }
func (unmasked) from(int)                            {}
func (u unmasked) loadElements(v vec, m mem, _ int)  { u.plain.load(v, m) }
func (u unmasked) storeElements(v vec, m mem, _ int) { u.plain.store(v, m) }

func (u unmasked) prepareBytes(helpers vec, clamp clampFields) {
	u.plain.broadcast(helpers, clamp("low"))
	u.plain.broadcast(helpers+1, clamp("zeroPoint"))
}

// toStored leaves a stored value in the lowest byte of each lane.
func (u unmasked) toStored(v, helpers vec) {
	u.plain.compute(intMax, v, v, helpers)
	u.plain.compute(intAdd, v, v, helpers+1)
}

// plus gives an address some bytes further on. Its offset is a number.
func (m mem) plus(bytes int) mem {
	offset, err := strconv.Atoi(m.offset)
	if err != nil {
		panic(err)
	}
	return at(m.base, offset+bytes)
}
