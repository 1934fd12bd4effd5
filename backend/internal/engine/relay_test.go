package engine

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase/reference"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// runOnThreads runs a graph once, and counts the steps of its plan.
func runOnThreads(
	t *testing.T, set *kernel.Set, threads int, g *ir.Graph, inputs []*tensor.Tensor,
) (outputs []*tensor.Tensor, steps int) {
	pool := kernel.NewPool(threads)
	defer pool.Close()
	processor := newCPU(t, set)
	processor.Team = kernel.NewTeam(pool, set)
	program := loadGraph(t, newMachine(processor), g, Devices{})
	return runProgram(t, program, inputs), len(program.plan.graph.Nodes)
}

func TestALargeResultIsReadInBandsWithTheSameBitsOnAnyThreads(t *testing.T) {
	const channels = 32
	same := ops.Window{Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}, Same: true}
	halving, valid := same, ops.UnitWindow
	halving.Stride = [2]int{2, 2}
	valid.Stride = halving.Stride
	separable := func(s *sketch, x *ir.Value, w ops.Window, outputs int) *ir.Value {
		y := s.One(ops.Depthwise{Window: w}, x, s.constant(1, 3, 3, x.Shape[3]), s.constant(x.Shape[3]))
		return s.conv(y, 1, 1, outputs)
	}
	for name, layers := range map[string]func(s *sketch) *ir.Value{
		"a maximum that leaves a row out": func(s *sketch) *ir.Value {
			y := s.conv(s.input(tensor.Float32, 2, 301, 37, 1), 3, 3, channels)
			return s.One(ops.Pool{Window: valid, Size: [2]int{2, 2}}, s.Unary(ops.Tanh, y))
		},
		"a padded average": func(s *sketch) *ir.Value {
			y := s.conv(s.input(tensor.Float32, 1, 301, 37, 1), 5, 2, channels)
			return s.One(ops.Pool{Window: halving, Size: [2]int{3, 3}, Average: true}, y)
		},
		"after Winograd": func(s *sketch) *ir.Value {
			y := s.conv(s.input(tensor.Float32, 1, 290, 36, 16), 3, 3, channels)
			return s.One(ops.Pool{Window: valid, Size: [2]int{2, 2}}, y)
		},
		"two separable convolutions": func(s *sketch) *ir.Value {
			return separable(s, separable(s, s.input(tensor.Float32, 1, 602, 73, 2), halving, channels), same, 3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(0)
			y := layers(s)
			g := s.Graph(s.inputs, []*ir.Value{y})
			inputs := []*tensor.Tensor{s.noise(1, g.Inputs[0].Shape)}
			sets := kernel.Available()
			set := sets[len(sets)-1]
			alone, steps := runOnThreads(t, set, 1, g, inputs)
			require.Equal(t, 1, steps)
			requireClose(t, reference.Run(t, g, inputs), alone, 0)

			// Winograd then hands one band to the direct convolution.
			tensors.F32(inputs[0])[0] = float32(math.Inf(1))
			alone, _ = runOnThreads(t, set, 1, g, inputs)
			const moreThanBands = 30
			for _, threads := range []int{3, moreThanBands} {
				shared, _ := runOnThreads(t, set, threads, g, inputs)
				require.True(t, tensors.Equal(alone[0], shared[0]), "%d threads", threads)
			}
		})
	}
}
