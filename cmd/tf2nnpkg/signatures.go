package main

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg"
)

// part is what a summary says of one signature. Its title is "" if the package records no keys.
type part struct {
	title string
	*tf2nnpkg.Summary
}

// partsOf divides a summary by its signatures.
func partsOf(whole *tf2nnpkg.Summary) (parts []part) {
	if len(whole.Signatures) == 0 {
		return []part{{Summary: whole}}
	}
	for _, s := range whole.Signatures {
		parts = append(parts, part{
			title: fmt.Sprintf("signature %q", s.Key),
			Summary: &tf2nnpkg.Summary{
				Target:       whole.Target,
				Inputs:       s.Inputs,
				Outputs:      s.Outputs,
				Ops:          s.Ops,
				NNPAOps:      s.NNPAOps,
				Sizes:        s.Sizes,
				MACs:         s.MACs,
				NNPAShare:    s.NNPAShare,
				Estimate:     s.Estimate,
				Quantization: s.Quantization,
				Calibration:  s.Calibration,
			},
		})
	}
	parts[0].title += ", the default"
	return parts
}

func countOps(s *tf2nnpkg.Summary) (count int) {
	for _, p := range partsOf(s) {
		count += p.Ops
	}
	return count
}

// hasCommonNeeds reports whether a summary says something of other runtimes that none of its parts does.
func hasCommonNeeds(s *tf2nnpkg.Summary) bool {
	return len(s.Signatures) > 0 && len(s.OpsBeyondONE) > 0
}
