package jpeg

import "math"

// The fast inverse DCT is that of Arai, Agui and Nakajima. TensorFlow computes it in 16 bits with SSE2, which
// overflows at the sharp edges of a file of high quality. A model has seen those pixels, so we overflow alike.

// scaleForFast folds into the steps the factors that the method leaves out.
func scaleForFast(table *steps) {
	const factorBits = 14
	factor := func(frequency int) float64 {
		if frequency == 0 {
			return 1
		}
		return math.Sqrt2 * math.Cos(float64(frequency)*math.Pi/(2*blockSide))
	}
	for i, step := range table {
		scale := int32(math.Round(factor(i/blockSide) * factor(i%blockSide) * (1 << factorBits)))
		table[i] = rounded(step*scale, factorBits-spareBits)
	}
}

func (t *inverse) applyFast(samples []uint8, stride int, b *block) {
	var values, turned block
	for i := range b {
		values[i] = b[i] * int16(t.steps[i])
	}
	fastPass(&turned, &values)
	fastPass(&values, &turned)
	for y := range blockSide {
		row := samples[y*stride:][:blockSide]
		for x, value := range values[y*blockSide:][:blockSide] {
			row[x] = clamped(int32(value>>(spareBits+gainBits)) + midGrey)
		}
	}
}

// scaled multiplies by some 256ths. As in SSE2, the two highest bits of x are lost.
func scaled(x int16, by int32) int16 {
	const lostBits, fractionBits = 2, 8
	return int16(int32(x<<lostBits) * by >> (lostBits + fractionBits))
}

// fastPass transforms each column into a row.
func fastPass(to, from *block) {
	// These are 256ths, and cN is the cosine of N sixteenths of pi.
	const (
		twoC4, twoC2      = 362, 473
		twoC2LessC6       = 277
		oneLessTwoC2AndC6 = -413
	)
	for i := range blockSide {
		column := from[i:][:blockArea-blockSide+1]
		x0, x1 := column[0], column[blockSide]
		x2, x3 := column[2*blockSide], column[3*blockSide]
		x4, x5 := column[4*blockSide], column[5*blockSide]
		x6, x7 := column[6*blockSide], column[7*blockSide]
		row := (*[blockSide]int16)(to[i*blockSide:])
		if x1|x2|x3|x4|x5|x6|x7 == 0 {
			*row = [blockSide]int16{x0, x0, x0, x0, x0, x0, x0, x0}
			continue
		}

		outer := x2 + x6
		inner := scaled(x2-x6, twoC4) - outer
		even0, even3 := x0+x4+outer, x0+x4-outer
		even1, even2 := x0-x4+inner, x0-x4-inner

		ends, middles := x1-x7, x5-x3
		shared := scaled(ends+middles, twoC2)
		odd0 := x1 + x7 + x3 + x5
		odd1 := scaled(middles, oneLessTwoC2AndC6) - middles + shared - odd0
		odd2 := scaled(x1+x7-x3-x5, twoC4) - odd1
		odd3 := shared - scaled(ends, twoC2LessC6) - odd2

		row[0], row[7] = even0+odd0, even0-odd0
		row[1], row[6] = even1+odd1, even1-odd1
		row[2], row[5] = even2+odd2, even2-odd2
		row[3], row[4] = even3+odd3, even3-odd3
	}
}
