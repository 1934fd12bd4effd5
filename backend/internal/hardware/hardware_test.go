package hardware

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOtherArchitecturesHaveNoAccelerator(t *testing.T) {
	if runtime.GOARCH == "s390x" {
		t.Skip("this one may")
	}
	_, err := Open()
	require.ErrorIs(t, err, ErrAbsent)
}
