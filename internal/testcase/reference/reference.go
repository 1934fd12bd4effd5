// Package reference runs a graph in the plainest way, for tests to hold passes and the engine against.
package reference

import (
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Run evaluates each node with its op's own Eval, into memory that nothing else has.
func Run(t require.TestingT, g *ir.Graph, inputs []*tensor.Tensor) []*tensor.Tensor {
	return results(Values(t, g, inputs)).get(g.Outputs)
}

// Values is Run for the inputs and the results of every node.
func Values(t require.TestingT, g *ir.Graph, inputs []*tensor.Tensor) map[*ir.Value]*tensor.Tensor {
	known := results{}
	known.set(g.Inputs, inputs)
	for _, node := range g.Nodes {
		known.set(node.Outputs, evaluate(t, node, known.get(node.Inputs)))
	}
	return known
}

type results map[*ir.Value]*tensor.Tensor

func (r results) set(values []*ir.Value, data []*tensor.Tensor) {
	for i, v := range values {
		r[v] = data[i]
	}
}

func (r results) get(values []*ir.Value) []*tensor.Tensor {
	data := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		data[i] = r[v]
		if v.IsConstant() {
			data[i] = v.Tensor()
		}
	}
	return data
}

func holds(condition *tensor.Tensor) bool { return condition.Bytes()[0] != 0 }

func evaluate(t require.TestingT, node *ir.Node, in []*tensor.Tensor) []*tensor.Tensor {
	switch op := node.Op.(type) {
	case ops.If:
		if holds(in[0]) {
			return Run(t, op.Then, in[1:])
		}
		return Run(t, op.Else, in[1:])
	case ops.While:
		state := in
		for holds(Run(t, op.Cond, state)[0]) {
			state = Run(t, op.Body, state)
		}
		return state
	case ops.SpaceToBatch: // it has no Eval, only a spelling
		b := build.New(build.NewPool())
		values := ops.Constants(in)
		spelt := b.SpaceToBatch(op, values[0], values[1])
		return Run(t, b.Graph(nil, []*ir.Value{spelt}), nil)
	}
	operands := ops.Constants(in)
	for i, v := range node.Inputs {
		operands[i].Quant = v.Quant
	}
	types, err := node.Op.Infer(operands)
	require.NoError(t, err)
	out := make([]*tensor.Tensor, len(types))
	for i, result := range types {
		out[i] = tensors.Zeros(result.DType, result.Shape)
	}
	require.NoError(t, ops.Eval(node.Op, in, out))
	return out
}
