package infer

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hazard"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A layer sums 32 products of 0.1 and an input. bfloat16 makes them 205/2048 and 1.
const (
	layerWidth  = 32
	layerInput  = 1 + 0x1p-9
	sumInFloat  = layerWidth * 0.1 * layerInput
	sumInBFloat = layerWidth * 205.0 / 2048
)

func filled(value float64, shape ...int) *tensor.Tensor {
	return tensors.FromFloats(tensor.Float32, shape, slices.Repeat([]float64{value}, tensor.Shape(shape).Elements())...)
}

// denseLayer gives a graph whose first node is that layer. then may add more.
func denseLayer(weight float64, then func(*build.Builder, *ir.Value) *ir.Value) *ir.Graph {
	b := build.New(build.NewPool())
	x := &ir.Value{Type: ir.TypeOf(filled(0, 1, layerWidth))}
	weights, bias := b.Constant(filled(weight, layerWidth, layerWidth)), b.Constant(filled(0, layerWidth))
	y := b.One(ops.Dense{}, x, weights, bias)
	y.Node.Sources = []string{"layer"}
	y.Node.Device = ir.CPU
	if then != nil {
		y = then(b, y)
	}
	g := b.Graph([]*ir.Value{x}, []*ir.Value{y})
	g.InputNames = []string{"x"}
	g.OutputNames = []string{"y"}
	return g
}

// inBFloat16 starts a System that uses the twin of the instructions, which every host has.
func inBFloat16(t *testing.T) *System {
	system := started(t, Config{Device: CPU})
	system.narrow = system.set.PortableBFloat16()
	return system
}

func firstResult(t *testing.T, s *Session) float64 {
	return float64(tensors.F32(results(t, s, []*tensor.Tensor{filled(layerInput, 1, layerWidth)})[0])[0])
}

func TestBFloat16RoundsBothOperandsAndAllocatesNothing(t *testing.T) {
	s := openedGraph(t, inBFloat16(t), denseLayer(0.1, nil))
	require.InDelta(t, sumInBFloat, firstResult(t, s), 0)
	inputs := []*tensor.Tensor{filled(layerInput, 1, layerWidth)}
	require.Zero(t, testing.AllocsPerRun(3, func() {
		if _, err := s.Run(t.Context(), inputs...); err != nil {
			t.Error(err)
		}
	}))
}

func TestWhatNeedsFloat32StaysInIt(t *testing.T) {
	system := inBFloat16(t)
	for _, reason := range []string{hazard.Named, hazard.Checking, "calibration showed that it changes decisions"} {
		g := denseLayer(0.1, nil)
		g.Nodes[0].Reason = reason
		require.InDelta(t, sumInFloat, firstResult(t, openedGraph(t, system, g)), 1e-5, reason)
	}

	counting := denseLayer(1, nil)
	require.InDelta(t, layerWidth*layerInput, firstResult(t, openedGraph(t, system, counting)), 0)

	const frequency = 1000
	magnified := denseLayer(0.1, func(b *build.Builder, y *ir.Value) *ir.Value {
		return b.One(ops.Unary{Kind: "Sin"}, b.With(ops.Mul, y, frequency))
	})
	require.InDelta(t, math.Sin(frequency*sumInFloat), firstResult(t, openedGraph(t, system, magnified)), 1e-2)
}

func TestCompareMeasuresBFloat16AgainstFloat32(t *testing.T) {
	s := openedGraph(t, inBFloat16(t), denseLayer(0.1, nil))
	c, err := s.Compare(t.Context(), filled(layerInput, 1, layerWidth))
	require.NoError(t, err)
	const relative = (sumInFloat - sumInBFloat) / sumInFloat
	require.Equal(t, 1, c.Rows)
	require.InEpsilon(t, relative, c.Error, 1e-2)
	require.Len(t, c.Layers, 1)
	require.Equal(t, "layer", c.Layers[0].Node)
	require.InEpsilon(t, relative, c.Layers[0].Added, 1e-2)
	decisions, changed, _ := c.Decisions(new((sumInFloat + sumInBFloat) / 2))
	require.Equal(t, []int{layerWidth, layerWidth}, []int{decisions, changed})
}

func TestTheAccuracyCheckComparesWithFloat32(t *testing.T) {
	s := openedGraph(t, inBFloat16(t), denseLayer(0.1, nil))
	inputs := []*tensor.Tensor{filled(layerInput, 1, layerWidth)}
	r := s.newReference()
	defer r.free()
	for _, exact := range []*Session{r.float32, s.twin()} {
		outputs, err := exact.runAsPlaced(t.Context(), inputs)
		require.NoError(t, err)
		require.InDelta(t, sumInFloat, tensors.F32(outputs[0])[0], 1e-5)
	}
}

func TestAnUnknownPrecisionIsRefused(t *testing.T) {
	_, err := NewSystem(Config{Precision: "float16"})
	require.ErrorIs(t, err, ErrOption)
	require.ErrorContains(t, err, "float32 and bfloat16")
}
