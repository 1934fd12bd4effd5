package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// problem is a convolution, with pixels that lie further apart than their channels.
type problem struct {
	Geometry
	in, out      Image
	filter, bias []float32
	finish       Finish
}

func randomImage(r *rand.Rand, count, height, width, channels int) Image {
	stride := channels + pick(r, 0, 0, 5)
	return Image{Matrix(random(r, count*height*width*stride), stride), count, height, width, channels}
}

func newProblem(r *rand.Rand, g Geometry, inputs, outputs int) problem {
	size := [2]int{1 + r.IntN(13), 1 + r.IntN(13)}
	var whole [2]int
	for axis := range size {
		g.Pad[axis] = r.IntN(g.Kernel[axis])
		whole[axis] = max(g.reach(axis, size[axis])-g.Pad[axis]-r.IntN(g.Kernel[axis]), 1)
	}
	count := 1 + r.IntN(2)
	p := problem{
		Geometry: g,
		in:       randomImage(r, count, whole[0], whole[1], inputs),
		out:      randomImage(r, count, size[0], size[1], outputs),
		bias:     random(r, outputs),
	}
	p.filter = random(r, outputs*g.Kernel[0]*g.Kernel[1]*inputs)
	for i := range p.filter {
		p.filter[i] /= float32(math.Sqrt(float64(len(p.filter) / outputs)))
	}
	residual := Matrix(random(r, p.out.Pixels()*outputs), outputs)
	leaky := Unbounded
	leaky.Slope = 0.1
	p.finish = pick(r,
		Plain,
		Finish{Params: Params{0, 1.5, 1}, Before: residual},
		Finish{Params: leaky, After: residual},
		Finish{Params: Unbounded, After: Matrix(random(r, outputs), 0)})
	return p
}

func randomGeometry(r *rand.Rand) Geometry {
	return pick(r, Pointwise, Geometry{
		Kernel:   [2]int{1 + r.IntN(3), 1 + r.IntN(4)},
		Stride:   [2]int{1 + r.IntN(2), 1 + r.IntN(3)},
		Dilation: [2]int{1 + r.IntN(2), pick(r, 1, 1, 3)},
	})
}

// byDefinition computes the convolution one product at a time.
func (p *problem) byDefinition() []float32 {
	result := slices.Clone(p.out.Data)
	in := &p.in
	taps := p.Kernel[0] * p.Kernel[1]
	for pixel := range p.out.Pixels() {
		n := pixel / (p.out.Height * p.out.Width)
		top := pixel/p.out.Width%p.out.Height*p.Stride[0] - p.Pad[0]
		left := pixel%p.out.Width*p.Stride[1] - p.Pad[1]
		for o, sum := range p.bias {
			for tap := range taps {
				y := top + tap/p.Kernel[1]*p.Dilation[0]
				x := left + tap%p.Kernel[1]*p.Dilation[1]
				if y < 0 || x < 0 || y >= in.Height || x >= in.Width {
					continue
				}
				values := in.Data[((n*in.Height+y)*in.Width+x)*in.Stride:]
				weights := p.filter[(o*taps+tap)*in.Channels:]
				for c := range in.Channels {
					sum += values[c] * weights[c]
				}
			}
			result[pixel*p.out.Stride+o] = p.finish.apply(sum, pixel, o)
		}
	}
	return result
}

func (p *problem) freshOutput() Image {
	out := p.out
	out.Data = slices.Clone(out.Data)
	return out
}

func (p *problem) convolution(team *Team) *Convolution {
	return &Convolution{
		In:       p.in,
		Out:      p.freshOutput(),
		Geometry: p.Geometry,
		Weights:  packAll(team, p.filter, p.out.Channels),
		Start:    Matrix(p.bias, 0),
		Finish:   p.finish,
	}
}

func (p *problem) winograd(team *Team, tiling Tiling) *Winograd {
	space := make([]float32, tiling.Size(team.Set, p.Kernel, p.in.Channels, p.out.Channels))
	filters := NewFilters(team, tiling, space, p.filter, p.Kernel, p.in.Channels, p.out.Channels)
	return &Winograd{In: p.in, Out: p.freshOutput(), Pad: p.Pad, Filters: filters, Bias: p.bias, Finish: p.finish}
}

func TestConvolutionMatchesItsDefinitionOnAnyThreads(t *testing.T) {
	eachSet(t, 50, func(t *testing.T, team *Team, r *rand.Rand) {
		p := newProblem(r, randomGeometry(r), pick(r, 1, 3, 17, 70), pick(r, 1, 7, 16, 1+r.IntN(90)))
		if p.Kernel == Pointwise.Kernel && r.IntN(3) == 0 {
			p = newProblem(r, Pointwise, 2*blocking.depth+r.IntN(9), 1+r.IntN(40))
		}
		shared, alone := p.convolution(team), p.convolution(team)
		shared.Run(team)
		alone.Run(NewTeam(NewPool(1), team.Set))
		requireClose(t, p.byDefinition(), shared.Out.Data, 2e-5, p.Geometry)
		require.Equal(t, alone.Out.Data, shared.Out.Data)
	})
}

// tally has a count for each element of an output.
type tally []int

type countingSink struct {
	tally
	channels int
}

func (s countingSink) Take(_ *Worker, _ Operand, firstPixel, pixels, firstChannel, channels int) {
	for pixel := range pixels {
		for channel := range channels {
			s.tally[(firstPixel+pixel)*s.channels+firstChannel+channel]++
		}
	}
}

func TestWinogradMatchesTheDefinitionOnAnyThreads(t *testing.T) {
	eachSet(t, 25, func(t *testing.T, team *Team, r *rand.Rand) {
		s := pick(r, schemes...)
		tiling := pick(r, Tiling{down: s, across: s}, Tiling{down: s, across: noScheme},
			Tiling{down: noScheme, across: s}, Tiling{down: schemes[0], across: schemes[1]})
		if tiling.down.taps*tiling.across.taps > 25 {
			return
		}
		g := Pointwise
		g.Kernel = [2]int{tiling.down.taps, tiling.across.taps}
		p := newProblem(r, g, pick(r, 8, 19, 32, 70), pick(r, 3, 32, 200))
		shared, alone := p.winograd(team, tiling), p.winograd(team, tiling)
		taken := make(tally, p.out.Pixels()*p.out.Channels)
		shared.Sink = countingSink{taken, p.out.Channels}
		require.True(t, shared.Run(team))
		require.Equal(t, slices.Repeat(tally{1}, len(taken)), taken, "the Sink takes each element once")
		require.True(t, alone.Run(NewTeam(NewPool(1), team.Set)))
		requireClose(t, p.byDefinition(), shared.Out.Data, 2e-4, g)
		require.Equal(t, alone.Out.Data, shared.Out.Data)

		y, x := r.IntN(p.in.Height), r.IntN(p.in.Width)
		isRead := y+p.Pad[0] < g.reach(0, p.out.Height) && x+p.Pad[1] < g.reach(1, p.out.Width)
		if isRead {
			p.in.Data[(y*p.in.Width+x)*p.in.Stride+r.IntN(p.in.Channels)] = float32(math.Inf(1))
			require.False(t, shared.Run(team), "an infinity must be noticed")
		}
	})
}

func TestWindowsMatchTheirTwins(t *testing.T) {
	twin := NewTeam(NewPool(1), Portable)
	eachSet(t, 120, func(t *testing.T, team *Team, r *rand.Rand) {
		channels := pick(r, 1, 8, 1+r.IntN(150))
		p := newProblem(r, randomGeometry(r), channels, channels)
		want := Window{Kind: pick(r, Weighted, Average, Peak), In: p.in, Out: p.freshOutput(), Geometry: p.Geometry}
		if want.Kind == Weighted {
			want.Weights = random(r, p.Kernel[0]*p.Kernel[1]*channels)
			want.Bias = p.bias
			want.Bounds = pick(r, Unbounded, Params{0, 2, 1})
		}
		got := want
		got.Out = p.freshOutput()
		want.Run(twin)
		got.Run(team)
		requireClose(t, want.Out.Data, got.Out.Data, 1e-5, p.Geometry)
	})
}
