package main

import (
	"fmt"
	"strings"
)

// blockVectors is the number of vectors of lanes that a kernel of rows computes at a time: one vector of bytes.
const blockVectors = 4

// rowKernel is an elementwise kernel on matrices. Operand 0 is its result.
type rowKernel struct {
	integers
	// signed is of the operands that are bytes.
	signed   bool
	sizes    []int
	pointers []gpr
}

// The registers of a block are its values, one more operand, constants, and the helpers of storeBytes.
const (
	secondOperand vec = blockVectors + iota
	spareVector
	rowConstant
	byteHelpers = rowConstant + rowConstants
)

// rowConstants is the length of kernel.intMapArgs.constants.
const rowConstants = 4

// rowKernels gives the field of a kernel.integerSet that lists them, for unsigned and for signed bytes.
func (g integers) rowKernels() string {
	var table string
	for _, kind := range []struct {
		name       string
		sizes      []int
		readsSigns bool
		block      func(rowKernel)
	}{
		{"Flip", []int{byteSize, byteSize}, false, rowKernel.flip},
		{"Widen", []int{halfSize, byteSize}, true, rowKernel.widen},
		{"Quantize", []int{byteSize, laneSize}, false, rowKernel.quantize},
		{"Dequantize", []int{laneSize, byteSize}, true, rowKernel.dequantize},
		{"Add", []int{byteSize, byteSize, byteSize}, true, rowKernel.add},
		{"Mul", []int{byteSize, byteSize, byteSize}, true, rowKernel.mul},
		{"Affine", []int{byteSize, byteSize, laneSize, laneSize, laneSize}, true, rowKernel.affine},
	} {
		write := func(suffix string, signed bool) string {
			k := rowKernel{integers: g, signed: signed, sizes: kind.sizes}
			return g.function(kind.name+suffix, "intMapArgs", func() { k.write(kind.block) })
		}
		unsigned := write("", false)
		names := []string{unsigned, unsigned}
		if kind.readsSigns {
			names[1] = write("Signed", true)
		}
		table += fmt.Sprintf("int%s: {%s},\n", kind.name, strings.Join(names, ", "))
	}
	return "maps: [intMapKinds][2]func(*intMapArgs){\n" + table + "}"
}

// write loops over rows, and over the blocks of each. A set that masks edges also does the rest of a row.
func (k rowKernel) write(block func(rowKernel)) {
	rows := k.register()
	counter := k.register()
	for i := range k.sizes {
		k.pointers = append(k.pointers, k.register())
		k.set(k.pointers[i], k.element("pointers", i, wordBytes))
	}
	for i := range rowConstants {
		k.broadcast(rowConstant+vec(i), k.element("constants", i, laneSize))
	}
	k.isa.prepareBytes(byteHelpers, k.clamp)
	k.set(rows, k.field("rows"))
	k.loop(rows, func() {
		k.set(counter, k.field("blocks"))
		k.unlessZero(counter, func() {
			k.loop(counter, func() {
				block(k)
				for i, pointer := range k.pointers {
					k.advance(pointer, blockVectors*k.lanes*k.sizes[i])
				}
			})
		})
		if k.isa.masksEdges() {
			k.ifSet(k.field("edge"), func() {
				k.isa.atEdge(k.field("edge"), func() { block(k) })
			})
		}
		for i, pointer := range k.pointers {
			k.addMemory(pointer, k.element("skips", i, wordBytes))
		}
	})
}

// place addresses an element of an operand's block, for the next load or store.
func (k rowKernel) place(operand, element int) mem {
	k.isa.from(element)
	return at(k.pointers[operand], element*k.sizes[operand])
}

// read fills the lanes of a register with the part of an operand that belongs to a vector of the block.
func (k rowKernel) read(to vec, operand int, part vec) {
	m := k.place(operand, int(part)*k.lanes)
	if k.sizes[operand] == byteSize {
		k.isa.loadBytes(to, m, laneSize, k.signed)
	} else {
		k.isa.loadElements(to, m, laneSize)
	}
}

// roundAndStore takes a block of floats.
func (k rowKernel) roundAndStore() {
	k.round(firstVectors(blockVectors), secondOperand)
	k.storeBlock()
}

func (k rowKernel) storeBlock() {
	k.isa.storeBytes(firstVectors(blockVectors), at(k.pointers[0], 0), byteHelpers)
}

// flip copies bytes, and inverts the bits of a constant.
func (k rowKernel) flip() {
	k.isa.loadElements(0, k.place(1, 0), byteSize)
	k.compute(bitXor, 0, 0, rowConstant)
	k.isa.storeElements(0, k.place(0, 0), byteSize)
}

func (k rowKernel) widen() {
	for _, element := range []int{0, k.bytes(1) / halfSize} {
		k.isa.loadBytes(0, k.place(1, element), halfSize, k.signed)
		k.isa.storeElements(0, k.place(0, element), halfSize)
	}
}

func (k rowKernel) quantize() {
	const scale = rowConstant
	for v := range vec(blockVectors) {
		k.read(v, 1, v)
		k.compute(mul, v, v, scale)
	}
	k.roundAndStore()
}

func (k rowKernel) dequantize() {
	const scale, offset = rowConstant, rowConstant + 1
	for v := range vec(blockVectors) {
		k.read(v, 1, v)
		k.compute(intAdd, v, v, offset)
		k.isa.toFloats(v, spareVector)
		k.compute(mul, v, v, scale)
		k.isa.storeElements(v, k.place(0, int(v)*k.lanes), laneSize)
	}
}

func (k rowKernel) add() {
	const (
		firstMultiplier = rowConstant + iota
		secondMultiplier
		bias
		shift
	)
	for v := range vec(blockVectors) {
		k.read(v, 1, v)
		k.read(secondOperand, 2, v)
		k.isa.multiply(v, v, firstMultiplier)
		k.isa.multiply(secondOperand, secondOperand, secondMultiplier)
		k.compute(intAdd, v, v, bias)
		k.compute(intAdd, v, v, secondOperand)
		k.isa.shiftDown(v, shift, spareVector)
	}
	k.broadcast(spareVector, k.clamp("high"))
	for v := range vec(blockVectors) {
		k.compute(intMin, v, v, spareVector)
	}
	k.storeBlock()
}

func (k rowKernel) mul() {
	const (
		scale = rowConstant + iota
		firstOffset
		secondOffset
	)
	for v := range vec(blockVectors) {
		k.read(v, 1, v)
		k.read(secondOperand, 2, v)
		k.compute(intAdd, v, v, firstOffset)
		k.compute(intAdd, secondOperand, secondOperand, secondOffset)
		k.isa.multiply(v, v, secondOperand)
		k.isa.toFloats(v, spareVector)
		k.compute(mul, v, v, scale)
	}
	k.roundAndStore()
}

// affine has a weight, a bias and a scale for each column.
func (k rowKernel) affine() {
	const input, weights, biases, scales = 1, 2, 3, 4
	for v := range vec(blockVectors) {
		k.read(v, input, v)
		k.read(secondOperand, weights, v)
		k.isa.multiply(v, v, secondOperand)
		k.read(secondOperand, biases, v)
		k.compute(intAdd, v, v, secondOperand)
		k.isa.toFloats(v, spareVector)
		k.read(secondOperand, scales, v)
		k.compute(mul, v, v, secondOperand)
	}
	k.roundAndStore()
}
