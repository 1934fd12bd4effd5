package main

// Comparisons and roundings are made of integer operations on the bits of floats, which every target has.
// A truth is 1 or 0, as a float.

const (
	infinityBits = 0x7F800000
	allBits      = 0xFFFFFFFF
	// firstWhole is the number from which on floats have no fraction, and firstWholeBits its bits.
	firstWhole     = 1 << fractionBits
	firstWholeBits = 0x4B000000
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

// round adds a number that leaves no room for a fraction, and takes it off again.
func (f *formula) round(x value) value {
	magnitude := f.abs(x)
	shifter := f.keep(f.number(firstWhole), f.below(magnitude, firstWholeBits))
	whole := f.op(sub, f.op(add, magnitude, shifter), shifter)
	return f.op(bitOr, whole, f.op(bitAnd, x, f.pattern(signBit)))
}

func (f *formula) floor(x value) value {
	nearest := f.round(x)
	return f.op(sub, nearest, f.greater(nearest, x))
}
