package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/tf2nnpkg/tf2nnpkg/internal/huge"
)

const (
	// A compile is short, and its heap small beside the graph's file, so collecting garbage less often is cheap.
	gcPercent   = 400
	memoryLimit = 3 << 30
	// hugeHeapBytes is how much of the heap lies on huge pages. It takes no memory until it is used.
	hugeHeapBytes = 48 << 20
)

// tuneHeap suits Go's heap to a short process, unless the user has tuned it.
func tuneHeap() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// Faults on small pages would take a third of a small model's time. Go has no setting for huge pages, but it
	// makes its next objects in a block that it has collected, and the advice stays with the block's addresses.
	debug.SetGCPercent(-1)
	huge.Advise(make([]byte, hugeHeapBytes))
	runtime.GC()

	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(memoryLimit)
}
