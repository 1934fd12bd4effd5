//go:build !linux || !s390x

package hardware

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"

func detect() isa.Executor { return nil }
