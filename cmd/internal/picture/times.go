package picture

import (
	"fmt"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// Estimate is the time of one run by our model of a machine, with and without NNPA.
type Estimate struct {
	Machine  string  `json:"machine"`
	TargetMS float64 `json:"target_ms"`
	CPUMS    float64 `json:"cpu_ms"`
	// AssumesInt8 says that it counts int8 products on NNPA, whose speed is assumed.
	AssumesInt8 bool `json:"assumes_int8,omitempty"`
}

// OpEstimate is an op's part of an Estimate, in microseconds. A loop or a conditional leaves out the ops within it.
type OpEstimate struct {
	// Runs is how often the op runs. The times are for all those runs.
	Runs int `json:"runs"`
	// TargetUS is the time on the op's device, and includes ConversionsUS.
	TargetUS      float64 `json:"target_us"`
	ConversionsUS float64 `json:"conversions_us"`
	CPUUS         float64 `json:"cpu_us"`
}

// weigh fills in the work and the times of a run.
func (m *Model) weigh(g *ir.Graph, w passes.Workload) {
	m.MACs, m.NNPAShare = w.Share(g)
	modelled := machine.Modelled(m.Target)
	run := modelled.Estimate(g, w.Shapes, w.Runs)
	m.Estimate = Estimate{Machine: modelled.Name, TargetMS: run.Placed.Milliseconds(), CPUMS: run.OnCPU.Milliseconds()}
	m.Estimate.AssumesInt8 = run.AssumesInt8
	for i := range m.Ops {
		op := &m.Ops[i]
		own := run.Nodes[op.node]
		op.MACs = w.MACsOf(op.node)
		op.Microseconds = m.choices(op.node, w)
		op.Estimate = OpEstimate{
			Runs:          w.RunsOf(op.node),
			TargetUS:      own.Placed.Microseconds(),
			ConversionsUS: own.Conversions.Microseconds(),
			CPUUS:         own.OnCPU.Microseconds(),
		}
	}
}

// assumedShapes gives the inputs' shapes in a workload, or nil if they have no open size.
func assumedShapes(g *ir.Graph, w passes.Workload) (shapes []record.Assumed) {
	if !passes.HasOpenInputs(g) {
		return nil
	}
	for i, v := range g.Inputs {
		shapes = append(shapes, record.Assumed{Input: g.InputNames[i], Shape: append(tensor.Shape{}, w.ShapeOf(v)...)})
	}
	return shapes
}

// choices gives the time of one run of an op on each device, or nil if NNPA cannot run it.
func (m *Model) choices(node *ir.Node, w passes.Workload) map[string]float64 {
	target, isKnown := machine.Named(m.Target)
	if !isKnown || target.Refusal(node, w.Shapes) != "" {
		return nil
	}
	microseconds := map[string]float64{}
	for _, choice := range target.Choices(node, w.Shapes) {
		microseconds[string(choice.Device)] = choice.Time.Microseconds()
	}
	return microseconds
}

// timeNotes give the estimate, and the shapes that it is for.
func (m *Model) timeNotes() []string {
	e := m.Estimate
	notes := []string{cli.EstimateLine(e.Machine, e.TargetMS, e.CPUMS, e.AssumesInt8)}
	var shapes []string
	for _, assumed := range m.Assumed {
		shapes = append(shapes, fmt.Sprintf("%s %v", assumed.Input, assumed.Shape))
	}
	if len(shapes) > 0 {
		notes = append(notes, "the MACs and the times are for "+strings.Join(shapes, ", "))
	}
	return notes
}
