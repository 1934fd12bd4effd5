package tensor

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Unknown stands for a size that is not known until a model runs.
const Unknown = -1

// Shape lists sizes, outermost first. A scalar's is empty.
type Shape []int

// Static reports whether every size is known.
func (s Shape) Static() bool {
	return !slices.ContainsFunc(s, func(size int) bool { return size < 0 })
}

// Elements is the product of the sizes, or Unknown. It saturates rather than overflow.
func (s Shape) Elements() int {
	count := 1
	for _, size := range s {
		switch {
		case size == 0:
			return 0
		case size < 0 || count < 0:
			count = Unknown
		default:
			high, low := bits.Mul(uint(count), uint(size))
			count = int(low)
			if high != 0 || count < 0 {
				count = math.MaxInt
			}
		}
	}
	return count
}

// String spells the shape as an .info file does: [1, 224, 224, 3].
func (s Shape) String() string {
	sizes := make([]string, len(s))
	for i, size := range s {
		sizes[i] = strconv.Itoa(size)
	}
	return "[" + strings.Join(sizes, ", ") + "]"
}
