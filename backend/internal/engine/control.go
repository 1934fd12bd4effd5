package engine

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
)

func (m *Machine) assignAll(to, from []*slot) error {
	for i, s := range from {
		if to[i] == nil || s == nil {
			continue
		}
		if err := m.assign(to[i], s.Tensor); err != nil {
			return err
		}
	}
	return nil
}

// call runs a program on copies of some slots, and copies its results into others.
func (p *Program) call(in, out []*slot) error {
	if err := p.assignAll(p.inputs, in); err != nil {
		return err
	}
	if err := p.execute(); err != nil || out == nil {
		return err
	}
	return p.assignAll(out, p.outputs)
}

func holds(condition *slot) bool { return condition.Bytes()[0] != 0 }

func (p *Program) conditional(op ops.If, in, out []*slot) device.Kernel {
	then, otherwise := p.load(p.plan.inner[op.Then]), p.load(p.plan.inner[op.Else])
	return func() error {
		if holds(in[0]) {
			return then.call(in[1:], out)
		}
		return otherwise.call(in[1:], out)
	}
}

// loop keeps its state in the inputs of its body.
func (p *Program) loop(op ops.While, in, out []*slot) device.Kernel {
	condition, body := p.load(p.plan.inner[op.Cond]), p.load(p.plan.inner[op.Body])
	state := body.inputs
	// A result may lie in the memory of another value's state. It then waits apart until all are read.
	waiting, next := make([]*slot, len(state)), make([]*slot, len(state))
	for i := range state {
		if state[i] == nil {
			state[i] = newDynamicSlot()
		}
		if next[i] = body.outputs[i]; body.aliasesOtherInput(i) {
			waiting[i] = newDynamicSlot()
			next[i] = waiting[i]
		}
	}
	turn := func() error {
		if err := body.execute(); err != nil {
			return err
		}
		if err := p.assignAll(waiting, body.outputs); err != nil {
			return err
		}
		return p.assignAll(state, next)
	}
	return func() error {
		for err := p.assignAll(state, in); ; err = turn() {
			if err == nil {
				err = condition.call(state, nil)
			}
			if err != nil {
				return err
			}
			if !holds(condition.outputs[0]) {
				return p.assignAll(out, state)
			}
		}
	}
}

// aliasesOtherInput reports whether output i shares memory with an input other than input i.
func (p *Program) aliasesOtherInput(i int) bool {
	g := p.plan.graph
	if v := g.Outputs[i]; v.Node == nil {
		return !v.IsConstant() && v != g.Inputs[i]
	}
	at := p.locations[g.Outputs[i]]
	return at.block != nil && at.isInput && at.block != p.locations[g.Inputs[i]].block
}
