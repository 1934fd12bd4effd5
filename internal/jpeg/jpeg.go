// Package jpeg decodes JPEG files to the very levels that TensorFlow gives on x86, where it uses libjpeg-turbo.
//
// The standard, ITU T.81, fixes how coefficients are stored. It leaves open how they are rounded on their way to
// pixels, and how coarse colour is enlarged. Where libjpeg-turbo guesses at what a damaged file meant, we refuse it.
package jpeg

import (
	"image"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// The numbers of channels that a file may store.
const (
	Grey   = 1
	Colour = 3
	Inks   = 4
)

// Options are the attributes of TensorFlow's decoder.
type Options struct {
	// Channels is Grey or Colour. A file of Inks must be decoded in Colour.
	Channels int
	// Ratio is 1, 2, 4 or 8, and divides the sides.
	Ratio int
	// Blocky repeats coarse samples, which are otherwise interpolated.
	Blocky bool
	// Accurate chooses the slower of the two inverse DCTs.
	Accurate bool
	// Window is the part that the caller will keep, if it is not empty. Only that part is sure to be right.
	Window image.Rectangle
}

// Header is what a file says of itself.
type Header struct {
	Size     image.Point
	Channels int
	// Scans counts the passes over the pixels.
	Scans int
}

// ReadHeader takes no memory for the pixels.
func ReadHeader(data []byte) (Header, error) {
	var d decoder
	scans := 0
	for s := range segments(data) {
		switch {
		case s.marker == startOfScan:
			scans++
		case s.isFrame() && d.components == nil:
			if err := d.readFrame(s); err != nil {
				return Header{}, err
			}
		}
	}
	if d.components == nil {
		return Header{}, damaged("it has no frame")
	}
	return Header{Size: d.size, Channels: len(d.components), Scans: scans}, nil
}

// Decode stores the pixels by rows. The caller has read the header, to bound their number and make room for them.
func Decode(levels []uint8, data []byte, options Options) error {
	d := decoder{Options: options}
	for s := range segments(data) {
		if s.marker == endOfImage {
			return d.finish(levels)
		}
		if err := d.read(s); err != nil {
			return err
		}
	}
	return errCutShort
}

// decoder holds what the segments so far have said.
type decoder struct {
	Options
	size        image.Point
	progressive bool
	components  []*component
	// finest is the greatest sampling of any component, on each axis.
	finest image.Point

	steps              [tableSlots]*steps
	dcCodes, acCodes   [tableSlots]*codes
	restartInterval    int
	hasScan            bool
	isJFIF, isAdobe    bool
	adobeStoresAsGiven bool
}

func (d *decoder) finish(levels []uint8) error {
	if !d.hasScan {
		return errCutShort
	}
	for _, c := range d.components {
		if err := c.finish(); err != nil {
			return err
		}
	}
	d.mix(levels)
	return nil
}

var errCutShort = damaged("it is cut short")

func damaged(cause string) error {
	return fault.Errorf(fault.ErrDamaged, "it is not a whole JPEG or PNG image (%s); save it again as one", cause)
}

func unsupported(what string) error {
	return fault.Errorf(fault.ErrUnsupported, "it is %s, which is not supported; save it as a baseline JPEG", what)
}

// Divided gives the size of an image with a pixel for each whole or partial tile of another.
func Divided(size, tile image.Point) image.Point {
	return image.Pt((size.X+tile.X-1)/tile.X, (size.Y+tile.Y-1)/tile.Y)
}

func times(a, b image.Point) image.Point { return image.Pt(a.X*b.X, a.Y*b.Y) }
