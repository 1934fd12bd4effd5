package hardware

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFacilityIsReadFromTheKernelsCapabilities(t *testing.T) {
	require.True(t, hasFacility([][2]uintptr{{6, 4096}, {16, 0x100000 | 0x800}}))
	require.False(t, hasFacility([][2]uintptr{{16, 0xFFFFF}, {26, 0x100000}}))
	require.False(t, hasFacility(nil))
}

func TestOtherArchitecturesHaveNoAccelerator(t *testing.T) {
	if runtime.GOARCH == "s390x" {
		t.Skip("this one may")
	}
	_, err := Open()
	require.ErrorIs(t, err, ErrAbsent)
}
