package main

import "math"

// The parts of a float32.
const (
	signBit       = 1 << 31
	magnitudeBits = signBit - 1
	fractionBits  = 23
)

func (f *formula) clamp(x value, low, high float64) value {
	return f.with(atMost, f.with(atLeast, x, low), high)
}

func (f *formula) abs(x value) value { return f.op(bitAnd, x, f.pattern(magnitudeBits)) }

// polynomial takes its coefficients from the highest power down.
func (f *formula) polynomial(x value, coefficients ...float64) value {
	sum := f.number(coefficients[0])
	for _, c := range coefficients[1:] {
		sum = f.mulAdd(sum, x, f.number(c))
	}
	return sum
}

// exp gives 0 in place of a subnormal number, which some processors are slow at.
// It is 2^power * exp(rest), where x = power * ln 2 + rest.
func (f *formula) exp(x value) value {
	const (
		// Adding shifter rounds to a whole number, and leaves that plus 126 in the low bits.
		shifter = 3<<22 + 126
		ln2High = 0.693359375
		// The scale is 0 at the power -126. Shrinking x a little leaves that power to the subnormal results alone.
		shrink = 125.5 / 126.001
	)
	x = f.clamp(x, -87.5, 89)
	biased := f.mulAdd(x, f.number(shrink*math.Log2E), f.number(shifter))
	power := f.with(sub, biased, shifter)
	rest := f.mulAdd(power, f.number(ln2High-math.Ln2), f.mulAdd(power, f.number(-ln2High), x))
	// This is twice exp(rest), and the scale half, so that the largest results do not overflow on the way.
	// The coefficients are a minimax fit for a rest within ±0.7, with a relative error of 2e-8.
	twice := f.polynomial(rest,
		3.947180544e-04, 2.822721030e-03, 1.667088204e-02, 8.332156320e-02, 3.333324229e-01, 1.000000797, 2, 2)
	return f.op(mul, twice, f.shifted(biased, fractionBits))
}

// overOnePlusExp is numerator / (1 + exp(x)).
func (f *formula) overOnePlusExp(numerator, x value) value {
	return f.op(div, numerator, f.with(add, f.exp(x), 1))
}

func (f *formula) sigmoid(x value) value { return f.overOnePlusExp(f.number(1), f.with(mul, x, -1)) }

// oddRational is x * p(x²) / q(x²), within a bound on x.
func (f *formula) oddRational(x value, bound float64, p, q []float64) value {
	x = f.clamp(x, -bound, bound)
	square := f.op(mul, x, x)
	numerator := f.op(mul, x, f.polynomial(square, p...))
	denominator := f.polynomial(square, q...)
	return f.clamp(f.op(div, numerator, denominator), -1, 1)
}

// tanh and erf use the minimax coefficients that Eigen, and so TensorFlow, does.
func (f *formula) tanh(x value) value {
	const bound = 9
	numerator := []float64{
		-2.76076847742355e-16, 2.00018790482477e-13, -8.60467152213735e-11, 5.12229709037114e-08,
		1.48572235717979e-05, 6.37261928875436e-04, 4.89352455891786e-03,
	}
	denominator := []float64{
		1.19825839466702e-06, 1.18534705686654e-04, 2.26843463243900e-03, 4.89352518554385e-03,
	}
	return f.oddRational(x, bound, numerator, denominator)
}

func (f *formula) erf(x value) value {
	const bound = 4
	numerator := []float64{
		-2.72614225801306e-10, 2.77068142495902e-08, -2.10102402082508e-06, -5.69250639462346e-05,
		-7.34990630326855e-04, -2.95459980854025e-03, -1.60960333262415e-02,
	}
	denominator := []float64{
		-1.45660718464996e-05, -2.13374055278905e-04, -1.68282697438203e-03, -7.37332916720468e-03,
		-1.42647390514189e-02,
	}
	return f.oddRational(x, bound, numerator, denominator)
}

// gelu is max(x, 0) - |x|/2 * erfc(|x|/√2), with formula 7.1.26 of Abramowitz and Stegun, so that its tails decay.
func (f *formula) gelu(x value) value {
	magnitude := f.abs(x)
	// Unlike a maximum, this makes NaN of -inf, as the product that TensorFlow computes does.
	positivePart := f.mulAdd(magnitude, f.number(0.5), f.with(mul, x, 0.5))
	size := f.with(atMost, magnitude, 15)
	t := f.op(div, f.number(1), f.polynomial(size, 0.3275911/math.Sqrt2, 1))
	factor := f.op(mul, t, size)
	series := f.polynomial(t, -1.061405429/2, 1.453152027/2, -1.421413741/2, 0.284496736/2, -0.254829592/2)
	series = f.op(mul, factor, series)
	return f.mulAdd(series, f.exp(f.with(mul, f.op(mul, size, size), -0.5)), positivePart)
}

func (f *formula) leaky(x, slope value) value {
	return f.mulAdd(f.with(atMost, x, 0), slope, f.with(atLeast, x, 0))
}

// elu subtracts 1 from the power, as TensorFlow does.
func (f *formula) elu(x value) value {
	return f.choose(f.greater(f.number(0), x), f.with(sub, f.exp(x), 1), x)
}

// logOfRatio is log((1 + s) / (1 - s)), by so many terms of its series.
func (f *formula) logOfRatio(s value, terms int) value {
	coefficients := make([]float64, terms)
	for i := range coefficients {
		coefficients[terms-1-i] = 2 / float64(2*i+1)
	}
	return f.op(mul, s, f.polynomial(f.op(mul, s, s), coefficients...))
}

func (f *formula) softplus(x value) value {
	const terms = 8 // for an s of up to 1/3
	power := f.exp(f.op(bitOr, x, f.pattern(signBit)))
	return f.op(add, f.logOfRatio(f.op(div, power, f.with(add, power, 2)), terms), f.with(atLeast, x, 0))
}

// log splits x into a power of 2, and a rest from √½ to √2.
func (f *formula) log(x value) value {
	const (
		rootOfHalfBits = 0x3F3504F3
		oneBits        = 0x3F800000
		bias           = 127
		terms          = 5
	)
	isSubnormal := f.greater(f.number(0x1p-126), x)
	normal := f.op(mul, x, f.mulAdd(isSubnormal, f.number(firstWhole-1), f.number(1)))
	moved := f.op(intAdd, normal, f.pattern(oneBits-rootOfHalfBits))
	power := f.with(sub, f.with(bitOr, f.shifted(moved, -fractionBits), firstWhole), firstWhole+bias)
	power = f.mulAdd(isSubnormal, f.number(-fractionBits), power)
	rest := f.op(intAdd, f.op(bitAnd, moved, f.pattern(firstWhole-1)), f.pattern(rootOfHalfBits))
	ofRest := f.logOfRatio(f.op(div, f.with(sub, rest, 1), f.with(add, rest, 1)), terms)
	ordinary := f.mulAdd(power, f.number(math.Ln2), ofRest)
	// This is NaN below 0, -inf at 0, and inf at inf.
	special := f.op(sub, f.sqrt(x), f.op(div, f.number(1), f.abs(x)))
	return f.choose(f.keep(f.below(x, infinityBits), f.with(intMax, x, 0)), ordinary, special)
}
