package infer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// realNumbers gives a graph's outputs with the quantised ones as floats. NNPA may be a step off in those,
// which is a small error, and not another integer.
func realNumbers(g *ir.Graph, outputs []*tensor.Tensor) []*tensor.Tensor {
	numbers := slices.Clone(outputs)
	for i, t := range outputs {
		if quantization := g.Outputs[i].Quant; quantization != nil {
			numbers[i] = ops.RealValues(t, quantization)
		}
	}
	return numbers
}
