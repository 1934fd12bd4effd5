package tf2nnpkg

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func TestDecisionsThatNearlyChangeCountAgainstQuantizing(t *testing.T) {
	const rows = 200
	shape := tensor.Shape{rows, 1}
	scores := []*ir.Value{{Type: ir.Type{DType: tensor.Float32, Shape: shape}}}
	g := &ir.Graph{Inputs: scores, Outputs: scores}
	c := &calibrator{
		translation: &translation{quantizer: quantize.New(g, CPU, true)},
		graph:       g,
		bounds:      record.Bounds{MaxError: 1, MinAgreement: 0.99},
		rows:        &rowSet{count: rows},
	}
	// Each score falls by 0.01, and stays above 0.5. Some start at 0.52, and the others at 0.9.
	passes := func(near int) bool {
		column := func(shift float64) []*tensor.Tensor {
			values := slices.Repeat([]float64{0.9 + shift}, rows)
			copy(values, slices.Repeat([]float64{0.52 + shift}, near))
			return []*tensor.Tensor{tensors.FromFloats(tensor.Float32, shape, values...)}
		}
		want, got := column(0), column(-0.01)
		m := c.newMeasurement()
		m.add(outcome{sample: &sample{want: want}, got: got, gotOnNNPA: got, wantOnNNPA: want})
		require.Zero(t, m.agreement().Changed)
		return c.excess(m).Passes()
	}
	require.True(t, passes(1))
	require.False(t, passes(10))
}
