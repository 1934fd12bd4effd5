package tf2nnpkg

import (
	"cmp"
	"context"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/search"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

const (
	// mostSearches is how often the search may miss, before all that is left stays in float32.
	mostSearches = 6
	// tightening is how much stricter each search is than the one that missed.
	tightening = 1.1

	// The first search may do this much work, within these counts of trials. A later one may do half.
	searchWork               = 8e11
	fewestTrials, mostTrials = 24, 600
	// workOfANode is that of planning it.
	workOfANode = 2e6
)

// meetBounds keeps ops in float32 until all the rows meet the bounds. The search sees only the worst of the rows,
// and placement then moves the neighbours of what it kept, so each of its answers is measured again.
func (c *calibrator) meetBounds(ctx context.Context) (*measurement, error) {
	for round := 0; ; round++ {
		whole, worst, err := c.measureAll(ctx)
		if err != nil {
			return nil, err
		}
		excess := c.excess(whole)
		candidates := c.inexact()
		switch {
		case excess.Passes():
			return whole, nil
		case len(candidates) == 0:
			return nil, c.cannotMeetBounds(whole)
		case round >= mostSearches:
			c.keep(candidates, "calibration found no smaller set of ops in float32 that meets the bounds")
		default:
			err = c.search(ctx, candidates, worst, excess, round)
		}
		if err != nil {
			return nil, err
		}
		if err := c.place(ctx); err != nil {
			return nil, err
		}
	}
}

// cannotMeetBounds is for a model with kept ops, since what follows those is placed only in a run.
func (c *calibrator) cannotMeetBounds(m *measurement) error {
	err := fault.Errorf(ErrUnsupported,
		"it has an error of %s, and %v, although all that is placed when compiling is in float32; "+
			"declare the shapes of the results of its kept ops, or compile it for the CPU",
		accuracy.SpellError(m.worstError()), m.agreement())
	return c.blame(fault.Advise(err, fault.CustomOutput.To("NODE:0=TYPE[SIZES]")))
}

// inexact lists the nodes that are on NNPA or quantised, in order.
func (c *calibrator) inexact() (nodes []*ir.Node) {
	seen := map[*ir.Node]bool{}
	ops.Walk(c.graph, func(node *ir.Node) {
		if !seen[node] && (node.Device == ir.NNPA || c.isQuantized(node)) {
			seen[node] = true
			nodes = append(nodes, node)
		}
	})
	return nodes
}

func (c *calibrator) keep(nodes []*ir.Node, reason string) {
	for _, node := range nodes {
		c.evidence.Float32[node] = reason
		c.kept[node] = true
	}
}

func (c *calibrator) keptNames() []string {
	names := []string{}
	named := map[string]bool{}
	ops.Walk(c.graph, func(node *ir.Node) {
		if !c.kept[node] {
			return
		}
		key := record.KeyOf(node)
		name := cmp.Or(key.Node, key.Op)
		if !named[name] {
			named[name] = true
			names = append(names, name)
		}
	})
	return names
}

// search chooses candidates to keep. whole is the excess of all the rows, for which the probes stand.
// It leaves the candidates on any device.
func (c *calibrator) search(
	ctx context.Context, candidates []*ir.Node, p *probes, whole search.Excess, round int,
) error {
	trials := c.affordableTrials(p, round)
	own, err := c.measureProbes(ctx, p)
	if err != nil {
		return err
	}
	tried := 0
	choose := c.chooser(candidates)
	defer func() { c.onTrial = nil }()
	measure := func(exact []bool) (search.Excess, error) {
		tried++
		c.progress("searching for the ops to keep in float32, trial %d", tried)
		choose(exact)
		excess, err := c.measureProbes(ctx, p)
		for i := range excess {
			if own[i] > 0 {
				excess[i] *= whole[i] / own[i]
			}
			excess[i] *= math.Pow(tightening, float64(round))
		}
		return excess, err
	}
	cost := c.pricer(candidates, choose)
	problem := search.Problem{Ops: len(candidates), Measure: measure, Cost: cost, Trials: trials}
	groups, err := search.Solve(problem)
	for _, g := range groups {
		c.keep(candidates[g.First:g.End], c.reasonFor(g.Alone))
	}
	return err
}

// chooser gives the function that has the marked candidates compute in float32, and the others as they do now.
func (c *calibrator) chooser(candidates []*ir.Node) func(exact []bool) {
	devices := make([]ir.Device, len(candidates))
	for i, node := range candidates {
		devices[i] = node.Device
	}
	return func(exact []bool) {
		c.onTrial = map[*ir.Node]string{}
		for i, node := range candidates {
			node.Device = devices[i]
			if exact[i] {
				node.Device = ir.CPU
				c.onTrial[node] = "it is on trial"
			}
		}
	}
}

// affordableTrials also has the weights computed and held, since every trial reads them.
func (c *calibrator) affordableTrials(p *probes, round int) int {
	work := p.work
	ops.Walk(c.graph, func(node *ir.Node) {
		work += workOfANode
		for _, v := range node.Inputs {
			if v.IsConstant() {
				work += float64(workOfAByte * len(v.Tensor().Bytes()))
			}
		}
	})
	if round > 0 {
		work *= 2
	}
	return int(min(max(searchWork/work, fewestTrials), mostTrials))
}

// pricer gives the cost of keeping some candidates in float32: the estimate of a run on the target.
// A user who asks for NNPA wherever it is legal wants it even where it is slower. The cost is then the CPU's part.
func (c *calibrator) pricer(candidates []*ir.Node, choose func(exact []bool)) func(exact []bool) float64 {
	target, w := machine.Modelled(c.placed.Target), c.evidence.Workloads[0]
	times := target.Estimate(c.graph, w.Shapes, w.Runs).Nodes
	losses := c.quantizingGains(candidates, times)
	for i, node := range candidates {
		if c.PlaceAll && node.Device == ir.NNPA {
			losses[i] += float64(times[node].OnCPU + 1) // of two sets that take no time, the smaller wins
		}
	}
	return func(exact []bool) (total float64) {
		if !c.PlaceAll && c.placed.Target != CPU {
			choose(exact)
			total = float64(target.Estimate(c.graph, w.Shapes, w.Runs).Placed)
		}
		for i, loss := range losses {
			if exact[i] {
				total += loss
			}
		}
		return total
	}
}
