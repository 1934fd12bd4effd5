package ir_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func sample() *ir.Graph {
	b, x := build.New(build.NewPool()), &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{-1, 3}}}
	return b.Graph([]*ir.Value{x}, []*ir.Value{b.Reduce(ops.Sum, b.With(ops.Mul, x, 2), false, 1)})
}

func TestTextForm(t *testing.T) {
	g := sample()
	g.Nodes[0].Device = ir.NNPA
	require.Equal(t, `graph(%0 float32[-1, 3])
  %1 float32[-1, 3] = Mul{Kind:Mul}(%0, float32[]) on NNPA
  %2 float32[-1] = Sum{Kind:Sum,Axes:[1]}(%1)
  return %2
`, g.String())
}

func TestVerifyFindsWhatIsBroken(t *testing.T) {
	require.NoError(t, sample().Verify())
	for want, spoil := range map[string]func(g *ir.Graph){
		"read before it is computed": func(g *ir.Graph) { g.Nodes[0], g.Nodes[1] = g.Nodes[1], g.Nodes[0] },
		"never computed":             func(g *ir.Graph) { g.Nodes = g.Nodes[:1] },
		"computed elsewhere too":     func(g *ir.Graph) { g.Nodes = append(g.Nodes, g.Nodes[1]) },
		"its op gives float32[-1]":   func(g *ir.Graph) { g.Outputs[0].DType = tensor.Int32 },
		"needs 2":                    func(g *ir.Graph) { g.Nodes[0].Inputs = g.Nodes[0].Inputs[:1] },
		"already has a value":        func(g *ir.Graph) { g.Inputs = append(g.Inputs, g.Inputs[0]) },
	} {
		g := sample()
		spoil(g)
		require.ErrorContains(t, g.Verify(), want)
	}
}
