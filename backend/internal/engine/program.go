package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Machine is the devices and the memory of one goroutine.
type Machine struct {
	CPU device.Processor
	// NNPA is nil if the plans have no regions.
	NNPA     device.Accelerator
	Handlers Handlers
	Counts   *device.Counts
	Budget   *device.Budget
	// Together makes a run end with an ApartError in place of a fallback that its values cause.
	Together bool

	ctx    context.Context
	spare  heapPool
	editor device.Editor
	// copied counts the bytes that were copied into and out of programs.
	copied int64
}

// slot holds a value while a program runs.
type slot struct {
	device.Argument
	// dynamic says that the memory is from the pool: the shape is known only in a run, or the value is a list.
	dynamic bool
	held    *buffer
	// views are the tensors that it has been.
	views history[tensor.Tensor]
}

// Program is a Plan with memory and kernels.
type Program struct {
	*Machine
	plan            *Plan
	locations       map[*ir.Value]location
	slots           map[*ir.Value]*slot
	inputs, outputs []*slot
	steps           []step
	// size is what the program has taken from the budget, and parts are the programs within it, which have their own.
	size  int64
	parts []interface{ Release() }
	// refused names the nodes that were placed on NNPA, and never run there with these shapes.
	refused []string
	// tooLarge is the answer of IsTooLarge, once it is known.
	tooLarge *bool
}

// step is a node with its kernel.
type step struct {
	node *ir.Node
	run  device.Kernel
	// macs and device are those of the last run. A step that has programs of its own leaves the counting to them.
	macs   int
	device ir.Device
	// isReference says that the CPU has no kernel for the node, which the op's own evaluation then computes.
	isReference bool
	// dying are the dynamic slots that nothing reads afterwards.
	dying []*slot
}

// Run computes the outputs. They are the program's own, and valid until it runs again.
func (p *Program) Run(ctx context.Context, inputs, outputs []*tensor.Tensor) error {
	p.ctx = ctx
	for i, t := range p.withSafeCopies(inputs) {
		if err := p.assign(p.inputs[i], t); err != nil {
			return err
		}
	}
	if err := p.execute(); err != nil {
		return err
	}
	for i, s := range p.outputs {
		outputs[i] = s.Tensor
	}
	return nil
}

func (p *Program) execute() error {
	p.Counts.Fallbacks = note(p.Counts.Fallbacks, p.plan.demoted...)
	for i := range p.steps {
		s := &p.steps[i]
		if p.ctx.Err() != nil {
			return context.Cause(p.ctx)
		}
		start := p.Counts.Now()
		if err := s.run(); err != nil {
			return build.Blame(ops.Describe(s.node), err)
		}
		switch s.device {
		case "": // the step's own programs have counted their work
		case ir.NNPA:
			p.Counts.NNPAMACs += int64(s.macs)
		default:
			p.Counts.CPUMACs += int64(s.macs)
			if p.Counts.Observe != nil {
				p.Counts.Tell(s.report(start))
			}
		}
		p.spare.release(s.dying...)
	}
	return context.Cause(p.ctx)
}

func (s *step) report(start time.Time) device.Step {
	return device.Step{Node: s.node, Device: s.device, MACs: s.macs, Start: start, IsReference: s.isReference}
}

// assign copies a tensor into a slot, unless nothing reads that.
func (m *Machine) assign(s *slot, t *tensor.Tensor) error {
	if s == nil || s.Tensor == t {
		return nil
	}
	if t.DType() == tensor.String {
		return m.assignStrings(s, t)
	}
	if err := m.resize(s, ir.TypeOf(t)); err != nil {
		return err
	}
	to, from := s.Bytes(), t.Bytes()
	if len(to) > 0 && &to[0] != &from[0] {
		m.copied += int64(copy(to, from))
	}
	return nil
}

// resize gives a dynamic slot memory for a type. A static one must have that type already.
func (m *Machine) resize(s *slot, t ir.Type) error {
	if s.dynamic {
		return m.spare.resize(s, t, m.Budget)
	}
	if !ir.TypeOf(s.Tensor).Covers(t.Plain()) {
		return fmt.Errorf("a value is %v, where the graph needs %v", t, s.Tensor)
	}
	return nil
}
