package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func softmaxByDefinition(row []float32) []float64 {
	largest := float64(slices.Max(row))
	powers := make([]float64, len(row))
	sum := 0.0
	for i, x := range row {
		powers[i] = math.Exp(float64(x) - largest)
		sum += powers[i]
	}
	for i := range powers {
		powers[i] /= sum
	}
	return powers
}

func TestSoftmaxRowsFollowsTheDefinition(t *testing.T) {
	const rows, untouched = 6, 7
	infinity := float32(math.Inf(1))
	random := rand.New(rand.NewPCG(1, 2))
	for _, set := range Available() {
		w := &Worker{Set: set}
		for _, columns := range []int{1, 3, 16, 17, 57, 128} {
			stride := w.WholeVectors(columns) + 1
			m := Matrix(slices.Repeat([]float32{untouched}, rows*stride), stride)
			row := func(i int) []float32 { return m.Data[i*stride:][:columns] }
			for i := range rows * columns {
				row(i / columns)[i%columns] = 30*random.Float32() - 200
			}
			row(0)[columns-1] = float32(math.NaN())
			row(1)[0] = infinity
			row(2)[columns/2] = -infinity
			fill(row(3), -infinity)
			var want [][]float64
			for i := range rows {
				want = append(want, softmaxByDefinition(row(i)))
			}
			w.SoftmaxRows(m, rows, columns)
			for i := range rows {
				require.InDeltaSlice(t, want[i], row(i), 1e-6, "%s, row %d of %d columns", set.Name(), i, columns)
				require.EqualValues(t, untouched, m.Data[(i+1)*stride-1])
			}
		}
	}
}
