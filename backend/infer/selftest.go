package infer

import (
	"context"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
)

// Probe is the result of one NNPA function on known inputs.
type Probe struct {
	Function string `json:"function"`
	// Form tells the probes of one function apart.
	Form string `json:"form"`
	// Error is the relative L2 error against float64.
	Error  float64 `json:"error"`
	Passed bool    `json:"passed"`
	// Fault says why it failed, or is "".
	Fault string `json:"fault,omitempty"`
	// Finding says what the machine does where that is not documented. Such a probe passes with any answer.
	Finding string `json:"finding,omitempty"`
}

// probing runs probes on a driver of their own, so that they are in no run's report and in no model's memory.
func (s *System) probing(pool *kernel.Pool, probe func(*nnpa.Driver)) (err error) {
	defer contain(context.Background(), ErrInternal, &err)
	resources := nnpa.Resources{Team: kernel.NewTeam(pool, s.set), Counts: &device.Counts{}}
	d, err := s.newDriver(s.capabilities, resources)
	if err != nil {
		return err
	}
	defer d.Close()
	probe(d)
	return nil
}

func (s *System) probe(f isa.Function) []nnpa.Probe { return s.probeBy(f, (*nnpa.Driver).SelfTest) }

func (s *System) probeInt8(f isa.Function) []nnpa.Probe {
	return s.probeBy(f, (*nnpa.Driver).SelfTestInt8)
}

// probeBy gives some probes of one function. If they cannot be run, that is a probe that failed.
func (s *System) probeBy(f isa.Function, test func(*nnpa.Driver, isa.Function) []nnpa.Probe) (probes []nnpa.Probe) {
	err := s.probing(s.pool, func(d *nnpa.Driver) { probes = test(d, f) })
	if err != nil {
		return []nnpa.Probe{{Function: f.String(), Fault: err.Error()}}
	}
	return probes
}

var errNothingToTest = fault.Errorf(ErrOption,
	"NNPA is not in use, so there is nothing to test; unset NNPA_DEVICES, or choose another device")

// SelfTest holds each function that NNPA has against a reference.
// On hardware, it stands for the probes of the functions that have not been used yet.
func (s *System) SelfTest(ctx context.Context) ([]Probe, error) {
	if !s.accelerates() {
		return nil, errNothingToTest
	}
	var all []Probe
	err := s.background(ctx, func() error {
		all = s.probeAll()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (s *System) probeAll() (all []Probe) {
	for _, f := range isa.Functions() {
		if !s.capabilities.Has(f) {
			continue
		}
		probes := s.probe(f)
		if s.hardware != nil {
			s.judge(f, func(isa.Function) []nnpa.Probe { return probes })
		}
		if nnpa.HasInt8Form(&s.capabilities, f) && firstFailure(probes) == "" {
			probes = append(probes, s.testInt8(f)...)
		}
		for _, p := range probes {
			all = append(all, Probe(p))
		}
	}
	return all
}

// testInt8 probes the int8 form of a function, and with the first product finds out what is not documented.
func (s *System) testInt8(f isa.Function) []nnpa.Probe {
	probes := s.probeInt8(f)
	if s.hardware != nil {
		s.reach(&s.hardware.int8Forms[f], functionWarning, func() string { return firstFailure(probes) })
	}
	if f == isa.MatMul {
		findings := func(d *nnpa.Driver, _ isa.Function) []nnpa.Probe { return d.Int8Findings() }
		probes = append(probes, s.probeBy(f, findings)...)
	}
	return probes
}

// answer has NNPA compute a product.
func (s *System) answer() error {
	if s.hardware != nil {
		s.vet(isa.MatMul)
	} else if reason := firstFailure(s.probe(isa.MatMul)); reason != "" {
		return fmt.Errorf("in the emulator, %s; %s, and choose the device cpu", reason, reportAdvice)
	}
	s.log(logging.Verbosity(1), "NNPA answered its probe")
	return nil
}
