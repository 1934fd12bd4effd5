package hardware

import (
	"bytes"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
)

func TestStubReturnsConditionCodeAndGR0(t *testing.T) {
	// Adding 1 sets the condition code 0 for zero, 1 for less, 2 for more, and 3 for an overflow, which must be repeated.
	for gr0, want := range map[int64][2]int64{-1: {0, 0}, -9: {1, -8}, 4: {2, 5}, math.MaxInt64: {1, math.MinInt64 + 1}} {
		cc, result := rehearse(uint64(gr0), &isa.Block{})
		require.Equal(t, want, [2]int64{int64(cc), int64(result)})
	}
}

func TestStubHoldsTheInstruction(t *testing.T) {
	var executor isa.Executor = accelerator{}
	require.NotNil(t, executor.Execute) // keeps the stub in the binary
	self, err := os.Executable()
	require.NoError(t, err)
	code, err := os.ReadFile(self)
	require.NoError(t, err)
	// The bytes are inverted here, so that the test's own copy is not what is found.
	want := []byte{^byte(0xB9), ^byte(0x3B), 0xFF, 0xFF, ^byte(0xA7), ^byte(0x14), 0, ^byte(0xFE)}
	for i := range want {
		want[i] = ^want[i]
	}
	require.True(t, bytes.Contains(code, want))
}
