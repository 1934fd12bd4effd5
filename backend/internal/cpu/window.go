package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func geometryOf(w ops.Window, x tensor.Shape, size [2]int) kernel.Geometry {
	pad := w.Paddings(x, size)
	g := kernel.Geometry{Kernel: size, Stride: w.Stride, Dilation: w.Dilation, Pad: [2]int{pad[0][0], pad[1][0]}}
	for axis, taps := range size {
		if taps == 1 {
			g.Dilation[axis] = 1
		}
	}
	return g
}

// slides reports whether a node is a pool or a depthwise convolution that the kernels take.
// They pass over the padding, which is right only if zero times each weight is zero.
func slides(node *ir.Node) bool {
	switch node.Op.(type) {
	case ops.Pool:
		return isPlainFloat(node)
	case ops.Depthwise:
		filter := node.Inputs[1]
		return isPlainFloat(node) && (!filter.IsConstant() || ops.AllFinite(tensors.F32(filter.Tensor())))
	}
	return false
}

// multiplies reports whether a node is a depthwise convolution with several outputs for each channel.
func multiplies(node *ir.Node) bool { return node.Outputs[0].Shape[3] != node.Inputs[0].Shape[3] }

// windowOf describes a node that slides, without its data.
func windowOf(node *ir.Node) *kernel.Window {
	x := node.Inputs[0].Shape
	v := &kernel.Window{In: imageOf(x), Out: imageOf(node.Outputs[0].Shape)}
	switch op := node.Op.(type) {
	case ops.Pool:
		v.Kind, v.Bottomless = kernel.Peak, op.Bottomless
		v.Geometry = geometryOf(op.Window, x, op.Size)
		if op.Average {
			v.Kind = kernel.Average
		}
	case ops.Depthwise:
		v.Geometry, v.Bounds = geometryOf(op.Window, x, ops.Kernel(node.Inputs[1].Shape)), boundsOf(op.Act)
	}
	return v
}

func (b binding) window() device.Kernel {
	v := windowOf(b.Node)
	times := v.Out.Channels / v.In.Channels
	return func() error {
		v.In.Operand, v.Out.Operand = matrix(b.in[0]), matrix(b.out[0])
		if v.Kind == kernel.Weighted {
			v.Weights, v.Bias = floats(b.in[1]), floats(b.in[2])
			if !b.Inputs[1].IsConstant() && !ops.AllFinite(v.Weights) {
				return b.byReference()
			}
		}
		if times > 1 {
			repeated := b.Team.Caller().Scratch[0].Floats(v.In.Pixels() * v.Out.Channels)
			repeatEach(repeated, v.In.Data, times)
			v.In = kernel.NewImage(repeated, v.In.Count, v.In.Height, v.In.Width, v.Out.Channels)
		}
		v.Run(b.Team)
		return nil
	}
}

// repeatEach gives each output of a depthwise convolution a copy of the channel that it reads.
func repeatEach[T any](to, from []T, times int) {
	for i, x := range from[:len(to)/times] {
		copies := to[i*times:][:times]
		for k := range copies {
			copies[k] = x
		}
	}
}

// byReference runs a depthwise convolution without the kernels. Its input and result may be parts of wider tensors.
func (b binding) byReference() error {
	x, result := tensors.Zeros(tensor.Float32, b.Inputs[0].Shape), tensors.Zeros(tensor.Float32, b.Outputs[0].Shape)
	from, to := imageOf(x.Shape()), imageOf(result.Shape())
	kernel.CopyRows(kernel.Matrix(tensors.F32(x), from.Channels), matrix(b.in[0]), from.Pixels(), from.Channels)
	in := []*tensor.Tensor{x, b.in[1].Tensor, b.in[2].Tensor}
	if err := ops.Eval(b.Op, in, []*tensor.Tensor{result}); err != nil {
		return err
	}
	kernel.CopyRows(matrix(b.out[0]), kernel.Matrix(tensors.F32(result), to.Channels), to.Pixels(), to.Channels)
	return nil
}
