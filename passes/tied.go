package passes

import (
	"math"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const tiedMark = "its weights are an embedding too;"

func isTied(node *ir.Node) bool { return strings.Contains(node.Reason, tiedMark) }

// MarkTied prepares the graphs of one package for Optimize. It marks each product whose weights one of them also
// looks rows up in. A scale is not folded into those, since the package would then need them twice.
func MarkTied(graphs []*ir.Graph) {
	tablesBySize := map[int][]*ir.Value{}
	var products []*ir.Node
	for _, g := range graphs {
		ops.Walk(g, func(node *ir.Node) {
			switch node.Op.(type) {
			case ops.Gather:
				table := node.Inputs[0]
				if isConstantMatrix(table) {
					tablesBySize[table.Bytes()] = append(tablesBySize[table.Bytes()], table)
				}
			case ops.MatMul, ops.Dense:
				if isConstantMatrix(node.Inputs[1]) {
					products = append(products, node)
				}
			}
		})
	}
	known := fingerprints{}
	for _, product := range products {
		weights := product.Inputs[1]
		isSame := func(table *ir.Value) bool { return known.of(table) == known.of(weights) }
		if slices.ContainsFunc(tablesBySize[weights.Bytes()], isSame) {
			product.Reason += tiedMark
		}
	}
}

func isConstantMatrix(v *ir.Value) bool {
	return v.IsConstant() && v.DType == tensor.Float32 && len(v.Shape) == 2
}

// fingerprints do not depend on the order of a constant's elements, so a transposed matrix has the same.
// A chance match only costs a fusion.
type fingerprints map[*ir.Value]uint64

func (known fingerprints) of(v *ir.Value) uint64 {
	sum, isKnown := known[v]
	if isKnown {
		return sum
	}
	data, _ := v.Peek()
	for _, x := range tensors.F32(data) {
		bits := uint64(math.Float32bits(x))
		sum += bits * bits
	}
	known[v] = sum
	return sum
}
