package pixels

import (
	"image"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/jpeg"
)

const jpegSignature = "\xFF\xD8\xFF"

// mostScannedPixels bounds the work on a progressive JPEG, each of whose scans may take a few bytes, and passes over
// all its pixels. An ordinary one has 10 scans.
const mostScannedPixels = 16 * mostPixels

func openJPEG(data []byte) (*File, error) {
	header, err := jpeg.ReadHeader(data)
	if err != nil {
		return nil, err
	}
	if err := checkSize(header.Size); err != nil {
		return nil, err
	}
	if header.Scans*header.Size.X*header.Size.Y > mostScannedPixels {
		return nil, fault.Errorf(fault.ErrLimit, "its %d scans pass over more than the limit of %d pixels; "+
			"save it as a baseline JPEG", header.Scans, mostScannedPixels)
	}
	return &File{Format: JPEG, Size: header.Size, Channels: header.Channels, data: data}, nil
}

// jpegPicture decodes with TensorFlow's defaults. That has no grey for inks, so those are made grey as a PNG is.
func (f *File) jpegPicture(inGrey bool) (image.Image, error) {
	bounds := image.Rectangle{Max: f.Size}
	if inGrey && f.Channels != jpeg.Inks {
		picture := image.NewGray(bounds)
		return picture, jpeg.Decode(picture.Pix, f.data, jpeg.Options{Channels: grey, Ratio: 1})
	}
	picture := image.NewRGBA(bounds)
	if err := jpeg.Decode(picture.Pix, f.data, jpeg.Options{Channels: colour, Ratio: 1}); err != nil {
		return nil, err
	}
	// The pixels spread out in place, so the last moves first.
	for pixel := f.Size.X*f.Size.Y - 1; pixel >= 0; pixel-- {
		copy(picture.Pix[pixel*colourAndOpacity:], picture.Pix[pixel*colour:][:colour])
		picture.Pix[pixel*colourAndOpacity+colour] = math.MaxUint8
	}
	if inGrey {
		return toGrey(picture, f.data), nil
	}
	return picture, nil
}
