package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/pixels"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() { addFlexRows(mediaFlexes()...) }

// mediaFlexes has the decoders, and the ops on the colours and geometry of images.
func mediaFlexes() []flex {
	rows := []flex{
		typed(ops.DecodeBase64{}, "DecodeBase64"),
		flexWith(ops.DecodeWav{}, "DecodeWav", func(a attributes, op *ops.DecodeWav) {
			a.integer("desired_samples", &op.Samples)
			a.integer("desired_channels", &op.Channels)
		}),
		flexWith(ops.JpegShape{}, "ExtractJpegShape", func(a attributes, op *ops.JpegShape) {
			carryAttribute(a, "output_type", &op.DType)
		}),
		flexWith(ops.Warp{}, "ImageProjectiveTransformV3", func(a attributes, op *ops.Warp) {
			a.typeOf("dtype", 0)
			a.either("interpolation", &op.Nearest, "NEAREST", "BILINEAR")
			a.text("fill_mode", &op.Fill)
		}),
	}
	for _, op := range []ops.DecodeRaw{{}, {Padded: true}} {
		rows = append(rows, flexWith(op, op.Name(), func(a attributes, op *ops.DecodeRaw) {
			carryAttribute(a, "out_type", &op.DType)
			a.flag("little_endian", &op.LittleEndian)
		}))
	}
	for _, kind := range []ops.ColourKind{ops.RGBToHSV, ops.HSVToRGB, ops.AdjustHue, ops.AdjustSaturation} {
		rows = append(rows, typed(ops.Colour{Kind: kind}, string(kind), "T"))
	}
	for _, kind := range ops.ImageDecoders() {
		op := ops.DecodeImage{Kind: kind, DType: tensor.Uint8, Options: pixels.Options{Ratio: 1}}
		rows = append(rows, flexWith(op, op.Name(), carryImageDecoder))
	}
	return rows
}

func carryImageDecoder(a attributes, op *ops.DecodeImage) {
	a.integer("channels", &op.Channels)
	switch op.Kind {
	case ops.DecodeJpeg, ops.DecodeAndCropJpeg:
		fancy := !op.Blocky
		a.flag("fancy_upscaling", &fancy)
		op.Blocky = !fancy
		a.either("dct_method", &op.Accurate, "INTEGER_ACCURATE", "")
		a.integer("ratio", &op.Ratio)
	case ops.DecodePng:
		carryAttribute(a, "dtype", &op.DType)
	case ops.DecodeAnyImage:
		carryAttribute(a, "dtype", &op.DType)
		a.flag("expand_animations", &op.Animated)
	}
}
