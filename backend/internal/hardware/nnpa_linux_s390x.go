package hardware

import (
	"golang.org/x/sys/unix"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
)

type accelerator struct{}

// detect must come before the first instruction: without the facility that raises SIGILL, which is fatal.
func detect() isa.Executor {
	if auxv, err := unix.Auxv(); err == nil && hasFacility(auxv) {
		return accelerator{}
	}
	return nil
}

func (accelerator) Execute(gr0 uint64, block *isa.Block) (isa.ConditionCode, uint64) {
	cc, result := issue(gr0, block)
	return isa.ConditionCode(cc), result
}

// issue executes NNPA until it no longer ends with condition code 3.
func issue(gr0 uint64, block *isa.Block) (cc, result uint64)

// rehearse is issue around an instruction that adds 1 to GR0, so that the rest can be tested on any s390x.
func rehearse(gr0 uint64, block *isa.Block) (cc, result uint64)
