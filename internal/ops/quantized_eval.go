package ops

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func (op Quantized) Eval(in, out []*tensor.Tensor) error {
	shape := out[0].Shape()
	if shape.Elements() == 0 {
		return nil
	}
	var stored []int
	switch inner := op.Op.(type) {
	case Conv:
		stored = op.requantized(op.convolve(inner.Window, in, shape), in[2])
	case Depthwise:
		stored = op.requantized(op.convolveEach(inner.Window, in, shape), in[2])
	case Dense:
		stored = op.requantized(op.dense(in, shape), in[2])
	case MatMul:
		factors := []*tensor.Tensor{op.centredTensor(in, 0), op.centredTensor(in, 1)}
		stored = op.requantized(multiply(inner, factors, shape, tensors.Ints), tensors.Zeros(tensor.Int32, nil))
	case Binary:
		stored = op.combine(inner.Kind, expanded(in[0], shape), expanded(in[1], shape))
	case Pool:
		stored = op.pool(inner, in[0], shape)
	case Reduce:
		stored = op.mean(inner, in[0], shape)
	}
	tensors.SetInts(out[0], stored)
	return nil
}

// centred gives each element's distance from its zero point.
func centred(t *tensor.Tensor, q *ir.Quantization) []int {
	values := make([]int, tensors.Len(t))
	eachCentred(t, q, func(index, steps int, _ float32) { values[index] = steps })
	return values
}

func (op Quantized) centredTensor(in []*tensor.Tensor, input int) *tensor.Tensor {
	return tensors.FromInts(tensor.Int32, in[input].Shape(), centred(in[input], op.In[input])...)
}

// requantized adds each channel's bias to its sums, and gives the stored values in their place.
func (op Quantized) requantized(sums []int, biases *tensor.Tensor) []int {
	requantizer, bias := op.Requantizer(), tensors.Ints(biases)
	for i, sum := range sums {
		channel := i % len(bias)
		sum += bias[channel]
		if op.Out.DType != tensor.Int16 {
			sum = int(int32(sum)) // as in every kernel
		}
		sums[i] = requantizer.Apply(sum, channel)
	}
	return sums
}

func integerDot(a, b []int) (sum int) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func (op Quantized) convolve(window Window, in []*tensor.Tensor, out tensor.Shape) []int {
	x, filter := centred(in[0], op.In[0]), centred(in[1], op.In[1])
	shape := in[1].Shape()
	channels, outputs := in[0].Shape()[3], shape[0]
	depth, area := shape[3], shape[1]*shape[2]
	groupOutputs := outputs / (channels / depth)
	sums := make([]int, out.Elements())
	window.slide(in[0].Shape(), out, Kernel(shape), func(pixel int, taps []tap) {
		for o := range outputs {
			first := o / groupOutputs * depth
			for _, tap := range taps {
				weights := filter[(o*area+tap.index)*depth:]
				sums[pixel*outputs+o] += integerDot(x[tap.pixel*channels+first:][:depth], weights)
			}
		}
	})
	return sums
}

func (op Quantized) convolveEach(window Window, in []*tensor.Tensor, out tensor.Shape) []int {
	x, filter := centred(in[0], op.In[0]), centred(in[1], op.In[1])
	channels, outputs := in[0].Shape()[3], out[3]
	multiplier := outputs / channels
	sums := make([]int, out.Elements())
	window.slide(in[0].Shape(), out, Kernel(in[1].Shape()), func(pixel int, taps []tap) {
		for _, tap := range taps {
			for o := range outputs {
				sums[pixel*outputs+o] += x[tap.pixel*channels+o/multiplier] * filter[tap.index*outputs+o]
			}
		}
	})
	return sums
}

func (op Quantized) dense(in []*tensor.Tensor, out tensor.Shape) []int {
	x, weights := centred(in[0], op.In[0]), centred(in[1], op.In[1])
	outputs, depth := in[1].Shape()[0], in[1].Shape()[1]
	sums := make([]int, out.Elements())
	for i := range sums {
		row, o := i/outputs, i%outputs
		sums[i] = integerDot(x[row*depth:][:depth], weights[o*depth:])
	}
	return sums
}

// combine takes operands of the same size.
func (op Quantized) combine(kind BinaryKind, a, b *tensor.Tensor) []int {
	if kind == Mul {
		x, y, requantizer := centred(a, op.In[0]), centred(b, op.In[1]), op.Requantizer()
		for i := range x {
			x[i] = requantizer.Apply(x[i]*y[i], 0)
		}
		return x
	}
	x, y, adder := tensors.Ints(a), tensors.Ints(b), op.Adder()
	for i := range x {
		x[i] = adder.Apply(x[i], y[i])
	}
	return x
}

func (op Quantized) pool(pool Pool, in *tensor.Tensor, out tensor.Shape) []int {
	x, channels := tensors.Ints(in), out[3]
	low, high := op.Out.Bounds(op.Act)
	stored := make([]int, out.Elements())
	pool.slide(in.Shape(), out, pool.Size, func(pixel int, taps []tap) {
		for c := range channels {
			sum, result := 0, low
			for _, tap := range taps {
				value := x[tap.pixel*channels+c]
				sum += value
				result = max(result, value)
			}
			if pool.Average {
				result = (sum + sign(sum)*(len(taps)/2)) / len(taps)
			}
			stored[pixel*channels+c] = min(max(result, low), high)
		}
	})
	return stored
}

func (op Quantized) mean(reduce Reduce, in *tensor.Tensor, out tensor.Shape) []int {
	shape := in.Shape()
	walk := strided.Box(shape, 0, strided.Strides(shape), 0, BroadcastStrides(reduce.reduced(shape, true), len(shape)))
	sums := accumulate(walk, centred(in, op.In[0]), out.Elements(), 0, add[int])
	requantizer := op.MeanRequantizer(max(shape.Elements()/out.Elements(), 1))
	for i, sum := range sums {
		sums[i] = requantizer.Apply(sum, 0)
	}
	return sums
}
