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
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/emulator"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/hardware"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Device says where the ops that were placed on NNPA run.
type Device string

// The devices. NNPA_DEVICES=0 makes the zero Device the CPU; otherwise that is Auto.
const (
	// Auto is the accelerator where there is one, and else the CPU.
	Auto Device = "auto"
	// NNPA is the accelerator where there is one, and else its emulation.
	NNPA     Device = "nnpa"
	Hardware Device = "hardware"
	Emulator Device = "emulator"
	CPU      Device = "cpu"
)

// Config sets up a System. Its zero value is ready to use.
type Config struct {
	Device Device
	// Threads is by default the number of CPUs that the process may use.
	Threads int
	// MaxMemory bounds, in bytes, the tensors of one session, and the prepared weights of one model. It is 8 GiB by default.
	MaxMemory int64
}

// ErrClosed reports the use of a Model, a Session or a System that has been closed.
var ErrClosed = errors.New("the model, its session or its system has been closed")

const maxThreads = 1024

// System is what all models of a process share: the threads, and the accelerator with its limits.
type System struct {
	config       Config
	set          *kernel.Set
	pool         *kernel.Pool
	hardware     isa.Executor
	capabilities isa.Capabilities

	// These are guarded by the process's lock.
	users  int
	models map[*Model]bool
}

var process struct {
	sync.Mutex
	system *System
}

// environment reads NNPA_DEVICES once.
var environment = sync.OnceValues(func() (enabled bool, err error) {
	switch value := os.Getenv("NNPA_DEVICES"); strings.TrimSpace(value) {
	case "", "1":
		return true, nil
	case "0":
		return false, nil
	default:
		return false, fmt.Errorf("NNPA_DEVICES is %q, and must be 0 (the CPU alone) or 1", value)
	}
})

// DefaultDevice gives preferred, or CPU if the environment variable NNPA_DEVICES is 0.
func DefaultDevice(preferred Device) (Device, error) {
	if enabled, err := environment(); !enabled {
		return CPU, err
	}
	return preferred, nil
}

// resolved fills in the defaults, and makes the device one of Hardware, Emulator and CPU.
func (c Config) resolved() (_ Config, err error) {
	if c.Device == "" {
		if c.Device, err = DefaultDevice(Auto); err != nil {
			return c, err
		}
	}
	_, absent := hardware.Open()
	switch c.Device {
	case Auto, NNPA, Hardware:
		if absent == nil {
			c.Device = Hardware
		} else if c.Device == Hardware {
			return c, fmt.Errorf("%w; choose the device emulator or cpu", absent)
		} else {
			c.Device = map[Device]Device{Auto: CPU, NNPA: Emulator}[c.Device]
		}
	case Emulator, CPU:
	default:
		return c, fmt.Errorf("%q is not a device; the devices are nnpa, auto, hardware, emulator and cpu", c.Device)
	}
	if c.Threads < 0 || c.Threads > maxThreads || c.MaxMemory < 0 {
		return c, fmt.Errorf("the threads must be from 1 to %d, and the memory positive", maxThreads)
	}
	c.Threads, c.MaxMemory = cmp.Or(c.Threads, runtime.GOMAXPROCS(0)), cmp.Or(c.MaxMemory, limits.RunBytes)
	return c, nil
}

// Init gives the process's System, and starts it if there is none. Callers with equal settings share it,
// and each calls Shutdown once. Other settings are an error for as long as it runs.
func Init(config Config) (*System, error) {
	process.Lock()
	defer process.Unlock()
	return join(config)
}

func join(config Config) (*System, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	if process.system == nil {
		if process.system, err = start(config); err != nil {
			return nil, err
		}
	}
	if s := process.system; s.config != config {
		return nil, fmt.Errorf("the system runs with %+v, and cannot change to %+v until it is shut down", s.config, config)
	}
	process.system.users++
	return process.system, nil
}

func start(config Config) (_ *System, err error) {
	s := &System{config: config, models: map[*Model]bool{}}
	if s.set, err = kernel.Default(); err != nil {
		return nil, err
	}
	switch config.Device {
	case Hardware:
		if s.hardware, err = hardware.Open(); err == nil {
			s.capabilities, err = nnpa.Query(s.hardware)
		}
	case Emulator:
		s.capabilities, err = nnpa.Query(emulator.New(isa.Z16(machine.Z16.MaxSize[0]), nil))
	}
	if err != nil {
		return nil, err
	}
	s.pool = kernel.NewPool(config.Threads)
	return s, nil
}

// Config gives the settings in force. Its device is Hardware, Emulator or CPU.
func (s *System) Config() Config { return s.config }

// Shutdown ends one caller's use of the System. The last refuses new runs, waits for those under way, and frees everything.
// If ctx ends first, it returns that error, and the rest happens in the background.
func (s *System) Shutdown(ctx context.Context) error {
	process.Lock()
	if s.users == 0 {
		process.Unlock()
		return ErrClosed
	}
	if s.users--; s.users > 0 {
		process.Unlock()
		return nil
	}
	process.system = nil
	models := slices.Collect(maps.Keys(s.models))
	process.Unlock()

	done := make(chan error, 1)
	for _, m := range models {
		m.refuse()
	}
	go func() {
		var err error
		for _, m := range models {
			err = errors.Join(err, m.free())
		}
		s.pool.Close()
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
