package kernel

import "golang.org/x/sys/unix"

// permitTiles asks Linux to let every thread of the process use AMX. Linux refuses if a thread's stack for signals
// could not hold the tiles. Go's have 32 KiB, and need about 11.
func permitTiles() bool {
	const requestPermission, tileData = 0x1023, 18 // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA
	_, _, failure := unix.Syscall(unix.SYS_ARCH_PRCTL, requestPermission, tileData, 0)
	return failure == 0
}
