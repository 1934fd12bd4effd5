// Package engine plans and runs a graph. It alone decides what runs where, and owns memory, control flow and fallback.
package engine

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/cpu"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Plan is a graph for one set of input shapes: specialised, cut into regions and fused. Sessions share it.
type Plan struct {
	graph    *ir.Graph
	embedded map[*ir.Value]device.Embedding
	// inner has the plans of the graphs that If and While own.
	inner map[*ir.Graph]*Plan
	// demoted lists the nodes that were placed on NNPA, and cannot run there with these shapes.
	demoted []device.Fallback
}

// NewPlan plans a graph for its inputs' types. With a target, nodes that were placed on NNPA run there if they can.
func NewPlan(g *ir.Graph, inputs []ir.Type, target *machine.Target) (*Plan, error) {
	pool := build.NewPool()
	pool.KeepProducts = true // so that the counts of a run are those of the model
	specialised, err := build.Rewrite(pool, g, inputs)
	if err != nil {
		return nil, err
	}
	return arrange(specialised, target), nil
}

func isStatic(values ...*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !v.Shape.Static() })
}

// refusal checks the placement against the real shapes, and the machine's own limits.
func refusal(node *ir.Node, target *machine.Target) string {
	if !isStatic(node.Inputs...) || !isStatic(node.Outputs...) {
		return "its shapes depend on the data"
	}
	return target.Refusal(node)
}

func arrange(g *ir.Graph, target *machine.Target) *Plan {
	p := &Plan{graph: g, inner: map[*ir.Graph]*Plan{}}
	for _, node := range g.Nodes {
		if owner, ok := node.Op.(ops.Nested); ok {
			for _, inner := range owner.Graphs() {
				p.inner[inner] = arrange(inner, target)
			}
		}
		if node.Device != ir.NNPA || target == nil {
			node.Device = ir.CPU
		} else if reason := refusal(node, target); reason != "" {
			node.Device, p.demoted = ir.CPU, note(p.demoted, device.Fallback{Node: device.NodeName(node), Reason: reason})
		}
	}
	formRegions(g)
	p.embedded = cpu.Fuse(g)
	return p
}
