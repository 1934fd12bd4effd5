package kernel

import "golang.org/x/sys/unix"

// yieldProcessor lets a thread run that shares this one's CPU. It may hold the very task that this one waits for.
func yieldProcessor() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
