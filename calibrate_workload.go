package tf2nnpkg

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// mostCountedShapes bounds the different shapes of one value that are remembered.
const mostCountedShapes = 64

// shapeCounts sums up the shapes that a value has had.
type shapeCounts struct {
	different       []tensor.Shape
	count, elements int
}

func (c *shapeCounts) add(shape tensor.Shape, times int) {
	c.count += times
	c.elements += times * shape.Elements()
	isKnown := slices.ContainsFunc(c.different, func(known tensor.Shape) bool { return slices.Equal(known, shape) })
	if !isKnown && len(c.different) < mostCountedShapes {
		c.different = append(c.different, slices.Clone(shape))
	}
}

// typical gives the shape whose size is nearest to the mean. It is empty only if all were.
func (c *shapeCounts) typical() tensor.Shape {
	best, least := c.different[0], math.MaxInt
	for _, shape := range c.different {
		distance := shape.Elements() - c.elements/c.count
		distance = max(distance, -distance)
		if shape.Elements() > 0 && distance < least {
			best, least = shape, distance
		}
	}
	return best
}

// sightings has the sizes and the turns that only data decides.
type sightings struct {
	runs   int
	shapes map[*ir.Value]*shapeCounts
}

// newSightings gives nil for a graph without loops, branches or open sizes.
func newSightings(g *ir.Graph) *sightings {
	isOpen := func(v *ir.Value) bool { return !v.Shape.Static() }
	varies := func(node *ir.Node) bool {
		_, isNested := node.Op.(ops.Nested)
		return isNested || slices.ContainsFunc(node.Outputs, isOpen)
	}
	if firstNode(g, varies) == nil {
		return nil
	}
	return &sightings{shapes: map[*ir.Value]*shapeCounts{}}
}

func (s *sightings) watch(ctx context.Context, session *infer.Session, inputs []*tensor.Tensor) error {
	if s == nil {
		return nil
	}
	s.runs++
	_, err := session.Watch(ctx, func(node *ir.Node, results []*tensor.Tensor) {
		for i, v := range node.Outputs {
			if s.shapes[v] == nil {
				s.shapes[v] = &shapeCounts{}
			}
			s.shapes[v].add(results[i].Shape(), 1)
		}
	}, inputs...)
	return err
}

// hasMissed reports whether no run came to a node.
func (s *sightings) hasMissed(node *ir.Node) bool {
	return s != nil && len(node.Outputs) > 0 && s.shapes[node.Outputs[0]] == nil
}

// correct replaces a workload's guesses with what was seen. With onlyTurns, its shapes stay.
func (s *sightings) correct(guessed passes.Workload, g *ir.Graph, onlyTurns bool) passes.Workload {
	if s == nil {
		return guessed
	}
	w := passes.Workload{Shapes: map[*ir.Value]tensor.Shape{}, Runs: map[*ir.Node]int{}}
	maps.Copy(w.Shapes, guessed.Shapes)
	maps.Copy(w.Runs, guessed.Runs)
	ops.Walk(g, func(node *ir.Node) {
		if s.hasMissed(node) {
			w.Runs[node] = 0
		}
		if s.hasMissed(node) || len(node.Outputs) == 0 {
			return
		}
		first := s.shapes[node.Outputs[0]]
		turns := float64(first.count)
		if !onlyTurns && first.elements > 0 {
			// As many turns of the typical size as make up the work of them all.
			turns = float64(first.elements) / float64(first.typical().Elements())
		}
		w.Runs[node] = max(int(math.Round(turns/float64(s.runs))), 1)
		for _, v := range node.Outputs {
			if !onlyTurns && !v.Shape.Static() && !ops.IsUnranked(v) {
				w.Shapes[v] = s.shapes[v].typical()
			}
		}
	})
	return w
}

// placeForRows places the graph for the sizes and turns of the rows, unless the user gave typical shapes.
func (c *calibrator) placeForRows(ctx context.Context) error {
	c.evidence = passes.Evidence{Workloads: c.placed.Evidence.Workloads, Float32: map[*ir.Node]string{}}
	if len(c.TypicalShapes) == 0 {
		guessed := passes.WorkloadsFor(c.graph, c.rows.typicalShapes(c.typicalBatch(ctx)))[0]
		c.evidence.Workloads = []passes.Workload{c.rows.seen.correct(guessed, c.graph, c.rows.isCut())}
	}
	maps.Copy(c.evidence.Float32, c.placed.Evidence.Float32)
	if err := c.place(ctx); err != nil {
		return err
	}
	unreached := slices.DeleteFunc(c.inexact(), func(node *ir.Node) bool { return !c.rows.seen.hasMissed(node) })
	if len(unreached) == 0 {
		return nil
	}
	c.keep(unreached, "no calibration row reached it, so its error is not known")
	return c.place(ctx)
}

// typicalBatch gives the rows of an average file. Nobody runs more at once than the model can take, so it halves
// them until they fit. Ops would otherwise leave NNPA only because the user gave plenty of data.
func (c *calibrator) typicalBatch(ctx context.Context) int {
	batch := max(c.rows.count/c.rows.files, 1)
	if !c.rows.isCut() {
		return batch
	}
	legalForOne := c.countLegal(ctx, 1)
	for batch > 1 && c.countLegal(ctx, batch) < legalForOne {
		batch /= 2
	}
	return batch
}

// countLegal counts the ops that NNPA can run on a batch, or gives -1 if the model cannot take it at all.
func (c *calibrator) countLegal(ctx context.Context, batch int) (legal int) {
	shapes, types := c.rows.typicalShapes(batch), build.Types(c.graph.Inputs)
	for i, name := range c.graph.InputNames {
		types[i] = types[i].WithShape(shapes[name])
	}
	if _, err := build.Rewrite(build.NewPoolUntil(ctx), c.graph, types); err != nil {
		return -1
	}
	target, w := machine.Modelled(c.placed.Target), passes.WorkloadsFor(c.graph, shapes)[0]
	ops.Walk(c.graph, func(node *ir.Node) {
		if target.Refusal(node, w.Shapes) == "" {
			legal++
		}
	})
	return legal
}

func (c *calibrator) place(ctx context.Context) error {
	placement := c.placement()
	placement.Evidence = c.evidence
	return c.placed.PlaceWith(ctx, placement)
}
