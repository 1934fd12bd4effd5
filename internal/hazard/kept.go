package hazard

import (
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// These are the reasons for float32 that a graph does not show. Packages store them, so they must not be reworded.
const (
	// Named is the reason of a node that the user keeps on the CPU.
	Named = "--keep-on-cpu names it"
	// Checking is that of a node that only decides whether a run fails.
	Checking = "it is part of a check, which 16 bits could change"
	// Measured is a part of every reason that calibration gives.
	Measured = "calibration"
)

// IsKept reports whether the compiler kept a node in float32 for one of those reasons.
func IsKept(node *ir.Node) bool {
	return node.Reason == Named || node.Reason == Checking || strings.Contains(node.Reason, Measured)
}
