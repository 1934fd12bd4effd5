package importer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// A loop whose turns can be counted when compiling is unrolled, within these bounds. Its shapes are then
// static, its lists vanish, and passes see its recurrent cells as a sequence.
const (
	maxUnrolledTurns = 256
	maxUnrolledNodes = 50_000
)

// turn imports one turn of a loop: whether it runs, and what it makes of the state.
type turn func(state []value) (condition value, next []value)

// loopMemory keeps what was learnt of a loop, so that loops within loops are not worked out again on each visit.
type loopMemory struct {
	tooLong bool
	// forms has an entry for each value that the loop changes.
	forms map[int]form
}

func (im *importer) loop(at *vertex, initial []value, run turn) (final []value) {
	initial = slices.Clone(initial)
	for i := range initial {
		initial[i].unranked = nil // a turn may change it, so only its fault goes round
	}
	if im.loops[at] == nil {
		im.loops[at] = &loopMemory{forms: map[int]form{}}
	}
	memory := im.loops[at]
	im.nested(func() {
		if !memory.tooLong {
			final, memory.tooLong = im.unroll(initial, run)
		}
		if memory.tooLong {
			final = im.roll(at, memory, initial, run)
		}
	})
	return final
}

func (im *importer) unroll(state []value, run turn) (final []value, tooLong bool) {
	if im.unrollUntil == 0 {
		im.unrollUntil = im.visited + maxUnrolledNodes
		defer func() { im.unrollUntil = 0 }()
	}
	for turns := 0; turns <= maxUnrolledTurns && im.visited < im.unrollUntil; turns++ {
		condition, next := run(state)
		switch predicate := im.predicate(condition); {
		case !predicate.IsConstant():
			return nil, true
		case build.IsAll(predicate, 0):
			return im.withElementsOf(state, next), false
		}
		state = next
	}
	return nil, true
}

// withElementsOf tells lists that were never written what a turn would have put in them.
func (im *importer) withElementsOf(state, next []value) []value {
	state = slices.Clone(state)
	for i, v := range state {
		if v.list != nil && next[i].list != nil && formOf(v).unwritten() && !formOf(next[i]).unwritten() {
			f := formOf(v).join(formOf(next[i]))
			state[i], _ = im.unflatten(v, f, im.flatten(v, f))
		}
	}
	return state
}

// roll makes a While. It assumes that a turn changes nothing, and imports it again for as long as that proves wrong.
func (im *importer) roll(at *vertex, memory *loopMemory, initial []value, run turn) []value {
	initial = slices.Clone(initial)
	forms := map[int]form{}
	for i, remembered := range memory.forms {
		if i < len(initial) && initial[i].fault == nil {
			forms[i] = formOf(initial[i])
			// The same function may be called with other types elsewhere.
			_ = build.Try(func() { forms[i] = forms[i].join(remembered) })
		}
	}
	for {
		var entering, parameters []*ir.Value
		im.Origin.Sources = []string{at.def.GetName()}
		state := slices.Clone(initial)
		changing := changed(forms, len(state))
		for _, i := range changing {
			entering = append(entering, im.flatten(initial[i], forms[i])...)
		}
		first := len(im.Nodes)
		for _, i := range changing {
			fresh := forms[i].parameters()
			parameters = append(parameters, fresh...)
			state[i], _ = im.unflatten(initial[i], forms[i], fresh)
		}
		condition, next := run(state)
		if im.widen(at, forms, initial, state, next) {
			continue
		}
		memory.forms = forms
		im.Origin.Sources = []string{at.def.GetName()}
		predicate := im.predicate(condition)
		var results []*ir.Value
		for _, i := range changing {
			results = append(results, im.flatten(next[i], forms[i])...)
		}
		parts := im.while(im.Nodes[first:], parameters, predicate, results, entering)
		for _, i := range changing {
			initial[i], parts = im.unflatten(initial[i], forms[i], parts)
		}
		return initial
	}
}

func changed(forms map[int]form, count int) []int {
	return slices.DeleteFunc(ops.Axes(count), func(i int) bool { _, ok := forms[i]; return !ok })
}

// widen revises what is assumed of the state after a turn, and reports whether anything had to be.
func (im *importer) widen(at *vertex, forms map[int]form, initial, state, next []value) (revised bool) {
	faults := map[int]*fault{}
	for i := range state {
		assumed, changes := forms[i]
		if initial[i].fault != nil || !changes && next[i] == state[i] {
			continue
		}
		if !changes {
			assumed = formOf(initial[i])
		}
		wider := assumed
		faults[i] = im.attempt(at.def, func() {
			require(next[i])
			wider = assumed.join(formOf(next[i]))
		})
		if !changes || !wider.equals(assumed) {
			forms[i], revised = wider, true
		}
	}
	if revised {
		return true // the faults may have come from a wrong assumption
	}
	for i, f := range faults {
		if f != nil {
			delete(forms, i)
			initial[i], revised = value{fault: f}, true
		}
	}
	return revised
}

// while moves a turn's nodes into the graphs of a While. What they read from outside goes round the loop unchanged.
func (im *importer) while(nodes []*ir.Node, parameters []*ir.Value, predicate *ir.Value, results, entering []*ir.Value) []*ir.Value {
	var outliner build.Outliner
	condition := []*ir.Value{predicate}
	op := ops.While{
		Cond: outliner.Add(parameters, build.Needed(nodes, condition), condition),
		Body: outliner.Add(parameters, build.Needed(nodes, results), results),
	}
	outliner.Finish()
	op.Body.Outputs = append(op.Body.Outputs, op.Body.Inputs[len(parameters):]...)
	return im.Op(op, append(entering, outliner.Captured...)...)
}
