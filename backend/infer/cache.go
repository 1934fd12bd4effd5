package infer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/cpu"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/engine"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// cache holds what was prepared for each package: plans by input shapes, and weights in each device's form.
type cache struct {
	mutex  sync.Mutex
	stores map[*store]bool

	bytes, clock            atomic.Int64
	hits, misses, evictions atomic.Int64
}

// store is one package, which all Models that opened the same bytes share.
type store struct {
	// sources has one for each signature, the default first.
	sources []*source
	// users is guarded by the cache's mutex.
	users int

	// use is held for reading by each run, and for writing to take away what runs use.
	use     sync.RWMutex
	weights *device.Weights

	planCount, planBytes atomic.Int64
	// counted is the store's part of the cache's bytes.
	counted, lastUsed atomic.Int64
}

// source is one signature of a package.
type source struct {
	*store
	pkg          *frontend.Placed
	capabilities isa.Capabilities
	routes       map[*ops.Definition]ir.Device
	kernels      map[*ops.Definition]Kernel
	// graph is the one to plan.
	graph *ir.Graph
	// narrowing is nil in float32.
	narrowing *cpu.Narrowing
	// rows gives nil for a model that does not keep its rows apart.
	rows func() *rowAxes

	// mutex guards the warnings, the sessions, and the plans: without NNPA, and with it.
	mutex    sync.Mutex
	warnings []string
	sessions map[*Session]bool
	plans    map[bool]*recent[*engine.Plan]
}

// share gives the store that has the same package already, and else takes the new one in.
func (c *cache) share(fresh *store) *store {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	st := fresh
	for known := range c.stores {
		if known.sources[0].pkg.Same(fresh.sources[0].pkg) {
			st = known
		}
	}
	c.stores[st] = true
	st.users++
	return st
}

// release frees a store with its last user.
func (c *cache) release(st *store) error {
	c.mutex.Lock()
	st.users--
	if st.users > 0 {
		c.mutex.Unlock()
		return nil
	}
	delete(c.stores, st)
	c.mutex.Unlock()
	st.use.Lock()
	defer st.use.Unlock()
	c.empty(st)
	return st.sources[0].pkg.Close()
}

func (c *cache) all() []*store {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Collect(maps.Keys(c.stores))
}

// empty drops all that was prepared for a store. The caller holds its use for writing.
func (c *cache) empty(st *store) {
	for _, src := range st.sources {
		src.dropPlans()
	}
	st.weights.Free()
	st.planCount.Store(0)
	st.planBytes.Store(0)
	c.bytes.Add(-st.counted.Swap(0))
}

func (src *source) dropPlans() {
	src.mutex.Lock()
	defer src.mutex.Unlock()
	for s := range src.sessions {
		s.programs = nil
		s.checking.twin = nil
		s.machine.Budget.Used = 0
		if s.driver != nil {
			s.driver.Shrink()
		}
	}
	clear(src.plans)
}

// disconnect takes NNPA from the sessions of a source.
func (src *source) disconnect() {
	src.mutex.Lock()
	defer src.mutex.Unlock()
	for session := range src.sessions {
		session.disconnect()
	}
}

// account notes a use of a store, and what it has grown by. The caller holds its use for reading.
func (c *cache) account(st *store) {
	st.lastUsed.Store(c.clock.Add(1))
	size := st.planBytes.Load() + st.weights.Bytes()
	if size != st.counted.Load() {
		c.bytes.Add(size - st.counted.Swap(size))
	}
}

// trim empties the idle stores that were used longest ago, until the cache is within its bound.
// The one in use stays if it has no more plans than signatures, since its next runs would fill it again.
func (s *System) trim(current *store) {
	c := &s.cache
	if c.bytes.Load() <= s.config.CacheBytes {
		return
	}
	stores := c.all()
	slices.SortFunc(stores, func(a, b *store) int { return cmp.Compare(a.lastUsed.Load(), b.lastUsed.Load()) })
	for _, st := range stores {
		if c.bytes.Load() <= s.config.CacheBytes {
			return
		}
		if st != current || st.planCount.Load() > int64(len(st.sources)) {
			s.evict(st)
		}
	}
}

// evict empties a store, unless it is empty or a run is using it.
func (s *System) evict(st *store) {
	size := st.counted.Load()
	if size <= 0 {
		return
	}
	isIdle := st.use.TryLock()
	if !isIdle {
		return
	}
	s.cache.empty(st)
	st.use.Unlock()
	s.cache.evictions.Add(1)
	s.log(logging.Verbosity(1), "evicted a package's plans and weights", "bytes", size)
}

// plan gives the plan for the types of some inputs, and makes it once however many ask.
func (c *cache) plan(
	ctx context.Context, src *source, types []ir.Type, devices engine.Devices,
) (_ *engine.Plan, made bool, err error) {
	src.mutex.Lock()
	defer src.mutex.Unlock()
	accelerated := devices.NNPA != nil
	if src.plans[accelerated] == nil {
		src.plans[accelerated] = new(recent[*engine.Plan])
	}
	plans := src.plans[accelerated]
	plan, found := plans.find(func(known []ir.Type) bool { return slices.EqualFunc(known, types, ir.Type.Admits) })
	if found {
		c.hits.Add(1)
		return plan, false, nil
	}
	c.misses.Add(1)
	plan, err = engine.NewPlan(ctx, src.graph, types, devices)
	if err != nil {
		return nil, false, err
	}
	if len(*plans) == keptPlans {
		src.planBytes.Add(-plans.dropOldest().Bytes())
	}
	plans.add(types, plan, keptPlans)
	src.planCount.Add(1)
	src.planBytes.Add(plan.Bytes())
	return plan, true, nil
}

// Stats is the state of a System's cache.
type Stats struct {
	// Models counts the open ones, and Packages the different packages among them.
	Models, Packages int
	// A miss makes a plan for a package, a device and some input shapes. Every other run is a hit.
	CacheHits, CacheMisses int64
	// CacheEvictions counts the times that a package's plans and weights were dropped to make room.
	CacheEvictions int64
	CacheBytes     int64
}

// Stats gives the counts so far.
func (s *System) Stats() Stats {
	s.mutex.Lock()
	models := len(s.models)
	s.mutex.Unlock()
	return Stats{
		Models:         models,
		Packages:       len(s.cache.all()),
		CacheHits:      s.cache.hits.Load(),
		CacheMisses:    s.cache.misses.Load(),
		CacheEvictions: s.cache.evictions.Load(),
		CacheBytes:     s.cache.bytes.Load(),
	}
}
