package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

type (
	// gpr is a general register, as the assembler names it.
	gpr string
	// vec is the number of a vector register.
	vec int
	// mem is an address. Its offset may be a name from go_asm.h.
	mem struct {
		base   gpr
		offset string
	}
)

func (m mem) String() string { return fmt.Sprintf("%s(%s)", m.offset, m.base) }

func at(base gpr, offset int) mem { return mem{base, strconv.Itoa(offset)} }

const (
	floatBytes = 4
	// wordBytes is the size of an int or a pointer on every target.
	wordBytes = 8
)

// operation is an instruction on two vectors.
type operation int

const (
	add operation = iota
	sub
	mul
	div
	atLeast // the larger of the two, or the first if that is NaN
	atMost
	bitAnd
	bitOr
	bitXor
	intAdd
	intMax
	intMin
)

// machine is the shape of an instruction set.
type machine struct {
	name, arch     string
	lanes, vectors int
	registers      []gpr
	// A GEMM tile is tileRows by tileVectors accumulators.
	tileRows, tileVectors int
	prefetches            bool
	// abreast is the number of vectors that an elementwise kernel computes at a time.
	abreast int
	// fmaOverwrites is 2 if the result of fmaTo may be in the register of a, and 1 if only in that of c.
	fmaOverwrites int
	// The mnemonics that move, and add to, a general register.
	move, addTo string
	*assembly
}

// target spells the abstract machine's instructions.
type target interface {
	describe() machine
	addMemory(r gpr, m mem)
	loadAddress(r gpr, symbol string)
	branch(r gpr, ifZero bool, label string)
	prefetch(m mem)
	leave()

	load(v vec, m mem)
	store(v vec, m mem)
	broadcast(v vec, m mem)
	// loadScalar and fmaScalar are broadcast and fma, for a set that can do without the broadcast.
	loadScalar(v vec, m mem)
	fmaScalar(sum, a, scalar vec)
	fma(sum, a, b vec)
	// fmaTo is a*b + c.
	fmaTo(to, a, b, c vec)
	compute(op operation, to, a, b vec)
	squareRoot(to, a vec)
	round(to, a vec, mode rounding)
	// shift moves each lane left, or with a negative count right, filling with zeros.
	shift(to, a vec, count int)
	// keepIfPositive zeroes the lanes of a where those of test, which are not negative, are zero. It may change test.
	keepIfPositive(to, a, test vec)
	// prepareHalves sets a register that the next two may use.
	prepareHalves(helper vec, storing bool)
	// loadHalves puts big-endian 16-bit values into the upper halves of the lanes.
	loadHalves(v vec, m mem, helper vec)
	// storeHalves stores the lower halves of the lanes. It may change v.
	storeHalves(v vec, m mem, helper vec)
}

// either chooses between two mnemonics.
func either(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// shiftOf gives the mnemonic and the distance of a shift, whose count is negative if it goes right.
func shiftOf(count int, left, right string) (mnemonic string, distance int) {
	if count > 0 {
		return left, count
	}
	return right, -count
}

// assembly collects text.
type assembly struct {
	text strings.Builder
	// data follows all the code.
	data []string
}

func (a *assembly) line(text string) { a.text.WriteString(text + "\n") }

func (a *assembly) emit(format string, args ...any) { a.line("\t" + fmt.Sprintf(format, args...)) }

// generator writes the kernels of one target.
type generator struct {
	target
	machine
	stubs     strings.Builder
	constants []uint32

	// These are of the function that is being written. args points at its arguments, and spare is free between steps.
	argsType    string
	args, spare gpr
	used        int
	labels      int
	spills      int
}

// function writes a kernel that takes a pointer to a struct, and gives its name.
func (g *generator) function(name, argsType string, body func()) string {
	name = g.name + name
	g.argsType = argsType
	g.used = 0
	g.labels = 0
	g.spills = 0
	g.args = g.register()
	g.spare = g.register()
	fmt.Fprintf(&g.stubs, "//go:noescape\nfunc %s(args *%s)\n\n", name, argsType)
	g.line(fmt.Sprintf("\nTEXT ·%s(SB), NOSPLIT, $0-8", name))
	g.emit("%s args+0(FP), %s", g.move, g.args)
	body()
	g.leave()
	return name
}

// register takes the next general register, for the rest of the function.
func (g *generator) register() gpr {
	g.used++
	return g.registers[g.used-1]
}

func (g *generator) bytes(vectors int) int { return floatBytes * g.lanes * vectors }

// field addresses a field of the arguments.
func (g *generator) field(name string) mem { return mem{g.args, g.argsType + "_" + name} }

// element addresses an element of an array in the arguments.
func (g *generator) element(name string, index, size int) mem {
	return mem{g.args, fmt.Sprintf("(%s_%s+%d)", g.argsType, name, index*size)}
}

func (g *generator) set(r gpr, from any) { g.emit("%s %v, %s", g.move, from, r) }

func (g *generator) save(r gpr, m mem) { g.emit("%s %s, %v", g.move, r, m) }

func (g *generator) advance(r gpr, bytes int) { g.emit("%s $%d, %s", g.addTo, bytes, r) }

func (g *generator) advanceBy(r, by gpr) { g.emit("%s %s, %s", g.addTo, by, r) }

// advanceField adds to a field, through the spare register.
func (g *generator) advanceField(m mem, bytes int) {
	g.set(g.spare, m)
	g.advance(g.spare, bytes)
	g.save(g.spare, m)
}

func (g *generator) label() string {
	g.labels++
	return "l" + strconv.Itoa(g.labels)
}

// unlessZero runs body if a register is not zero.
func (g *generator) unlessZero(r gpr, body func()) {
	end := g.label()
	g.branch(r, true, end)
	body()
	g.line(end + ":")
}

// ifSet runs body if a field is not zero, with its value in the spare register.
func (g *generator) ifSet(m mem, body func()) {
	g.set(g.spare, m)
	g.unlessZero(g.spare, body)
}

// loop runs body as often as a register says, which is at least once.
func (g *generator) loop(counter gpr, body func()) {
	top := g.label()
	g.line(top + ":")
	body()
	g.advance(counter, -1)
	g.branch(counter, false, top)
}

// outerLoop is loop with its counter in memory.
func (g *generator) outerLoop(count mem, body func()) {
	counter := g.element("counters", g.spills, wordBytes)
	top := g.label()
	g.spills++
	g.set(g.spare, count)
	g.save(g.spare, counter)
	g.line(top + ":")
	body()
	g.advanceField(counter, -1)
	g.branch(g.spare, false, top)
}

func (g *generator) zero(v vec) { g.compute(bitXor, v, v, v) }

// table loads the address of the constants into a new register.
func (g *generator) table() gpr {
	r := g.register()
	g.loadAddress(r, "constants<>")
	return r
}

// bits addresses a constant.
func (g *generator) bits(table gpr, bits uint32) mem {
	if !slices.Contains(g.constants, bits) {
		g.constants = append(g.constants, bits)
	}
	return at(table, floatBytes*slices.Index(g.constants, bits))
}

func (g *generator) constantTable() {
	g.line("\n" + strings.Join(g.data, "\n"))
	for i, bits := range g.constants {
		g.line(fmt.Sprintf("DATA constants<>+%d(SB)/4, $0x%08x // %g", 4*i, bits, math.Float32frombits(bits)))
	}
	g.line(fmt.Sprintf("GLOBL constants<>(SB), RODATA|NOPTR, $%d", 4*len(g.constants)))
}
