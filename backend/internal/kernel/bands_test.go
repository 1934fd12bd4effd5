package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func packAll(team *Team, weights []float32, columns int) Packed {
	depth := len(weights) / columns
	p := team.NewPacked(make([]float32, team.PackedSize(depth, columns)), depth, columns)
	for panel := range p.Panels() {
		p.Fill(panel, weights, 1, depth)
	}
	return p
}

// terms splits the input's channels into equal inputs.
func (p *problem) terms(count int) (first Image, more []Operand) {
	first = p.in
	first.Channels /= count
	for term := 1; term < count; term++ {
		more = append(more, p.in.From(0, term*first.Channels))
	}
	return first, more
}

func (p *problem) banded(team *Team, terms, fold int) *Banded {
	b := &Banded{Out: p.freshOutput(), Geometry: p.Geometry, Fold: fold, Bias: p.bias, Finish: p.finish}
	b.In, b.More = p.terms(terms)
	var weights []float32
	for output := range slices.Chunk(p.filter, len(p.filter)/p.out.Channels) {
		for term := range terms {
			for tap := range slices.Chunk(output, p.in.Channels) {
				weights = append(weights, tap[term*b.In.Channels:][:b.In.Channels]...)
			}
		}
	}
	b.Weights = packAll(team, weights, p.out.Channels)
	b.Folded = packAll(team, FoldWeights(weights, p.Geometry, b.In.Channels, fold), fold*p.out.Channels)
	return b
}

// widened gives the problem with rows that are longer than a band.
func (p problem) widened(r *rand.Rand) problem {
	width := 3*bandRows + r.IntN(9)
	p.out = randomImage(r, 1, 2, width, p.out.Channels)
	p.in = randomImage(r, 1, 3, p.reach(1, width)-p.Pad[1], p.in.Channels)
	p.finish = Plain
	return p
}

func TestBandsMatchTheDefinitionWithTheSameBitsForAnyFold(t *testing.T) {
	eachSet(t, 60, func(t *testing.T, team *Team, r *rand.Rand) {
		terms, fold, g := pick(r, 1, 1, 3), pick(r, 1, 2, 3, 5), randomGeometry(r)
		if fold > 1 {
			g.Dilation[1] = 1
		}
		p := newProblem(r, g, terms*pick(r, 1, 3, 17), pick(r, 1, 3, 8, 21))
		if p.in.Channels < 4 && r.IntN(4) == 0 {
			p = p.widened(r)
		}
		shared, alone := p.banded(team, terms, fold), p.banded(NewTeam(NewPool(1), team.Set), terms, 1)
		shared.Run(team)
		alone.Run(NewTeam(NewPool(1), team.Set))
		requireClose(t, p.byDefinition(), shared.Out.Data, 2e-5, p.Geometry)
		require.Equal(t, alone.Out.Data, shared.Out.Data)

		p.in.Data[r.IntN(p.in.Pixels())*p.in.Stride] = float32(math.Inf(1))
		shared.Run(team)
		isNaN := func(x float32) bool { return x != x }
		require.False(t, slices.ContainsFunc(shared.Out.Data, isNaN), "an infinity must meet no folded zero")
	})
}

func TestFoldsFillTheVectors(t *testing.T) {
	g := Pointwise
	g.Kernel = [2]int{3, 3}
	for outputs, want := range map[int]int{1: 16, 4: 4, 32: 1, 64: 1} {
		fold, _ := chooseFold(maxLanes, g, 16, NewImage(nil, 1, 64, 64, outputs))
		require.Equal(t, want, fold, "%d outputs", outputs)
	}
}

func TestWinogradSumsItsTermsAndThePartsOfItsKernel(t *testing.T) {
	eachSet(t, 10, func(t *testing.T, team *Team, r *rand.Rand) {
		const terms = 3
		g := Pointwise
		g.Kernel = [2]int{pick(r, 3, 6), pick(r, 3, 9)}
		p := newProblem(r, g, terms*pick(r, 8, 9), pick(r, 3, 17))
		s := schemes[1]
		tiling := Tiling{down: s, across: s}
		k := p.winograd(team, pick(r, tiling, Tiling{down: noScheme, across: s}, Tiling{down: s, across: noScheme}))
		k.In, k.More = p.terms(terms)
		require.True(t, k.Run(team))
		requireClose(t, p.byDefinition(), k.Out.Data, 2e-4, g)
	})
}
