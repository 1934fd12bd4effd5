package engine

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/cpu"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase/reference"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// invertedResidual is one block of a mobile network, of a random shape, with or without its options.
func invertedResidual(s *sketch) *ir.Graph {
	w := &weaver{sketch: s}
	x := s.input(tensor.Float32, w.from(1, 2), w.from(44, 60), pick(w, 1, 7, 20, 33), pick(w, 3, 16))
	window := ops.UnitWindow
	window.Same = true
	switch w.from(0, 2) {
	case 0:
		window.Stride = [2]int{2, 2}
	case 1:
		window.Dilation = [2]int{w.from(2, 4), 2}
	}
	channels := pick(w, 16, 24, 70)
	y := s.conv(x, 1, 1, channels)
	if w.oneIn(2) {
		y = s.Unary(ops.Tanh, y)
	}
	y = s.One(ops.Depthwise{Window: window}, y, s.constant(1, 3, 3, channels), s.constant(channels))
	y = s.conv(y, 1, 1, x.Shape[3])
	if window.Stride[0] == 1 && w.oneIn(2) {
		y = s.One(ops.Binary{Kind: ops.Add}, y, x)
	}
	if w.oneIn(2) {
		y = s.Unary(ops.Tanh, y)
	}
	return s.Graph(s.inputs, []*ir.Value{y})
}

func TestAnInvertedResidualIsOneStepWithTheSameBitsOnAnyThreads(t *testing.T) {
	for seed := range 24 {
		s := newSketch(seed)
		g := invertedResidual(s)
		inputs := []*tensor.Tensor{s.noise(1, g.Inputs[0].Shape)}
		want := reference.Run(t, g, inputs)
		for _, set := range kernel.Available()[1:] {
			t.Run(fmt.Sprint(set.Name(), "/", seed), func(t *testing.T) {
				alone, steps := runOnThreads(t, set, 1, g, inputs)
				require.Equal(t, 1, steps)
				requireClose(t, want, alone, 0)

				shared, steps := runOnThreads(t, set, 3, g, inputs)
				require.Equal(t, 1, steps)
				require.Equal(t, alone[0].Bytes(), shared[0].Bytes())

				const moreThanTheRowsAreWorth = 41
				inTurn, steps := runOnThreads(t, set, moreThanTheRowsAreWorth, g, inputs)
				require.Equal(t, 2, steps)
				require.Equal(t, alone[0].Bytes(), inTurn[0].Bytes())
			})
		}
	}
}

func TestAnInvertedResidualInBFloat16HasTheBitsOfItsLayersInTurn(t *testing.T) {
	const wide, narrow = 98, 33
	s := newSketch(0)
	x := s.input(tensor.Float32, 1, 23, 9, narrow)
	window := ops.UnitWindow
	window.Same = true
	expanded := s.conv(x, 1, 1, wide)
	filtered := s.One(ops.Depthwise{Window: window}, expanded, s.constant(1, 3, 3, wide), s.constant(wide))
	y := s.Add(s.conv(filtered, 1, 1, narrow), x)
	together := s.Graph(s.inputs, []*ir.Value{y})
	inTurn := s.Graph(s.inputs, []*ir.Value{y, expanded, filtered})
	inputs := []*tensor.Tensor{s.noise(1, x.Shape)}
	want := tensors.F32(reference.Run(t, together, inputs)[0])
	for _, set := range kernel.Available()[1:] {
		for _, way := range []*kernel.Narrow{set.PortableBFloat16(), set.BFloat16()} {
			if way == nil {
				continue
			}
			run := func(g *ir.Graph, steps int) []float32 {
				processor := newCPU(t, set)
				processor.Narrowing = &cpu.Narrowing{Narrow: way}
				program := loadGraph(t, newMachine(processor), g, Devices{})
				require.Len(t, program.plan.graph.Nodes, steps)
				return tensors.F32(runProgram(t, program, inputs)[0])
			}
			got := run(together, 1)
			require.Equal(t, run(inTurn, 3), got)
			worst := 0.0
			for i, value := range got {
				worst = max(worst, math.Abs(float64(value-want[i])))
			}
			require.Less(t, worst, 5e-2)
			require.Greater(t, worst, 1e-3, "float32 would be closer")
		}
	}
}
