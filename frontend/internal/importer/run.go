package importer

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// outcome is what one vertex gave.
type outcome struct {
	values []value
	// fault stands for every value.
	fault *nodeFault
	// guard is the conditions under which the vertex runs. A Switch adds one for each result, in sides.
	guard guard
	sides []guard
}

// scope is one run through a body.
type scope struct {
	*importer
	outcomes []outcome
	// attrs are those of the call that led here, which a function's nodes may refer to.
	attrs map[string]*tfproto.AttrValue
	// waiting is of the frame that is being run.
	waiting waitingEffects
	// undecided is why the last Switch that failed did so.
	undecided *nodeFault
}

// run imports a body once. attrs are those of the call, if the body is a function's.
func (im *importer) run(b *body, arguments []value, attrs map[string]*tfproto.AttrValue) []value {
	s := &scope{importer: im, outcomes: make([]outcome, b.vertices), attrs: attrs}
	for i, parameter := range b.parameters {
		s.outcomes[parameter.order].values = arguments[i : i+1]
	}
	s.runSteps(b.root.steps)
	results := make([]value, len(b.results))
	for i, p := range b.results {
		results[i] = s.unconditional(p, b.root)
	}
	return results
}

var errInside = fault.Errorf(fault.ErrOption,
	"it lies inside a loop or a branch of a conditional; name a tensor after that")

// unconditional reads a result of a frame, which must not depend on a branch being taken.
func (s *scope) unconditional(p port, f *frame) value {
	v, g := s.read(p)
	if len(g) > 0 || p.frame != nil && p.frame != f {
		return value{fault: &nodeFault{def: p.def, err: errInside}}
	}
	return v
}

// read gives the value at a port, and the conditions under which it is there.
func (s *scope) read(p port) (value, guard) {
	o := &s.outcomes[p.order]
	g := o.guard
	if p.result < len(o.sides) {
		g = o.sides[p.result]
	}
	switch {
	case o.fault != nil || g.isDead():
		return value{fault: o.fault}, g
	case p.result >= len(o.values):
		return value{fault: &nodeFault{def: p.def, err: fmt.Errorf("it has no result %d", p.result)}}, g
	}
	return s.refreshed(o.values[p.result]), g
}

func (s *scope) runSteps(steps [][]*vertex) {
	outer := s.waiting
	defer func() { s.waiting = outer }()
	s.waiting = waitingEffects{}
	for _, step := range steps {
		s.naming(step, func() {
			if step[0].op() == "Merge" {
				s.merge(step)
			} else {
				s.runVertex(step[0])
			}
		})
	}
	s.closeBranches()
}

// runVertex imports a vertex that is no Merge, unless it can never run, and notes its outcome.
func (s *scope) runVertex(v *vertex) {
	s.Flow.Step()
	var o outcome
	inputs := make([]value, len(v.inputs))
	for i, input := range v.inputs {
		var g guard
		inputs[i], g = s.read(input)
		o.guard = o.guard.with(g...)
	}
	for _, control := range v.controls {
		o.guard = o.guard.with(s.outcomes[control.order].guard...)
	}
	if v.loop == nil && isConfiguration(v.def) {
		compose.Abort(blame(s.named(v.def), errConfiguration))
	}
	if !o.guard.isDead() {
		s.runLive(v, inputs, &o)
	}
	if v.loop == nil {
		s.outcomes[v.order] = o
		return
	}
	for i, exit := range v.loop.exits {
		exited := outcome{fault: o.fault, guard: o.guard}
		if i < len(o.values) {
			exited.values = o.values[i : i+1]
		}
		s.outcomes[exit.order] = exited
	}
}

// runLive imports a vertex that some run may reach.
func (s *scope) runLive(v *vertex, inputs []value, o *outcome) {
	path := s.pathOf(v.def)
	s.Origin.Sources = []string{path}
	s.paths.callee = scopeOf(path, v.isOnlyCall)
	before := s.variables
	s.draws.callers = append(s.draws.callers, v.def.GetName())
	s.guarding(o.guard, func() {
		start := s.Flow.Now()
		o.fault = s.attempt(v.def, func() { s.compute(v, inputs, o) })
		if o.fault != nil {
			s.abandon(v, start, o.fault)
		}
	})
	pop(&s.draws.callers)
	s.settleUpdates(v, o, before)
	s.noteUnknownUpdates(v, inputs)
}

// compute builds what a vertex stands for, and sets the values of its outcome.
func (s *scope) compute(v *vertex, inputs []value, o *outcome) {
	n := &node{importer: s.importer, vertex: v, inputs: inputs, outer: s.attrs}
	op := v.op()
	row := rows[v.def.GetOp()]
	switch {
	case v.loop != nil:
		o.values = s.runLoop(v.loop, inputs)
	case op == "Switch" || op == "_SwitchN":
		s.branch(n, o)
	case s.library[op] != nil:
		o.values = s.call(&tfproto.NameAttrList{Name: op, Attr: v.def.GetAttr()}, inputs)
	case n.isKept():
		o.values = n.keep()
	case row.convert == nil:
		unknown := &nodeFault{def: v.def, err: errUnknownOp}
		if !isDecoder(op) { // the graph is to be cut after a decoder, so what comes before it does not matter
			unknown.causes = []*nodeFault{faultOf(inputs)}
		}
		build.Check(inherited{unknown})
	default:
		if !row.lenient {
			require(inputs...)
		}
		o.values = row.convert(n)
		n.checkAttributes()
	}
}
