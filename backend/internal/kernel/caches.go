package kernel

import "github.com/klauspost/cpuid/v2"

// blocks are the sizes in which work is done so that it stays in the caches. They never change a result's bits:
// a sum that takes several passes goes on in the same order.
type blocks struct {
	// depth is the length of the sums that one pass over a panel takes, so that the panel stays in the first cache.
	// AVX-512's wider panels come from the second, and shorter passes do not make them faster.
	depth int
	// These count the floats that a task may keep in the second cache: of the input for one pass, of the output
	// between passes, and of Winograd's transformed input.
	input, output, transformed int
}

var blocking = blocksFor(cpuid.CPU.Cache.L1D, cpuid.CPU.Cache.L2)

// cacheSizes are the bytes to assume of a cache that the CPU does not describe, as on IBM Z, and the range to believe.
// Cores share a cache that is larger.
type cacheSizes struct{ usual, least, most int }

var (
	firstCache  = cacheSizes{usual: 32 << 10, least: 16 << 10, most: 64 << 10}
	secondCache = cacheSizes{usual: 1 << 20, least: 256 << 10, most: 2 << 20}
)

func (c cacheSizes) floats(reported int) int {
	if reported <= 0 {
		return c.usual / floatBytes
	}
	return min(max(reported, c.least), c.most) / floatBytes
}

// blocksFor takes the bytes of a core's first two caches. Its shares leave room for the weights that stream past.
func blocksFor(firstBytes, secondBytes int) blocks {
	const panelColumns = 16 // of all sets but AVX-512
	first, second := firstCache.floats(firstBytes), secondCache.floats(secondBytes)
	return blocks{
		depth:       first * 3 / 4 / panelColumns,
		input:       second * 5 / 16,
		output:      second * 3 / 16,
		transformed: second * 7 / 32,
	}
}
