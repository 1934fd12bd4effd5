// Package hardware issues the NNPA instruction on IBM Z. None of it has run on such a machine: see docs/nnpa.md.
package hardware

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// ErrAbsent reports a host without the accelerator.
var ErrAbsent = fault.Errorf(fault.ErrOption,
	"this machine has no NNPA accelerator, which needs Linux on IBM z16 or later")

// Open gives the accelerator, or ErrAbsent. Any number of goroutines may use it, each with its own block.
func Open() (isa.Executor, error) {
	if executor := detect(); executor != nil {
		return executor, nil
	}
	return nil, ErrAbsent
}
