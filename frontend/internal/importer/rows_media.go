package importer

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() { mediaRows(rows) }

// mediaRows adds the decoders, and the ops on the colours and geometry of images.
func mediaRows(t table) {
	for _, kind := range ops.ImageDecoders() {
		t.one(string(kind), func(n *node) *ir.Value { return n.One(n.imageDecoder(kind), n.all(0, 0)...) })
	}
	t.one("ExtractJpegShape", func(n *node) *ir.Value {
		return n.One(ops.JpegShape{DType: n.dtype("output_type", tensor.Int32)}, n.in(0))
	})
	t.one("DecodeBase64", func(n *node) *ir.Value { return n.One(ops.DecodeBase64{}, n.in(0)) })
	for _, op := range []ops.DecodeRaw{{}, {Padded: true}} {
		t.one(op.Name(), func(n *node) *ir.Value {
			given := op
			given.DType = n.dtype("out_type", 0)
			given.LittleEndian = n.flag("little_endian", true)
			return n.One(given, n.all(0, 0)...)
		})
	}
	t.many("DecodeWav", func(n *node) []*ir.Value {
		op := ops.DecodeWav{Samples: n.integer("desired_samples", -1), Channels: n.integer("desired_channels", -1)}
		return n.Op(op, n.in(0))
	})

	for _, kind := range []ops.ColourKind{ops.RGBToHSV, ops.HSVToRGB, ops.AdjustHue, ops.AdjustSaturation} {
		t.one(string(kind), func(n *node) *ir.Value { return n.One(ops.Colour{Kind: kind}, n.all(0, 0)...) })
	}
	t.one("AdjustContrastv2", adjustContrast)
	t.one("ImageProjectiveTransformV2", func(n *node) *ir.Value { return n.warp(n.Float(0)) })
	t.one("ImageProjectiveTransformV3", func(n *node) *ir.Value { return n.warp(n.in(3)) })
}

func (n *node) imageDecoder(kind ops.ImageDecoder) ops.DecodeImage {
	op := ops.DecodeImage{Kind: kind, DType: tensor.Uint8}
	op.Channels = n.integer("channels", 0)
	op.Ratio = 1
	switch kind {
	case ops.DecodeJpeg, ops.DecodeAndCropJpeg:
		op.Ratio = n.integer("ratio", 1)
		op.Blocky = !n.flag("fancy_upscaling", true)
		op.Accurate = n.choice("dct_method", "", "INTEGER_FAST", "INTEGER_ACCURATE") == "INTEGER_ACCURATE"
		n.skip("try_recover_truncated", "acceptable_fraction") // a file that is cut short fails the run
	case ops.DecodePng:
		op.DType = n.dtype("dtype", tensor.Uint8)
	case ops.DecodeAnyImage:
		op.DType = n.dtype("dtype", tensor.Uint8)
		op.Animated = n.flag("expand_animations", true)
	}
	return op
}

// adjustContrast scales each pixel's distance from the mean of its image and channel.
func adjustContrast(n *node) *ir.Value {
	const imageRank = 3
	images, factor := n.in(0), n.ranked(1, 0)
	height := len(images.Shape) - imageRank
	if height < 0 {
		build.Fail("the images are %v, and must have a height, a width and channels", images.Type)
	}
	mean := n.Reduce(ops.Mean, images, true, height, height+1)
	return n.Add(n.Mul(n.Sub(images, mean), n.Cast(factor, images.DType)), mean)
}

func (n *node) warp(fill *ir.Value) *ir.Value {
	op := ops.Warp{
		Nearest: n.choice("interpolation", "BILINEAR", "NEAREST") == "NEAREST",
		Fill:    n.choice("fill_mode", ops.FillConstant, ops.FillReflect, ops.FillWrap, ops.FillNearest),
	}
	return n.One(op, n.in(0), n.in(1), n.in(2), fill)
}
