package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func hasEmptyValue(node *ir.Node) bool {
	isEmpty := func(v *ir.Value) bool { return v.Shape.Elements() < 1 }
	return slices.ContainsFunc(node.Inputs, isEmpty) || slices.ContainsFunc(node.Outputs, isEmpty)
}

// ofAnyType gives the kernels of ops that may read or give something else than float32.
func (b binding) ofAnyType() device.Kernel {
	if k := b.loneLink(); k != nil {
		return k
	}
	readsFloats := len(b.Inputs) > 0 && b.Inputs[0].DType == tensor.Float32
	switch op := b.Op.(type) {
	case ops.Cast:
		return b.cast()
	case ops.Binary:
		if b.Inputs[0].DType == tensor.Float64 {
			return b.wideBinary(op)
		}
		return b.ofIntegers()
	case ops.Reduce, ops.MatMul:
		return b.ofIntegers()
	case ops.Select:
		return b.selection()
	case ops.Random:
		return b.random(op)
	case ops.ResizeBilinear:
		return b.resizeBilinear(op)
	case ops.CropAndResize:
		return b.cropAndResize(op)
	case ops.MFCC:
		return b.mfcc(op)
	case ops.FFT:
		return b.fft(op)
	case ops.ArgMax:
		if readsFloats {
			return b.argMax(op)
		}
	case ops.TopK:
		if readsFloats {
			return b.topK()
		}
	}
	return nil
}

// wideArithmetic is that of float64, in which quantised values are rescaled.
var wideArithmetic = map[ops.Binary]func(x, y float64) float64{
	{Kind: ops.Add}: func(x, y float64) float64 { return x + y },
	{Kind: ops.Sub}: func(x, y float64) float64 { return x - y },
	{Kind: ops.Mul}: func(x, y float64) float64 { return x * y },
	{Kind: ops.Div}: func(x, y float64) float64 { return x / y },
}

func (b binding) wideBinary(op ops.Binary) device.Kernel {
	f, ok := wideArithmetic[op]
	if !ok {
		return nil
	}
	return pairwise(b, f)
}
