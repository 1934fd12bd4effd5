package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExtentFindsBothEnds(t *testing.T) {
	eachSet(t, 20, func(t *testing.T, team *Team, r *rand.Rand) {
		values := random(r, pick(r, 1, 17, 2048, 5003))
		least, most := team.Caller().Extent(values)
		require.Equal(t, []float32{slices.Min(values), slices.Max(values)}, []float32{least, most})
		values[r.IntN(len(values))] = float32(math.NaN())
		least, most = team.Caller().Extent(values)
		require.True(t, math.IsNaN(float64(least)) && math.IsNaN(float64(most)))
	})
}
