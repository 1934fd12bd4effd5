package infer

import (
	"cmp"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/cpu"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hazard"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Precision is that of the operands of the CPU's matrix products and convolutions. Sums are always float32.
type Precision string

// The precisions. The zero Precision is Float32.
const (
	Float32 Precision = "float32"
	// BFloat16 is faster, and rounds operands to 8 bits. On a CPU without instructions for it, it means Float32:
	// System.Config says which is in use.
	BFloat16 Precision = "bfloat16"
)

// resolved gives the precision that this CPU will use.
func (p Precision) resolved() (Precision, error) {
	switch cmp.Or(p, Float32) {
	case Float32:
		return Float32, nil
	case BFloat16:
		set, err := kernel.Default()
		if err != nil || set.BFloat16() == nil {
			return Float32, err
		}
		return BFloat16, nil
	}
	return p, fmt.Errorf("%q is not a precision; the precisions are float32 and bfloat16", p)
}

// narrowingFor gives nil if a graph's products are all to be in float32.
func (s *System) narrowingFor(g *ir.Graph) *cpu.Narrowing {
	if s.narrow == nil {
		return nil
	}
	// A package for the CPU alone has not been searched for hazards.
	hazards := hazard.Find(g)
	kept := map[string]bool{}
	ops.Walk(g, func(node *ir.Node) {
		if cpu.IsProduct(node) && (hazards[node] != "" || hazard.IsKept(node)) {
			for _, name := range cpu.NamesOf(node) {
				kept[name] = true
			}
		}
	})
	return &cpu.Narrowing{Narrow: s.narrow, Kept: kept}
}

// float32CPU gives the Session's CPU, without narrow operands.
func (s *Session) float32CPU() device.Processor {
	processor, isCPU := s.machine.CPU.(*cpu.Device)
	if !isCPU || processor.Narrowing == nil {
		return s.machine.CPU
	}
	return &cpu.Device{Team: processor.Team, Weights: processor.Weights}
}

// inFloat32 gives a Session that rounds nothing to 16 bits, and shares this one's memory and counts.
func (s *Session) inFloat32() *Session { return s.withoutNNPA(s.float32CPU(), s.machine.Budget) }

// mayRound reports whether the Session may compute a node in 16 bits.
func (s *Session) mayRound(node *ir.Node) bool {
	if s.driver != nil && node.Device == ir.NNPA {
		return true
	}
	return s.model.narrowing != nil && cpu.IsProduct(node) && !s.model.narrowing.Keeps(node)
}
