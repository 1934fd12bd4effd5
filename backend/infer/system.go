// Package infer runs nnpackages: on the NNPA accelerator of IBM Z, on its emulation, or on the CPU.
//
//	model, err := infer.Open(ctx, "inception_v3")
//	defer model.Close()
//	x, err := tensor.New(pixels, 1, 299, 299, 3)
//	out, err := model.Run(ctx, x)
package infer

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/emulator"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/tensorflow"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// System is what models share: the threads, the cache, and the accelerator with its limits.
// A process has one that Init and Open use, and may have more from NewSystem.
type System struct {
	config       Config
	set          *kernel.Set
	narrow       *kernel.Narrow // nil in float32
	pool         *kernel.Pool
	hardware     *accelerator
	capabilities isa.Capabilities
	disconnected atomic.Bool
	logger       *slog.Logger
	cache        cache
	tensorFlow   *tensorflow.Pool
	// hostile puts the emulator of each later session into its hostile mode.
	hostile bool
	// busy counts the work that Shutdown must wait for, beside runs.
	busy                sync.WaitGroup
	answered, preloaded func() error

	// mutex guards the rest. Whoever needs the process's lock too takes that first.
	mutex sync.Mutex
	// users counts those who have yet to call Shutdown.
	users  int
	models map[*Model]bool
}

// process holds the System that Init and Open share.
var process struct {
	sync.Mutex
	system *System
}

// Init gives the process's System, and starts it if there is none. Callers with equal settings share it,
// and each calls Shutdown once. Other settings are an error for as long as it runs.
func Init(config Config) (*System, error) {
	process.Lock()
	defer process.Unlock()
	return join(config)
}

// joinAsItIs is Init for whatever settings the process's System has.
func joinAsItIs() (*System, error) {
	process.Lock()
	defer process.Unlock()
	if process.system == nil {
		return join(Config{})
	}
	return join(process.system.config)
}

// join needs the process's lock.
func join(config Config) (*System, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	s := process.system
	if s == nil {
		process.system, err = start(config)
		return process.system, err
	}
	if !reflect.DeepEqual(s.config, config) {
		return nil, fault.Errorf(ErrOption,
			"the system runs with [%v], and cannot change to [%v] until it is shut down", s.config, config)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.users++
	return s, nil
}

// NewSystem starts a System of the caller's own, with its own device, threads and cache.
// It neither needs nor changes the process's. The caller ends it with Shutdown.
func NewSystem(config Config) (*System, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	return start(config)
}

// start makes a System with one user, from resolved settings.
func start(config Config) (*System, error) {
	set, err := kernel.Default()
	if err != nil {
		return nil, fault.Mark(ErrOption, err)
	}
	s := &System{
		config: config,
		set:    set,
		logger: cmp.Or(config.Logger, logging.FromEnvironment(os.Stderr)),
		cache:  cache{stores: map[*store]bool{}},
		users:  1,
		models: map[*Model]bool{},
	}
	if config.Precision == BFloat16 {
		s.narrow = set.BFloat16()
		s.log(slog.LevelInfo, "products are in bfloat16", "instructions", s.narrow.Name())
	}
	s.answered = sync.OnceValue(s.answer)
	s.preloaded = sync.OnceValue(s.preload)
	if err := s.connect(); err != nil {
		return nil, fault.Mark(ErrInternal, err)
	}
	s.pool = kernel.NewPool(config.Threads)
	s.tensorFlow = tensorflow.NewPool(config.Threads, s.logger)
	s.log(slog.LevelInfo, "initialised", "device", config.Device, "threads", config.Threads, "kernels", s.set.Name())
	return s, nil
}

// connect finds the accelerator, if the System uses one, and asks it what it can do.
func (s *System) connect() (err error) {
	switch s.config.Device {
	case Hardware:
		s.hardware, err = findHardware()
		if err != nil {
			return err
		}
		s.capabilities, err = nnpa.Query(s.hardware)
	case Emulator:
		target, _ := machine.Named(cmp.Or(s.config.Emulate, machine.Z17.Name))
		s.capabilities, err = nnpa.Query(emulator.New(isa.Of(target), nil))
	}
	return err
}

func (s *System) log(level slog.Level, message string, attributes ...any) {
	s.logger.Log(context.Background(), level, message, attributes...)
}

// Config gives the settings in force. Its device is Hardware, Emulator or CPU.
func (s *System) Config() Config { return s.config }

// Shutdown ends one caller's use of the System. The last refuses new runs, waits for those under way,
// and frees everything. If ctx ends first, it returns that error, and the rest happens in the background.
func (s *System) Shutdown(ctx context.Context) error {
	wasLast, err := s.leave()
	if !wasLast {
		return err
	}
	s.mutex.Lock()
	models := slices.Collect(maps.Keys(s.models))
	s.mutex.Unlock()
	for _, m := range models {
		m.refuse()
	}
	done := make(chan error, 1)
	go func() { done <- s.free(models) }()
	return await(ctx, done)
}

// leave counts one user less. After the last, no model can be opened.
func (s *System) leave() (wasLast bool, err error) {
	process.Lock()
	defer process.Unlock()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.users == 0 {
		return false, ErrClosed
	}
	s.users--
	if s.users == 0 && process.system == s {
		process.system = nil
	}
	return s.users == 0, nil
}

// free waits for all work under way.
func (s *System) free(models []*Model) error {
	var err error
	for _, m := range models {
		err = errors.Join(err, m.free())
	}
	s.busy.Wait()
	s.tensorFlow.Close()
	s.pool.Close()
	s.log(slog.LevelInfo, "shut down")
	return err
}

// background runs work as a use of the System, and gives up waiting for it when ctx ends.
func (s *System) background(ctx context.Context, work func() error) error {
	s.mutex.Lock()
	if s.users == 0 {
		s.mutex.Unlock()
		return ErrClosed
	}
	done := make(chan error, 1)
	s.busy.Go(func() {
		var err error
		defer func() { done <- err }()
		defer contain(ctx, ErrInternal, &err)
		err = work()
	})
	s.mutex.Unlock()
	return await(ctx, done)
}

// await gives the outcome of some work, or the reason why ctx ended before it.
func await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
