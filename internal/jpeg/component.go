package jpeg

import (
	"image"
	"slices"
)

const (
	blockSide = 8
	blockArea = blockSide * blockSide
)

// block has the coefficients of 8x8 samples, by rows. The first, DC, is their mean; the others are AC.
type block [blockArea]int16

// steps has what each coefficient of a block was divided by.
type steps [blockArea]int32

// zigzag gives the places in a block in the order in which they are stored: along each diagonal, up and down in turn.
var zigzag = func() (order [blockArea]uint8) {
	next := order[:0]
	for diagonal := range 2*blockSide - 1 {
		start := len(next)
		for y := max(0, diagonal-blockSide+1); y <= min(diagonal, blockSide-1); y++ {
			next = append(next, uint8(y*blockSide+diagonal-y))
		}
		if diagonal%2 == 0 {
			slices.Reverse(next[start:])
		}
	}
	return order
}()

// component is one stored channel.
type component struct {
	id byte
	// sampling counts its blocks in a unit, which is the least part of the image that has whole blocks of all.
	sampling image.Point
	stepSlot int

	// The rest is set at its first scan.

	// blocks counts them in whole units.
	blocks image.Point
	// coefficients are kept only for a progressive file, whose scans each add to them.
	coefficients []block
	// lowestBit is the lowest that has been read of each coefficient, in zigzag order, or unread.
	lowestBit [blockArea]int
	// inverse is nil if the samples are not needed.
	inverse *inverse
	plane
}

const unread = -1

func (c *component) isStarted() bool { return c.blocks != image.Point{} }

// start takes memory for a component. It keeps the steps of this moment, though a later table may take their slot.
func (d *decoder) start(c *component) error {
	table := d.steps[c.stepSlot]
	if table == nil {
		return damaged("it lacks a table of quantisation")
	}
	c.blocks = times(d.units(), c.sampling)
	for k := range c.lowestBit {
		c.lowestBit[k] = unread
	}
	if d.progressive {
		c.coefficients = make([]block, c.blocks.X*c.blocks.Y)
	}
	// A coarse component is not reduced only to be enlarged again.
	side := blockSide / d.Ratio
	c.factor = Divided(d.finest, c.sampling)
	for side < blockSide && c.factor.X%2 == 0 && c.factor.Y%2 == 0 {
		side *= 2
		c.factor = c.factor.Div(2)
	}
	c.size = Divided(d.size, c.factor.Mul(d.Ratio))
	if d.Channels == Grey && d.storesBrightness() && c != d.components[0] {
		return nil
	}
	c.inverse = newInverse(table, side, d.Accurate)
	c.stride = c.blocks.X * side
	c.samples = make([]uint8, c.stride*c.blocks.Y*side)
	return nil
}

func (d *decoder) units() image.Point { return Divided(d.size, d.finest.Mul(blockSide)) }

// store turns the block of some column and row into samples.
func (c *component) store(b *block, x, y int) {
	if c.inverse != nil {
		c.inverse.apply(c.samples[(y*c.stride+x)*c.inverse.side:], c.stride, b)
	}
}

// finish completes the samples, after the last scan.
func (c *component) finish() error {
	// If any of the lowest frequencies lacks a bit, libjpeg-turbo estimates it from the blocks around.
	const estimated = 10
	if !c.isStarted() || [estimated]int(c.lowestBit[:]) != [estimated]int{} {
		return damaged("it lacks some of its scans")
	}
	for i := range c.coefficients {
		c.store(&c.coefficients[i], i%c.blocks.X, i/c.blocks.X)
	}
	if c.inverse != nil && c.inverse.overflowed {
		return errGarbled
	}
	return nil
}
