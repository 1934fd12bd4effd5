// Package cpu is the device that runs ops in float32 and in 8-bit integers on the host, with the routines of the
// package kernel. What it does not take, the engine evaluates with the op's reference.
package cpu

import (
	"errors"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Device prepares the kernels of one session.
type Device struct {
	Team    *kernel.Team
	Weights *device.Weights
	// Narrowing is nil if all products are in float32.
	Narrowing *Narrowing
	// sums holds the gates of a recurrent op.
	sums memory.Buffer
	// partial holds the sums of a reduction's parts, and stages what one of its stages gives the next.
	partial memory.Buffer
	stages  [2]memory.Buffer
}

// binding is a node with its arguments.
type binding struct {
	*Device
	*ir.Node
	in, out []device.Argument
}

// Prepare gives a kernel for a node, or errors.ErrUnsupported.
func (d *Device) Prepare(node *ir.Node, in, out []device.Argument) (device.Kernel, error) {
	b := binding{d, node, in, out}
	var k device.Kernel
	var err error
	switch op := node.Op.(type) {
	case chain:
		k = b.chain(op)
	case reducedChain:
		k = b.reducedChain(op)
	case attention:
		k = b.attention(op)
	case intLayer: // which may both read and give floats
		k, err = b.intLayer(op)
	case ops.Lookup:
		k, err = b.lookup(op)
	case ops.Mover:
		k, err = b.move(op)
	case ops.Scatter:
		if device.IsEdit(op) {
			k = b.edit()
		}
	default:
		if isPlainFloat(node) {
			k, err = b.compute()
		} else {
			k, err = b.ofQuantized()
		}
		if k == nil && err == nil && !hasEmptyValue(node) {
			k = b.ofAnyType()
		}
	}
	if k == nil && err == nil {
		return nil, errors.ErrUnsupported
	}
	return k, err
}

// isPlainFloat reports whether all of a node's values are float32 of static shapes, and none is empty.
func isPlainFloat(node *ir.Node) bool {
	return !slices.ContainsFunc(slices.Concat(node.Inputs, node.Outputs), func(v *ir.Value) bool {
		return v.DType != tensor.Float32 || v.Shape.Elements() < 1
	})
}

func (b binding) compute() (device.Kernel, error) {
	if fused, ok := convolutionOf(b.Node); ok {
		return b.convolution(fused)
	}
	if slides(b.Node) {
		return b.window(), nil
	}
	switch op := b.Op.(type) {
	case ops.ScaleShift:
		return b.scaleShift(op), nil
	case ops.Softmax:
		return b.softmax(op), nil
	case ops.LRN:
		return b.lrn(op), nil
	case ops.Spectrogram:
		return b.spectrogram(op), nil
	case ops.LayerNorm:
		return b.eachRow(func(w *kernel.Worker, out, in []float32) {
			w.LayerNorm(out, in, floats(b.in[1]), floats(b.in[2]), op.Epsilon)
		}), nil
	case ops.Reduce:
		return b.reduce(op), nil
	case ops.MatMul:
		return b.matMul(op), nil
	case relay:
		return b.relay(op)
	case bottleneck:
		return b.bottleneck(op)
	case ops.Recurrent:
		return b.recurrent(op)
	}
	return nil, nil
}

func floats(a device.Argument) []float32 { return tensors.F32(a.Tensor) }

// matrix gives an argument with a row for each run of its last axis.
func matrix(a device.Argument) kernel.Operand {
	return kernel.Matrix(floats(a)[a.Offset:], channels(a.Shape()))
}

func channels(shape tensor.Shape) int {
	if len(shape) == 0 {
		return 1
	}
	return shape[len(shape)-1]
}

// pixelsOf counts the runs of a shape's last axis.
func pixelsOf(shape tensor.Shape) int { return shape.Elements() / channels(shape) }

// imageOf gives a shape as an Image without data. One that is not NHWC is a single row of pixels.
func imageOf(shape tensor.Shape) kernel.Image {
	if len(shape) == 4 {
		return kernel.NewImage(nil, shape[0], shape[1], shape[2], shape[3])
	}
	return kernel.NewImage(nil, 1, 1, pixelsOf(shape), channels(shape))
}

// parallel gives a kernel that shares items among the threads. work is that of one item.
func (d *Device) parallel(items, work int, do func(w *kernel.Worker, first, end int)) device.Kernel {
	tasks := min(d.Team.Parts(items*work), items)
	job := kernel.JobFunc(func(w *kernel.Worker, task int) {
		first, end := kernel.ShareLines(items, tasks, task)
		do(w, first, end)
	})
	return func() error {
		d.Team.Run(tasks, job)
		return nil
	}
}

// Overwrites lists the inputs whose memory a node may use for its result.
func (*Device) Overwrites(node *ir.Node) (inputs []int) {
	switch node.Op.(type) {
	case ops.Update:
		return []int{0}
	case ops.Cast, ops.Select: // elementwise, but their operands differ in type
	case intLayer, tabulated, ops.Quantized:
		return overwrittenBytes(node)
	case chain:
		return inputsLikeResult(node)
	case ops.Elementwise, ops.ScaleShift, ops.LayerNorm:
		result := node.Outputs[0]
		for i, v := range node.Inputs {
			isData := i == 0 || len(node.Inputs) == 2 // and not a scale or a shift
			if isData && v.DType == result.DType && slices.Equal(v.Shape, result.Shape) {
				inputs = append(inputs, i)
			}
		}
	}
	return inputs
}
