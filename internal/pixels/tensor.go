package pixels

import (
	"cmp"
	"image"
	"image/color"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/jpeg"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Options are the attributes of TensorFlow's decoders.
type Options struct {
	// Channels is 1, 3 or 4, or 0 for the image's own.
	Channels int
	// Ratio is 1, 2, 4 or 8, and divides the sides of a JPEG.
	Ratio int
	// Blocky repeats a JPEG's samples of colour, which are otherwise interpolated.
	Blocky bool
	// Accurate chooses the slower of a JPEG's two inverse DCTs.
	Accurate bool `json:",omitempty"`
	// Window is the part that the caller will keep, if it is not empty. Only that part is sure to be right.
	Window image.Rectangle
}

// Shape gives the height, width and channels of the decoded image.
func (f *File) Shape(options Options) (tensor.Shape, error) {
	size, own := f.Size, f.Channels
	if f.Format == JPEG {
		size, own = jpeg.Divided(size, image.Pt(options.Ratio, options.Ratio)), min(own, colour)
	}
	channels := cmp.Or(options.Channels, own)
	lacksGrey := f.Format == GIF || f.Format == BMP || f.Format == JPEG && f.Channels == jpeg.Inks
	lacksOpacity := f.Format == GIF || f.Format == JPEG
	if channels == grey && lacksGrey || channels == colourAndOpacity && lacksOpacity {
		return nil, fault.Errorf(fault.ErrInput,
			"TensorFlow does not decode such a %s with channels=%d; save it as a PNG", f.Format, channels)
	}
	return tensor.Shape{size.Y, size.X, channels}, nil
}

// Decode fills a tensor of uint8, uint16 or float32, which has the shape that Shape gives.
func (f *File) Decode(out *tensor.Tensor, options Options) error {
	options.Channels = out.Shape()[2]
	if f.Format == PNG {
		picture, err := f.stored()
		if err != nil {
			return err
		}
		return f.fillFromPNG(out, picture)
	}
	levels := out.Bytes()
	if out.DType() != tensor.Uint8 {
		levels = make([]uint8, tensors.Len(out))
	}
	if err := f.fillLevels(levels, options); err != nil {
		return err
	}
	widen(out, levels)
	return nil
}

// fillLevels decodes a format that has only 8 bits a sample.
func (f *File) fillLevels(levels []uint8, options Options) error {
	if f.Format == JPEG {
		return jpeg.Decode(levels, f.data, jpeg.Options(options))
	}
	picture, err := f.stored()
	if err != nil {
		return err
	}
	fillOpaque(levels, picture, options.Channels)
	return nil
}

// widen stores levels of 8 bits in a wider type. As in TensorFlow, white is 0xFF00 in 16 bits.
func widen(out *tensor.Tensor, levels []uint8) {
	switch out.DType() {
	case tensor.Uint16:
		wide := tensors.Cast[uint16](out.Bytes())
		for i, level := range levels {
			wide[i] = uint16(level) << 8
		}
	case tensor.Float32:
		floats := tensors.F32(out)
		for i, level := range levels {
			floats[i] = float32(level) * (1.0 / math.MaxUint8)
		}
	}
}

// fillOpaque stores the colours of a GIF or a BMP. What is transparent is black.
func fillOpaque(levels []uint8, picture image.Image, channels int) {
	eachColour(picture, func(pixel int, c color.NRGBA64) {
		all := [...]uint8{uint8(c.R >> 8), uint8(c.G >> 8), uint8(c.B >> 8), math.MaxUint8}
		copy(levels[pixel*channels:], all[:channels])
	})
}

// eachColour visits the pixels by rows.
func eachColour(picture image.Image, visit func(pixel int, c color.NRGBA64)) {
	at := colourReader(picture)
	size := picture.Bounds().Size()
	for y := range size.Y {
		for x := range size.X {
			visit(y*size.X+x, at(x, y))
		}
	}
}

// colourReader avoids Image.At for the usual types, since that allocates for each pixel.
func colourReader(picture image.Image) func(x, y int) color.NRGBA64 {
	switch picture := picture.(type) {
	case *image.NRGBA:
		return func(x, y int) color.NRGBA64 { return widened(picture.NRGBAAt(x, y)) }
	case *image.NRGBA64:
		return picture.NRGBA64At
	case *image.RGBA, *image.RGBA64, *image.Gray, *image.Gray16: // the decoders use these for opaque images
		opaque := picture.(image.RGBA64Image)
		return func(x, y int) color.NRGBA64 { return color.NRGBA64(opaque.RGBA64At(x, y)) }
	}
	return func(x, y int) color.NRGBA64 { return PlainColour(picture.At(x, y)) }
}

// PlainColour gives a colour that is not multiplied by its opacity.
func PlainColour(c color.Color) color.NRGBA64 {
	narrow, ok := c.(color.NRGBA)
	if !ok {
		return color.NRGBA64Model.Convert(c).(color.NRGBA64)
	}
	return widened(narrow) // that conversion would lose the colour of what is transparent
}

// toSixteenBits multiplies a level of 8 bits.
const toSixteenBits = 0x101

func widened(c color.NRGBA) color.NRGBA64 {
	wide := func(level uint8) uint16 { return uint16(level) * toSixteenBits }
	return color.NRGBA64{R: wide(c.R), G: wide(c.G), B: wide(c.B), A: wide(c.A)}
}
