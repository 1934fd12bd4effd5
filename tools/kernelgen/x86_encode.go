package main

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// Go's assembler lacks the instructions of AVX-512 BF16 and of AMX, so they are encoded here. All lie in the opcode
// map 0F38, and have W = 0.

// opcode is an instruction's last byte, and the prefix that its VEX or EVEX bytes stand for.
type opcode struct{ prefix, code byte }

const (
	noPrefix = 0
	prefixF3 = 2
	prefixF2 = 3
	map0F38  = 2
	// betweenRegisters is the mode of a ModRM byte that names no memory.
	betweenRegisters = 0xc0
)

// encoded emits an instruction's bytes, with the text that GNU's disassembler gives for them.
func (a *assembly) encoded(code []byte, format string, args ...any) {
	const long = 4
	parts := []string{fmt.Sprintf("LONG $0x%08x", binary.LittleEndian.Uint32(code))}
	for _, b := range code[long:] {
		parts = append(parts, fmt.Sprintf("BYTE $0x%02x", b))
	}
	a.emit("%s // %s", strings.Join(parts, "; "), fmt.Sprintf(format, args...))
}

// inverted gives one bit of a register's number, as VEX and EVEX hold it.
func inverted[T ~int](register T, bit int) byte { return byte(^register >> bit & 1) }

// evex emits an instruction on three whole vectors, without a mask.
func (x *x86) evex(mnemonic string, op opcode, to, first, second vec) {
	const escape, alwaysSet, length512 = 0x62, 1 << 2, 2 << 5
	x.encoded([]byte{
		escape,
		inverted(to, 3)<<7 | inverted(second, 4)<<6 | inverted(second, 3)<<5 | inverted(to, 4)<<4 | map0F38,
		byte(^first&15)<<3 | alwaysSet | op.prefix,
		length512 | inverted(first, 4)<<3,
		op.code,
		betweenRegisters | byte(to&7)<<3 | byte(second&7),
	}, "%s zmm%d,zmm%d,zmm%d", mnemonic, to, first, second)
}

// dotPairs adds to each lane of sum the two products of the bfloat16 pairs in that lane of a and b.
func (x *x86) dotPairs(sum, a, b vec) { x.evex("vdpbf16ps", opcode{prefixF3, 0x52}, sum, a, b) }

// roundPairs rounds two vectors of floats to one of bfloat16.
func (x *x86) roundPairs(to, low, high vec) {
	x.evex("vcvtne2ps2bf16", opcode{prefixF2, 0x72}, to, high, low)
}

// vex gives the bytes of an instruction of AMX, up to its opcode. index and base are the numbers of general registers.
func vex(op opcode, third, index, base int) []byte {
	const escape, lowRegister = 0xc4, 1 << 7
	return []byte{
		escape,
		lowRegister | inverted(index, 3)<<6 | inverted(base, 3)<<5 | map0F38,
		byte(^third&15)<<3 | op.prefix,
		op.code,
	}
}

var x86Registers = []gpr{
	"AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15",
}

func (r gpr) x86Number() int { return slices.Index(x86Registers, r) }

// gnu is the register's name in GNU's disassembler.
func (r gpr) gnu() string { return "r" + strings.TrimPrefix(strings.ToLower(string(r)), "r") }

// tileRows is memory whose rows begin at an offset from base, and lie stride bytes apart.
type tileRows struct {
	base, stride gpr
	offset       int8
}

func (m tileRows) String() string {
	return fmt.Sprintf("[%s+%s*1+%#x]", m.base.gnu(), m.stride.gnu(), m.offset)
}

func (m tileRows) encode(op opcode, tile int) []byte {
	const withByteOffset, withIndex = 0x40, 4
	base, index := m.base.x86Number(), m.stride.x86Number()
	modRM := withByteOffset | byte(tile)<<3 | withIndex
	return append(vex(op, 0, index, base), modRM, byte(index&7)<<3|byte(base&7), byte(m.offset))
}

func (a *assembly) loadTile(tile int, m tileRows) {
	a.encoded(m.encode(opcode{prefixF2, 0x4b}, tile), "tileloadd tmm%d,%v", tile, m)
}

func (a *assembly) storeTile(tile int, m tileRows) {
	a.encoded(m.encode(opcode{prefixF3, 0x4b}, tile), "tilestored %v,tmm%d", m, tile)
}

// dotTiles adds to sums the product of two tiles of bfloat16 pairs.
func (a *assembly) dotTiles(sums, left, right int) {
	code := append(vex(opcode{prefixF3, 0x5c}, right, 0, 0), betweenRegisters|byte(sums<<3|left))
	a.encoded(code, "tdpbf16ps tmm%d,tmm%d,tmm%d", sums, left, right)
}

// configureTiles loads the shapes of the tiles from where AX points.
func (a *assembly) configureTiles() {
	a.encoded(append(vex(opcode{noPrefix, 0x49}, 0, 0, 0), 0), "ldtilecfg [rax]")
}

func (a *assembly) releaseTiles() {
	a.encoded(append(vex(opcode{noPrefix, 0x49}, 0, 0, 0), betweenRegisters), "tilerelease")
}
