package main

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// change is one difference that a caller can see.
type change struct {
	// Of is "input", "output" or "signature".
	Of   string `json:"of"`
	Name string `json:"name"`
	// Kind is "added", "removed", "renamed", "moved", "type", "shape" or "scale".
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
	Breaks bool   `json:"breaks"`
	// Signature is the key of the one that has the tensor, or "" for the default.
	Signature string `json:"signature,omitempty"`
}

func (c change) String() string {
	if c.Signature != "" {
		return fmt.Sprintf("%s %q of signature %q %s", c.Of, c.Name, c.Signature, c.Detail)
	}
	return fmt.Sprintf("%s %q %s", c.Of, c.Name, c.Detail)
}

func (r *diffReport) breaksCaller() bool {
	return slices.ContainsFunc(r.Changes, func(c change) bool { return c.Breaks })
}

func interfaceChanges(before, after *ir.Graph) []change {
	changes := []change{}
	changes = append(changes, tensorChanges("input", inputInfos(before), inputInfos(after))...)
	return append(changes, tensorChanges("output", outputInfos(before), outputInfos(after))...)
}

// counterparts gives for each old tensor the index of the new one of its name, or -1.
// If as many names came as went, they are taken for renamed, in order.
func counterparts(before, after []infer.Info) []int {
	names := namesOf(after)
	partners := make([]int, len(before))
	var gone []int
	for i, info := range before {
		partners[i] = -1
		for j, name := range names {
			if name == info.Name && !slices.Contains(partners[:i], j) { // two outputs may have one name
				partners[i] = j
				break
			}
		}
		if partners[i] < 0 {
			gone = append(gone, i)
		}
	}
	come := unpaired(partners, len(after))
	if len(come) == len(gone) {
		for k, i := range gone {
			partners[i] = come[k]
		}
	}
	return partners
}

// unpaired lists those of so many new tensors that are the counterpart of no old one.
func unpaired(partners []int, count int) (indices []int) {
	for j := range count {
		if !slices.Contains(partners, j) {
			indices = append(indices, j)
		}
	}
	return indices
}

// tensorChanges compares the inputs or the outputs. Callers go by name or by position, so both must stay.
func tensorChanges(of string, before, after []infer.Info) (changes []change) {
	note := func(name, kind string, breaks bool, format string, args ...any) {
		detail := fmt.Sprintf(format, args...)
		changes = append(changes, change{Of: of, Name: name, Kind: kind, Detail: detail, Breaks: breaks})
	}
	partners := counterparts(before, after)
	for i, was := range before {
		j := partners[i]
		if j < 0 {
			note(was.Name, "removed", true, "is gone")
			continue
		}
		is := after[j]
		if is.Name != was.Name {
			note(was.Name, "renamed", true, "is renamed to %q", is.Name)
		}
		if j != i {
			note(was.Name, "moved", true, "moved from position %d to %d", i, j)
		}
		switch {
		case is.DType != was.DType:
			note(was.Name, "type", true, "changed from %v to %v", typeOf(was), typeOf(is))
		case is.Scale != was.Scale || is.ZeroPoint != was.ZeroPoint:
			note(was.Name, "type", true, "changed from the scale %v and the zero point %d to %v and %d",
				was.Scale, was.ZeroPoint, is.Scale, is.ZeroPoint)
		case slices.Equal(is.Shape, was.Shape):
		case typeOf(is).Covers(typeOf(was)):
			note(was.Name, "shape", false, "widened from %v to %v", typeOf(was), typeOf(is))
		case typeOf(was).Covers(typeOf(is)):
			note(was.Name, "shape", true, "narrowed from %v to %v", typeOf(was), typeOf(is))
		default:
			note(was.Name, "shape", true, "changed from %v to %v", typeOf(was), typeOf(is))
		}
	}
	for _, j := range unpaired(partners, len(after)) {
		note(after[j].Name, "added", of == "input", "is new, and is %v", typeOf(after[j]))
	}
	return changes
}
