// Package pixels decodes image files as TensorFlow does.
package pixels

import (
	"bytes"
	"image"
	"image/gif"
	"image/png"
	"io"

	"golang.org/x/image/bmp"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// Format is a kind of image file.
type Format string

// The formats that TensorFlow reads.
const (
	JPEG Format = "JPEG"
	PNG  Format = "PNG"
	GIF  Format = "GIF"
	BMP  Format = "BMP"
)

const (
	mostPixels = 1 << 27
	// longestSide is the limit of libpng, and so of TensorFlow.
	longestSide = 1_000_000
)

// The numbers of channels.
const (
	grey = iota + 1
	greyAndOpacity
	colour
	colourAndOpacity
)

// codec is a library that decodes a format.
type codec struct {
	format    Format
	signature string
	config    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
	// inspect reads what the library does not tell.
	inspect func(*File) error
}

var codecs = []codec{
	{PNG, pngSignature, png.DecodeConfig, png.Decode, (*File).inspectPNG},
	{GIF, "GIF8", gif.DecodeConfig, gif.Decode, (*File).inspectGIF},
	{BMP, "BM", bmp.DecodeConfig, bmp.Decode, (*File).inspectBMP},
}

// File is an image whose header has been read, and is within the limits.
type File struct {
	Format Format
	Size   image.Point
	// Channels counts those that are stored.
	Channels int

	data   []byte
	decode func(io.Reader) (image.Image, error)
	// depth is the bits of a stored sample.
	depth int
	// hasOpacity is for a PNG with a channel of it, or with a transparent colour.
	hasOpacity bool
}

// Open reads an image's header. It refuses a vast image, before any memory is taken for it.
func Open(data []byte) (*File, error) {
	if bytes.HasPrefix(data, []byte(jpegSignature)) {
		return openJPEG(data)
	}
	for _, c := range codecs {
		if bytes.HasPrefix(data, []byte(c.signature)) {
			return c.open(data)
		}
	}
	return nil, fault.Errorf(fault.ErrDamaged, "it is not a whole JPEG or PNG image, nor a GIF or BMP: "+
		"it starts with %q; give the bytes of an image file", data[:min(len(data), len(pngSignature))])
}

func (c codec) open(data []byte) (*File, error) {
	f := &File{Format: c.format, data: data, decode: c.decode, depth: 8}
	header, err := c.config(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	f.Size = image.Pt(header.Width, header.Height)
	if err := checkSize(f.Size); err != nil {
		return nil, err
	}
	return f, c.inspect(f)
}

func checkSize(size image.Point) error {
	if min(size.X, size.Y) <= 0 {
		return damaged("it has no pixels")
	}
	if max(size.X, size.Y) > longestSide || size.X*size.Y > mostPixels {
		return fault.Errorf(fault.ErrLimit,
			"it has %dx%d pixels, past the limit of %d in all or %d on a side; make it smaller",
			size.X, size.Y, mostPixels, longestSide)
	}
	return nil
}

func damaged(cause any) error {
	return fault.Errorf(fault.ErrDamaged, "it is not a whole JPEG or PNG image (%v); save it again as one", cause)
}

func unsupported(what string) error {
	return fault.Errorf(fault.ErrUnsupported, "it is %s, which is not supported; save it as an 8-bit RGB PNG", what)
}

// stored gives the image as the library decodes it.
func (f *File) stored() (image.Image, error) {
	picture, err := f.decode(bytes.NewReader(f.data))
	if err != nil {
		return nil, damaged(err)
	}
	if picture.Bounds() != (image.Rectangle{Max: f.Size}) {
		return nil, unsupported("an image whose first frame does not fill it")
	}
	return picture, nil
}

// Picture gives the image in grey, or in its own colours, for a caller that resizes it.
func (f *File) Picture(inGrey bool) (image.Image, error) {
	if f.Format == JPEG {
		return f.jpegPicture(inGrey)
	}
	picture, err := f.stored()
	if err != nil {
		return nil, err
	}
	if inGrey {
		return toGrey(picture, f.data), nil
	}
	return picture, nil
}

func (f *File) inspectGIF() error {
	f.Channels = colour
	return nil
}

// inspectBMP refuses the kinds in which TensorFlow and the library differ: it ignores a palette, for one.
func (f *File) inspectBMP() error {
	const bitsAt, plainBits = 28, 24
	f.Channels = colour
	if f.data[bitsAt] != plainBits {
		return unsupported("a BMP of other than 24 bits a pixel")
	}
	return nil
}
