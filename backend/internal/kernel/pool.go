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

// spinTimeInRun takes its place while a run is under way, in which some ops may take one thread for long.
const spinTimeInRun = 3 * time.Millisecond

// spinsBetweenYields take 15 to 30 µs. A thread that yields misses work for about one.
const spinsBetweenYields = 1 << 16

// absenceTime is how long a caller that has left a full pool keeps its thread. In a server it answers its clients,
// and returns with more work; a spinning helper in its place would keep Go from polling the network.
const absenceTime = 10 * time.Millisecond

// Pool is the helper threads of a process. It serves one job at a time, whose caller works too.
type Pool struct {
	threads int
	// lanes has the tasks of each thread. The first is the caller's.
	lanes []lane
	_     [memory.Line]byte

	busy    atomic.Bool
	failure atomic.Pointer[any]
	// callers counts the goroutines that compute.
	// Once there is one for each thread, helpers would only take their time.
	callers atomic.Int32
	// crowdedUntil, if it is not 0, is the time since born until which helpers stay out.
	crowdedUntil atomic.Int64
	born         time.Time

	closed  chan struct{}
	helpers sync.WaitGroup
}

// NewPool starts one helper fewer than threads.
func NewPool(threads int) *Pool {
	threads = max(threads, 1)
	p := &Pool{
		threads: threads,
		lanes:   make([]lane, threads),
		born:    time.Now(),
		closed:  make(chan struct{}),
	}
	for id := 1; id < threads; id++ {
		p.lanes[id].wake = make(chan struct{}, 1)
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

func (p *Pool) help(id int) {
	own := &p.lanes[id]
	for {
		if p.spin(own) {
			p.work(id, p.threads)
			continue
		}
		p.forgetJob()
		// The helper says so before it looks, so that a job which comes in between still wakes it.
		own.isAsleep.Store(true)
		if !own.hasTasks() {
			select {
			case <-own.wake:
			case <-p.closed:
				return
			}
		}
		own.isAsleep.Store(false)
	}
}

// forgetJob lets the collector have the last job's memory. Doing so after each job would move every lane once more.
func (p *Pool) forgetJob() {
	isFree := p.busy.CompareAndSwap(false, true)
	if !isFree {
		return
	}
	for id := range p.lanes {
		p.lanes[id].job = nil
		p.lanes[id].team = nil
	}
	p.busy.Store(false)
}

// spin reports whether tasks came in time.
func (p *Pool) spin(own *lane) bool {
	for start := time.Now(); p.expectsWork(time.Since(start)); runtime.Gosched() {
		for range spinsBetweenYields {
			if own.hasTasks() {
				return true
			}
		}
		yieldProcessor()
	}
	return false
}

// expectsWork reports whether a helper that has had none for some time should go on looking.
func (p *Pool) expectsWork(idle time.Duration) bool {
	return idle < spinTime || idle < spinTimeInRun && p.callers.Load() > 0 && !p.isCrowded()
}

// work does a thread's own tasks, and then what is left in the first lanes.
func (p *Pool) work(id, lanes int) {
	done := p.drain(&p.lanes[id], id, true)
	if id > 0 && done == 1 { // the others have hardly more, and a look would take their lanes out of their caches
		return
	}
	for i := 1; i < lanes; i++ {
		p.drain(&p.lanes[(id+i)%lanes], id, false)
	}
}

// drain does tasks of a lane until it has none, and counts them.
func (p *Pool) drain(l *lane, id int, isOwn bool) (done int32) {
	for {
		task, found := l.take(isOwn)
		if !found {
			break
		}
		p.do(l, id, task)
		done++
	}
	if done > 0 {
		l.unfinished.Add(-done)
	}
	return done
}

func (p *Pool) do(l *lane, id, task int) {
	defer func() {
		if caught := recover(); caught != nil {
			failure := caught // a copy, so that only a panic allocates
			p.failure.Store(&failure)
		}
	}()
	l.job.Do(l.team.workers[id], task)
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
// Each thread starts on the same share of every job, and so tends to get the part of a tensor that is in its cache.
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
	lanes := p.lanes[:min(tasks, p.threads)]
	for id := len(lanes) - 1; id >= 0; id-- { // the helpers' first, since they take longer to start
		first, end := Share(tasks, len(lanes), id)
		lanes[id].offer(t, job, first, end)
	}
	p.work(0, len(lanes))
	for id := range lanes {
		lanes[id].await()
	}
	failure := p.failure.Swap(nil)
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
	stickArgs     stickArgs
	gemmSpace
	narrowSpace
	integerSpace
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
