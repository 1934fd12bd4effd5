package passes

import (
	"cmp"
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hazard"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Placement says how to choose each op's device.
type Placement struct {
	// Target is "z16", which is the default, "z17" or "cpu".
	Target string
	// Everywhere takes NNPA wherever it is legal, and not only where it pays.
	Everywhere bool
	// KeepOnCPU matches the names of TensorFlow nodes that stay in float32.
	KeepOnCPU interface{ MatchString(name string) bool }
	// Shapes has the typical shapes of inputs, by name. They count if the Evidence has no workloads.
	Shapes map[string]tensor.Shape
	// Evidence is what is known of the data.
	Evidence Evidence
}

// keepsOnCPU reports whether KeepOnCPU matches one of a node's names.
func (p Placement) keepsOnCPU(node *ir.Node) bool {
	return p.KeepOnCPU != nil && slices.ContainsFunc(ops.NamesOf(node), p.KeepOnCPU.MatchString)
}

// Place sets the device of every node of g, with the reason.
// It may be called again on the same graph, with other evidence.
// It gives up when ctx ends, and then leaves g partly placed.
func Place(ctx context.Context, g *ir.Graph, placement Placement) error {
	if placement.Target == "cpu" {
		ops.Walk(g, func(node *ir.Node) {
			node.Device, node.Reason = ir.CPU, "the target is the CPU"
			if placement.keepsOnCPU(node) { // which keeps it out of bfloat16 too
				node.Reason = hazard.Named
			}
		})
		return nil
	}
	target, known := machine.Named(cmp.Or(placement.Target, machine.Z16.Name))
	if !known {
		return fault.Errorf(fault.ErrOption, "%q is not a target; the targets are z16, z17 and cpu", placement.Target)
	}
	placement.Evidence = placement.EvidenceFor(g)
	p := placer{Placement: placement, pricer: newPricer(target, placement.Evidence.Workloads)}
	if err := p.offer(ctx, g); err != nil {
		return err
	}
	if !placement.Everywhere {
		weigh(ctx, p.graphs, p.pricer)
	}
	return ctx.Err()
}

// EvidenceFor gives the evidence that g is placed with: the placement's own, and what the graph shows of the rest.
func (p Placement) EvidenceFor(g *ir.Graph) Evidence {
	evidence := p.Evidence
	if len(evidence.Workloads) == 0 {
		evidence.Workloads = WorkloadsFor(g, p.Shapes)
	}
	if evidence.Float32 == nil && p.Target != "cpu" {
		evidence.Float32 = Hazards(g)
	}
	return evidence
}

// placer finds the ops that NNPA may run.
type placer struct {
	Placement
	pricer *pricer
	// graphs are those that it has been through.
	graphs []*ir.Graph
}

// offer puts each node on NNPA that can and may run there, in g and in the graphs within it.
func (p *placer) offer(ctx context.Context, g *ir.Graph) error {
	p.graphs = append(p.graphs, g)
	checking := build.OnlyForChecks(g)
	isPrecise := slices.ContainsFunc(g.Nodes, givesQuantizedInt16)
	for _, node := range g.Nodes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if checking[node] {
			keepForCheck(node)
			continue
		}
		switch op := node.Op.(type) {
		case ops.Nested:
			for _, inner := range op.Graphs() {
				if err := p.offer(ctx, inner); err != nil {
					return err
				}
			}
			node.Device, node.Reason = ir.CPU, "the CPU steers loops and conditionals"
		case ops.Custom:
			if !p.keepsOnCPU(node) {
				op.Target, op.Everywhere = p.pricer.target.Name, p.Everywhere
			}
			node.Op = op
			node.Device, node.Reason = ir.CPU, "it is kept as TensorFlow's op, and gets its handler in a run"
		default:
			node.Device, node.Reason = p.firstDevice(node)
			if isPrecise && node.Device == ir.NNPA {
				node.Device, node.Reason = ir.CPU, "the model is quantised to int16, which has more digits than NNPA"
			}
		}
	}
	releaseMoves(g, func(node *ir.Node) { node.Device = ir.CPU })
	return nil
}

func givesQuantizedInt16(node *ir.Node) bool {
	isInt16 := func(v *ir.Value) bool { return v.Quant != nil && v.DType == tensor.Int16 }
	return slices.ContainsFunc(node.Outputs, isInt16)
}

// firstDevice gives a node's device before any time is weighed, and the reason.
func (p *placer) firstDevice(node *ir.Node) (ir.Device, string) {
	refusal, danger := p.pricer.refusal(node), p.Evidence.Float32[node]
	switch {
	case p.keepsOnCPU(node):
		return ir.CPU, hazard.Named
	case refusal != "":
		return ir.CPU, refusal
	case danger != "":
		return ir.CPU, danger
	}
	return ir.NNPA, "NNPA can run it"
}

// keepForCheck puts a node, and any graphs of its own, on the CPU. In 16 bits, a check could stop the wrong rows.
func keepForCheck(node *ir.Node) {
	ops.Walk(&ir.Graph{Nodes: []*ir.Node{node}}, func(part *ir.Node) {
		part.Device, part.Reason = ir.CPU, hazard.Checking
	})
}

// isMove counts Quantize and Dequantize too, since sticks hold the real numbers on both of their sides.
func isMove(node *ir.Node) bool {
	switch node.Op.(type) {
	case ops.Mover, ops.Quantize, ops.Dequantize:
		return true
	}
	return false
}

// releaseMoves keeps a move in sticks only between two ops that compute on NNPA. Elsewhere it would only round.
// toCPU changes the device of a node.
func releaseMoves(g *ir.Graph, toCPU func(*ir.Node)) {
	release := func(node *ir.Node) {
		toCPU(node)
		node.Reason = movesOutside
	}
	for _, node := range g.Nodes {
		if node.Device == ir.NNPA && isMove(node) && !slices.ContainsFunc(node.Inputs, comesFromNNPA) {
			release(node)
		}
	}
	feedsNNPA := map[*ir.Node]bool{}
	for _, node := range slices.Backward(g.Nodes) {
		if node.Device == ir.NNPA && isMove(node) {
			if feedsNNPA[node] {
				node.Reason = movesInSticks
			} else {
				release(node)
			}
		}
		for _, input := range node.Inputs {
			feedsNNPA[input.Node] = feedsNNPA[input.Node] || node.Device == ir.NNPA
		}
	}
}
