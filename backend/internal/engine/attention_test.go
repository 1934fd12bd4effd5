package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// byReference evaluates each node of a graph with its op's reference, and gives the first output.
func byReference(t *testing.T, g *ir.Graph, inputs []*tensor.Tensor) *tensor.Tensor {
	data := map[*ir.Value]*tensor.Tensor{}
	for i, v := range g.Inputs {
		data[v] = inputs[i]
	}
	for _, node := range g.Nodes {
		var in []*tensor.Tensor
		for _, v := range node.Inputs {
			if v.IsConstant() {
				data[v] = v.Tensor()
			}
			in = append(in, data[v])
		}
		result := node.Outputs[0]
		data[result] = tensors.Zeros(result.DType, result.Shape)
		require.NoError(t, ops.Eval(node.Op, in, []*tensor.Tensor{data[result]}))
	}
	return data[g.Outputs[0]]
}

func TestAnAttentionIsOneStepHoweverItIsMasked(t *testing.T) {
	const batch, heads, queries, keys, depth = 2, 3, 50, 19, 5
	set, err := kernel.Default()
	require.NoError(t, err)
	softmax := func(s *sketch, x *ir.Value) *ir.Value { return s.One(ops.Softmax{}, x) }
	for name, shares := range map[string]func(s *sketch, scores, allowed *ir.Value) *ir.Value{
		"added first": func(s *sketch, scores, _ *ir.Value) *ir.Value {
			return softmax(s, s.Add(s.constant(batch, 1, 1, keys), s.With(ops.Div, scores, 3)))
		},
		"subtracted, and scaled by head": func(s *sketch, scores, _ *ir.Value) *ir.Value {
			return softmax(s, s.Sub(s.Mul(scores, s.constant(heads, 1, 1)), s.constant(queries, keys)))
		},
		"selected before and after": func(s *sketch, scores, allowed *ir.Value) *ir.Value {
			masked := s.Select(allowed, scores, s.Like(scores, -1e9))
			return s.Select(allowed, softmax(s, masked), s.Like(scores, 0))
		},
		"barred where true": func(s *sketch, scores, barred *ir.Value) *ir.Value {
			return softmax(s, s.Select(barred, s.Like(scores, -1e9), scores))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(1)
			q := s.input(tensor.Float32, batch, heads, queries, depth)
			k := s.input(tensor.Float32, batch, heads, keys, depth)
			allowed := s.input(tensor.Bool, batch, 1, queries, keys)
			scores := s.One(ops.MatMul{TransposeB: true}, q, k)
			g := s.Graph(s.inputs, []*ir.Value{s.One(ops.MatMul{}, shares(s, scores, allowed), k)})
			mask := tensors.Zeros(tensor.Bool, allowed.Shape)
			for i := keys; i < len(mask.Bytes()); i++ { // the first query's are all false
				mask.Bytes()[i] = byte(s.random.IntN(2))
			}
			inputs := []*tensor.Tensor{s.noise(2, q.Shape), s.noise(2, k.Shape), mask}

			program := loadGraph(t, newMachine(newCPU(t, set)), g, Devices{})
			require.Len(t, program.steps, 1)
			got := runProgram(t, program, inputs)[0]
			require.InDeltaSlice(t, tensors.F32(byReference(t, g, inputs)), tensors.F32(got), 1e-5)
		})
	}
}
