package kernel

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFacilityIsReadFromTheKernelsCapabilities(t *testing.T) {
	require.True(t, HasNNPA([][2]uintptr{{6, 4096}, {16, 0x100000 | 0x800}}))
	require.False(t, HasNNPA([][2]uintptr{{16, 0xFFFFF}, {26, 0x100000}}))
	require.False(t, HasNNPA(nil))
}
