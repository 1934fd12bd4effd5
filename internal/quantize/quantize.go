// Package quantize turns a placed graph of floats into one that stores its weights, or also computes, in int8.
//
// It runs no graph. The caller shows it the values of real runs, says which ops must stay in float32, and measures
// what it gets. A Quantizer remembers the weights that it has rounded, so a search can ask it for many graphs.
package quantize

import (
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hazard"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Quantizer quantises one graph, which it never changes. It reads the nodes' devices anew for each result.
type Quantizer struct {
	graph *ir.Graph
	// target is the machine that the graph is placed for.
	target string
	// activations is false if only weights are quantised.
	activations bool
	hazards     map[*ir.Node]string
	// last has the products whose results are worth more in float32 than the time that they take.
	last map[*ir.Node]bool
	// readers has the nodes that read each value, and nil for each time that it is a graph's output.
	readers map[*ir.Value][]*ir.Node
	// given has the encodings that the graph itself states.
	given   map[*ir.Value]ops.Encoding
	seen    map[*ir.Value]*statistics
	rounded map[weightsKey]*weights
}

// New prepares to quantise a graph's weights, and with activations also the values between its ops.
func New(g *ir.Graph, target string, activations bool) *Quantizer {
	q := &Quantizer{
		graph:       g,
		target:      target,
		activations: activations,
		hazards:     hazard.Find(g),
		last:        lastLayers(g),
		readers:     map[*ir.Value][]*ir.Node{},
		given:       map[*ir.Value]ops.Encoding{},
		seen:        map[*ir.Value]*statistics{},
		rounded:     map[weightsKey]*weights{},
	}
	q.noteReaders(g)
	ops.Walk(g, q.noteGivenEncoding)
	return q
}

func (q *Quantizer) noteReaders(g *ir.Graph) {
	for _, v := range g.Outputs {
		q.readers[v] = append(q.readers[v], nil)
	}
	for _, node := range g.Nodes {
		for _, v := range node.Inputs {
			q.readers[v] = append(q.readers[v], node)
		}
		if owner, isNested := node.Op.(ops.Nested); isNested {
			for _, inner := range owner.Graphs() {
				q.noteReaders(inner)
			}
		}
	}
}

// onlyReader gives nil unless one node, and nothing else, reads a value.
func (q *Quantizer) onlyReader(v *ir.Value) *ir.Node {
	if len(q.readers[v]) != 1 {
		return nil
	}
	return q.readers[v][0]
}

// noteGivenEncoding finds the ranges that a model was trained with. Its FakeQuant nodes are imported as these ops.
func (q *Quantizer) noteGivenEncoding(node *ir.Node) {
	switch op := node.Op.(type) {
	case ops.Quantize:
		x := node.Inputs[0]
		if op.To.DType == tensor.Int8 && x.Quant == nil && q.onlyReader(x) != nil {
			q.given[x] = op.To
		}
	case ops.Dequantize:
		if from := node.Inputs[0]; from.DType == tensor.Int8 {
			q.given[node.Outputs[0]] = ops.EncodingOf(from.Type)
		}
	}
}

// HasGivenRanges reports whether the graph states the range of any value, so that it may do without data.
func (q *Quantizer) HasGivenRanges() bool { return len(q.given) > 0 }

// mustStay reports whether the graph or the user asks that a node be left as it is.
func (q *Quantizer) mustStay(node *ir.Node) bool { return q.hazards[node] != "" || hazard.IsKept(node) }

// Changes reports whether a node has weights that would be rounded. The ops between such nodes follow them.
func (q *Quantizer) Changes(node *ir.Node) bool {
	return !q.mustStay(node) && (q.Multiplies(node) || slices.ContainsFunc(weightsOf(node), operand.isWorthStoring))
}

// Multiplies reports whether a node is a product that would be computed in integers.
func (q *Quantizer) Multiplies(node *ir.Node) bool {
	if !isIntegerProduct(node) || !q.mayComputeInIntegers(node) {
		return false
	}
	_, isGiven := q.given[node.Outputs[0]]
	// A small dense layer uses each weight so seldom that converting its values would take longer than it does.
	isSmall := isA[ops.Dense](node) && node.Inputs[1].Shape.Elements() < fewestWeights
	return isGiven || !q.last[node] && !isSmall
}

// mayComputeInIntegers is the one place that chooses between int8 and floats for a node's device.
// NNPA computes in 16 bits, from weights that are dequantised when they are loaded, but for a z17's dense layers.
func (q *Quantizer) mayComputeInIntegers(node *ir.Node) bool {
	suitsDevice := node.Device != ir.NNPA || isA[ops.Dense](node) && machine.Modelled(q.target).HasInt8()
	return q.activations && !q.mustStay(node) && suitsDevice
}

// Result is a quantised graph, and how it came from the graph of floats.
type Result struct {
	Graph *ir.Graph
	// Values gives the old value that a new one stands for. Nodes gives the old node that a new one runs with.
	Values map[*ir.Value]*ir.Value
	Nodes  map[*ir.Node]*ir.Node
	// WithoutRange has the old products that compute in floats, because nothing told the range of their values.
	WithoutRange []*ir.Node
}

// Apply gives the quantised graph. The nodes in kept stay as they are, and have its text as their reason.
func (q *Quantizer) Apply(ctx context.Context, kept map[*ir.Node]string) (*Result, error) {
	result := &Result{Values: map[*ir.Value]*ir.Value{}, Nodes: map[*ir.Node]*ir.Node{}}
	job := &application{Quantizer: q, kept: kept, pool: build.NewPoolUntil(ctx), result: result}
	err := build.Try(func() { result.Graph = job.rewrite(q.graph) })
	return result, build.Blameless(ctx, err)
}
