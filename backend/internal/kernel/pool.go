package kernel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

// Job is work in numbered tasks that can run at once.
type Job interface {
	Do(w *Worker, task int)
}

// JobFunc is a function as a Job.
type JobFunc func(w *Worker, task int)

// Do calls the function.
func (f JobFunc) Do(w *Worker, task int) { f(w, task) }

// spinTime outlasts the gaps between the ops of a model. Waking a thread would take longer than many of them.
const spinTime = 300 * time.Microsecond

// spinsBetweenYields take about 10 µs.
const spinsBetweenYields = 1 << 14

// absenceTime is how long a caller that has left a full pool keeps its thread. In a server it answers its clients,
// and returns with more work; a spinning helper in its place would keep Go from polling the network.
const absenceTime = 10 * time.Millisecond

// Pool is the helper threads of a process. It serves one job at a time, whose caller works too.
type Pool struct {
	threads int
	busy    atomic.Bool
	_       [memory.Line]byte
	// open holds the tasks that nobody has taken: the first in its upper half, and the end in its lower.
	open     atomic.Uint64
	_        [memory.Line]byte
	finished atomic.Int64
	_        [memory.Line]byte
	job      Job
	team     *Team
	failure  atomic.Pointer[any]
	_        [memory.Line]byte

	// callers counts the goroutines that compute.
	// Once there is one for each thread, helpers would only take their time.
	callers atomic.Int32
	// crowdedUntil, if it is not 0, is the time since born until which helpers stay out.
	crowdedUntil atomic.Int64
	born         time.Time

	asleep  atomic.Int32
	wake    chan struct{}
	closed  chan struct{}
	helpers sync.WaitGroup
}

// NewPool starts one helper fewer than threads.
func NewPool(threads int) *Pool {
	threads = max(threads, 1)
	p := &Pool{
		threads: threads,
		born:    time.Now(),
		wake:    make(chan struct{}, threads),
		closed:  make(chan struct{}),
	}
	for id := 1; id < threads; id++ {
		p.helpers.Go(func() { p.help(id) })
	}
	return p
}

// Close ends the helpers. Jobs still run afterwards, on their callers alone.
func (p *Pool) Close() {
	close(p.closed)
	p.helpers.Wait()
}

// Enter says that a goroutine computes, until it calls Leave.
func (p *Pool) Enter() { p.callers.Add(1) }

// Leave ends Enter.
func (p *Pool) Leave() {
	remaining := int(p.callers.Add(-1))
	wasFull := remaining+1 >= p.threads
	if wasFull && p.threads > 1 {
		p.crowdedUntil.Store(int64(time.Since(p.born) + absenceTime))
	}
}

func (p *Pool) isCrowded() bool {
	if until := p.crowdedUntil.Load(); until != 0 {
		if int64(time.Since(p.born)) < until {
			return true
		}
		cleared := p.crowdedUntil.CompareAndSwap(until, 0)
		if !cleared { // another caller has changed it meanwhile
			return true
		}
	}
	return int(p.callers.Load()) >= p.threads
}

func (p *Pool) hasTasks() bool {
	open := p.open.Load()
	return uint32(open>>32) < uint32(open)
}

func (p *Pool) help(id int) {
	for {
		if p.spin() {
			p.work(id)
			continue
		}
		// The helper counts itself before it looks, so that a job which comes in between still wakes it.
		p.asleep.Add(1)
		if !p.hasTasks() {
			select {
			case <-p.wake:
			case <-p.closed:
				return
			}
		}
		p.asleep.Add(-1)
	}
}

// spin reports whether tasks came in time.
func (p *Pool) spin() bool {
	for start := time.Now(); time.Since(start) < spinTime; runtime.Gosched() {
		for range spinsBetweenYields {
			if p.hasTasks() {
				return true
			}
		}
		yieldProcessor()
	}
	return false
}

// work takes tasks until none is left. Neighbouring threads start from opposite ends, so that each tends
// to get the part of a tensor that it wrote in the op before, and still has in its cache.
func (p *Pool) work(id int) {
	for {
		open := p.open.Load()
		first, end := uint32(open>>32), uint32(open)
		if first >= end {
			return
		}
		task := first
		rest := open + 1<<32
		if id%2 == 1 {
			task = end - 1
			rest = open - 1
		}
		taken := p.open.CompareAndSwap(open, rest)
		if taken {
			p.do(id, int(task))
		}
	}
}

func (p *Pool) do(id, task int) {
	defer func() {
		if caught := recover(); caught != nil {
			failure := caught // a copy, so that only a panic allocates
			p.failure.Store(&failure)
		}
		p.finished.Add(1)
	}()
	p.job.Do(p.team.workers[id], task)
}

// Team is one goroutine's use of a Pool, with scratch space of its own for every thread.
type Team struct {
	*Set
	pool    *Pool
	workers []*Worker
	// shared is scratch space that all threads of one routine see.
	shared memory.Buffer
}

// NewTeam makes a Team that runs the kernels of a set.
func NewTeam(pool *Pool, set *Set) *Team {
	t := &Team{Set: set, pool: pool}
	for range pool.threads {
		t.workers = append(t.workers, &Worker{Set: set})
	}
	return t
}

// Threads is the number of threads that a job may get.
func (t *Team) Threads() int { return len(t.workers) }

// Caller is the Worker of the goroutine that owns the Team.
func (t *Team) Caller() *Worker { return t.workers[0] }

// minTaskWork is about 4 µs, in units of one multiply-accumulate. Less is not worth handing to another thread.
const minTaskWork = 150_000

// ElementWork is the work of reading and writing one element.
const ElementWork = 16

// Parts gives the number of tasks that work is worth: 1, or a few for each thread.
func (t *Team) Parts(work int) int {
	const tasksPerThread = 4
	threads := t.Threads()
	parts := min(work/minTaskWork, tasksPerThread*threads)
	if threads <= 1 || parts <= 1 {
		return 1
	}
	return parts - parts%min(threads, parts) // the same number for each thread
}

// Run does a job's tasks, and returns when all are done. If the pool is busy, the caller does them alone.
func (t *Team) Run(tasks int, job Job) {
	p := t.pool
	wantsHelp := tasks > 1 && p.threads > 1 && !p.isCrowded()
	hasPool := wantsHelp && p.busy.CompareAndSwap(false, true)
	if !hasPool {
		for task := range tasks {
			job.Do(t.workers[0], task)
		}
		return
	}
	p.job, p.team = job, t
	p.finished.Store(0)
	p.open.Store(uint64(tasks))
	toWake := min(int(p.asleep.Load()), tasks-1) - len(p.wake)
	for range toWake {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
	p.work(0)
	for spins := 1; p.finished.Load() < int64(tasks); spins++ {
		if spins%spinsBetweenYields == 0 {
			yieldProcessor()
			runtime.Gosched()
		}
	}
	failure := p.failure.Swap(nil)
	p.job, p.team = nil, nil
	p.busy.Store(false)
	if failure != nil {
		panic(*failure)
	}
}

// Share gives the range of items that one of several tasks gets.
func Share(items, tasks, task int) (first, end int) {
	return items * task / tasks, items * (task + 1) / tasks
}

// Worker is one thread's scratch space. The arguments of assembly live here, so that no call allocates.
type Worker struct {
	*Set
	gemmArgs      gemmArgs
	mapArgs       mapArgs
	windowArgs    windowArgs
	transformArgs transformArgs
	gemmSpace
	narrowSpace
	halves   Halves
	numbers  [2]float32
	rows     []int
	operands [maxOperands]Operand
	splats   [maxOperands][maxLanes]float32
	tails    [maxOperands][tailElements]float32
	edge     memory.Buffer
	own      [4]memory.Buffer
	// Scratch is for the callers of this package.
	Scratch [3]memory.Buffer
	// The next Worker on the heap is another thread's.
	_ [memory.Line]byte
}
