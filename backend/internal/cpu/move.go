package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func (b binding) move(op ops.Mover) (device.Kernel, error) {
	if joinsChannels(b.Node) {
		return b.joinChannels(), nil
	}
	if gather, ok := op.(ops.Gather); ok && isIndexType(b.Inputs[1].DType) {
		return b.gather(gather), nil
	}
	_, reshapes := op.(ops.Reshape)
	isComputed := func(input int) bool { return !b.Inputs[input].IsConstant() }
	isSteered := !reshapes && slices.ContainsFunc(op.Controls(), isComputed)
	if _, updates := op.(ops.Update); updates || isSteered && device.IsEdit(b.Op) {
		return b.edit(), nil
	}
	if isSteered {
		return nil, nil
	}
	moves, err := op.Moves(b.Inputs, b.Outputs[0].Shape)
	if err != nil {
		return nil, err
	}
	width := b.Outputs[0].DType.Size()
	var copies []device.Kernel
	for _, m := range moves {
		for _, c := range reordered(m.Copy) {
			items := c.Axes[0].Size
			work := c.Elements() / max(items, 1) * kernel.ElementWork
			copies = append(copies, b.parallel(items, work, func(_ *kernel.Worker, first, end int) {
				c.RunPart(b.out[0].Bytes(), b.in[m.Input].Bytes(), width, first, end)
			}))
		}
	}
	return inTurn(copies...), nil
}

func isIndexType(dtype tensor.DType) bool { return dtype == tensor.Int32 || dtype == tensor.Int64 }

func inTurn(kernels ...device.Kernel) device.Kernel {
	return func() error {
		for _, k := range kernels {
			if err := k(); err != nil {
				return err
			}
		}
		return nil
	}
}

// edit writes at places that only a run knows. The engine may have let the result overwrite the first input.
func (b binding) edit() device.Kernel {
	var editor device.Editor
	in := make([]*tensor.Tensor, len(b.in))
	return func() error {
		for i, argument := range b.in {
			in[i] = argument.Tensor
		}
		return editor.Apply(b.Op, in, b.out[0].Tensor)
	}
}

func (b binding) gather(op ops.Gather) device.Kernel {
	if b.Inputs[1].DType == tensor.Int32 {
		return gather[int32](b, op)
	}
	return gather[int64](b, op)
}

func gather[Index int32 | int64](b binding, op ops.Gather) device.Kernel {
	shape, axis := b.Inputs[0].Shape, op.Axis
	// Each batch has count indices of its own, which serve so many items of its result.
	count := b.Inputs[1].Shape[op.BatchDims:].Elements()
	batchItems := shape[op.BatchDims:axis].Elements() * count
	size, run := shape[axis], shape[axis+1:].Elements()*b.Inputs[0].DType.Size()
	const bytesOfAnElement = 4
	work := run*kernel.ElementWork/bytesOfAnElement + scalarWork
	take := takerOf[Index](run)
	copyRuns := b.parallel(shape[:axis].Elements()*count, work, func(_ *kernel.Worker, first, end int) {
		indices := elementsOf[Index](b.in[1])
		for first < end {
			some := indices[first/batchItems*count:][first%count : count]
			some = some[:min(len(some), end-first)]
			take(b.out[0].Bytes()[first*run:], b.in[0].Bytes()[first/count*size*run:], some)
			first += len(some)
		}
	})
	return func() error {
		for _, index := range tensors.Cast[Index](b.in[1].Bytes()) {
			if index < 0 || int(index) >= size {
				return ops.IndexError(int(index), size)
			}
		}
		return copyRuns()
	}
}

// takerOf gives a function that copies the runs of so many bytes that some indices name.
func takerOf[Index int32 | int64](run int) func(out, in []byte, indices []Index) {
	switch run {
	case 1:
		return take[[1]byte, Index]
	case 4:
		return take[[4]byte, Index]
	case 8:
		return take[[8]byte, Index]
	case 12:
		return take[[12]byte, Index]
	case 16:
		return take[[16]byte, Index]
	}
	return func(out, in []byte, indices []Index) {
		for i, index := range indices {
			copy(out[i*run:][:run], in[int(index)*run:])
		}
	}
}

func take[Run any, Index int32 | int64](out, in []byte, indices []Index) {
	to, from := tensors.Cast[Run](out), tensors.Cast[Run](in)
	for i, index := range indices {
		to[i] = from[index]
	}
}

// joinsChannels reports whether a node is a concatenation in which parts can be embedded.
func joinsChannels(node *ir.Node) bool {
	op, ok := node.Op.(ops.Concat)
	if !ok || op.Axis != len(node.Outputs[0].Shape)-1 {
		return false
	}
	return isPlainFloat(node) || isQuantizedByte(node.Outputs[0]) && !hasEmptyValue(node)
}

// joinChannels copies the parts that were not computed in place.
func (b binding) joinChannels() device.Kernel {
	var copies []device.Kernel
	pixels, offset := pixelsOf(b.Outputs[0].Shape), 0
	for i, part := range b.Inputs {
		width, column := channels(part.Shape), offset
		offset += width
		isInPlace := b.in[i].Tensor == b.out[0].Tensor && b.in[i].Offset == b.out[0].Offset+column
		if isInPlace {
			continue
		}
		if part.Quant != nil {
			copies = append(copies, b.joinBytes(i, column))
			continue
		}
		copies = append(copies, b.parallel(pixels, width*kernel.ElementWork, func(_ *kernel.Worker, first, end int) {
			copyChannels(matrix(b.out[0]).From(first, column), matrix(b.in[i]).From(first, 0), end-first, width)
		}))
	}
	return inTurn(copies...)
}

func copyChannels(to, from kernel.Operand, pixels, width int) {
	const fewChannels = 4 // which are not worth a call for each pixel
	if width > fewChannels {
		kernel.CopyRows(to, from, pixels, width)
		return
	}
	for top := 0; top < pixels; top += tileLength {
		for channel := range width {
			for pixel := top; pixel < min(top+tileLength, pixels); pixel++ {
				to.Data[pixel*to.Stride+channel] = from.Data[pixel*from.Stride+channel]
			}
		}
	}
}
