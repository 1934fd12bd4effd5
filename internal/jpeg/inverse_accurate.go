package jpeg

// The accurate inverse DCTs round only at the end of a pass, so each is a product with a matrix of integers. An entry
// is about 8192 * sqrt(2) * cos((2 * sample + 1) * frequency * pi / 16), and a reduced transform adds up neighbouring
// samples. The last digits are those that libjpeg's factorisations come to. The second half of the samples mirrors
// the first, with the odd frequencies negated.

const weightBits = 13

// weights has a row for each sample of the first half, and a column for each frequency.
type weights [][blockSide]int32

var weightsOfSide = [...]weights{
	8: {
		{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
		{8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
		{8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
		{8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
	},
	4: {
		{16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
		{16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},
	},
	2: {
		{32768, 29692, 0, -10426, 0, 6967, 0, -5906},
	},
}

type wideBlock [blockArea]int32

func (t *inverse) applyAccurate(samples []uint8, stride int, b *block) {
	var values, turned wideBlock
	for i := range b {
		values[i] = int32(b[i]) * t.steps[i]
	}
	bits := uint(weightBits)
	for side := t.side; side < blockSide; side *= 2 {
		bits++
	}
	t.accuratePass(&turned, &values, blockSide, bits-spareBits)
	t.accuratePass(&values, &turned, t.side, bits+spareBits+gainBits)
	for y := range t.side {
		row := samples[y*stride:][:t.side]
		for x, value := range values[y*blockSide:][:t.side] {
			row[x] = clamped(value + midGrey)
		}
	}
}

// accuratePass transforms some columns into rows, and drops some bits.
func (t *inverse) accuratePass(to, from *wideBlock, columns int, bits uint) {
	// The values of a picture stay far below this, and the sum of two such still fits in 16 bits.
	const furthest = 1 << 14
	matrix := weightsOfSide[t.side]
	for i := range columns {
		column := from[i:][:blockArea-blockSide+1]
		x0, x1 := column[0], column[blockSide]
		x2, x3 := column[2*blockSide], column[3*blockSide]
		x4, x5 := column[4*blockSide], column[5*blockSide]
		x6, x7 := column[6*blockSide], column[7*blockSide]
		if min(x0, x1, x2, x3, x4, x5, x6, x7) < -furthest || max(x0, x1, x2, x3, x4, x5, x6, x7) >= furthest {
			t.overflowed = true
		}
		row := to[i*blockSide:][:t.side]
		for k := range matrix {
			w := &matrix[k]
			even := w[0]*x0 + w[2]*x2 + w[4]*x4 + w[6]*x6
			odd := w[1]*x1 + w[3]*x3 + w[5]*x5 + w[7]*x7
			row[k] = rounded(even+odd, bits)
			row[len(row)-1-k] = rounded(even-odd, bits)
		}
	}
}
