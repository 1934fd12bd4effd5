package ops

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Label gives what a listing calls a node: the tensor of the source whose value it holds.
// A node that holds none goes by the first node that it stands for, or else by its op.
func Label(node *ir.Node) string {
	for _, v := range node.Outputs {
		if len(v.Names) > 0 {
			return v.Names[0]
		}
	}
	if len(node.Sources) > 0 {
		return node.Sources[0]
	}
	return node.Op.Name()
}

// NamesOf gives the names by which a user may choose a node: those of the nodes that it stands for, and its label.
func NamesOf(node *ir.Node) []string {
	if len(node.Sources) == 0 || slices.Contains(node.Sources, Label(node)) {
		return node.Sources
	}
	return append(slices.Clip(node.Sources), Label(node))
}
