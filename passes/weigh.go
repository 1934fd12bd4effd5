package passes

import (
	"context"
	"iter"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

const (
	// mostRounds bounds how often each part of the search goes over the graph.
	mostRounds = 3
	// An island is a region without a product, which is what NNPA is built for. It costs accuracy, and the times are
	// only estimates. So it must save leastTimeSaved in each run, and leastPercentSaved of its time on the CPU besides.
	leastTimeSaved    = 2 * microsecond
	leastPercentSaved = 10
)

// search looks for the cheapest placement of some graphs.
type search struct {
	*ledger
	pricer *pricer
	graphs []*ir.Graph
	// singles has each candidate as a group of its own.
	singles [][]*ir.Node
	// slight has the nodes that left NNPA because it saved too little.
	slight map[*ir.Node]bool
}

// weigh starts with every legal op on NNPA. It moves single ops, and then whole regions, while that saves time.
// It stops early if ctx ends.
func weigh(ctx context.Context, graphs []*ir.Graph, p *pricer) {
	s := search{ledger: newLedger(p, graphs), pricer: p, graphs: graphs, slight: map[*ir.Node]bool{}}
	s.singles = slices.Collect(slices.Chunk(s.candidates, 1))
	moves := slices.DeleteFunc(slices.Clone(s.candidates), func(node *ir.Node) bool { return !isMove(node) })
	for range mostRounds {
		moved := s.tryMovingSingles(ctx, devices[:])
		// Moves in a row may gain only if they all leave NNPA, as may the ops of a region.
		chains := s.tryMovingEach(ctx, slices.All(regions(moves)), devices[:])
		together := s.tryMovingEach(ctx, slices.All(regions(s.candidates)), devices[:])
		if !moved && !chains && !together {
			break
		}
		s.reprice(p)
	}
	// From here on nodes only leave NNPA, so that no step undoes another.
	for range mostRounds {
		released := s.releaseStrayMoves()
		moved := s.tryMovingSingles(ctx, []ir.Device{ir.CPU})
		dropped := s.dropSlightRegions()
		if !released && !moved && !dropped {
			break
		}
	}
	s.releaseStrayMoves()
	s.explain()
}

func (s search) tryMovingSingles(ctx context.Context, choices []ir.Device) (moved bool) {
	forwards := s.tryMovingEach(ctx, slices.All(s.singles), choices)
	backwards := s.tryMovingEach(ctx, slices.Backward(s.singles), choices)
	return forwards || backwards
}

// tryMovingEach gives each group of nodes the cheapest of some devices. It reports whether any moved.
// The nodes of a group are on one device.
func (s search) tryMovingEach(ctx context.Context, groups iter.Seq2[int, []*ir.Node], choices []ir.Device) bool {
	moved := false
	for _, group := range groups {
		if ctx.Err() != nil {
			return false
		}
		for _, device := range choices {
			before := group[0].Device
			if s.move(group, device) > 0 {
				moved = true
			} else {
				s.move(group, before)
			}
		}
	}
	return moved
}

func (s search) releaseStrayMoves() (released bool) {
	for _, g := range s.graphs {
		releaseMoves(g, func(node *ir.Node) {
			s.move([]*ir.Node{node}, ir.CPU)
			released = true
		})
	}
	return released
}

// dropSlightRegions takes the regions off NNPA that gain too little there. It reports whether there were any.
func (s search) dropSlightRegions() (dropped bool) {
	for _, region := range regions(s.candidates) {
		gain := -s.move(region, ir.CPU)
		if gain >= s.margin(region) {
			s.move(region, ir.NNPA)
			continue
		}
		dropped = true
		for _, node := range region {
			s.slight[node] = gain > 0
		}
	}
	return dropped
}

// margin is the least gain that keeps a region on NNPA.
func (s search) margin(region []*ir.Node) price {
	var onCPU price
	for _, node := range region {
		if _, multiplies := ops.FloatForm(node.Op).(ops.Multiplier); multiplies {
			return 0
		}
		onCPU += s.work(node, ir.CPU)
	}
	return s.nodes[region[0]].leastGain + onCPU/100*leastPercentSaved
}

func comesFromNNPA(v *ir.Value) bool { return v.Node != nil && v.Node.Device == ir.NNPA }

// regions groups those of some nodes that are on NNPA and connected. The nodes are in the order in which they run.
func regions(nodes []*ir.Node) (groups [][]*ir.Node) {
	neighbours := map[*ir.Node][]*ir.Node{}
	isMember := map[*ir.Node]bool{}
	for _, node := range nodes {
		isMember[node] = node.Device == ir.NNPA
		for _, input := range node.Inputs {
			if isMember[node] && isMember[input.Node] {
				neighbours[node] = append(neighbours[node], input.Node)
				neighbours[input.Node] = append(neighbours[input.Node], node)
			}
		}
	}
	seen := map[*ir.Node]bool{}
	for _, node := range nodes {
		if node.Device != ir.NNPA || seen[node] {
			continue
		}
		group := []*ir.Node{node}
		seen[node] = true
		for i := 0; i < len(group); i++ {
			for _, next := range neighbours[group[i]] {
				if !seen[next] {
					seen[next] = true
					group = append(group, next)
				}
			}
		}
		groups = append(groups, group)
	}
	return groups
}
