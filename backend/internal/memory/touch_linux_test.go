package memory

import (
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tf2nnpkg/tf2nnpkg/internal/huge"
)

func TestLargePagesAreAlignedAndTouchingBringsThemIn(t *testing.T) {
	const size = 2*huge.Page + huge.Page/2
	pages, err := Map(size)
	require.NoError(t, err)
	defer pages.Free()
	require.Len(t, pages.MMap, size)
	require.Zero(t, pages.Address()%huge.Page)

	resident := func() []byte {
		flags := make([]byte, size/os.Getpagesize())
		start := uintptr(pages.Address())
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, start, size, uintptr(unsafe.Pointer(&flags[0])))
		require.Zero(t, errno)
		return flags
	}
	require.NotContains(t, resident(), byte(1))
	touch(pages.MMap)
	require.NotContains(t, resident(), byte(0))
}
