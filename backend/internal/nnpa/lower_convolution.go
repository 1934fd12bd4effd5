package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// filter is what a convolution does with each window.
type filter struct {
	machine.Filter
	weights, bias *ir.Value
	// strides are those of the weights: along height, width, the inputs of a group, and all outputs.
	strides machine.Dims
	act     ops.Activation
	// clip is the upper bound of the activation, or 0.
	clip float32
}

func (l *lowering) convolution(op ops.Conv, in []*ir.Value, result *ir.Value, clip float32) sticks {
	f := filter{Filter: machine.ConvFilter(in[0].Shape, in[1].Shape), weights: in[1], bias: in[2], act: op.Act}
	f.clip = clip
	f.strides = machine.Dims{f.Kernel[1] * f.Inputs, f.Inputs, 1, in[1].Shape[1:].Elements()}
	return l.convolve(in[0], op.Window, f, result)
}

func (l *lowering) depthwise(op ops.Depthwise, in []*ir.Value, result *ir.Value, clip float32) sticks {
	f := filter{Filter: machine.DepthwiseFilter(in[0].Shape, in[1].Shape), weights: in[1], bias: in[2], act: op.Act}
	f.clip = clip
	outputs := f.Groups * f.Outputs
	f.strides = machine.Dims{f.Kernel[1] * outputs, outputs, outputs, 1}
	return l.convolve(in[0], op.Window, f, result)
}

func (l *lowering) convolve(image *ir.Value, window ops.Window, f filter, result *ir.Value) sticks {
	x := l.form(image, machine.Image(image.Shape))
	dims := machine.Image(result.Shape)
	if f.IsDilated(window) {
		x = l.patches(x, window, f.Kernel, dims)
		window = ops.UnitWindow
		f.Filter = f.OverPatches() // its taps follow each other in the weights, as its inputs do
	}
	w := l.slide(x, window, f.Kernel, machine.MaxWholeConvWindow, l.target.MaxSize[2])
	if f.GroupsAtOnce() < f.Groups {
		w.most[0] = 1 // only within one image are some of the channels a tensor of their own
		w.most[3] = f.GroupsAtOnce() * f.Outputs
	}
	activation := 0
	if f.act != ops.Linear {
		activation = 1
	}
	return l.split(dims, w.most, func(out sticks, origin machine.Dims) {
		firstOutput, outputs := origin[3], out.dims[3]
		block := f.block(firstOutput, outputs)
		kernel := l.constant(block)
		bias := l.constant(vector(f.bias, firstOutput, outputs))
		// The outputs read all channels of their groups.
		size := out.dims
		origin[3] = firstOutput / f.Outputs * f.Inputs
		size[3] = block.dims[2]
		field := l.field(w, origin, size, dims)
		l.emit(convolutionCall(out, field, kernel, bias, w.parameters, activation, f.clip))
	})
}

// block gives the weights of some outputs, which are whole groups or lie within one.
func (f filter) block(first, outputs int) weights {
	groups := max(outputs/f.Outputs, 1)
	return weights{
		source:  f.weights,
		first:   first * f.strides[3],
		dims:    machine.Dims{f.Kernel[0], f.Kernel[1], groups * f.Inputs, outputs},
		strides: f.strides,
		layout:  isa.Kernel,
		groups:  groups,
		scales:  true,
	}
}

// diagonal gives the dense filter of several groups, in which each output has zeros for the inputs of the others.
func (w weights) diagonal(floats []float32) []float32 {
	inputs, outputs := w.dims[2]/w.groups, w.dims[3]/w.groups
	dense := make([]float32, w.dims.Elements())
	strides := denseStrides(w.dims)
	group := []int{w.dims[0], w.dims[1], inputs, outputs}
	for g := range w.groups {
		from := w.first + g*outputs*w.strides[3]
		to := g*inputs*strides[2] + g*outputs
		box := strided.Box(group, from, w.strides[:], to, strides[:])
		box.Run(tensors.Cast[byte](dense), tensors.Cast[byte](floats), tensor.Float32.Size())
	}
	return dense
}

// patches gathers an image with the pixels of a result. Each holds the channels of all the taps of its window.
func (l *lowering) patches(x sticks, w ops.Window, kernel [2]int, result machine.Dims) sticks {
	x = l.padded(x, w.Paddings(x.dims[:], kernel))
	channels := x.dims[3]
	out := l.scratch(machine.Dims{result[0], result[1], result[2], kernel[0] * kernel[1] * channels})
	from, to := denseStrides(x.dims), denseStrides(out.dims)
	steps := []int{from[0], from[1] * w.Stride[0], from[2] * w.Stride[1], 1}
	size := []int{result[0], result[1], result[2], channels}
	for tap := range kernel[0] * kernel[1] {
		row := tap / kernel[1] * w.Dilation[0]
		column := tap % kernel[1] * w.Dilation[1]
		l.move(out, x, strided.Box(size, row*from[1]+column*from[2], steps, tap*channels, to[:]))
	}
	return out
}
