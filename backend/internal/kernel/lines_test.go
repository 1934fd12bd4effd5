package kernel

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

func TestSharesCoverAllItemsAndEndBetweenCacheLines(t *testing.T) {
	const tasks = 6
	for _, items := range []int{tasks, 7, 100, 1001, 7777, 100_003} {
		next := 0
		for task := range tasks {
			first, end := ShareLines(items, tasks, task)
			require.Equal(t, next, first)
			require.InDelta(t, items/tasks, end-first, float64(1+items/tasks/8))
			if items > 7000 {
				require.Zero(t, first*floatBytes%memory.Line)
			}
			next = end
		}
		require.Equal(t, items, next)
	}
}

func TestCountersOfAPoolHaveCacheLinesOfTheirOwn(t *testing.T) {
	var l lane
	require.EqualValues(t, laneBytes, unsafe.Offsetof(l.wake)+unsafe.Sizeof(l.wake))
	require.GreaterOrEqual(t, unsafe.Sizeof(l)-laneBytes, uintptr(2*memory.Line))
}
