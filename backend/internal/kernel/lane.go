package kernel

import (
	"runtime"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

// lane is one thread's share of a job. Moving a cache line between cores takes as long as thousands of
// multiplications, so all that handing over needs lies together, and other threads come only once they are idle.
type lane struct {
	// open holds the tasks that nobody has taken: the first in its upper half, and the end in its lower.
	open       atomic.Uint64
	unfinished atomic.Int32
	isAsleep   atomic.Bool
	// job and team may be read by a thread that has taken a task, until it counts that as finished.
	job  Job
	team *Team
	wake chan struct{}
	// The gap is wide enough for CPUs that fetch lines in pairs.
	_ [4*memory.Line - laneBytes]byte
}

// laneBytes is the size of a lane's fields.
const laneBytes = 48

// offer gives the lane the tasks from first up to end, and wakes its thread.
func (l *lane) offer(t *Team, job Job, first, end int) {
	l.job = job
	l.team = t
	l.unfinished.Store(int32(end - first))
	l.open.Store(uint64(first)<<32 | uint64(end))
	if l.isAsleep.Load() {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

func (l *lane) hasTasks() bool {
	open := l.open.Load()
	return uint32(open>>32) < uint32(open)
}

// take gives the lane's own thread its first task, and any other thread its last.
func (l *lane) take(isOwn bool) (task int, found bool) {
	for {
		open := l.open.Load()
		first, end := uint32(open>>32), uint32(open)
		if first >= end {
			return 0, false
		}
		next, rest := end-1, open-1
		if isOwn {
			next, rest = first, open+1<<32
		}
		taken := l.open.CompareAndSwap(open, rest)
		if taken {
			return int(next), true
		}
	}
}

// await returns once all tasks are finished.
func (l *lane) await() {
	for spins := 1; l.unfinished.Load() > 0; spins++ {
		if spins%spinsBetweenYields == 0 {
			yieldProcessor()
			runtime.Gosched()
		}
	}
}
