package infer

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/hardware"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
)

// accelerator is the hardware, with what its probes have shown. It lasts as long as the process, and so outlives
// a System: a program that opens and closes models would otherwise probe each time.
type accelerator struct {
	isa.Executor
	// If conversions fail, every function is withheld.
	conversions verdict
	functions   [math.MaxUint8 + 1]verdict
	// int8Forms are judged apart, so that a fault in one leaves the function its 16 bits.
	int8Forms [math.MaxUint8 + 1]verdict
}

// findHardware gives the process's accelerator. Tests put a machine of their own in its place.
var findHardware = sync.OnceValues(func() (*accelerator, error) {
	executor, err := hardware.Open()
	if err != nil {
		return nil, err
	}
	return &accelerator{Executor: executor}, nil
})

// What the user is told when a probe fails.
const (
	conversionWarning = "NNPA cannot be trusted, so all ops stay on the CPU"
	functionWarning   = "a function of NNPA cannot be trusted, so its ops stay on the CPU"
	reportAdvice      = "please report the output of `nnrun selftest`"
)

// verdict is reached once. Those who need it meanwhile wait.
type verdict struct {
	once sync.Once
	// failure holds a string.
	failure atomic.Value
}

// soFar says why the probe failed. It gives "" if that passed, or has not ended.
func (v *verdict) soFar() string {
	failure, _ := v.failure.Load().(string)
	return failure
}

// reach gives a verdict, and runs its probe if nobody has.
func (s *System) reach(v *verdict, warning string, probe func() (failure string)) string {
	v.once.Do(func() {
		failure := probe()
		v.failure.Store(failure)
		if failure != "" {
			// Only errors are logged by default, and a program that has no report must hear of this too.
			s.log(slog.LevelError, warning, "reason", failure, "advice", reportAdvice)
		}
	})
	return v.soFar()
}

// vet says why a function of the hardware must not be used, or gives "". The first to ask waits for its probes.
func (s *System) vet(f isa.Function) string {
	if !s.capabilities.Has(f) {
		return fmt.Sprintf("this machine lacks the function %v", f)
	}
	return s.judge(f, s.probe)
}

// vetInt8 is vet for the int8 form of a function that has passed.
func (s *System) vetInt8(f isa.Function) string {
	return s.reach(&s.hardware.int8Forms[f], functionWarning, func() string { return firstFailure(s.probeInt8(f)) })
}

// judge is vet, with the probes from elsewhere.
func (s *System) judge(f isa.Function, probe func(isa.Function) []nnpa.Probe) string {
	failure := s.reach(&s.hardware.conversions, conversionWarning, s.conversionFailure)
	if failure != "" {
		return failure
	}
	return s.reach(&s.hardware.functions[f], functionWarning, func() string { return firstFailure(probe(f)) })
}

// withheld is vet by the probes so far.
func (s *System) withheld(f isa.Function) string {
	if s.hardware == nil {
		return ""
	}
	return cmp.Or(s.hardware.conversions.soFar(), s.hardware.functions[f].soFar())
}

func (s *System) conversionFailure() string {
	const failed = "the conversion to and from DLFLOAT16 failed its probe: "
	var probe nnpa.Probe
	err := s.probing(s.pool, func(d *nnpa.Driver) { probe = d.ProbeConversions() })
	switch {
	case err != nil:
		return failed + err.Error()
	case !probe.Passed:
		return failed + probe.Fault
	}
	return ""
}

// firstFailure describes the first probe that failed, or gives "".
func firstFailure(probes []nnpa.Probe) string {
	for _, p := range probes {
		switch {
		case p.Passed:
		case p.Form == "":
			return fmt.Sprintf("%s failed its probe: %s", p.Function, p.Fault)
		default:
			return fmt.Sprintf("%s failed its probe (%s): %s", p.Function, p.Form, p.Fault)
		}
	}
	return ""
}
