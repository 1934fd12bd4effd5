package strided

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

func TestTransposeAroundTheEdgesOfTiles(t *testing.T) {
	const gap = 3 // between the rows of the result, which must stay as it is
	for _, rows := range []int{2, 31, 32, 255, 256, 257, 600} {
		for _, columns := range []int{2, 9, 31, 32, 33, 64, 139} {
			from := make([]uint32, columns*rows)
			want := make([]uint32, rows*(columns+gap))
			for i := range from {
				from[i] = uint32(i + 1)
				want[i%rows*(columns+gap)+i/rows] = from[i]
			}
			got := make([]uint32, len(want))
			box := Box([]int{rows, columns}, 0, []int{1, rows}, 0, []int{columns + gap, 1})
			box.Run(tensors.Cast[byte](got), tensors.Cast[byte](from), 4)
			require.Equal(t, want, got, "%d by %d", rows, columns)
		}
	}
}
