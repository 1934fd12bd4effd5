package machine

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Estimate is the time of one run of a placed graph, by our model of the target. Nothing in it is measured.
type Estimate struct {
	// Placed is the time as the graph is placed, conversions included. OnCPU is the time without NNPA.
	Placed, OnCPU Picoseconds
	// AssumesInt8 says that Placed counts int8 products on NNPA, of whose speed not even a regression is known.
	AssumesInt8 bool
	// Nodes has each node's part of those two. A loop or a conditional leaves out the nodes within it.
	Nodes map[*ir.Node]NodeEstimate
}

// NodeEstimate is the time of all the runs of one node.
type NodeEstimate struct {
	// Placed is the time on the node's device, Conversions included. OnCPU is what the CPU would take.
	Placed, OnCPU Picoseconds
	// Conversions is the time to bring a node on NNPA the operands that it is the first to read there,
	// and to bring back those of its results that the CPU reads.
	Conversions Picoseconds
}

// Plus gives the time of two nodes together.
func (e NodeEstimate) Plus(other NodeEstimate) NodeEstimate {
	return NodeEstimate{e.Placed.plus(other.Placed), e.OnCPU.plus(other.OnCPU), e.Conversions.plus(other.Conversions)}
}

// Modelled gives the machine that estimates are for, given a package's target. For the target "cpu" that is a z16.
func Modelled(target string) Target {
	if named, known := Named(target); known {
		return named
	}
	return Z16
}

// Estimate prices one run of a placed graph. runs has how often each node runs in all, if that is not once.
func (t Target) Estimate(g *ir.Graph, sizes Sizes, runs map[*ir.Node]int) Estimate {
	e := Estimate{Nodes: make(map[*ir.Node]NodeEstimate, len(g.Nodes))}
	conversions := map[*ir.Node]Picoseconds{}
	t.addConversions(conversions, g, sizes)
	ops.Walk(g, func(node *ir.Node) {
		count, given := runs[node]
		if !given {
			count = 1
		}
		own := t.estimateNode(node, sizes, conversions[node], count)
		e.Nodes[node] = own
		e.AssumesInt8 = e.AssumesInt8 || node.Device == ir.NNPA && t.MultipliesInInt8(node)
		e.Placed = e.Placed.plus(own.Placed)
		e.OnCPU = e.OnCPU.plus(own.OnCPU)
	})
	return e
}

func (t Target) estimateNode(node *ir.Node, sizes Sizes, conversions Picoseconds, runs int) NodeEstimate {
	spent := t.ask(node, sizes).times()
	placed := spent.cpu
	if node.Device == ir.NNPA {
		placed = spent.nnpa.plus(conversions)
	}
	return NodeEstimate{
		Placed:      placed.repeated(runs),
		OnCPU:       spent.cpu.repeated(runs),
		Conversions: conversions.repeated(runs),
	}
}

// addConversions charges each conversion in a graph, and in the graphs within it, to a node on NNPA.
// A value is converted once, however many nodes read it. Constants are converted ahead of the run.
func (t Target) addConversions(charged map[*ir.Node]Picoseconds, g *ir.Graph, sizes Sizes) {
	converted := map[*ir.Value]bool{}
	charge := func(payer *ir.Node, v *ir.Value, from, to ir.Device) {
		if !converted[v] {
			converted[v] = true
			charged[payer] = charged[payer].plus(t.Border(sizes.Of(v), from, to))
		}
	}
	readOnCPU := slices.Clone(g.Outputs)
	for _, node := range g.Nodes {
		if owner, nests := node.Op.(ops.Nested); nests {
			for _, inner := range owner.Graphs() {
				t.addConversions(charged, inner, sizes)
			}
		}
		if node.Device != ir.NNPA {
			readOnCPU = append(readOnCPU, node.Inputs...)
			continue
		}
		for _, v := range DataInputs(node) {
			if !v.IsConstant() && !isInSticks(v) {
				charge(node, v, ir.CPU, ir.NNPA)
			}
		}
	}
	for _, v := range readOnCPU {
		if isInSticks(v) {
			charge(v.Node, v, ir.NNPA, ir.CPU)
		}
	}
}

func isInSticks(v *ir.Value) bool { return v.Node != nil && v.Node.Device == ir.NNPA }
