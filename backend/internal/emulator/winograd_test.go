package emulator

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

func TestWinogradTakesOnlyTrainedFiltersAndStaysWithinOneRounding(t *testing.T) {
	for name, c := range map[string]convolutionCase{
		"bands, shared by tiles":   {in: machine.Dims{1, 22, 17, 35}, filter: machine.Dims{3, 3, 35, 67}},
		"bands, shared by outputs": {in: machine.Dims{1, 14, 14, 131}, filter: machine.Dims{3, 3, 131, 83}},
		"one axis":                 {in: machine.Dims{1, 12, 18, 150}, filter: machine.Dims{1, 7, 150, 96}},
		"the whole filter":         {in: machine.Dims{2, 52, 52, 32}, filter: machine.Dims{3, 3, 32, 20}},
	} {
		c.stride = 1
		t.Run(name, c.checkWinograd)
	}
}

func (c convolutionCase) checkWinograd(t *testing.T) {
	for _, set := range kernel.Available() {
		e := New(isa.Of(machine.Z16), kernel.NewTeam(kernel.NewPool(2), set))
		in, filter, bias, out := c.arrays(t)
		require.Empty(t, c.execute(e, in, filter, bias, out).Failure())
		require.Nil(t, e.winograd.Filters, "round weights")

		random := rand.New(rand.NewPCG(3, 4))
		for i := range c.filter.Elements() {
			filter.set(placeOf(i, c.filter), float32(random.NormFloat64()/16))
		}
		require.Empty(t, c.execute(e, in, filter, bias, out).Failure())
		require.NotNil(t, e.winograd.Filters, "trained weights")
		const rounding, transforms, step = 0x1p-10, 1e-4, 37
		for i := 0; i < out.Dims.Elements(); i += step {
			at := placeOf(i, out.Dims)
			sum := float64(c.definition(in, filter, bias, at))
			require.InDelta(t, sum, out.at(at), math.Abs(sum)*rounding+transforms, "%s at %v", set.Name(), at)
		}
	}
}
