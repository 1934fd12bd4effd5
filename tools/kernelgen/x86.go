package main

import (
	"encoding/binary"
	"fmt"
)

// x86 is AVX2 with FMA, or AVX-512 F and BW.
type x86 struct {
	machine
	wide bool
	// dot, if it is set, takes the place of the multiply-add in products, for lanes that hold several operands.
	dot func(sum, a, b vec)
}

func newX86(name string, lanes, vectors, tileVectors int) *x86 {
	return &x86{wide: lanes == 16, machine: machine{
		name:          name,
		arch:          "amd64",
		lanes:         lanes,
		vectors:       vectors,
		tileRows:      6,
		tileVectors:   tileVectors,
		prefetches:    true,
		abreast:       vectors / 8,
		fmaOverwrites: 2,
		registers:     []gpr{"DI", "AX", "BX", "CX", "DX", "SI", "R8", "R9", "R10", "R11", "R12", "R13", "R15"},
		move:          "MOVQ",
		addTo:         "ADDQ",
		assembly:      &assembly{},
	}}
}

func newAVX2() *x86   { return newX86("avx2", 8, 16, 2) }
func newAVX512() *x86 { return newX86("avx512", 16, 32, 4) }

func (x *x86) v(v vec) string {
	if x.wide {
		return fmt.Sprintf("Z%d", v)
	}
	return fmt.Sprintf("Y%d", v)
}

func (x *x86) describe() machine                { return x.machine }
func (x *x86) addMemory(r gpr, m mem)           { x.emit("ADDQ %v, %s", m, r) }
func (x *x86) loadAddress(r gpr, symbol string) { x.emit("LEAQ %s(SB), %s", symbol, r) }
func (x *x86) prefetch(m mem)                   { x.emit("PREFETCHT1 %v", m) }
func (x *x86) load(v vec, m mem)                { x.emit("VMOVUPS %v, %s", m, x.v(v)) }
func (x *x86) store(v vec, m mem)               { x.emit("VMOVUPS %s, %v", x.v(v), m) }
func (x *x86) broadcast(v vec, m mem)           { x.emit("VBROADCASTSS %v, %s", m, x.v(v)) }
func (x *x86) loadScalar(v vec, m mem)          { x.broadcast(v, m) }
func (x *x86) fma(sum, a, b vec)                { x.emit("VFMADD231PS %s, %s, %s", x.v(a), x.v(b), x.v(sum)) }
func (x *x86) squareRoot(to, a vec)             { x.emit("VSQRTPS %s, %s", x.v(a), x.v(to)) }

func (x *x86) fmaScalar(sum, a, scalar vec) {
	if x.dot != nil {
		x.dot(sum, a, scalar)
		return
	}
	x.fma(sum, a, scalar)
}

func (x *x86) fmaTo(to, a, b, c vec) {
	if to == a {
		x.emit("VFMADD213PS %s, %s, %s", x.v(c), x.v(b), x.v(to))
		return
	}
	if to != c {
		x.emit("VMOVAPS %s, %s", x.v(c), x.v(to))
	}
	x.fma(to, a, b)
}

func (x *x86) branch(r gpr, ifZero bool, label string) {
	x.emit("TESTQ %s, %s", r, r)
	x.emit("%s %s", either(ifZero, "JZ", "JNZ"), label)
}

func (x *x86) leave() {
	x.emit("VZEROUPPER")
	x.emit("RET")
}

var x86Mnemonics = map[operation]string{
	add: "VADDPS", sub: "VSUBPS", mul: "VMULPS", div: "VDIVPS", atLeast: "VMAXPS", atMost: "VMINPS",
	bitAnd: "VPAND", bitOr: "VPOR", bitXor: "VPXOR", intAdd: "VPADDD", intMax: "VPMAXSD", intMin: "VPMINSD",
}

func (x *x86) compute(op operation, to, a, b vec) {
	mnemonic := x86Mnemonics[op]
	if op == atLeast || op == atMost {
		a, b = b, a // a NaN gives the second source
	}
	if x.wide && op >= bitAnd && op <= bitXor {
		mnemonic += "D"
	}
	x.emit("%s %s, %s, %s", mnemonic, x.v(b), x.v(a), x.v(to))
}

func (x *x86) shift(to, a vec, count int) {
	mnemonic, distance := shiftOf(count, "VPSLLD", "VPSRLD")
	x.emit("%s $%d, %s, %s", mnemonic, distance, x.v(a), x.v(to))
}

func (x *x86) keepIfPositive(to, a, test vec) {
	if x.wide {
		x.emit("VPTESTMD %s, %s, K1", x.v(test), x.v(test))
		x.emit("VMOVDQA32.Z %s, K1, %s", x.v(a), x.v(to))
		return
	}
	x.emit("VPSIGND %s, %s, %s", x.v(test), x.v(a), x.v(to))
}

// prepareHalves loads the control of a byte shuffle, which works within each 16 bytes.
func (x *x86) prepareHalves(helper vec, storing bool) {
	const zero = 0x80
	control := make([]byte, 4*x.lanes)
	for lane := range x.lanes {
		// These are where the lane's value starts: in a lane of its own, and packed among halves.
		own := byte(4 * (lane % 4))
		packed := byte(2 * lane)
		switch {
		case x.wide && storing:
			copy(control[4*lane:], []byte{own + 1, own, zero, zero})
		case x.wide:
			copy(control[4*lane:], []byte{zero, zero, own + 1, own})
		case storing:
			copy(control[lane/4*16+2*(lane%4):], []byte{own + 1, own})
		default:
			copy(control[4*lane:], []byte{zero, zero, packed + 1, packed})
		}
	}
	symbol := fmt.Sprintf("shuffle%t<>", storing)
	x.emit("VMOVUPS %s(SB), %s", symbol, x.v(helper))
	for i := 0; i < len(control); i += wordBytes {
		word := binary.LittleEndian.Uint64(control[i:])
		x.data = append(x.data, fmt.Sprintf("DATA %s+%d(SB)/8, $0x%016x", symbol, i, word))
	}
	x.data = append(x.data, fmt.Sprintf("GLOBL %s(SB), RODATA|NOPTR, $%d", symbol, len(control)))
}

func (x *x86) loadHalves(v vec, m mem, helper vec) {
	x.emit("%s %v, %s", either(x.wide, "VPMOVZXWD", "VBROADCASTI128"), m, x.v(v))
	x.emit("VPSHUFB %s, %s, %s", x.v(helper), x.v(v), x.v(v))
}

func (x *x86) storeHalves(v vec, m mem, helper vec) {
	x.emit("VPSHUFB %s, %s, %s", x.v(helper), x.v(v), x.v(v))
	if x.wide {
		x.emit("VPMOVDW %s, %v", x.v(v), m)
		return
	}
	x.emit("VPERMQ $8, %s, %s", x.v(v), x.v(v))
	x.emit("VMOVDQU X%d, %v", v, m)
}
