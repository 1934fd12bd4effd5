package feed

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/rows"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	// An open batch is cut into runs of at most so many rows and multiply-accumulates.
	mostRowsInARun = 1024
	mostMACsInARun = 1 << 28
)

// InputsOf describes a graph's inputs.
func InputsOf(g *ir.Graph) []Port {
	ports := make([]Port, len(g.Inputs))
	for i, v := range g.Inputs {
		ports[i] = Port{Name: g.InputNames[i], DType: v.DType, Shape: v.Shape}
		if v.Quant != nil {
			ports[i].Scale, ports[i].ZeroPoint = v.Quant.At(0)
		}
	}
	return ports
}

// Divide says how to cut data into runs of a graph. batched is the first input whose first axis is the batch, or -1.
func Divide(g *ir.Graph) (division Division, batched int) {
	batched = slices.IndexFunc(g.Inputs, func(v *ir.Value) bool { return leadsWithBatch(g, v) })
	macs := 1
	ops.Walk(g, func(node *ir.Node) { macs += ops.MACs(node) })
	division = Division{
		Inputs:   InputsOf(g),
		HasRows:  make([]bool, len(g.Inputs)),
		MostRows: min(max(mostMACsInARun/macs, 1), mostRowsInARun),
	}
	if batched < 0 {
		return division, batched
	}
	// An open size may be a length, so it is cut only where that provably changes no result.
	size := g.Inputs[batched].Shape[0]
	if size != tensor.Unknown || keepsRowsApart(g, size) {
		for i, axis := range firstAxesOfSize(g, size) {
			division.HasRows[i] = axis != rows.None
		}
	}
	return division, batched
}

// leadsWithBatch reports whether an input's first axis counts examples, and is not an image's height or the like.
func leadsWithBatch(g *ir.Graph, input *ir.Value) bool {
	if len(input.Shape) == 0 || input.Shape[0] == 0 {
		return false
	}
	size := input.Shape[0]
	leadsWithIt := func(v *ir.Value) bool { return len(v.Shape) > 0 && v.Shape[0] == size }
	isSingle := size == 1 && len(input.Shape) > 1
	return isSingle || slices.ContainsFunc(g.Outputs, leadsWithIt) || keepsRowsApart(g, size)
}

func firstAxesOfSize(g *ir.Graph, size int) []int {
	axes := make([]int, len(g.Inputs))
	for i, v := range g.Inputs {
		if len(v.Shape) == 0 || v.Shape[0] != size {
			axes[i] = rows.None
		}
	}
	return axes
}

func keepsRowsApart(g *ir.Graph, size int) bool {
	_, err := rows.Prove(g, firstAxesOfSize(g, size))
	return err == nil
}
