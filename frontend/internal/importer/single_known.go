package importer

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// ImportKnownOp is ImportOp for a model that keeps no ops: one that we lack is an error.
func ImportKnownOp(b compose.Builder, op Op) (results []compose.Result, warnings []string, err error) {
	results, warnings, err = importOp(b, op, Request{})
	return results, warnings, fault.Mark(fault.ErrUnsupported, err)
}
