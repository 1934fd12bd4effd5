package infer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Timing is the time of one piece of work on one core.
type Timing struct {
	// Work is a function of NNPA, or else the CPU's "to sticks", "from sticks" or "GEMM".
	Work string `json:"work"`
	// Size has the dimensions of its first operand, and of the second if they differ.
	Size string `json:"size"`
	// Emulated says that the time is the emulator's, which says nothing of IBM Z.
	Emulated bool `json:"emulated"`
	// Measured is the least of a few runs. Expected is the cost model's, or 0 if that has none. Both are microseconds.
	Measured float64 `json:"measured_us"`
	Expected float64 `json:"expected_us,omitzero"`
	// Fault says why it was not timed, or is "".
	Fault string `json:"fault,omitempty"`
}

// Timings times NNPA's functions, the conversions and the CPU's matrix product, each at a few sizes.
// Call SelfTest first: a function that has failed its probe on hardware is left out.
func (s *System) Timings(ctx context.Context) ([]Timing, error) {
	if !s.accelerates() {
		return nil, errNothingToTest
	}
	var timings []nnpa.Timing
	err := s.background(ctx, func() (err error) {
		timings, err = s.timeAll()
		return err
	})
	if err != nil {
		return nil, err
	}
	var all []Timing
	for _, t := range timings {
		all = append(all, Timing{
			Work:     t.Work,
			Size:     t.Size,
			Emulated: t.Device == ir.NNPA && s.hardware == nil,
			Measured: float64(t.Measured) / float64(time.Microsecond),
			Expected: float64(t.Expected) / float64(time.Microsecond),
			Fault:    t.Fault,
		})
	}
	return all, nil
}

func (s *System) timeAll() (timings []nnpa.Timing, err error) {
	functions := slices.DeleteFunc(isa.Functions(), func(f isa.Function) bool {
		return !s.capabilities.Has(f) || s.withheld(f) != ""
	})
	oneCore := kernel.NewPool(1)
	defer oneCore.Close()
	failure := s.probing(oneCore, func(d *nnpa.Driver) { timings, err = d.Timings(functions, s.hardware == nil) })
	return timings, cmp.Or(failure, err)
}

// Conversions says in words which code converts tensors for NNPA: the instructions that are made for it, or why not.
func (s *System) Conversions() string { return s.set.Conversions() }
