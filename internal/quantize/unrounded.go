package quantize

import (
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Unrounded gives a quantised graph in floats, on the CPU, as far as that can be had: the values between its ops are
// not rounded. The weights stay rounded. So do the ends of the graph, and of its loops and branches. Each value
// is still clipped to its range, since other tools leave out an activation that the range implies.
//
// The result's Nodes has, for each old node that computes, the one new node with the same results.
func Unrounded(ctx context.Context, g *ir.Graph) (*Result, error) {
	result := &Result{Nodes: map[*ir.Node]*ir.Node{}}
	err := build.Try(func() { result.Graph = unround(build.NewPoolUntil(ctx), g, result.Nodes) })
	return result, build.Blameless(ctx, err)
}

type unrounder struct {
	*build.Builder
	// reals has the new value for each old one. None is quantised.
	reals   map[*ir.Value]*ir.Value
	origins map[*ir.Node]*ir.Node
}

func unround(pool *build.Pool, g *ir.Graph, origins map[*ir.Node]*ir.Node) *ir.Graph {
	u := unrounder{Builder: build.New(pool), reals: map[*ir.Value]*ir.Value{}, origins: origins}
	var inputs []*ir.Value
	for _, old := range g.Inputs {
		input := &ir.Value{Type: old.Type, Hint: old.Hint}
		inputs = append(inputs, input)
		u.reals[old] = u.Dequantize(input)
	}
	for _, node := range g.Nodes {
		u.Heed()
		u.Origin = build.Origin{Sources: node.Sources, Device: ir.CPU}
		u.add(node)
	}
	fresh := u.Graph(inputs, u.inOwnTypes(g.Outputs))
	fresh.InputNames, fresh.OutputNames = g.InputNames, g.OutputNames
	return fresh
}

func (u unrounder) inReals(values []*ir.Value) []*ir.Value {
	reals := make([]*ir.Value, len(values))
	for i, v := range values {
		reals[i] = u.reals[v]
		if v.IsConstant() {
			reals[i] = u.Dequantize(v)
		}
	}
	return reals
}

func (u unrounder) inOwnTypes(values []*ir.Value) []*ir.Value {
	own := u.inReals(values)
	for i, v := range values {
		switch {
		case v.IsConstant():
			own[i] = v
		case isInteger(v):
			own[i] = u.Quantize(own[i], ops.EncodingOf(v.Type))
		}
	}
	return own
}

func (u unrounder) add(node *ir.Node) {
	in := u.inReals(node.Inputs)
	var results []*ir.Value
	switch op := node.Op.(type) {
	case ops.Dequantize:
		u.reals[node.Outputs[0]] = in[0]
		return
	case ops.Quantize:
		results = u.clipped(in[0], op.To, ops.Linear)
	case ops.Quantized:
		results = u.clipped(u.Append(op.Op, in, realTypes(node.Outputs)).Outputs[0], op.Out, op.Act)
	case ops.Nested:
		var graphs []*ir.Graph
		for _, inner := range op.Graphs() {
			graphs = append(graphs, unround(u.Pool, inner, u.origins))
		}
		results = u.Append(op.WithGraphs(graphs), u.inOwnTypes(node.Inputs), build.Types(node.Outputs)).Outputs
	default:
		results = u.Append(op, in, realTypes(node.Outputs)).Outputs
	}
	u.origins[u.Nodes[len(u.Nodes)-1]] = node
	for i, old := range node.Outputs {
		results[i].Hint = old.Hint
		u.reals[old] = u.Dequantize(results[i])
	}
}

func realTypes(values []*ir.Value) []ir.Type {
	types := build.Types(values)
	for i, v := range values {
		if isInteger(v) {
			types[i] = ir.Type{DType: tensor.Float32, Shape: slices.Clone(v.Shape)}
		}
	}
	return types
}

func (u unrounder) clipped(x *ir.Value, e ops.Encoding, act ops.Activation) []*ir.Value {
	low, high := e.Bounds(act)
	bound := func(stored int) *ir.Value { return u.Like(x, float64(float32(stored-e.ZeroPoint)*e.Scale)) }
	types := []ir.Type{x.Type}
	raised := u.Append(ops.Binary{Kind: ops.Maximum}, []*ir.Value{x, bound(low)}, types).Outputs[0]
	return u.Append(ops.Binary{Kind: ops.Minimum}, []*ir.Value{raised, bound(high)}, types).Outputs
}
