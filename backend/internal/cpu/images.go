package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// exactly takes over a convolution that Winograd's transforms could not keep finite. The direct convolution rounds
// differently, so in a batch it must be used only for the images that need it.
func (b binding) exactly(c convolution) (device.Kernel, error) {
	images := c.main.Inputs[0].Shape[0]
	if images == 1 {
		return b.directly(c)
	}
	main := *c.main
	main.Inputs, main.Outputs = withOneImage(main.Inputs), withOneImage(main.Outputs)
	c.main = &main
	single := binding{b.Device, b.Node, slices.Clone(b.in), slices.Clone(b.out)}
	inPixels, outPixels := pixelsOf(main.Inputs[0].Shape), pixelsOf(main.Outputs[0].Shape)
	convolve, err := single.convolution(c)
	return func() error {
		for image := range images {
			single.in[0] = fromPixel(b.in[0], image*inPixels)
			single.out[0] = fromPixel(b.out[0], image*outPixels)
			for i := ownInputs; i < len(b.in); i++ {
				pixels := inPixels
				if isResidual := i == ownInputs+len(c.more); isResidual {
					pixels = outPixels
				}
				single.in[i] = fromPixel(b.in[i], image*pixels)
			}
			if err := convolve(); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// withOneImage gives a node's values with a batch of one in the first.
func withOneImage(values []*ir.Value) []*ir.Value {
	image := &ir.Value{Type: ir.Type{DType: values[0].DType, Shape: slices.Clone(values[0].Shape)}}
	image.Shape[0] = 1
	return append([]*ir.Value{image}, values[1:]...)
}

// fromPixel gives an argument that starts at one of its pixels.
func fromPixel(a device.Argument, pixel int) device.Argument {
	a.Offset += pixel * channels(a.Shape())
	return a
}
