package infer

import (
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Comparison is what 16 bits cost a model on some inputs. Errors are relative L2 errors against float32.
//
// With the precision BFloat16, what is said of NNPA holds for the CPU's products too, and no cure is sought.
//
// The same goes for the ops of a quantised model that compute in integers. Its weights in float32 are gone, so
// float32 then means the same rounded weights and the same ranges, with no rounding between the ops.
//
// A row that fell back to the CPU shows nothing of NNPA, so every figure is of the other rows alone.
type Comparison struct {
	// NNPA has all that Run gives, without its accuracy check, and Float32 all that the CPU gives.
	NNPA, Float32 []*tensor.Tensor
	// Rows counts the rows that ran on NNPA. If it is 0, nothing was measured.
	// The inputs count as one row if the model mixes its rows.
	Rows int
	// FallenRows lists the rows whose values made the CPU take over, from 0.
	FallenRows []int
	// Layers has the ops that are placed on NNPA and ran, in order. One in a loop is measured over all its turns.
	Layers []Layer
	// Quantized says that the model is quantised. No figure then includes what its weights and ranges cost.
	Quantized bool
	// Error is that of the worst output.
	Error float64
	// KeepOnCPU matches the nodes that the compiler should keep on the CPU to lower Error to Cured,
	// as a further run showed. It is "" if none was found.
	KeepOnCPU string
	Cured     float64
	// Cost is that of the model as it is placed, and CuredCost that with KeepOnCPU. Both are zero without KeepOnCPU.
	Cost, CuredCost Cost

	graph *ir.Graph
	// exact is the graph that runs in float32. Its Nodes is nil if that is graph itself.
	exact       *quantize.Result
	inputShapes []tensor.Shape
	// wanted, placed and cured have the outputs for the rows that count, part by part.
	wanted, placed, cured [][]*tensor.Tensor
}

// Decisions counts what a program would conclude from the outputs, and how much of it NNPA changes: as the model is
// placed, and with KeepOnCPU. An integer or a bool is a decision. With a threshold, so is each float's side of it.
// With nil, a row of floats decides for its top class, and a row of one float for its side of 0.5.
func (c *Comparison) Decisions(threshold *float64) (count, changed, changedIfCured int) {
	rule := accuracy.Rule{Threshold: threshold}
	placed := c.tally(c.placed, rule).Agreement()
	cured := c.tally(c.cured, rule).Agreement()
	return placed.Decisions, placed.Changed, cured.Changed
}

// tally measures the results of the parts.
func (c *Comparison) tally(results [][]*tensor.Tensor, rule accuracy.Rule) *accuracy.Tally {
	tally := &accuracy.Tally{Rule: rule}
	for i, outputs := range results {
		tally.InputShapes = declaredShapes(c.graph.Inputs)
		tally.OutputShapes = declaredShapes(c.graph.Outputs)
		tally.Add(realNumbers(c.graph, outputs), realNumbers(c.graph, c.wanted[i]))
	}
	return tally
}

func declaredShapes(values []*ir.Value) []tensor.Shape {
	shapes := make([]tensor.Shape, len(values))
	for i, v := range values {
		shapes[i] = v.Shape
	}
	return shapes
}

// Compare runs the inputs with NNPA and in float32, and finds the layers that cause the difference.
// Random ops draw the same numbers in both. The Session's Report is then that of the run with NNPA.
func (s *Session) Compare(ctx context.Context, inputs ...*tensor.Tensor) (_ *Comparison, err error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	defer contain(ctx, ErrInput, &err)
	if err := s.check(inputs); err != nil {
		return nil, err
	}
	isQuantized := quantize.Any(s.model.pkg.Graph, quantize.IsQuantized)
	if s.driver == nil && s.model.narrowing == nil && !isQuantized {
		return nil, fault.Errorf(ErrOption,
			"neither NNPA nor bfloat16 is in use, so there is nothing to compare; "+
				"unset NNPA_DEVICES, or choose another device")
	}
	inputs = clones(inputs) // they may be results of the last run, which the next one overwrites
	c := &Comparison{graph: s.model.pkg.Graph, Quantized: isQuantized}
	for _, input := range inputs {
		c.inputShapes = append(c.inputShapes, input.Shape())
	}
	isRandom := drawsAnew(c.graph)
	if isRandom {
		c.graph, err = seeded(ctx, c.graph)
		if err != nil {
			return nil, err
		}
	}
	c.exact, err = exactForm(ctx, c.graph)
	if err != nil {
		return nil, err
	}
	c.Float32, err = s.inFloat32().once(ctx, c.exact.Graph, inputs, s.devicesWithoutNNPA())
	if err != nil {
		return nil, err
	}
	outputs, err := s.runAsPlaced(ctx, inputs)
	if err != nil {
		return nil, err
	}
	c.NNPA = clones(outputs)

	counts := *s.machine.Counts
	counts.Fallbacks = slices.Clone(counts.Fallbacks)
	defer func() { *s.machine.Counts = counts }()

	counted := s.countRows(inputs)
	if c.exact.Nodes != nil && len(counted.onNNPA)+len(counted.fallen) == 0 {
		counted.onNNPA = ops.Axes(counted.total) // integers round on the CPU too
	}
	c.Rows = len(counted.onNNPA)
	c.FallenRows = counted.fallen
	if c.Rows == 0 {
		return c, nil
	}
	if isRandom {
		c.NNPA, err = s.once(ctx, c.graph, inputs, s.devices())
		if err != nil {
			return nil, err
		}
	}
	if err := s.measure(ctx, c, counted); err != nil {
		return nil, err
	}
	return c, nil
}

// exactForm gives the graph that a comparison runs in float32.
func exactForm(ctx context.Context, g *ir.Graph) (*quantize.Result, error) {
	if !quantize.Any(g, quantize.Rounds) {
		return &quantize.Result{Graph: g}, nil
	}
	return quantize.Unrounded(ctx, g)
}

// drawsAnew reports whether a graph has a random op without a seed.
func drawsAnew(g *ir.Graph) (found bool) {
	ops.Walk(g, func(node *ir.Node) { found = found || isUnseeded(node) })
	return found
}

// measure fills in the figures of a comparison.
func (s *Session) measure(ctx context.Context, c *Comparison, counted *countedRows) error {
	parts, err := s.partsOf(ctx, counted, counted.onNNPA)
	if err != nil {
		return err
	}
	for _, part := range parts {
		c.wanted = append(c.wanted, part.fromWhole(c.Float32))
		c.placed = append(c.placed, part.fromWhole(c.NNPA))
	}
	c.Error = c.tally(c.placed, accuracy.Rule{}).WorstError()
	layers, err := s.measureLayers(ctx, c, parts)
	if err != nil {
		return err
	}
	for _, layer := range layers {
		c.Layers = append(c.Layers, layer.Layer)
	}
	if s.model.narrowing != nil || c.exact.Nodes != nil {
		c.Cured, c.cured = c.Error, c.placed
		return nil
	}
	return s.cure(ctx, c, layers, parts)
}
