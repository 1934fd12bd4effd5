package jpeg

import "image"

// plane has the samples of a component. They go on past its size, to whole blocks.
type plane struct {
	samples []uint8
	stride  int
	size    image.Point
	// factor is what it must be enlarged by. Colour is usually stored at half the size of brightness.
	factor image.Point
	smooth bool
}

// The factors by which a plane may be enlarged with interpolation. For any other, its samples are repeated.
var (
	across   = image.Pt(2, 1)
	down     = image.Pt(1, 2)
	bothWays = image.Pt(2, 2)
)

// row gives the nearest row to y that there is.
func (p *plane) row(y int) []uint8 { return p.samples[min(max(y, 0), p.size.Y-1)*p.stride:][:p.size.X] }

// widthFor counts the samples in a row of some pixels.
func (p *plane) widthFor(pixels int) int { return (pixels + p.factor.X - 1) / p.factor.X }

// canInterpolate reports whether a plane is interpolated, if it is taken to have some width.
func (p *plane) canInterpolate(width int) bool {
	const leastWidth = 3
	return p.factor == down || width >= leastWidth && (p.factor == across || p.factor == bothWays)
}

// enlargedRow gives row y of the enlarged plane, in a buffer if need be. An interpolated sample is three parts of the
// nearest stored one, and one part of the next. The rounding alternates, so that it has no bias.
func (p *plane) enlargedRow(buffer []uint8, y int) []uint8 {
	near := p.row(y / p.factor.Y)
	far := p.row(y/2 - 1 + y%2*2)
	switch {
	case !p.smooth && p.factor.X == 1:
		return near
	case !p.smooth:
		for x := range len(near) * p.factor.X {
			buffer[x] = near[x/p.factor.X]
		}
	case p.factor == down:
		for x := range near {
			buffer[x] = uint8((3*int(near[x]) + int(far[x]) + 1 + y%2) / 4)
		}
	case p.factor == across:
		doubleAcross(buffer, near, near, 4, 8)
	default:
		doubleAcross(buffer, near, far, 8, 7)
	}
	return buffer
}

// doubleAcross interpolates between two rows, and then along them. The roundings are in sixteenths.
func doubleAcross(into, near, far []uint8, evenRounding, oddRounding uint) {
	column := func(x int) uint { return 3*uint(near[x]) + uint(far[x]) }
	before, here := column(0), column(0)
	for x := range near {
		after := column(min(x+1, len(near)-1))
		into[2*x] = uint8((3*here + before + evenRounding) / 16)
		into[2*x+1] = uint8((3*here + after + oddRounding) / 16)
		before, here = here, after
	}
}
