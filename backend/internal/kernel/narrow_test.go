package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// addStripePortably is the twin of AMX's kernels. It reads and writes all that they do.
func addStripePortably(_ *Worker, s stripe) {
	if s.rows%blockSide != 0 || s.depth%tileSide != 0 || s.columns%tileSide != 0 || s.columns > blockSide {
		panic("the stripe is not made of whole tiles")
	}
	for row := range s.rows {
		for column := range s.columns {
			sum := s.sums.at(row, column)
			for k := range s.depth {
				*sum = addPair(*sum, *s.left.at(row, k), *s.right.at(k, column))
			}
		}
	}
}

// bfloat16Ways lists the twins, and what the host has instructions for.
func bfloat16Ways() []*Narrow {
	wide := &Set{name: "wide", lanes: tileSide, tileRows: 2, tileVectors: 4}
	ways := []*Narrow{Portable.PortableBFloat16(), wide.PortableBFloat16().inTiles("tiles", addStripePortably)}
	for _, set := range Available() {
		vectors, tiles := hostBFloat16(set)
		if vectors != nil {
			ways = append(ways, vectors, vectors.inTiles("tiles beside vectors", addStripePortably))
		}
		if tiles != nil && permitTiles() {
			ways = append(ways, tiles)
		}
	}
	return ways
}

func TestBFloat16RoundsToNearestEven(t *testing.T) {
	cases := [][2]uint32{
		{0x3f800000, 0x3f80}, {0x3f807fff, 0x3f80}, {0x3f808001, 0x3f81},
		{0x3f808000, 0x3f80}, {0x3f818000, 0x3f82}, {0xbf818000, 0xbf82}, // ties
		{0x7f7fffff, 0x7f80}, {0xff800000, 0xff80}, // to infinity
		{0x7f800001, 0x7fc0}, {0x7fffffff, 0x7fff}, // NaN
		{0x007fffff, 0x0000}, {0x80400000, 0x8000}, {0x00800000, 0x0080}, // around the least normal number
	}
	for _, n := range bfloat16Ways() {
		for columns := 1; columns < 70; columns++ {
			const untouched = 0x12345678
			from, want := make([]float32, columns), make([]uint32, ceilDiv(columns, pair))
			for i := range from {
				from[i] = math.Float32frombits(cases[i%len(cases)][0])
				want[i/pair] |= cases[i%len(cases)][1] << (i % pair * halfBits)
			}
			to := slices.Repeat([]float32{math.Float32frombits(untouched)}, len(want)+1)
			n.narrow(&Worker{}, Matrix(to, 0), Matrix(from, 0), 1, columns)
			for i, word := range append(want, untouched) {
				require.Equal(t, word, math.Float32bits(to[i]), "%s: word %d of %d floats", n.name, i, columns)
			}
		}
	}
}

func roundedToBFloat16(values []float32) []float32 {
	rounded := make([]float32, len(values))
	for i, x := range values {
		rounded[i] = math.Float32frombits(toBFloat16(x) << halfBits)
	}
	return rounded
}

func (p *problem) narrowly(n *Narrow, team *Team) []float32 {
	c := p.convolution(team)
	depth, columns := c.Weights.Depth, c.Weights.Columns
	c.Weights = n.NewPacked(make([]float32, n.PackedSize(depth, columns)), depth, columns)
	for panel := range c.Weights.Panels() {
		team.Caller().FillNarrow(&c.Weights, panel, p.filter)
	}
	c.Run(team)
	return c.Out.Data
}

func TestBFloat16IsTheConvolutionOfRoundedOperandsOnAnyThreads(t *testing.T) {
	for _, n := range bfloat16Ways() {
		t.Run(n.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			several, one := newTeam(t, n.set, 3), newTeam(t, n.set, 1)
			for range 30 {
				p := newProblem(r, randomGeometry(r), pick(r, 1, 3, 6, 18, 34), pick(r, 1, 7, 16, 1+r.IntN(90)))
				if p.Kernel == Pointwise.Kernel && r.IntN(4) == 0 {
					p = newProblem(r, Pointwise, 800+r.IntN(9), 1+r.IntN(20))
				}
				got := p.narrowly(n, several)
				require.Equal(t, p.narrowly(n, one), got)
				p.in.Data = roundedToBFloat16(p.in.Data)
				p.filter = roundedToBFloat16(p.filter)
				requireClose(t, p.byDefinition(), got, 2e-5, p.Geometry)
			}
		})
	}
}

func TestBFloat16KeepsAnInfinityInItsRow(t *testing.T) {
	const rows, depth = 3, 5
	infinity := float32(math.Inf(1))
	p := problem{
		Geometry: Pointwise,
		in:       NewImage(slices.Repeat([]float32{1}, rows*depth), 1, 1, rows, depth),
		out:      NewImage(make([]float32, rows), 1, 1, rows, 1),
		filter:   []float32{1, 2, 3, 4, 5},
		bias:     []float32{0.5},
		finish:   Plain,
	}
	p.in.Data[depth] = infinity
	for _, n := range bfloat16Ways() {
		require.Equal(t, []float32{15.5, infinity, 15.5}, p.narrowly(n, newTeam(t, n.set, 1)), n.name)
	}
}

func TestTheTrialAtStartUpFindsAWrongKernel(t *testing.T) {
	for _, n := range bfloat16Ways() {
		require.True(t, n.agreesWithTwin(), n.name)
	}
	wrong := bfloat16Ways()[1].inTiles("wrong", func(w *Worker, s stripe) {
		s.rows = blockSide
		addStripePortably(w, s)
	})
	require.False(t, wrong.agreesWithTwin())
}

func TestNarrowWinogradIsCloseToTheDefinitionOnAnyThreads(t *testing.T) {
	for _, n := range bfloat16Ways() {
		if n.depthUnit > 1 {
			continue
		}
		r := rand.New(rand.NewPCG(3, 4))
		several, one := newTeam(t, n.set, 3), newTeam(t, n.set, 1)
		for range 12 {
			g := Pointwise
			g.Kernel = pick(r, [2]int{3, 3}, [2]int{1, 3}, [2]int{3, 1})
			p := newProblem(r, g, pick(r, 8, 17, 40), pick(r, 7, 64, 150))
			p.finish = Plain
			tiling := Tiling{down: gentleScheme(g.Kernel[0]), across: gentleScheme(g.Kernel[1]), narrow: n}
			shared, alone := p.winograd(several, tiling), p.winograd(one, tiling)
			require.True(t, shared.Run(several))
			require.True(t, alone.Run(one))
			require.Equal(t, alone.Out.Data, shared.Out.Data)
			requireClose(t, p.byDefinition(), shared.Out.Data, 0x1p-5, g)
		}
	}
}

func TestNarrowRowsAreReadAgainInEachRun(t *testing.T) {
	const depth, columns = 2, 1
	team, n := newTeam(t, Portable, 1), Portable.PortableBFloat16()
	c := Convolution{
		In: NewImage([]float32{1, 2}, 1, 1, 1, depth), Out: NewImage([]float32{0}, 1, 1, 1, columns),
		Geometry: Pointwise, Finish: Plain,
		Weights: n.NewPacked(make([]float32, n.PackedSize(depth, columns)), depth, columns),
	}
	team.Caller().FillNarrow(&c.Weights, 0, []float32{10, 100})
	c.Run(team)
	require.Equal(t, []float32{210}, c.Out.Data)
	c.In.Data[0] = 3
	c.Run(team)
	require.Equal(t, []float32{230}, c.Out.Data)
}

func TestTheWayToConvolveFollowsTheShape(t *testing.T) {
	n := Portable.PortableBFloat16()
	way := func(height, width, side, channels int) string {
		g, out := Pointwise, NewImage(nil, 1, side, side, channels)
		g.Kernel = [2]int{height, width}
		inFloat32, pays := ChooseTiling(g, 1, channels, out)
		require.True(t, pays)
		switch tiling, pays := n.ChooseTiling(inFloat32, g, channels, out); {
		case !pays:
			return "direct"
		case tiling.narrow != nil:
			return "narrow tiles"
		}
		return "float32 tiles"
	}
	require.Equal(t, "float32 tiles", way(3, 3, 56, 64))
	require.Equal(t, "narrow tiles", way(3, 3, 14, 256))
	require.Equal(t, "direct", way(1, 7, 17, 192))
}
