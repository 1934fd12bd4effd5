package main

import (
	"runtime"
	"runtime/debug"
)

// delayFirstCollection lets the heap grow to 64 MB before garbage is first collected, and then restores the usual pace.
// Go would start at 4 MB, and the collections from there on take half of the time that a small model needs to load.
func delayFirstCollection() {
	const startPercent = 1600 // of 4 MB
	usual := debug.SetGCPercent(startPercent)
	// Small objects without pointers share blocks, which may live on.
	garbage := new(*int)
	runtime.AddCleanup(garbage, func(percent int) { debug.SetGCPercent(percent) }, usual)
}
