package nnpa

import (
	"errors"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// lowering turns a region into steps.
type lowering struct {
	*Driver
	target  machine.Target
	homes   map[*ir.Value]*home
	steps   []step
	buffers []*buffer
	// node is the one that is being lowered.
	node *ir.Node
	// sketch says that the steps will not run, so that they need no moves and no weights.
	sketch bool
	// isOpen says that the data decides the shapes, so that no constant is expanded to them and kept.
	isOpen bool
	// readAsItIs has the values whose sticks are read by more than int8 products and conversions, which clamp.
	readAsItIs map[*ir.Value]bool
	// vetoed says why a function that the steps need is withheld.
	vetoed string
	// err is the first obstacle. From then on no step is added and no weights are converted, so the code that
	// lowers an op need not check after each call.
	err error
}

// home is where a value's elements are: in a constant, in an argument of the region, or in sticks of one or more
// forms. Every form holds them in the same row-major order, so a Reshape shares its input's home.
type home struct {
	constant *ir.Value
	argument argument
	forms    []sticks
}

func (d *Driver) newLowering() *lowering {
	return &lowering{Driver: d, target: Target(d.capabilities), homes: map[*ir.Value]*home{}}
}

// region adds the steps of a whole region, with the conversions at its edges.
func (l *lowering) region(g *ir.Graph, in, out []device.Argument) error {
	l.isOpen = len(out) > 0 && out[0].IsOpen
	for i, v := range g.Inputs {
		l.homes[v] = &home{argument: argumentOf(v, in[i])}
	}
	l.findReadAsTheyAre(g)
	norms := distances(g)
	if len(norms) > 0 && l.withheld(isa.Norm) != "" {
		clear(norms) // their nodes can do without it
	}
	for _, node := range g.Nodes {
		l.node = node
		first := len(l.steps)
		operands, fused := norms[node]
		if !fused {
			l.lower(node)
		} else if operands != nil {
			squares := node.Inputs[0].Node.Inputs[0]
			l.define(node.Outputs[0], l.distance(operands, squares.Shape))
		}
		if l.err != nil {
			return l.err
		}
		l.noteResult(first)
	}
	for i, v := range g.Outputs {
		l.convert(l.anyForm(v), argumentOf(v, out[i]), true)
	}
	return l.err
}

// fallBack records why the region must run on the CPU, unless there is a reason already.
func (l *lowering) fallBack(format string, args ...any) {
	if l.err == nil {
		l.err = &device.Fallback{Node: device.NodeName(l.node), Reason: fmt.Sprintf(format, args...)}
	}
}

// lackRoom is fallBack for memory that could not be had.
func (l *lowering) lackRoom(what string, err error) {
	if l.err == nil {
		l.err = &device.Fallback{
			Node:        device.NodeName(l.node),
			Reason:      fmt.Sprintf("its %s do not fit: %v", what, err),
			LacksMemory: errors.Is(err, fault.ErrLimit),
		}
	}
}

// add appends a step, and keeps the buffers that it touches alive until then.
func (l *lowering) add(s step, touched ...sticks) {
	if l.err != nil {
		return
	}
	for _, t := range touched {
		if t.buffer == nil || t.constant != nil {
			continue
		}
		if t.born == unborn {
			t.born = len(l.steps)
			l.buffers = append(l.buffers, t.buffer)
		}
		t.lastUsed = len(l.steps)
	}
	s.node = l.node
	l.steps = append(l.steps, s)
}

// scratch gives a new tensor in the arena.
func (l *lowering) scratch(dims machine.Dims) sticks {
	const mostBytes = 1 << 31 // a move counts in int32
	if uint64(dims.Bytes()) > min(l.capabilities.MaxBytes(), mostBytes) {
		l.fallBack("a tensor of %v is too large in sticks", dims)
	}
	return sticks{buffer: &buffer{size: dims.Bytes(), born: unborn}, dims: dims}
}

// emit adds an instruction, if the machine can be trusted with it.
func (l *lowering) emit(c call) {
	if l.err != nil {
		return
	}
	if !l.capabilities.Has(c.function) {
		l.fallBack("this machine lacks the function %v", c.function)
		return
	}
	l.vetoed = l.withheld(c.function)
	if l.vetoed == "" && l.vetInt8 != nil && c.in[1].dataType == isa.Int8 {
		l.vetoed = l.vetInt8(c.function)
	}
	if l.vetoed != "" {
		l.fallBack("%s", l.vetoed)
		return
	}
	if !c.consistent() {
		l.fallBack("the driver made operands for %v that do not fit; please report this", c.function)
		return
	}
	l.add(step{call: &c}, append(c.in[:], c.out[:]...)...)
}

// moveAll copies all elements, in their order, into a tensor of other dimensions.
func (l *lowering) moveAll(to, from sticks) {
	l.move(to, from, strided.Box([]int{to.dims.Elements()}, 0, []int{1}, 0, []int{1}))
}

// move adds a copy between the row-major elements of two tensors.
func (l *lowering) move(to, from sticks, c strided.Copy) {
	if !l.sketch && l.err == nil {
		l.add(step{move: newMove(to, from, c)}, to, from)
	}
}

// convert adds the conversion of an argument into sticks, or back.
func (l *lowering) convert(s sticks, a argument, back bool) {
	c := &conversion{sticks: s, strides: denseStrides(s.dims), back: back}
	l.add(step{conversion: c, argument: a}, s)
}

func (l *lowering) homeOf(v *ir.Value) *home {
	if l.homes[v] == nil {
		l.homes[v] = &home{constant: v}
	}
	return l.homes[v]
}

// define records the sticks that a value is computed into.
func (l *lowering) define(v *ir.Value, s sticks) { l.homes[v] = &home{forms: []sticks{s}} }

// form gives a value as sticks of the given dimensions.
func (l *lowering) form(v *ir.Value, dims machine.Dims) sticks {
	h := l.homeOf(v)
	if h.constant != nil {
		return l.constant(weights{source: h.constant, dims: dims, strides: denseStrides(dims)})
	}
	for _, s := range h.forms {
		if machine.SameBytes(s.dims, dims) {
			return s.at(machine.Dims{}, dims)
		}
	}
	s := l.scratch(dims)
	if len(h.forms) == 0 {
		l.convert(s, h.argument, false)
	} else {
		l.moveAll(s, h.forms[0])
	}
	h.forms = append(h.forms, s)
	return s
}

// anyForm gives a value as it is in sticks already, if it is.
func (l *lowering) anyForm(v *ir.Value) sticks {
	if forms := l.homeOf(v).forms; len(forms) > 0 {
		return forms[0]
	}
	return l.form(v, machine.Image(v.Shape))
}

// rowsLike gives dimensions for a shape that keep its last axis. To save a move, it prefers those that one of the
// values has in sticks already, and reports whether it found such.
func (l *lowering) rowsLike(shape ir.Type, fits func(machine.Dims) bool, values ...*ir.Value) (machine.Dims, bool) {
	image := machine.Image(shape.Shape)
	for _, v := range values {
		for _, s := range l.homeOf(v).forms {
			if s.dims.Elements() == image.Elements() && s.dims[3] == image[3] && fits(s.dims) {
				return s.dims, true
			}
		}
	}
	return image, false
}

// spread gives a value as sticks of a shape that it broadcasts to.
func (l *lowering) spread(v *ir.Value, shape []int, dims machine.Dims) sticks {
	if v.Shape.Elements() == dims.Elements() {
		return l.form(v, dims)
	}
	return l.rearranged(v, dims, shape, ops.BroadcastStrides(v.Shape, len(shape)))
}
