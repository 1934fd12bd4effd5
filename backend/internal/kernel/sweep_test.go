package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// randomSweep is a depthwise convolution of a shape that has a sweep.
func randomSweep(r *rand.Rand, channels int) (Window, problem) {
	size, stride, dilation := pick(r, 3, 3, 5), pick(r, 1, 2), 1
	if stride == 1 {
		dilation = pick(r, 1, 1, 2, 7)
	}
	g := Geometry{
		Kernel:   [2]int{size, size},
		Stride:   [2]int{pick(r, 1, 2), stride},
		Dilation: [2]int{pick(r, 1, 2), dilation},
	}
	p := newProblem(r, g, channels, channels)
	p.Pad[1] = r.IntN((size-stride)*dilation + 1)
	return Window{
		In:       p.in,
		Out:      p.freshOutput(),
		Geometry: p.Geometry,
		Weights:  random(r, size*size*channels),
		Bias:     p.bias,
		Bounds:   pick(r, Unbounded, Params{0, 2, 1}),
	}, p
}

func TestSweepsMatchTheirTwinFromAnyPixelOn(t *testing.T) {
	twin := newTeam(t, Portable, 1)
	eachSet(t, 200, func(t *testing.T, team *Team, r *rand.Rand) {
		channels := pick(r, 3, 8, 24, 1+r.IntN(70))
		want, p := randomSweep(r, channels)
		if team.takesChannels(channels) && want.Kernel[0] == 3 {
			require.NotNil(t, team.sweepFor(&want))
		}
		want.In.Data[r.IntN(len(want.In.Data))] = pick(r, 0, float32(math.NaN()), float32(math.Inf(1)))
		whole, parts := want, want
		whole.Out, parts.Out = p.freshOutput(), p.freshOutput()
		want.Run(twin)
		whole.Run(team)
		requireClose(t, want.Out.Data, whole.Out.Data, 1e-5, p.Geometry)

		cut := r.IntN(p.out.Pixels())
		parts.Fill(team.Caller(), parts.Out.From(cut, 0), cut, p.out.Pixels()-cut)
		parts.Fill(team.Caller(), parts.Out.Operand, 0, cut)
		requireClose(t, whole.Out.Data, parts.Out.Data, 0, p.Geometry)
	})
}
