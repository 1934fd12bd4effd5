package engine

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase/reference"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// requireAlike is requireClose for results that may not be finite, and must then be so in the same way.
func requireAlike(t *testing.T, want, got *tensor.Tensor) {
	t.Helper()
	expected := tensors.Floats(want)
	for i, value := range tensors.Floats(got) {
		isSame := value == expected[i] || math.IsNaN(value) && math.IsNaN(expected[i])
		isClose := math.Abs(value-expected[i]) < accuracy.Float32*max(1, math.Abs(expected[i]))
		if !isSame && !isClose {
			t.Fatalf("element %d is %v, and should be %v", i, value, expected[i])
		}
	}
}

// requireSameNotFinite checks that a result has NaN and infinities just where the reference has them.
func requireSameNotFinite(t *testing.T, g *ir.Graph, inputs ...*tensor.Tensor) {
	want := reference.Run(t, g, inputs)[0]
	require.False(t, ops.AllFinite(tensors.F32(want)))
	for _, set := range kernel.Available() {
		t.Run(set.Name(), func(t *testing.T) {
			outputs, _ := runOnThreads(t, set, 1, g, inputs)
			requireAlike(t, want, outputs[0])
		})
	}
}

func TestAResidualKeepsItsNaNWhereUnreadPixelsAreSkipped(t *testing.T) {
	s := newSketch(0)
	x := s.input(tensor.Float32, 1, 6, 6, 3)
	residual := s.input(tensor.Float32, 1, 6, 6, 16)
	y := s.Unary(ops.Relu, s.Add(s.conv(x, 3, 3, 16), residual))
	g := s.Graph(s.inputs, []*ir.Value{s.stridedConv(y, 1, 2, 2)})
	spoilt := s.noise(1, residual.Shape)
	tensors.F32(spoilt)[0] = float32(math.NaN())
	requireSameNotFinite(t, g, s.noise(1, x.Shape), spoilt)
}

func TestAnInfiniteWeightMeetsEachInputOnItsOwn(t *testing.T) {
	const channels = 32
	spoiltConv := func(s *sketch, size int) *ir.Value {
		x := s.input(tensor.Float32, 1, 18, 18, channels)
		weights := s.noise(0.1, tensor.Shape{channels, size, size, channels})
		values := tensors.F32(weights)
		values[len(values)-1] = float32(math.Inf(1))
		return s.One(ops.Conv{Window: ops.UnitWindow}, x, s.Constant(weights), s.constant(channels))
	}
	for name, layers := range map[string]func(s *sketch) *ir.Value{
		"where Winograd's method would pay": func(s *sketch) *ir.Value { return spoiltConv(s, 3) },
		"before an average pool": func(s *sketch) *ir.Value {
			pool := ops.Pool{Average: true, Size: [2]int{2, 2}, Window: ops.UnitWindow}
			return s.One(pool, spoiltConv(s, 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(0)
			y := layers(s)
			g := s.Graph(s.inputs, []*ir.Value{y})
			requireSameNotFinite(t, g, s.noise(1, g.Inputs[0].Shape))
		})
	}
}
