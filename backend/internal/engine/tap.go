package engine

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Watcher is shown a node's results, which are valid only until it returns.
type Watcher func(node *ir.Node, results []*tensor.Tensor)

// tap is the op that shows a Watcher the results of one node, which are its inputs.
type tap struct {
	// node is of the graph that the Watcher knows. A plan has only copies.
	node  *ir.Node
	watch Watcher
}

func (tap) Name() string                         { return "Tap" }
func (tap) Infer([]*ir.Value) ([]ir.Type, error) { return nil, nil }

// HasEffect keeps a tap in its graph, although it has no results.
func (tap) HasEffect() bool { return true }

// TakesQuantized lets a watcher see stored integers. The node that it is shown says what they mean.
func (tap) TakesQuantized() {}

func (op tap) kernel(in []*slot) device.Kernel {
	results := tensorsOf(in)
	return func() error {
		op.watch(op.node, results)
		return nil
	}
}

// Tapped gives a graph to plan in place of g, whose runs show watch the results of each node that has some.
// It shares the values of g, and so is fit only for NewPlan, which copies it.
func Tapped(g *ir.Graph, watch Watcher) *ir.Graph {
	tapped := *g
	tapped.Nodes = nil
	for _, node := range g.Nodes {
		tapped.Nodes = append(tapped.Nodes, withInnerTaps(node, watch))
		if len(node.Outputs) > 0 {
			op := tap{node: node, watch: watch}
			tapped.Nodes = append(tapped.Nodes, &ir.Node{Op: op, Inputs: node.Outputs, Sources: node.Sources})
		}
	}
	return &tapped
}

// withInnerTaps copies a loop or a conditional with its graphs tapped, and gives any other node as it is.
func withInnerTaps(node *ir.Node, watch Watcher) *ir.Node {
	owner, ownsGraphs := node.Op.(ops.Nested)
	if !ownsGraphs {
		return node
	}
	var graphs []*ir.Graph
	for _, g := range owner.Graphs() {
		graphs = append(graphs, Tapped(g, watch))
	}
	copied := *node
	copied.Op = owner.WithGraphs(graphs)
	return &copied
}
