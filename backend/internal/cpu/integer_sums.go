package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ofIntegers gives the kernel of an op whose first input is of a type of integers.
func ofIntegers[T integer](b binding) device.Kernel {
	switch op := b.Op.(type) {
	case ops.Binary:
		return integerBinary[T](b, op.Kind)
	case ops.Reduce:
		return integerReduce[T](b, op)
	case ops.MatMul:
		return integerProduct[T](b, op)
	}
	return nil
}

func (b binding) ofIntegers() device.Kernel {
	switch b.Inputs[0].DType {
	case tensor.Int8:
		return ofIntegers[int8](b)
	case tensor.Uint8:
		return ofIntegers[uint8](b)
	case tensor.Int32:
		return ofIntegers[int32](b)
	case tensor.Int64:
		return ofIntegers[int64](b)
	}
	return nil
}

// integerReduce takes sums and extremes over neighbouring axes.
func integerReduce[T integer](b binding, op ops.Reduce) device.Kernel {
	steps := map[ops.ReduceKind]ops.BinaryKind{ops.Sum: ops.Add, ops.Max: ops.Maximum, ops.Min: ops.Minimum}
	combine := integerFunction[T](steps[op.Kind])
	if combine == nil || len(op.Axes) == 0 {
		return nil
	}
	firstAxis, endAxis := lastRun(op.Axes)
	if firstAxis != op.Axes[0] {
		return nil
	}
	count := b.Inputs[0].Shape[firstAxis:endAxis].Elements()
	inner := b.Inputs[0].Shape[endAxis:].Elements()
	return b.parallel(b.Outputs[0].Shape.Elements(), 2*count*scalarWork, func(_ *kernel.Worker, first, end int) {
		out := elementsOf[T](b.out[0])
		for line := first; line < end; line++ {
			in := elementsOf[T](b.in[0])[line/inner*count*inner+line%inner:]
			total := in[0]
			for i := 1; i < count; i++ {
				total = combine(total, in[i*inner])
			}
			out[line] = total
		}
	})
}

// integerProduct multiplies two matrices, as a graph of quantised ops does.
func integerProduct[T integer](b binding, op ops.MatMul) device.Kernel {
	left, right, shape := b.Inputs[0].Shape, b.Inputs[1].Shape, b.Outputs[0].Shape
	if len(shape) != 2 {
		return nil
	}
	rows, depth, columns := op.Sizes(left, right)
	inLeft := view{rowStep: depth, columnStep: 1}
	inRight := view{rowStep: columns, columnStep: 1}
	if op.TransposeA {
		inLeft = view{rowStep: 1, columnStep: rows}
	}
	if op.TransposeB {
		inRight = view{rowStep: 1, columnStep: depth}
	}
	return b.parallel(rows*columns, depth*scalarWork, func(_ *kernel.Worker, first, end int) {
		x, y, out := elementsOf[T](b.in[0]), elementsOf[T](b.in[1]), elementsOf[T](b.out[0])
		for i := first; i < end; i++ {
			atX, atY := inLeft.at(i/columns, 0), inRight.at(0, i%columns)
			var sum T
			for range depth {
				sum += x[atX] * y[atY]
				atX += inLeft.columnStep
				atY += inRight.rowStep
			}
			out[i] = sum
		}
	})
}
