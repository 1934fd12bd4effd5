package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/cpu"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// recurrence gives a graph of one recurrent op, inputs for it, and what the op's reference makes of those.
func (s *sketch) recurrence(t *testing.T, op ops.Recurrent, steps, batch, units int) (
	g *ir.Graph, inputs, want []*tensor.Tensor,
) {
	const features = 21
	width := op.Cell.Gates() * units
	operands := make([]*ir.Value, ops.RecurrentCell+1)
	operands[ops.RecurrentInput] = s.input(tensor.Float32, steps, batch, features)
	operands[ops.RecurrentHidden] = s.input(tensor.Float32, batch, units)
	operands[ops.RecurrentCell] = s.constant(batch, units)
	operands[ops.RecurrentWeights] = s.filter(width, features)
	operands[ops.RecurrentHiddenWeights] = s.filter(width, units)
	operands[ops.RecurrentBias] = s.constant(width)
	operands[ops.RecurrentHiddenBias] = s.constant(width)
	if op.Cell != ops.LSTM {
		operands = operands[:ops.RecurrentCell]
	}
	g = s.Graph(s.inputs, s.Op(op, operands...))
	var data []*tensor.Tensor
	for _, v := range operands {
		data = append(data, v.Tensor())
	}
	for _, i := range []int{ops.RecurrentInput, ops.RecurrentHidden} {
		data[i] = s.noise(1, operands[i].Shape)
		inputs = append(inputs, data[i])
	}
	clear(tensors.F32(inputs[1])[:(batch+1)/2*units]) // some threads start from zeros, and others do not
	for _, v := range g.Outputs {
		want = append(want, tensors.Zeros(v.DType, v.Shape))
	}
	require.NoError(t, ops.Eval(op, data, want))
	return g, inputs, want
}

func TestARecurrenceIsTheSameHoweverThreadsShareIt(t *testing.T) {
	set, err := kernel.Default()
	require.NoError(t, err)
	pool := kernel.NewPool(3)
	t.Cleanup(pool.Close)
	for _, size := range []struct {
		steps, batch, units int
		isByUnits           bool
	}{{5, 1, 150, true}, {26, 4, 115, true}, {31, 10, 37, false}, {2, 1, 5, false}} {
		for _, op := range []ops.Recurrent{{Cell: ops.LSTM}, {Cell: ops.GRU}} {
			t.Run(fmt.Sprint(op.Cell, size), func(t *testing.T) {
				g, inputs, want := newSketch(1).recurrence(t, op, size.steps, size.batch, size.units)
				single := newCPU(t, set)
				several := &cpu.Device{Team: kernel.NewTeam(pool, set), Weights: device.NewWeights(ampleMemory)}
				alone := runProgram(t, loadGraph(t, newMachine(single), g, Devices{}), inputs)
				shared := runProgram(t, loadGraph(t, newMachine(several), g, Devices{}), inputs)
				for i := range want {
					require.InDeltaSlice(t, tensors.F32(want[i]), tensors.F32(alone[i]), 1e-4)
					require.Equal(t, alone[i].Bytes(), shared[i].Bytes())
				}
				packsGatesApart := len(several.Weights.Forms()) > len(single.Weights.Forms())
				require.Equal(t, size.isByUnits, packsGatesApart)
			})
		}
	}
}
