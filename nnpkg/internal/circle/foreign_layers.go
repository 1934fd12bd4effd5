package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// pair reads two options, of which the width comes first, as TensorFlow lists them.
func (t *translator) pair(slot int, fallback int32) []int {
	return []int{1, t.int(slot+1, fallback), t.int(slot, fallback), 1}
}

func (t *translator) window() attrs {
	return attrs{"padding": t.choice(0, "SAME", "VALID"), "strides": t.pair(1, 0)}
}

func (t *translator) pool(op, x string) string {
	attributes := t.window()
	attributes["ksize"] = t.pair(3, 0)
	return t.add(op, attributes, x)
}

// finished adds the bias, if there is one, and the activation.
func (t *translator) finished(x string, bias, activationSlot int) string {
	if t.has(bias) {
		x = t.op("BiasAdd", x, t.in(bias))
	}
	return t.activated(activationSlot, x)
}

func (t *translator) transposed(x string, order ...int) string {
	return t.op("Transpose", x, t.integers(order...))
}

// weights gives an input in another order, under a name that leaves the operator's own to its product.
func (t *translator) weights(arrange func() string) string {
	name := t.name
	defer func() { t.name = name }()
	t.name += "/weights"
	return arrange()
}

func (t *translator) convolution() string {
	attributes, filter := t.window(), t.weights(func() string { return t.transposed(t.in(1), 1, 2, 3, 0) })
	attributes["dilations"] = t.pair(4, 1)
	return t.finished(t.add("Conv2D", attributes, t.in(0), filter), 2, 3)
}

func (t *translator) depthwise() string {
	attributes, shape, multiplier := t.window(), t.shape(1, 4), t.int(3, 0)
	if x := t.tensorType(t.tensor(t.inputs[0])).Shape; len(x) == 4 && x[3] > 0 { // the option is often wrong, and TensorFlow Lite ignores it
		multiplier = shape[3] / x[3]
	}
	filter := t.weights(func() string { return t.op("Reshape", t.in(1), t.integers(shape[1], shape[2], -1, max(multiplier, 1))) })
	attributes["dilations"] = t.pair(5, 1)
	return t.finished(t.add("DepthwiseConv2dNative", attributes, t.in(0), filter), 2, 4)
}

func (t *translator) transposedConvolution() string {
	filter := t.weights(func() string { return t.transposed(t.in(1), 1, 2, 0, 3) })
	return t.finished(t.add("Conv2DBackpropInput", t.window(), t.in(0), filter, t.in(2)), 3, 3)
}

func (t *translator) convolution3D() string {
	triple := func(slot int, fallback int32) []int {
		return append([]int{1, t.int(slot, fallback)}, t.pair(slot+1, fallback)[1:]...)
	}
	attributes := attrs{"padding": t.choice(0, "SAME", "VALID"), "strides": triple(1, 0), "dilations": triple(5, 1)}
	return t.finished(t.add("Conv3D", attributes, t.in(0), t.in(1)), 2, 4)
}

func (t *translator) fullyConnected() string {
	t.options.fixed(1, false, 0) // the weights are not shuffled
	x := t.in(0)
	if !t.flag(2) {
		x = t.weights(func() string {
			return t.op("Reshape", x, t.op("ConcatV2", t.integers(-1), t.op("Slice", t.op("Shape", t.in(1)), t.integers(1), t.integers(1)), t.integer(0)))
		})
	}
	return t.finished(t.add("BatchMatMulV2", attrs{"adj_y": true}, x, t.in(1)), 2, 0)
}

// lstm is UNIDIRECTIONAL_SEQUENCE_LSTM in the form that Keras gives it. Its state starts at zero in every run.
func (t *translator) lstm() string {
	for _, input := range []int{9, 10, 11, 16, 17, 20, 21, 22, 23} {
		if t.has(input) {
			build.Fail("an LSTM with peepholes, a projection or layer normalisation is not supported")
		}
	}
	const tanh = 4
	t.options.fixed(0, false, tanh)
	t.options.fixed(5, false, 0)
	gates := func(first int) string { // both have the order input, forget, candidate, output
		return t.op("ConcatV2", t.in(first), t.in(first+1), t.in(first+2), t.in(first+3), t.integer(0))
	}
	timeMajor, x, units := t.flag(3), t.in(0), t.shape(12, 1)[0]
	if !timeMajor {
		x = t.transposed(x, 1, 0, 2)
	}
	size := func(axis int) string { return t.op("GatherV2", t.op("Shape", x), t.integer(axis), t.integer(0)) }
	state, unused := t.op("Fill", t.op("Pack", size(1), t.integer(units)), t.number(0)), t.op("Fill", t.integers(units), t.number(0))
	weights := t.transposed(t.op("ConcatV2", gates(1), gates(5), t.integer(1)), 1, 0)
	steps := t.add("Cast", attrs{"DstT": tensor.Int64}, size(0))
	hidden := t.add("BlockLSTMV2", attrs{"cell_clip": t.float(1)}, steps, x, state, state, weights, unused, unused, unused, gates(12)) + ":6"
	if timeMajor {
		return t.op("Identity", hidden)
	}
	return t.transposed(hidden, 1, 0, 2)
}
