package infer

import (
	"context"
	"log/slog"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/emulator"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// PhysicalDevice is one entry of the topology.
type PhysicalDevice struct {
	// Name is as TensorFlow spells it: /physical_device:NNPA:0.
	Name string `json:"name"`
	// Kind is the CPU's set of kernels, or the machine that an NNPA answers as: z16 or z17.
	Kind     string `json:"kind"`
	Emulated bool   `json:"emulated"`
	Threads  int    `json:"threads,omitempty"`
	// Functions lists those that NNPA has, but for the ones in Withheld.
	Functions []string `json:"functions,omitempty"`
	// Withheld has the functions that failed a probe, each with the reason. Their ops run on the CPU.
	Withheld map[string]string `json:"withheld,omitempty"`
	// The rest is NNPA's answer to its query. MaxSizes has the outermost of its four dimensions first.
	MaxSizes       []int  `json:"max_sizes,omitempty"`
	MaxTensorBytes uint64 `json:"max_tensor_bytes,omitempty"`
}

// Topology lists the CPU, and NNPA if it is in use. It issues no instruction, so it knows only of the probes so far:
// a function is probed before its first use on hardware, and SelfTest probes them all.
func (s *System) Topology() []PhysicalDevice {
	devices := []PhysicalDevice{{Name: "/physical_device:CPU:0", Kind: s.set.Name(), Threads: s.config.Threads}}
	if !s.accelerates() {
		return devices
	}
	target := nnpa.Target(s.capabilities)
	d := PhysicalDevice{
		Name:           "/physical_device:NNPA:0",
		Kind:           target.Name,
		Emulated:       s.hardware == nil,
		MaxSizes:       target.MaxSize[:],
		MaxTensorBytes: s.capabilities.MaxBytes(),
	}
	for _, f := range isa.Functions() {
		if !s.capabilities.Has(f) {
			continue
		}
		d.list(f.String(), s.withheld(f))
		if s.hardware != nil && s.hardware.int8Forms[f].soFar() != "" {
			d.list(f.String()+" in int8", s.hardware.int8Forms[f].soFar())
		}
	}
	return append(devices, d)
}

// list adds a function, which is withheld if there is a reason.
func (d *PhysicalDevice) list(function, reason string) {
	if reason == "" {
		d.Functions = append(d.Functions, function)
		return
	}
	if d.Withheld == nil {
		d.Withheld = map[string]string{}
	}
	d.Withheld[function] = reason
}

func (s *System) accelerates() bool { return s.config.Device != CPU && !s.disconnected.Load() }

// capabilitiesFor gives the machine that runs a package with a target.
func (s *System) capabilitiesFor(name string) isa.Capabilities {
	if s.hardware != nil || s.config.Emulate != "" {
		return s.capabilities
	}
	if target, ok := machine.Named(name); ok {
		return isa.Of(target)
	}
	return isa.Of(machine.Z16)
}

// instructionVerbosity is the verbosity from which the log has each of NNPA's instructions.
const instructionVerbosity = 4

func (s *System) newDriver(capabilities isa.Capabilities, r nnpa.Resources) (*nnpa.Driver, error) {
	if s.logger.Enabled(context.Background(), logging.Verbosity(instructionVerbosity)) {
		r.Trace = s.logger
	}
	if s.hardware != nil {
		r.Vet = s.vet
		r.VetInt8 = s.vetInt8
		return nnpa.New(s.hardware, capabilities, r)
	}
	executor := emulator.New(capabilities, r.Team)
	executor.Hostile = s.hostile
	return nnpa.New(executor, capabilities, r)
}

// Disconnect waits for NNPA's work and frees its sticks. Models go on, on the CPU, until the System is shut down.
// If ctx ends first, it returns that error, and the rest happens in the background.
func (s *System) Disconnect(ctx context.Context) error {
	return s.background(ctx, func() error {
		s.disconnected.Store(true)
		if s.config.Device == CPU {
			return nil
		}
		for _, st := range s.cache.all() {
			st.use.Lock()
			s.cache.empty(st)
			for _, src := range st.sources {
				src.disconnect()
			}
			st.use.Unlock()
		}
		s.log(slog.LevelInfo, "disconnected from NNPA")
		return nil
	})
}
