package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// countingCPU counts the kernels that it prepares.
type countingCPU struct {
	device.Processor
	prepared int
}

func (c *countingCPU) Prepare(node *ir.Node, in, out []device.Argument) (device.Kernel, error) {
	c.prepared++
	return c.Processor.Prepare(node, in, out)
}

func TestShapesThatRecurAreNeitherPreparedNorAllocatedAgain(t *testing.T) {
	s := newSketch(0)
	x, shape := s.input(tensor.Float32, 12), s.input(tensor.Int32, 2)
	negated := s.One(ops.Unary{Kind: ops.Neg}, s.One(ops.Reshape{}, x, shape))
	cpu := &countingCPU{Processor: newCPU(t, kernel.Portable)}
	program := loadGraph(t, newMachine(cpu), s.Graph(s.inputs, []*ir.Value{negated}), Devices{})

	data := s.noise(1, x.Shape)
	shapes := []tensor.Shape{{3, 4}, {12, 1}, {4, 3}, {2, 6}}
	var calls [][]*tensor.Tensor
	for _, shape := range shapes {
		sizes, err := tensor.New([]int32{int32(shape[0]), int32(shape[1])}, 2)
		require.NoError(t, err)
		calls = append(calls, []*tensor.Tensor{data, sizes})
	}
	runAll := func() {
		for i, inputs := range calls {
			result := runProgram(t, program, inputs)[0]
			require.Equal(t, shapes[i], result.Shape())
			require.Equal(t, -tensors.F32(data)[11], tensors.F32(result)[11])
		}
	}
	runAll()
	prepared := cpu.prepared
	runAll()
	require.Equal(t, prepared, cpu.prepared)

	outputs := make([]*tensor.Tensor, 1)
	require.Zero(t, testing.AllocsPerRun(3, func() {
		for _, inputs := range calls {
			require.NoError(t, program.Run(t.Context(), inputs, outputs))
		}
	}))
}

func TestAHistoryForgetsItsOldestItems(t *testing.T) {
	var h history[int]
	for i := range historyLength + 2 {
		h.add(&i)
	}
	for i := range historyLength + 2 {
		found := h.find(func(item *int) bool { return *item == i })
		require.Equal(t, i >= 2, found != nil, i)
	}
}
