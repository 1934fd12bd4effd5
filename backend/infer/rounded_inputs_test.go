package infer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func TestAnInputIsGuardedOnlyIfAllOfItPassesThroughASelect(t *testing.T) {
	value := func() *ir.Value { return &ir.Value{Type: ir.Type{DType: tensor.Float32}} }
	g := &ir.Graph{Inputs: []*ir.Value{value(), value(), value()}}
	apply := func(op ir.Op, in ...*ir.Value) *ir.Value {
		result := value()
		g.Nodes = append(g.Nodes, &ir.Node{Op: op, Inputs: in, Outputs: []*ir.Value{result}})
		return result
	}
	guarded, halfGuarded := g.Inputs[0], g.Inputs[1]
	chosen := apply(ops.Select{}, &ir.Value{Type: ir.Type{DType: tensor.Bool}}, guarded, halfGuarded)
	sum := apply(ops.Binary{Kind: ops.Add}, chosen, halfGuarded)
	apply(ops.Quantize{From: ops.Encoding{DType: tensor.Float32}, To: ops.Encoding{DType: tensor.Int8, Scale: 1}}, sum)

	inputs := roundedInputs(g)
	require.Len(t, inputs, 2, "the third input is never rounded")
	assert.True(t, inputs[0].isGuarded)
	assert.False(t, inputs[1].isGuarded)
}
