package passes

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// shareSubexpressions replaces a node by an earlier one that does the same.
func shareSubexpressions(r *build.Rewriter, node *ir.Node) []*ir.Value {
	if !ops.IsPure(node.Op) {
		return nil
	}
	key := build.KeyOf(node.Op, node.Inputs)
	// An earlier node that has lost its readers has given up its own inputs too.
	if earlier := r.Seen[key]; earlier != nil && r.IsRead(earlier.Outputs[0]) {
		return earlier.Outputs
	}
	r.Seen[key] = node
	return nil
}
