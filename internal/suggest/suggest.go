// Package suggest finds what a user may have meant by a name.
package suggest

import (
	"fmt"
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Distances between longer names would take too long to compute.
const maxLength = 256

// Hint gives ` (did you mean "x"?)`, or nothing if no name is close.
func Hint(wrong string, names iter.Seq[string]) string {
	lower := strings.ToLower(wrong)
	best, bestDistance := "", min(max(len(wrong)/3, 2), 8)
	for name := range names {
		distance := max(len(name)-len(wrong), len(wrong)-len(name))
		switch candidate := strings.ToLower(name); {
		case strings.HasSuffix(candidate, "/"+lower), strings.HasSuffix(lower, "/"+candidate):
			distance = 1
		case distance > bestDistance || len(wrong) > maxLength:
			continue
		default:
			distance = levenshtein.ComputeDistance(lower, candidate)
		}
		if distance < bestDistance || distance == bestDistance && (best == "" || name < best) {
			best, bestDistance = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}
