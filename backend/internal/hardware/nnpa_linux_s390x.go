package hardware

import (
	"golang.org/x/sys/unix"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

type accelerator struct{}

// detect must come before the first instruction: without the facility that raises SIGILL, which is fatal.
func detect() isa.Executor {
	if auxv, err := unix.Auxv(); err == nil && kernel.HasNNPA(auxv) {
		return accelerator{}
	}
	return nil
}

func (accelerator) Execute(gr0 uint64, block *isa.Block) (isa.ConditionCode, uint64) {
	cc, result := issue(gr0, block)
	return isa.ConditionCode(cc), result
}

// issue executes NNPA once. On condition code 3, isa.Complete calls it again.
func issue(gr0 uint64, block *isa.Block) (cc, result uint64)

// These are issue around instructions that every s390x has, so that the rest can be tested without NNPA.

// rehearseAdding adds 1 to GR0.
func rehearseAdding(gr0 uint64, block *isa.Block) (cc, result uint64)

// rehearseContinuing ends with condition code 3 if the block's continuation flag is set, and else with 0.
func rehearseContinuing(gr0 uint64, block *isa.Block) (cc, result uint64)
