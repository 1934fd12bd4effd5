package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBlocksFollowTheCaches(t *testing.T) {
	const kibi, unknown = 1 << 10, -1
	require.Equal(t, blocks{384, 20 * kibi, 12 * kibi, 14 * kibi}, blocksFor(32*kibi, 256*kibi))
	require.Equal(t, blocks{576, 160 * kibi, 96 * kibi, 112 * kibi}, blocksFor(48*kibi, 2048*kibi))
	require.Equal(t, blocksFor(32*kibi, 1024*kibi), blocksFor(unknown, 0))
	require.Equal(t, blocksFor(64*kibi, 2048*kibi), blocksFor(128*kibi, 32768*kibi))
}

func TestBitsDoNotDependOnTheCaches(t *testing.T) {
	own := blocking
	t.Cleanup(func() { blocking = own })
	eachSet(t, 2, func(t *testing.T, team *Team, r *rand.Rand) {
		g := Pointwise
		g.Kernel = [2]int{3, 3}
		p := newProblem(r, g, 270, 70)
		withCaches := func(bytes int) (direct, tiled []float32) {
			blocking = blocksFor(bytes, bytes)
			c := p.convolution(team)
			c.Run(team)
			w := p.winograd(team, Tiling{down: schemes[0], across: schemes[1]})
			require.True(t, w.Run(team))
			return c.Out.Data, w.Out.Data
		}
		direct, tiled := withCaches(firstCache.least)
		otherDirect, otherTiled := withCaches(secondCache.most)
		require.Equal(t, direct, otherDirect)
		require.Equal(t, tiled, otherTiled)
	})
}

func TestThreadsSplitColumnsBetweenCacheLines(t *testing.T) {
	const longLine = 64 // floats, as on IBM Z
	pool := NewPool(2)
	defer pool.Close()
	team := NewTeam(pool, Portable)
	require.Equal(t, longLine, team.columnUnit(1000, longLine))
	require.Equal(t, Portable.PanelWidth(), team.columnUnit(100, longLine), "a thread would have less than a line")
}
