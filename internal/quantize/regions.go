package quantize

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// joinRegions moves the conversions that lie between two ops on NNPA there too, so that the values stay in sticks.
func joinRegions(g *ir.Graph, target machine.Target) {
	isReadOnNNPA := map[*ir.Value]bool{}
	for _, node := range g.Nodes {
		for _, v := range node.Inputs {
			isReadOnNNPA[v] = isReadOnNNPA[v] || node.Device == ir.NNPA
		}
	}
	for _, node := range g.Nodes {
		if node.Reason != convertsReason {
			continue
		}
		producer := node.Inputs[0].Node
		isBetween := producer != nil && producer.Device == ir.NNPA && isReadOnNNPA[node.Outputs[0]]
		if isBetween && target.Refusal(node, nil) == "" {
			node.Device = ir.NNPA
		}
	}
}
