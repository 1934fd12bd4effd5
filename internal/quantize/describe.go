package quantize

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// These functions take any graph, whichever tool quantised it.

func isStored(v *ir.Value) bool { return v.Stored != nil }

func isInteger(v *ir.Value) bool { return v.Quant != nil }

// HasStoredWeights reports whether a node computes in floats, from weights that are stored in fewer bits.
func HasStoredWeights(node *ir.Node) bool { return slices.ContainsFunc(node.Inputs, isStored) }

// IsQuantized reports whether a node has quantised weights, or a quantised result.
func IsQuantized(node *ir.Node) bool {
	return HasStoredWeights(node) || slices.ContainsFunc(node.Outputs, isInteger)
}

// Rounds reports whether a node rounds its result to a quantised type.
func Rounds(node *ir.Node) bool { return isA[ops.Quantized](node) || isA[ops.Quantize](node) }

// Any reports whether a node of a graph, or of those within it, is of some kind.
func Any(g *ir.Graph, is func(*ir.Node) bool) (found bool) {
	ops.Walk(g, func(node *ir.Node) { found = found || is(node) })
	return found
}

// Arithmetic says in a few words how a node computes on a target, such as "int8" or "float32, int8 weights".
// It is "" for a node without results.
func Arithmetic(node *ir.Node, target string) string {
	if len(node.Outputs) == 0 {
		return ""
	}
	result := node.Outputs[0]
	numbers := result.DType.String()
	if node.Device == ir.NNPA && !machine.Modelled(target).MultipliesInInt8(node) {
		numbers = "dlfloat16"
		if _, hasWeights := ops.ChannelAxis(ops.FloatForm(node.Op)); hasWeights && isInteger(result) {
			return numbers + ", " + node.Inputs[1].DType.String() + " weights"
		}
	}
	if at := slices.IndexFunc(node.Inputs, isStored); at >= 0 {
		return numbers + ", " + node.Inputs[at].Stored.DType.String() + " weights"
	}
	return numbers
}
