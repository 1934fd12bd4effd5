package pixels

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"math"
	"slices"
)

// toGrey gives the one channel that TensorFlow reads from an image file.
func toGrey(source image.Image, data []byte) image.Image {
	switch source.(type) {
	case *image.Gray, *image.Gray16:
		return source
	}
	mix := roundedMix
	if bytes.HasPrefix(data, []byte(pngSignature)) {
		mix = readColourChunks(data).mixer()
	}
	mixed := image.NewGray(source.Bounds())
	eachColour(source, func(pixel int, c color.NRGBA64) { mixed.Pix[pixel] = mix(c) })
	return mixed
}

// A PNG states its gamma in hundred-thousandths.
const (
	linearGamma = 100_000
	sRGBGamma   = 45_455
	// gammaSlack is how near to linear libpng takes for linear.
	gammaSlack = 5_000
)

// colourChunks is what libpng, and so TensorFlow, heeds when it makes a PNG grey. It ignores cHRM and iCCP.
type colourChunks struct {
	depth, significantBits, gamma int
}

// readColourChunks takes a file that has been decoded, so its header is whole.
func readColourChunks(data []byte) colourChunks {
	const lastIntent = 3
	var c colourChunks
	for kind, body := range chunks(data) {
		length := len(body)
		switch {
		case kind == "PLTE": // later ones are out of place, and do not count
			return c
		case kind == "IHDR":
			c.depth = int(body[depthAt])
		case kind == "sBIT" && length >= 3:
			c.significantBits = int(slices.Max(body[:3]))
		case kind == "sRGB" && length == 1 && body[0] <= lastIntent:
			c.gamma = sRGBGamma
		case kind == "gAMA" && length == 4 && c.gamma == 0:
			c.gamma = max(int(int32(binary.BigEndian.Uint32(body))), 0)
		}
	}
	return c
}

// weighed is 0.299 red + 0.587 green + 0.114 blue, in the fixed point of libpng.
func weighed(red, green, blue uint16, rounding int) int {
	const redWeight, greenWeight, blueWeight = 9797, 19234, 3737
	return (redWeight*int(red) + greenWeight*int(green) + blueWeight*int(blue) + rounding) >> weightBits
}

const (
	weightBits = 15
	toNearest  = 1 << (weightBits - 1)
)

func roundedMix(c color.NRGBA64) uint8 { return uint8(weighed(c.R>>8, c.G>>8, c.B>>8, toNearest)) }

func reciprocal(gamma int) int { return int(math.Round(linearGamma * linearGamma / float64(gamma))) }

func isLinear(gamma int) bool {
	return gamma >= linearGamma-gammaSlack && gamma <= linearGamma+gammaSlack
}

// curve tabulates a power for each level of some bits. The results run from 0 to white.
func curve(gamma, bits int, white float64) []uint16 {
	power := float64(gamma) / linearGamma
	if isLinear(gamma) {
		power = 1
	}
	table := make([]uint16, 1<<bits)
	for level := range table {
		table[level] = uint16(math.Round(white * math.Pow(float64(level)/float64(len(table)-1), power)))
	}
	return table
}

// mixer gives the function that makes a colour grey. With a gamma, the channels are weighed as amounts of light,
// so that pure red is 147 in sRGB, where it is 76 without.
func (c colourChunks) mixer() func(color.NRGBA64) uint8 {
	linear := c.gamma == 0 || isLinear(c.gamma) && isLinear(reciprocal(c.gamma))
	switch {
	case linear && c.depth <= 8:
		return func(p color.NRGBA64) uint8 { return uint8(weighed(p.R>>8, p.G>>8, p.B>>8, 0)) }
	case linear:
		return func(p color.NRGBA64) uint8 { return uint8(weighed(p.R, p.G, p.B, toNearest) >> 8) }
	case c.depth <= 8:
		return c.lightMixer(8, 8)
	}
	const leastTableBits, mostTableBits = 8, 11 // libpng looks up only the top bits of 16
	tableBits := mostTableBits
	if c.significantBits > 0 {
		tableBits = min(max(c.significantBits, leastTableBits), mostTableBits)
	}
	return c.lightMixer(16, tableBits)
}

// lightMixer works on levels of some depth, of which the top tableBits are looked up.
func (c colourChunks) lightMixer(depth, tableBits int) func(color.NRGBA64) uint8 {
	white := float64(int(1)<<depth - 1)
	toLight := curve(reciprocal(c.gamma), tableBits, white)
	fromLight := curve(reciprocal(reciprocal(c.gamma)), tableBits, white)
	unchanged := narrowing(tableBits)
	dropped := 16 - tableBits
	return func(p color.NRGBA64) uint8 {
		if p.R == p.G && p.R == p.B {
			return unchanged[p.R>>dropped]
		}
		light := weighed(toLight[p.R>>dropped], toLight[p.G>>dropped], toLight[p.B>>dropped], toNearest)
		return uint8(fromLight[light>>(depth-tableBits)] >> (depth - 8))
	}
}

// narrowing tabulates the 8-bit level for each level of some bits. As in libpng, it is the boundaries between the
// results that are rounded.
func narrowing(bits int) []uint8 {
	table := make([]uint8, 1<<bits)
	result := 0
	for level := range table {
		boundary := math.Round(float64(result*0x101+0x80) / 0xFFFF * float64(len(table)-1))
		if float64(level) > boundary {
			result++
		}
		table[level] = uint8(result)
	}
	return table
}
