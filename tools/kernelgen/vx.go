package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// vx is the vector facility of s390x, with the single precision that z14 added. Go's assembler lacks that,
// so it is encoded here. The comment beside the bytes is GNU's spelling, and a test holds the two against each other.
type vx struct{ machine }

func newVX() *vx {
	return &vx{machine{
		name:          "vx",
		arch:          "s390x",
		lanes:         4,
		vectors:       32,
		tileRows:      4,
		tileVectors:   4,
		abreast:       2,
		prefetches:    true,
		fmaOverwrites: 2,
		// The assembler keeps R10 and R11 for itself, but needs neither for what is written here.
		registers: []gpr{"R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R12", "R11"},
		move:      "MOVD",
		addTo:     "ADD",
		assembly:  &assembly{},
	}}
}

// encode writes an instruction of the format VRR.
// Its masks are the nibble after the third register, the next byte, and the nibble after that.
func (z *vx) encode(mnemonic string, opcode byte, masks [3]byte, suffix string, registers ...vec) {
	code, names := vectorRegisters(opcode, masks, registers)
	z.raw(code, mnemonic+" "+names+suffix)
}

// vectorRegisters gives the bytes of such an instruction, and GNU's spelling of its registers.
func vectorRegisters(opcode byte, masks [3]byte, registers []vec) (code [6]byte, spelling string) {
	// Each register has a nibble for its low bits. One more nibble collects the fifth bits of all.
	var low [4]byte
	var high byte
	names := make([]string, len(registers))
	for i, v := range registers {
		low[i] = byte(v & 0xF)
		high |= byte(v>>4) << (3 - i)
		names[i] = fmt.Sprintf("%%v%d", v)
	}
	code = [6]byte{0xE7, low[0]<<4 | low[1], low[2]<<4 | masks[0], masks[1], (low[3]|masks[2])<<4 | high, opcode}
	return code, strings.Join(names, ",")
}

func (z *vx) raw(code [6]byte, spelling string) {
	z.emit("WORD $0x%x; BYTE $0x%02x; BYTE $0x%02x // %s", code[:4], code[4], code[5], spelling)
}

// storageOperand encodes an address whose offset is a number of 12 bits, and gives GNU's spelling of it.
func storageOperand(m mem) (code [2]byte, spelling string) {
	const offsetBits = 12
	base, baseErr := strconv.ParseUint(strings.TrimPrefix(string(m.base), "R"), 10, 4)
	offset, offsetErr := strconv.ParseUint(m.offset, 10, offsetBits)
	if err := errors.Join(baseErr, offsetErr); err != nil {
		panic(err)
	}
	binary.BigEndian.PutUint16(code[:], uint16(base<<offsetBits|offset))
	return code, fmt.Sprintf("%d(%%r%d)", offset, base)
}

// The codes of PREFETCH DATA.
const (
	forFetch = 1
	forStore = 2
)

// prefetchData never faults, whatever the address.
func (z *vx) prefetchData(intent byte, m mem) {
	address, spelling := storageOperand(m)
	z.raw([6]byte{0xE3, intent << 4, address[0], address[1], 0, 0x36}, fmt.Sprintf("pfd %d,%s", intent, spelling))
}

func (z *vx) prefetch(m mem) { z.prefetchData(forFetch, m) }

// loadAligned has an alignment hint, which Go's assembler lacks. A wrong hint would cost time, and change no result.
func (z *vx) loadAligned(v vec, m mem) {
	const quadword = 4
	address, spelling := storageOperand(m)
	code := [6]byte{0xE7, byte(v&0xF) << 4, address[0], address[1], quadword<<4 | byte(v>>4)<<3, 0x06}
	z.raw(code, fmt.Sprintf("vl %%v%d,%s,%d", v, spelling, quadword))
}

// vxMnemonics are the operations that Go's assembler knows.
var vxMnemonics = map[operation]string{
	bitAnd: "VN", bitOr: "VO", bitXor: "VX", intAdd: "VAF", intMax: "VMXF", intMin: "VMNF",
}

// short is the mask that selects single precision, and javaMode the one with which a maximum passes NaN on.
const (
	short    = 2
	javaMode = 1
)

func (z *vx) describe() machine                { return z.machine }
func (z *vx) addMemory(r gpr, m mem)           { z.emit("ADD %v, %s", m, r) }
func (z *vx) loadAddress(r gpr, symbol string) { z.emit("MOVD $%s(SB), %s", symbol, r) }
func (z *vx) leave()                           { z.emit("RET") }
func (z *vx) load(v vec, m mem)                { z.emit("VL %v, V%d", m, v) }
func (z *vx) store(v vec, m mem)               { z.emit("VST V%d, %v", v, m) }
func (z *vx) broadcast(v vec, m mem)           { z.emit("VLREPF %v, V%d", m, v) }
func (z *vx) loadScalar(v vec, m mem)          { z.broadcast(v, m) }
func (z *vx) fmaScalar(sum, a, scalar vec)     { z.fma(sum, a, scalar) }
func (z *vx) fma(sum, a, b vec)                { z.fmaTo(sum, a, b, sum) }
func (z *vx) fmaTo(to, a, b, c vec)            { z.encode("vfmasb", 0x8F, [3]byte{short, 0, 0}, "", to, a, b, c) }
func (z *vx) squareRoot(to, a vec)             { z.encode("vfsqsb", 0xCE, [3]byte{0, 0, short}, "", to, a) }
func (z *vx) prepareHalves(helper vec, _ bool) { z.emit("VZERO V%d", helper) }

func (z *vx) branch(r gpr, ifZero bool, label string) {
	z.emit("%s %s, $0, %s", either(ifZero, "CMPBEQ", "CMPBNE"), r, label)
}

func (z *vx) compute(op operation, to, a, b vec) {
	arithmetic := func(mnemonic string, opcode byte) { z.encode(mnemonic, opcode, [3]byte{0, 0, short}, "", to, a, b) }
	extreme := func(mnemonic string, opcode byte) {
		z.encode(mnemonic, opcode, [3]byte{0, javaMode << 4, short}, ",1", to, a, b)
	}
	switch op {
	case add:
		arithmetic("vfasb", 0xE3)
	case sub:
		arithmetic("vfssb", 0xE2)
	case mul:
		arithmetic("vfmsb", 0xE7)
	case div:
		arithmetic("vfdsb", 0xE5)
	case atLeast:
		extreme("vfmaxsb", 0xEF)
	case atMost:
		extreme("vfminsb", 0xEE)
	default:
		z.emit("%s V%d, V%d, V%d", vxMnemonics[op], a, b, to)
	}
}

func (z *vx) shift(to, a vec, count int) {
	mnemonic, distance := shiftOf(count, "VESLF", "VESRLF")
	z.emit("%s $%d, V%d, V%d", mnemonic, distance, a, to)
}

func (z *vx) keepIfPositive(to, a, test vec) {
	z.emit("VLCF V%d, V%d", test, test)
	z.emit("VESRAF $31, V%d, V%d", test, test)
	z.compute(bitAnd, to, a, test)
}

func (z *vx) loadHalves(v vec, m mem, zero vec) {
	z.emit("VLREPG %v, V%d", m, v)
	z.emit("VMRHH V%d, V%d, V%d", v, zero, v)
}

func (z *vx) storeHalves(v vec, m mem, _ vec) {
	z.emit("VPKF V%d, V%d, V%d", v, v, v)
	z.emit("VSTEG $0, V%d, %v", v, m)
}
