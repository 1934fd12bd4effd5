package jpeg

import (
	"image"
	"math"
	"slices"
)

// storesBrightness reports whether the first component is brightness, with blueness and redness after it, if any.
// Otherwise the components are red, green and blue, or inks.
func (d *decoder) storesBrightness() bool {
	c := d.components
	switch {
	case len(c) == Grey, len(c) == Colour && d.isJFIF:
		return true
	case d.isAdobe:
		return !d.adobeStoresAsGiven
	}
	return len(c) == Colour && string([]byte{c[0].id, c[1].id, c[2].id}) != "RGB"
}

// mix makes pixels of the planes.
func (d *decoder) mix(levels []uint8) {
	size := Divided(d.size, image.Pt(d.Ratio, d.Ratio))
	left, right := 0, size.X
	if !d.Window.Empty() {
		// libjpeg-turbo decodes from the start of a window's first unit to its last column, and sees no colour beyond.
		unitWidth := d.finest.X * blockSide / d.Ratio
		left, right = d.Window.Min.X/unitWidth*unitWidth, d.Window.Max.X
	}
	d.chooseSmoothing(right - left)
	var planes []*plane
	var buffers, rows [Inks][]uint8
	for k, c := range d.components {
		if c.inverse != nil {
			c.samples = c.samples[left/c.factor.X:]
			c.size.X = c.widthFor(right - left)
			planes = append(planes, &c.plane)
			buffers[k] = make([]uint8, c.size.X*c.factor.X)
		}
	}
	mixRow := d.mixer(len(planes))
	for y := range size.Y {
		for k, p := range planes {
			rows[k] = p.enlargedRow(buffers[k], y)[:right-left]
		}
		mixRow(levels[(y*size.X+left)*d.Channels:], &rows)
	}
}

// chooseSmoothing goes by the planes' whole widths, unless a window of some pixels leaves one of them a single column.
func (d *decoder) chooseSmoothing(pixels int) {
	collapses := slices.ContainsFunc(d.components, func(c *component) bool {
		return c.size.X > 1 && c.widthFor(pixels) == 1
	})
	for _, c := range d.components {
		width := c.size.X
		if collapses {
			width = c.widthFor(pixels)
		}
		c.smooth = !d.Blocky && d.Ratio < blockSide && c.canInterpolate(width)
	}
}

// mixer makes a row of pixels from a row of each plane.
type mixer func(pixels []uint8, rows *[Inks][]uint8)

func (d *decoder) mixer(planes int) mixer {
	switch {
	case planes == Grey && d.Channels == Grey:
		return func(pixels []uint8, rows *[Inks][]uint8) { copy(pixels, rows[0]) }
	case planes == Grey:
		return func(pixels []uint8, rows *[Inks][]uint8) {
			interleave(pixels, &[Inks][]uint8{rows[0], rows[0], rows[0]})
		}
	case planes == Inks:
		return d.mixInks
	case d.Channels == Grey:
		return mixToGrey
	case d.storesBrightness():
		return mixBrightness
	}
	return interleave
}

func interleave(pixels []uint8, rows *[Inks][]uint8) {
	for k, row := range rows[:Colour] {
		for x, level := range row {
			pixels[x*Colour+k] = level
		}
	}
}

// The conversions of JFIF are in libjpeg's fixed point.
const (
	colourBits = 16
	colourHalf = 1 << (colourBits - 1)
)

func mixToGrey(pixels []uint8, rows *[Inks][]uint8) {
	const ofRed, ofGreen, ofBlue = 19595, 38470, 7471
	for x, red := range rows[0] {
		sum := ofRed*int(red) + ofGreen*int(rows[1][x]) + ofBlue*int(rows[2][x])
		pixels[x] = uint8((sum + colourHalf) >> colourBits)
	}
}

func mixBrightness(pixels []uint8, rows *[Inks][]uint8) {
	const (
		redOfRed, blueOfBlue    = 91881, 116130
		greenOfBlue, greenOfRed = -22554, -46802
	)
	blues, reds := rows[1], rows[2]
	for x, level := range rows[0] {
		brightness := int32(level)<<colourBits + colourHalf
		blueness, redness := int32(blues[x])-midGrey, int32(reds[x])-midGrey
		pixel := (*[Colour]uint8)(pixels[x*Colour:])
		pixel[0] = clamped((brightness + redOfRed*redness) >> colourBits)
		pixel[1] = clamped((brightness + greenOfBlue*blueness + greenOfRed*redness) >> colourBits)
		pixel[2] = clamped((brightness + blueOfBlue*blueness) >> colourBits)
	}
}

// mixInks multiplies the light that each ink lets through by that of black. Adobe stores that light, and others the
// amount of ink.
func (d *decoder) mixInks(pixels []uint8, rows *[Inks][]uint8) {
	var flipBlack uint8
	if !d.isAdobe {
		flipBlack = math.MaxUint8
	}
	flip := flipBlack
	if d.storesBrightness() {
		mixBrightness(pixels, rows)
		flip = ^flip
	} else {
		interleave(pixels, rows)
	}
	for x, black := range rows[Inks-1] {
		pixel := pixels[x*Colour:][:Colour]
		for k, level := range pixel {
			pixel[k] = uint8(int(level^flip) * int(black^flipBlack) / math.MaxUint8)
		}
	}
}
