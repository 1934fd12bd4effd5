package main

import "fmt"

// Comparisons are made of integer operations on the bits of floats, which every target has.
// A truth is 1 or 0, as a float.

const (
	infinityBits = 0x7F800000
	allBits      = 0xFFFFFFFF
	// firstWhole is the number from which on floats have no fraction.
	firstWhole = 1 << fractionBits
)

func (f *formula) negated(x value) value { return f.op(bitXor, x, f.pattern(signBit)) }

// keep gives a where test is a positive integer, and 0 where it is 0. Nothing else may read test.
func (f *formula) keep(a, test value) value {
	return f.record(func(to vec, from []vec) { f.keepIfPositive(to, from[0], from[1]) }, a, test)
}

// choose gives one value where a condition holds, and else the other. Nothing else may read the condition.
func (f *formula) choose(condition, ifTrue, ifFalse value) value {
	return f.op(bitXor, f.keep(f.op(bitXor, ifTrue, ifFalse), condition), ifFalse)
}

// distanceTo is bound - x, for integers.
func (f *formula) distanceTo(bound uint32, x value) value {
	return f.op(intAdd, f.op(bitXor, x, f.pattern(allBits)), f.pattern(bound+1))
}

// below is a positive integer where the bits of x, if they have no sign, are below a bound, and else 0.
func (f *formula) below(x value, bound uint32) value {
	return f.with(intMax, f.distanceTo(bound, x), 0)
}

// greater tests that the bits of the difference lie above 0, and below those of any NaN.
func (f *formula) greater(a, b value) value {
	difference := f.op(sub, a, b)
	room := f.op(intMin, difference, f.distanceTo(infinityBits+1, difference))
	return f.keep(f.number(1), f.with(intMax, room, 0))
}

// ordered tests that neither is NaN.
func (f *formula) ordered(a, b value) value {
	return f.keep(f.number(1), f.below(f.op(intMax, f.abs(a), f.abs(b)), infinityBits+1))
}

func (f *formula) equal(a, b value) value {
	return f.op(bitXor, f.ordered(a, b), f.op(bitOr, f.greater(a, b), f.greater(b, a)))
}

// rounding is a way to reach a whole number.
type rounding int

const (
	toEven rounding = iota
	downwards
	upwards
)

func (f *formula) rounded(x value, mode rounding) value {
	return f.record(func(to vec, from []vec) { f.round(to, from[0], mode) }, x)
}

func (x *x86) round(to, a vec, mode rounding) {
	const quietly = 8 // the lower bits number the modes as we do
	x.emit("%s $%d, %s, %s", either(x.wide, "VRNDSCALEPS", "VROUNDPS"), quietly|int(mode), x.v(a), x.v(to))
}

func (n *neon) round(to, a vec, mode rounding) {
	bases := [...]uint32{toEven: 0x4E218800, downwards: 0x4E219800, upwards: 0x4EA18800}
	n.word(bases[mode], to, a, 0, "frint%c v%d.4s, v%d.4s", "nmp"[mode], to, a)
}

func (z *vx) round(to, a vec, mode rounding) {
	const quietly = 4
	method := [...]byte{toEven: 4, downwards: 7, upwards: 6}[mode]
	z.encode("vfisb", 0xC7, [3]byte{0, method<<4 | quietly, short}, fmt.Sprintf(",%d,%d", quietly, method), to, a)
}
