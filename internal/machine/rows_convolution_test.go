package machine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func TestGroupsAndDilationArePricedAsTheDriverLowersThem(t *testing.T) {
	s := sketch{t: t}
	dilated := ops.Window{Stride: [2]int{1, 1}, Dilation: [2]int{2, 2}}
	x := input(2, 34, 34, 128)
	// In microseconds. Each result has rows of 32 or 30 pixels, which count as 64 or 62.
	const tapOfARow = 64 * 64 * 1.25e-6
	for want, result := range map[float64]*ir.Value{
		// An instruction for each image and each stick.
		2 * 2 * (3.24 + 32*9*64*tapOfARow): s.cpu(
			ops.Depthwise{Window: ops.UnitWindow}, x, weights(1, 3, 3, 128), weights(128)),
		// A copy of the windows, and one product.
		0.40 + 2*30*62*9*128*30e-6 + 3.24 + 2*30*62*9*2*tapOfARow: s.cpu(
			ops.Conv{Window: dilated}, x, weights(64, 3, 3, 128), weights(64)),
	} {
		require.Empty(t, Z16.Refusal(result.Node, nil))
		require.InDelta(t, want, Z16.Choices(result.Node, nil)[1].Time.Microseconds(), 0.01)
	}
}
