package keras

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("LocallyConnected1D", locallyConnected(1))
	define("LocallyConnected2D", locallyConnected(2))
}

// The values of the argument implementation, which tell how the kernel is stored.
const (
	kernelPerWindow = 1
	kernelAsMatrix  = 2
	kernelAsNonzero = 3
)

// local is a convolution with a kernel of its own for each window.
type local struct {
	sliding
	filters, storage int
	weights          *weight
}

func locallyConnected(axes int) constructor {
	return func(l *layer) forward {
		k := local{filters: l.count("filters"), storage: l.integer("implementation", kernelPerWindow)}
		k.kernel = l.perAxis("kernel_size", axes, 0)
		k.Strides = l.perAxis("strides", axes, 1)
		k.Same = l.choice("padding", "valid", "same") == "same"
		k.isChannelsFirst = l.channelsFirst()
		compose.CheckFactors("kernel_size", k.kernel)
		compose.CheckFactors("strides", k.Strides)
		k.weights = l.weight("kernel")
		bias := l.weightIf(l.flag("use_bias", true), "bias")
		activate := l.activation("activation", "linear")
		return func(c *call) []signal {
			product := k.apply(c, c.toCompute(c.ranked(axes+2)))
			if bias == nil {
				return unmasked(c.finish(product, nil, activate))
			}
			// Keras reshapes the bias, and does not transpose it, if the channels come first.
			shift := c.CheckedReshape(c.toCompute(bias.stored()), c.Ints(product.Shape[1:]...))
			return unmasked(c.finish(product, shift, activate))
		}
	}
}

func (k local) apply(c *call, x *ir.Value) *ir.Value {
	shape := x.Shape[1:]
	if !shape.Static() {
		failOption("its input of %v may leave only the batch open; give the model's input a shape", x.Shape)
	}
	windows, counts := k.windows(shape)
	taps := len(slices.MaxFunc(windows, func(a, b []int) int { return len(a) - len(b) }))
	// A window at an edge repeats its first element, for which its kernel has zeros.
	var places []int
	for _, window := range windows {
		places = append(places, window...)
		places = append(places, slices.Repeat(window[:1], taps-len(window))...)
	}
	batch := c.Size(x, 0)
	rows := c.ReshapeTo(x, batch, c.Ints(shape.Elements()))
	seen := c.Gather(rows, 1, c.Reshape(c.Ints(places...), len(windows), taps))
	kernels := k.kernels(c, windows, taps, shape.Elements())
	if k.isChannelsFirst {
		return c.ReshapeTo(c.Einsum("bwt,wtf->bfw", seen, kernels), batch, c.Ints(k.filters), c.Ints(counts...))
	}
	return c.ReshapeTo(c.Einsum("bwt,wtf->bwf", seen, kernels), batch, c.Ints(counts...), c.Ints(k.filters))
}

// windows lists, for each window, the places that it sees in one flattened sample, in rising order.
// counts has the number of windows along each spatial axis.
func (k local) windows(shape tensor.Shape) (windows [][]int, counts []int) {
	windows = [][]int{{0}}
	reach := tensor.Shape{}
	channelAxis := len(shape) - 1
	if k.isChannelsFirst {
		channelAxis = 0
	}
	for axis, size := range shape {
		// A window sees all channels.
		count, width := 1, size
		stride, before := 1, 0
		if axis != channelAxis {
			width, stride = k.kernel[len(counts)], k.Strides[len(counts)]
			count = (size - width + stride) / stride
			if k.Same {
				count = (size + stride - 1) / stride
				before = width / 2
			}
			counts = append(counts, count)
		}
		if count < 1 || size < 1 {
			damaged("its kernel of %v does not fit its input of %v", k.kernel, shape)
		}
		reach = append(reach, count, width)
		build.Check(limits.CheckTensor(tensor.Int64, reach))
		var longer [][]int
		for _, window := range windows {
			for i := range count {
				start := i*stride - before
				longer = append(longer, extend(window, size, max(start, 0), min(start+width, size)))
			}
		}
		windows = longer
	}
	return windows, counts
}

// extend gives the places of a window one more axis of a size, of which it sees from start to below end.
func extend(window []int, size, start, end int) (places []int) {
	for _, place := range window {
		for i := start; i < end; i++ {
			places = append(places, place*size+i)
		}
	}
	return places
}

// kernels gives the weights as [windows, taps, filters]. inputs counts the elements of a sample.
func (k local) kernels(c *call, windows [][]int, taps, inputs int) *ir.Value {
	shape := tensor.Shape{len(windows), taps, k.filters}
	if k.storage == kernelPerWindow {
		return c.load(k.weights, shape...)
	}
	if k.storage != kernelAsMatrix && k.storage != kernelAsNonzero {
		refuse("its implementation %d", k.storage)
	}
	build.Check(limits.CheckTensor(tensor.Int64, shape))
	stored := c.Reshape(c.toCompute(k.weights.stored()), -1)
	outputs := len(windows) * k.filters
	// A zero follows the stored weights, for the taps that a window lacks.
	places := slices.Repeat([]int{stored.Shape[0]}, shape.Elements())
	nonzeros := 0
	for output := range outputs {
		window, filter := output/k.filters, output%k.filters
		if k.isChannelsFirst {
			window, filter = output%len(windows), output/len(windows)
		}
		for tap, input := range windows[window] {
			place := nonzeros
			if k.storage == kernelAsMatrix {
				place = input*outputs + output
			}
			places[(window*taps+tap)*k.filters+filter] = place
			nonzeros++
		}
	}
	needed := nonzeros
	if k.storage == kernelAsMatrix {
		needed = inputs * outputs
	}
	if stored.Shape[0] != needed {
		build.Fail("its kernel has %d weights, and its arguments and its input need %d", stored.Shape[0], needed)
	}
	withZero := c.Concat(0, stored, c.Zeros(stored.DType, 1))
	return c.Gather(withZero, 0, c.Constant(tensors.FromInts(tensor.Int32, shape, places...)))
}
