package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase/reference"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// requireSteps checks a graph's results and its count of products, and the op and the pixels of each step.
func requireSteps(t *testing.T, s *sketch, outputs []*ir.Value, want ...string) {
	g := s.Graph(s.inputs, outputs)
	inputs := []*tensor.Tensor{s.noise(1, g.Inputs[0].Shape)}
	var macs int64
	for _, node := range g.Nodes {
		macs += int64(ops.MACs(node))
	}
	results := reference.Run(t, g, inputs)
	for _, set := range kernel.Available() {
		m := newMachine(newCPU(t, set))
		program := loadGraph(t, m, g, Devices{})
		requireClose(t, results, runProgram(t, program, inputs), 0)
		require.Equal(t, macs, m.Counts.CPUMACs)
		var steps []string
		for _, node := range program.plan.graph.Nodes {
			steps = append(steps, fmt.Sprint(node.Op.Name(), " ", []int(node.Outputs[0].Shape[1:3])))
		}
		require.Equal(t, want, steps)
	}
}

func (s *sketch) stridedConv(x *ir.Value, size, down, across int) *ir.Value {
	const outputs = 5
	window := ops.Window{Stride: [2]int{down, across}, Dilation: [2]int{1, 1}, Same: true}
	return s.One(ops.Conv{Window: window}, x, s.filter(outputs, size, size, x.Shape[3]), s.constant(outputs))
}

func TestPixelsThatNothingReadsAreNotComputed(t *testing.T) {
	s := newSketch(0)
	x := s.input(tensor.Float32, 2, 10, 11, 9)
	y := s.Unary(ops.Relu, s.Add(s.conv(s.Unary(ops.Tanh, s.conv(x, 3, 4, 8)), 1, 1, 9), x))
	one := s.stridedConv(y, 1, 2, 3)
	requireSteps(t, s, []*ir.Value{one, s.stridedConv(y, 1, 2, 3)},
		"Conv+Tanh [5 4]", "AvgPool [5 4]", "Conv+Add+Relu [5 4]", "Conv [5 4]", "Conv [5 4]")

	first, second := "Conv+Tanh [10 11]", "Conv+Add+Relu [10 11]"
	requireSteps(t, s, []*ir.Value{one, y}, first, second, "Conv [5 4]")
	requireSteps(t, s, []*ir.Value{one, s.stridedConv(y, 1, 2, 2)}, first, second, "Conv [5 4]", "Conv [5 6]")
	requireSteps(t, s, []*ir.Value{one, s.stridedConv(y, 3, 2, 3)}, first, second, "Conv [5 4]", "Conv [5 4]")
}

func TestAnAveragePoolGoesBeforeALinearPointwiseConvolution(t *testing.T) {
	s := newSketch(0)
	x := s.input(tensor.Float32, 2, 9, 12, 20)
	pool := func(y *ir.Value, average bool) []*ir.Value {
		window := ops.Window{Stride: [2]int{2, 2}, Dilation: [2]int{1, 1}, Same: true}
		return []*ir.Value{s.One(ops.Pool{Average: average, Size: [2]int{2, 3}, Window: window}, y)}
	}
	y := s.conv(s.scaleShift(x), 1, 1, 7)
	requireSteps(t, s, pool(y, true), "ScaleShift [9 12]", "AvgPool [5 6]", "Conv [5 6]")
	requireSteps(t, s, pool(y, false), "ScaleShift+Conv [9 12]", "MaxPool [5 6]")
	requireSteps(t, s, pool(s.Unary(ops.Relu, y), true), "ScaleShift+Conv+Relu [9 12]", "AvgPool [5 6]")
	requireSteps(t, s, pool(s.conv(x, 2, 1, 7), true), "Conv [9 12]", "AvgPool [5 6]")
}

func TestAMaxPoolPassesOverZerosThatCannotWin(t *testing.T) {
	s := newSketch(0)
	y := s.conv(s.input(tensor.Float32, 2, 8, 9, 3), 1, 1, 20)
	pool := func(x *ir.Value, top int, value float64) []*ir.Value {
		margins := tensors.FromInts(tensor.Int32, tensor.Shape{4, 2}, 0, 0, top, 1, 2, 0, 0, 0)
		padded := s.One(ops.Pad{}, x, s.Constant(margins), s.Scalar(tensor.Float32, value))
		window := ops.Window{Stride: [2]int{2, 2}, Dilation: [2]int{1, 1}}
		return []*ir.Value{s.One(ops.Pool{Size: [2]int{3, 3}, Window: window}, padded)}
	}
	rectified := s.Unary(ops.Relu, y)
	requireSteps(t, s, pool(rectified, 2, 0), "Conv+Relu [8 9]", "MaxPool [5 5]")
	requireSteps(t, s, pool(rectified, 3, 0), "Conv+Relu [8 9]", "Pad [12 11]", "MaxPool [5 5]")
	requireSteps(t, s, pool(rectified, 2, 1), "Conv+Relu [8 9]", "Pad [11 11]", "MaxPool [5 5]")
	requireSteps(t, s, pool(y, 2, 0), "Conv [8 9]", "Pad [11 11]", "MaxPool [5 5]")
}
