package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

// mostBandedWeights stay in the second cache from one band to the next.
const mostBandedWeights = 96 << 10

// banded gives the kernel that convolves a band at a time, or nil if reading the image in place is better.
func (b binding) banded(c convolution) (device.Kernel, error) {
	k := &kernel.Banded{
		In:       imageOf(c.main.Inputs[0].Shape),
		Out:      imageOf(c.main.Outputs[0].Shape),
		More:     make([]kernel.Operand, len(c.more)),
		Geometry: c.geometry(),
	}
	weights := b.Inputs[1]
	if !weights.IsConstant() || c.groups() != 1 || c.source != nil {
		return nil, nil
	}
	narrow := b.narrowOf(&c)
	k.Fold = 1 // the zeros of folded weights would change which operands share a word
	if narrow == nil {
		k.Fold = b.Team.ChooseFold(k.Geometry, k.In.Channels, k.Out)
	}
	isSmall := weights.Shape.Elements() <= mostBandedWeights
	// The band of a dilated or widely strided window would be mostly pixels that it does not read.
	isCompact := k.Dilation == kernel.Pointwise.Dilation && k.Stride[0] <= k.Kernel[0] && k.Stride[1] <= k.Kernel[1]
	savesPass := isSmall && isCompact && k.Pads(&k.In, &k.Out)
	if len(c.more) == 0 && k.Fold == 1 && !savesPass {
		return nil, nil
	}
	var err error
	k.Weights, err = b.folded(&c, 1, narrow)
	if err == nil && k.Fold > 1 {
		k.Folded, err = b.folded(&c, k.Fold, nil)
	}
	if c.last != nil {
		k.Sink = c.last
	}
	return func() error {
		k.In.Operand = matrix(b.in[0])
		bindTerms(k.More, b.in)
		k.Out.Operand = matrix(b.out[0])
		k.Bias = floats(b.in[2])
		k.Finish = b.finish(&c)
		k.Run(b.Team)
		return nil
	}, err
}

// folded packs the weights of all terms for some neighbouring pixels, once for all sessions.
func (b binding) folded(c *convolution, fold int, narrow *kernel.Narrow) (kernel.Packed, error) {
	type key struct {
		filters
		fold, stride int
		narrow       *kernel.Narrow
	}
	g, all, shape := c.geometry(), b.filters(c), b.Inputs[1].Shape
	return device.Form(b.Weights, key{all, fold, g.Stride[1], narrow}, func() (kernel.Packed, error) {
		weights := kernel.FoldWeights(all.joined(shape[1:].Elements()), g, channels(shape), fold)
		columns := fold * shape[0]
		depth := len(weights) / columns
		if narrow != nil {
			return b.packNarrow(narrow, weights, depth, columns)
		}
		data, err := b.Weights.Floats(b.Team.PackedSize(depth, columns))
		p := b.Team.NewPacked(data, depth, columns)
		if err == nil {
			b.pack(p, weights)
		}
		return p, err
	})
}
