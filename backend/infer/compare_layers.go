package infer

import (
	"context"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/engine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Layer is one op's result in 16 bits, or in integers.
type Layer struct {
	// Node names the tensor of the source that the result equals, or else the first node that the op stands for.
	Node  string  `json:"node"`
	Op    string  `json:"op"`
	Error float64 `json:"error"`
	// Added is how much larger the error is than that of the op's inputs.
	Added float64 `json:"added"`
	// Arithmetic is how an op of a quantised model computes, such as "int8". It is "" for other models.
	Arithmetic string `json:"arithmetic,omitempty"`
}

type measuredLayer struct {
	Layer
	node *ir.Node
}

// layerMeter compares the results of the nodes in 16 bits with those of a run in float32 that came before.
type layerMeter struct {
	mayRound func(*ir.Node) bool
	// origins gives the node that one of the run in float32 stands for. It is nil if both runs have the same graph.
	origins map[*ir.Node]*ir.Node
	// waiting has a node's results in float32, for each turn that NNPA has yet to take.
	waiting map[*ir.Node][][]*tensor.Tensor
	sums    map[*ir.Value]accuracy.Errors
	// errors has the error of each value that list has come to.
	errors map[*ir.Value]float64
	layers []measuredLayer
}

func (s *Session) measureLayers(ctx context.Context, c *Comparison, parts []countedPart) ([]measuredLayer, error) {
	meter := &layerMeter{
		mayRound: func(node *ir.Node) bool { return s.mayRound(node) || quantize.Rounds(node) },
		origins:  c.exact.Nodes,
		sums:     map[*ir.Value]accuracy.Errors{},
		errors:   map[*ir.Value]float64{},
	}
	g, exact := c.graph, c.exact.Graph
	for _, part := range parts {
		meter.waiting = map[*ir.Node][][]*tensor.Tensor{}
		_, err := s.inFloat32().once(ctx, engine.Tapped(exact, meter.remember), part.inputs, s.devicesWithoutNNPA())
		if err != nil {
			return nil, err
		}
		_, err = s.once(ctx, engine.Tapped(g, meter.compare), part.inputs, s.devices())
		if err != nil {
			return nil, err
		}
	}
	meter.list(g)
	if c.Quantized {
		for i, layer := range meter.layers {
			meter.layers[i].Arithmetic = arithmeticOf(layer.node, s.model.pkg.Target)
		}
	}
	return meter.layers, nil
}

// arithmeticOf takes a node that rounds.
func arithmeticOf(node *ir.Node, target string) string {
	if node.Device != ir.NNPA && !quantize.Rounds(node) {
		return string(BFloat16)
	}
	return quantize.Arithmetic(node, target)
}

func (m *layerMeter) remember(node *ir.Node, results []*tensor.Tensor) {
	if m.origins != nil {
		node = m.origins[node]
	}
	if node != nil && m.mayRound(node) {
		m.waiting[node] = append(m.waiting[node], clones(results))
	}
}

// compare passes over a turn that the run in float32 did not take. The outputs show what that did.
func (m *layerMeter) compare(node *ir.Node, results []*tensor.Tensor) {
	turns := m.waiting[node]
	if len(turns) == 0 {
		return
	}
	m.waiting[node] = turns[1:]
	for i, v := range node.Outputs {
		got := results[i]
		if v.Quant != nil {
			got = ops.RealValues(got, v.Quant)
		}
		sum := m.sums[v]
		sum.Add(accuracy.CompareAtAnyScale(got, turns[0][i]))
		m.sums[v] = sum
	}
}

// list adds the layers of a graph, and of those within it.
// An op on the CPU is taken to pass the error of its inputs on.
func (m *layerMeter) list(g *ir.Graph) {
	for _, node := range g.Nodes {
		before := m.largest(node.Inputs)
		m.setErrors(node.Outputs, max(before, m.listInner(node, before)))
		if !m.takeMeasured(node.Outputs) {
			continue
		}
		after := m.largest(node.Outputs)
		layer := Layer{Node: ops.Label(node), Op: node.Op.Name(), Error: after, Added: max(after-before, 0)}
		m.layers = append(m.layers, measuredLayer{Layer: layer, node: node})
	}
}

// listInner lists the graphs of a loop or a conditional, and gives the largest error of their results.
func (m *layerMeter) listInner(node *ir.Node, before float64) float64 {
	owner, ownsGraphs := node.Op.(ops.Nested)
	if !ownsGraphs {
		return 0
	}
	worst := 0.0
	for _, inner := range owner.Graphs() {
		m.setErrors(inner.Inputs, before)
		m.list(inner)
		worst = max(worst, m.largest(inner.Outputs))
	}
	return worst
}

// takeMeasured sets the errors of those values that were measured, and reports whether any was.
func (m *layerMeter) takeMeasured(values []*ir.Value) bool {
	found := false
	for _, v := range values {
		sum, isMeasured := m.sums[v]
		if isMeasured {
			m.errors[v] = sum.RelativeError()
			found = true
		}
	}
	return found
}

func (m *layerMeter) setErrors(values []*ir.Value, relative float64) {
	for _, v := range values {
		m.errors[v] = relative
	}
}

func (m *layerMeter) largest(values []*ir.Value) float64 {
	worst := 0.0
	for _, v := range values {
		worst = max(worst, m.errors[v])
	}
	return worst
}
