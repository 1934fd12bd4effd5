package memory

import "golang.org/x/sys/unix"

// adviseHuge spares the TLB, through which weights stream. A kernel may refuse, and that is no error.
func adviseHuge(block []byte) { _ = unix.Madvise(block, unix.MADV_HUGEPAGE) }
