package importer

import (
	"cmp"
	"strconv"
)

// naming runs one step of a body, and gives its results the names by which TensorFlow would fetch them.
// What lies within a loop or a branch has no one value, and so gets no name.
func (s *scope) naming(step []*vertex, run func()) {
	first := step[0]
	if first.loop == nil && s.calleeOf(first.def) != nil {
		run()
	} else {
		s.Unnamed(run)
	}
	if first.loop != nil {
		step = first.loop.exits
	}
	for _, v := range step {
		s.nameResults(v)
	}
}

func (s *scope) nameResults(v *vertex) {
	o := &s.outcomes[v.order]
	isInBranch := len(s.assumed) > 0 || len(o.guard) > 0 || len(o.sides) > 0
	if o.fault != nil || isInBranch {
		return
	}
	path := s.pathOf(v.def)
	if owner := s.ownNodes[path]; owner != nil && owner != v.def {
		return // the path of this function's node is the name of one of the graph's own
	}
	for i, result := range o.values {
		name := canonical(path + ":" + strconv.Itoa(i))
		_, isPinned := s.request.Set[name]
		computed := cmp.Or(result.tensor, result.unranked)
		if computed != nil && result.variable == nil && !isPinned {
			s.NameTensor(computed, name)
		}
	}
}
