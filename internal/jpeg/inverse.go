package jpeg

import "math"

// inverse turns the blocks of a component into squares of samples, by an inverse DCT of the columns and then the rows.
type inverse struct {
	// side is that of a square: 8, or 4, 2 or 1 for a reduced image.
	side  int
	fast  bool
	steps steps
	// overflowed is set by a block that no picture has, on which libjpeg-turbo's results depend on the processor.
	overflowed bool
}

const (
	// spareBits is the precision that the pass over the columns keeps for the one over the rows.
	spareBits = 2
	// gainBits undoes the gain of 8 that the two passes have.
	gainBits = 3
	// midGrey is the level of a sample of 0.
	midGrey = 128
)

func newInverse(table *steps, side int, accurate bool) *inverse {
	t := &inverse{side: side, fast: side == blockSide && !accurate, steps: *table}
	if t.fast {
		scaleForFast(&t.steps)
	}
	return t
}

func (t *inverse) apply(samples []uint8, stride int, b *block) {
	switch {
	case t.fast:
		t.applyFast(samples, stride, b)
	case t.side == 1:
		const furthest = 4 * midGrey
		mean := rounded(int32(b[0])*t.steps[0], gainBits)
		t.overflowed = t.overflowed || mean < -furthest || mean >= furthest || t.steps[0] > math.MaxInt16
		samples[0] = clamped(mean + midGrey)
	default:
		t.applyAccurate(samples, stride, b)
	}
}

func clamped(level int32) uint8 { return uint8(min(max(level, 0), math.MaxUint8)) }

// rounded drops some bits.
func rounded(x int32, bits uint) int32 { return (x + 1<<(bits-1)) >> bits }
