package cpu

import (
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// integerBinary takes the functions of two integers that cannot fail.
func integerBinary[T integer](b binding, kind ops.BinaryKind) device.Kernel {
	if f := integerFunction[T](kind); f != nil {
		return pairwise(b, f)
	}
	if f := integerComparison[T](kind); f != nil {
		return pairwise(b, f)
	}
	return nil
}

func integerFunction[T integer](kind ops.BinaryKind) func(x, y T) T {
	longestShift := T(8*unsafe.Sizeof(T(0)) - 1)
	switch kind {
	case ops.Add:
		return func(x, y T) T { return x + y }
	case ops.Sub:
		return func(x, y T) T { return x - y }
	case ops.Mul:
		return func(x, y T) T { return x * y }
	case ops.Maximum:
		return func(x, y T) T { return max(x, y) }
	case ops.Minimum:
		return func(x, y T) T { return min(x, y) }
	case "BitwiseAnd":
		return func(x, y T) T { return x & y }
	case "BitwiseOr":
		return func(x, y T) T { return x | y }
	case "BitwiseXor":
		return func(x, y T) T { return x ^ y }
	case "LeftShift":
		return func(x, y T) T { return x << min(max(y, 0), longestShift) }
	case "RightShift":
		return func(x, y T) T { return x >> min(max(y, 0), longestShift) }
	}
	return nil
}

func integerComparison[T integer](kind ops.BinaryKind) func(x, y T) bool {
	switch kind {
	case ops.Equal:
		return func(x, y T) bool { return x == y }
	case ops.NotEqual:
		return func(x, y T) bool { return x != y }
	case ops.Less:
		return func(x, y T) bool { return x < y }
	case ops.LessEqual:
		return func(x, y T) bool { return x <= y }
	case ops.Greater:
		return func(x, y T) bool { return x > y }
	case ops.GreaterEqual:
		return func(x, y T) bool { return x >= y }
	}
	return nil
}

func elementsOf[T any](a device.Argument) []T { return tensors.Cast[T](a.Bytes()) }

func (v view) at(row, column int) int { return v.start + row*v.rowStep + column*v.columnStep }

func pairwise[T, Result any](b binding, f func(x, y T) Result) device.Kernel {
	axes := newBroadcast(b.Outputs[0].Shape, b.Inputs)
	return b.inPieces(axes, 2*scalarWork, func(_ *kernel.Worker, p piece) {
		x, y := elementsOf[T](b.in[0]), elementsOf[T](b.in[1])
		inX, inY := axes.view(p, 0), axes.view(p, 1)
		for row := range p.rows {
			out := elementsOf[Result](b.out[0])[axes.start(p)+row*p.columns:][:p.columns]
			for column := range out {
				out[column] = f(x[inX.at(row, column)], y[inY.at(row, column)])
			}
		}
	})
}

// selection takes a Select of any type, by the size of its elements.
func (b binding) selection() device.Kernel {
	switch b.Outputs[0].DType.Size() {
	case 1:
		return selection[uint8](b)
	case 2:
		return selection[uint16](b)
	case 4:
		return selection[uint32](b)
	}
	return selection[uint64](b)
}

func selection[T any](b binding) device.Kernel {
	axes := newBroadcast(b.Outputs[0].Shape, b.Inputs)
	return b.inPieces(axes, 2*scalarWork, func(_ *kernel.Worker, p piece) {
		conditions := b.in[0].Bytes()
		x, y := elementsOf[T](b.in[1]), elementsOf[T](b.in[2])
		inConditions, inX, inY := axes.view(p, 0), axes.view(p, 1), axes.view(p, 2)
		for row := range p.rows {
			out := elementsOf[T](b.out[0])[axes.start(p)+row*p.columns:][:p.columns]
			for column := range out {
				chosen := y[inY.at(row, column)]
				other := x[inX.at(row, column)]
				if conditions[inConditions.at(row, column)] != 0 {
					chosen = other
				}
				out[column] = chosen
			}
		}
	})
}
