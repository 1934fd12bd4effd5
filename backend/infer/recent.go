package infer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// A model keeps plans, and a session arenas, for this many sets of input shapes.
const (
	keptPlans    = 32
	keptPrograms = 12
)

// recent holds what was made for some input types, the last used first.
type recent[T any] []entry[T]

type entry[T any] struct {
	types []ir.Type
	item  T
}

func (r recent[T]) find(matches func([]ir.Type) bool) (item T, ok bool) {
	for i, e := range r {
		if matches(e.types) {
			copy(r[1:], r[:i])
			r[0] = e
			return e.item, true
		}
	}
	return item, false
}

// add drops the entry that was used longest ago, if there are too many.
func (r *recent[T]) add(types []ir.Type, item T, most int) {
	*r = slices.Insert((*r)[:min(len(*r), most-1)], 0, entry[T]{types, item})
}
