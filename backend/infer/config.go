package infer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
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
	// Precision is Float32 by default.
	Precision Precision
	// Threads is by default the number of CPUs that the process may use.
	Threads int
	// MaxMemory bounds, in bytes, the tensors of one session, and the prepared weights of one model.
	// It is 8 GiB by default.
	MaxMemory int64
	// CacheBytes bounds the plans and prepared weights of all models together. It is 4 GiB by default.
	CacheBytes int64
	// StartupTimeout is how long Wait gives NNPA to answer. It is 30 seconds by default.
	StartupTimeout time.Duration
	// Emulate makes the emulator a "z16" or a "z17". By default it is the machine that each package targets.
	Emulate string
	// NoAccuracyCheck trusts NNPA with a package that was never calibrated. By default the first real input of such a
	// package is also run in float32, and if the results are far apart the model stays in float32, with a warning.
	NoAccuracyCheck bool
	// Handlers run the ops that the compiler kept as they were, because it lacks them.
	Handlers []Handler
	// Preload lists packages that Wait opens and prepares, so that opening them later is a hit in the cache.
	Preload []string
	// Logger is by default one that writes to stderr, as TF_CPP_MIN_LOG_LEVEL and TF_CPP_MAX_VLOG_LEVEL ask.
	Logger *slog.Logger
}

func (c Config) String() string {
	return fmt.Sprintf(
		"device %s, precision %s, %d threads, %d bytes of memory and %d of cache, startup timeout %v, "+
			"emulating %q, accuracy check %t, %d handlers, preloads %q, logger %p",
		c.Device, c.Precision, c.Threads, c.MaxMemory, c.CacheBytes, c.StartupTimeout,
		c.Emulate, !c.NoAccuracyCheck, len(c.Handlers), c.Preload, c.Logger)
}

const (
	maxThreads            = 1024
	defaultCacheBytes     = 4 << 30
	defaultStartupTimeout = 30 * time.Second
)

// environment reads NNPA_DEVICES once.
var environment = sync.OnceValues(func() (enabled bool, err error) {
	value := os.Getenv("NNPA_DEVICES")
	switch strings.TrimSpace(value) {
	case "", "1":
		return true, nil
	case "0":
		return false, nil
	}
	return false, fault.Errorf(ErrOption, "NNPA_DEVICES is %q, and must be 0 (the CPU alone) or 1", value)
})

// DefaultDevice gives preferred, or CPU if the environment variable NNPA_DEVICES is 0.
func DefaultDevice(preferred Device) (Device, error) {
	enabled, err := environment()
	if !enabled {
		return CPU, err
	}
	return preferred, nil
}

// resolved checks the settings, fills in the defaults, and makes the device one of Hardware, Emulator and CPU.
func (c Config) resolved() (_ Config, err error) {
	c.Device, err = c.Device.resolved()
	if err == nil {
		c.Precision, err = c.Precision.resolved()
	}
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return c, fault.Mark(ErrOption, err)
	}
	c.Threads = cmp.Or(c.Threads, runtime.GOMAXPROCS(0))
	c.MaxMemory = cmp.Or(c.MaxMemory, limits.RunBytes)
	c.CacheBytes = cmp.Or(c.CacheBytes, defaultCacheBytes)
	c.StartupTimeout = cmp.Or(c.StartupTimeout, defaultStartupTimeout)
	return c, nil
}

func (c Config) check() error {
	_, isMachine := machine.Named(c.Emulate)
	switch {
	case c.Threads < 0 || c.Threads > maxThreads || c.MaxMemory < 0:
		return fmt.Errorf("the threads must be from 1 to %d, and the memory positive", maxThreads)
	case c.CacheBytes < 0 || c.StartupTimeout < 0:
		return errors.New("the cache's size and the startup timeout must be positive")
	case c.Emulate != "" && !isMachine:
		return fmt.Errorf("%q is not a machine to emulate; the machines are z16 and z17", c.Emulate)
	}
	return nil
}

// resolved gives Hardware, Emulator or CPU.
func (d Device) resolved() (Device, error) {
	switch d {
	case "":
		preferred, err := DefaultDevice(Auto)
		if err != nil {
			return d, err
		}
		return preferred.resolved()
	case Auto:
		return hardwareOr(CPU), nil
	case NNPA:
		return hardwareOr(Emulator), nil
	case Hardware:
		_, err := findHardware()
		if err != nil {
			return d, fmt.Errorf("%w; choose the device emulator or cpu", err)
		}
		return d, nil
	case Emulator, CPU:
		return d, nil
	}
	return d, fmt.Errorf("%q is not a device; the devices are nnpa, auto, hardware, emulator and cpu", d)
}

// hardwareOr gives Hardware if this machine has the accelerator.
func hardwareOr(otherwise Device) Device {
	if _, err := findHardware(); err != nil {
		return otherwise
	}
	return Hardware
}
