package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Load gives a plan its arena, and prepares its kernels.
func (m *Machine) Load(ctx context.Context, plan *Plan) (*Program, error) {
	m.ctx = ctx
	p, err := m.loadSharing(plan, nil)
	return p, build.Blameless(ctx, err)
}

// Release gives a program's memory back to the budget. The program must not run again.
func (p *Program) Release() {
	p.Budget.Used -= p.size
	p.forgetStrings()
	for _, part := range p.parts {
		part.Release()
	}
}

// loadSharing is Load for a plan of which some values live in the slots of another program.
func (m *Machine) loadSharing(plan *Plan, shared map[*ir.Value]*slot) (*Program, error) {
	l := layOut(plan, m.CPU, shared)
	size := l.size
	if plan.isVariant { // no cache holds its plan
		size += int(plan.bytes)
	}
	if err := m.Budget.Take(size); err != nil {
		return nil, err
	}
	p := &Program{Machine: m, plan: plan, size: int64(size), locations: l.locations, slots: arenaSlots(plan, l)}
	maps.Copy(p.slots, shared)
	for _, f := range plan.demoted {
		p.refuse(f)
	}
	if err := p.addSteps(l); err != nil {
		p.Release()
		return nil, err
	}
	p.outputs = p.slotsOf(plan.graph.Outputs)
	for _, v := range plan.graph.Inputs {
		p.inputs = append(p.inputs, p.slots[v]) // nil if nothing reads it
	}
	return p, nil
}

// loadPart loads a plan that runs as a part of the program, and is released with it.
func (p *Program) loadPart(plan *Plan) (*Program, error) {
	part, err := p.loadSharing(plan, nil)
	if err != nil {
		return nil, err
	}
	p.parts = append(p.parts, part)
	p.refused = append(p.refused, part.refused...)
	return part, nil
}

// arenaSlots allocates an arena, and gives the slots of the values that lie in it.
func arenaSlots(plan *Plan, l *layout) map[*ir.Value]*slot {
	arena := memory.Aligned(l.size)
	memory.Warm(arena)
	slots := map[*ir.Value]*slot{}
	for v, at := range l.locations {
		if _, embedded := plan.embedded[v]; !embedded {
			start := at.offset + at.start
			slots[v] = newSlot(tensors.Wrap(v.DType, v.Shape, arena[start:start+v.Bytes()]))
		}
	}
	for v, embedding := range plan.embedded {
		slots[v] = newSlot(slots[embedding.Whole].Tensor)
		slots[v].Offset = embedding.Offset
	}
	return slots
}

func newSlot(t *tensor.Tensor) *slot { return &slot{Argument: device.Argument{Tensor: t}} }

func (p *Program) addSteps(l *layout) error {
	nodes := p.plan.graph.Nodes
	p.steps = make([]step, 0, len(nodes)) // kernels point to their steps, so these must not move
	for i, node := range nodes {
		if p.ctx.Err() != nil {
			return context.Cause(p.ctx)
		}
		if l.views[node] {
			continue
		}
		p.steps = append(p.steps, step{node: node})
		s := &p.steps[len(p.steps)-1]
		run, err := p.prepare(s)
		if err != nil {
			return build.Blame(ops.Describe(node), err)
		}
		s.run = run
		for _, v := range slices.Concat(node.Inputs, node.Outputs) {
			outlivesRun := v.Node == nil && !p.plan.isInner
			if l.lastRead[v] == i && !outlivesRun && p.slots[v].dynamic {
				s.dying = append(s.dying, p.slots[v])
			}
		}
	}
	return nil
}

// slotsOf gives the slots of some values, and makes those that are not in the arena.
func (p *Program) slotsOf(values []*ir.Value) []*slot {
	slots := make([]*slot, len(values))
	for i, v := range values {
		switch {
		case p.slots[v] != nil:
		case v.IsConstant():
			p.slots[v] = newSlot(v.Tensor())
		default:
			p.slots[v] = newDynamicSlot()
		}
		slots[i] = p.slots[v]
	}
	return slots
}

func argumentsOf(slots []*slot) []device.Argument {
	arguments := make([]device.Argument, len(slots))
	for i, s := range slots {
		arguments[i] = s.Argument
	}
	return arguments
}

func tensorsOf(slots []*slot) []*tensor.Tensor {
	data := make([]*tensor.Tensor, len(slots))
	for i, s := range slots {
		data[i] = s.Tensor
	}
	return data
}

// prepare gives a step's kernel.
func (p *Program) prepare(s *step) (device.Kernel, error) {
	in := p.slotsOf(s.node.Inputs)
	out := p.slotsOf(s.node.Outputs)
	switch op := s.node.Op.(type) {
	case ops.If:
		return p.conditional(s, op, in, out)
	case ops.While:
		return p.loop(s, op, in, out)
	case tap:
		return op.kernel(in), nil
	case region:
		switch s.node.Device {
		case ir.NNPA:
			return p.region(s, op, in, out), nil
		case openNNPA:
			return p.openRegion(s, in, out), nil
		}
		return p.handled(s, op.graph, in, out), nil
	}
	return p.onCPU(s, in, out), nil
}

func (p *Program) onCPU(s *step, in, out []*slot) device.Kernel {
	s.device = ir.CPU
	if !hasStaticShapes(s.node) {
		return p.dynamic(s, in, out)
	}
	s.macs = ops.MACs(s.node)
	k, err := p.kernel(s, s.node, in, out)
	if err != nil {
		return func() error { return err } // it may lie on a path that never runs
	}
	if editsFirstInput(s.node.Op) && out[0].dynamic {
		return p.intoPool(s, k, in, out[0])
	}
	if slices.ContainsFunc(s.node.Outputs, isStrings) {
		return p.withRoomForStrings(s.node, k, out)
	}
	return k
}

// kernel asks the CPU device, and then takes the op's own evaluation. The node is the step's, with static shapes.
func (p *Program) kernel(s *step, node *ir.Node, in, out []*slot) (device.Kernel, error) {
	if slices.ContainsFunc(slices.Concat(node.Inputs, node.Outputs), isStrings) {
		return p.stringKernel(node, in, out)
	}
	k, err := p.CPU.Prepare(node, argumentsOf(in), argumentsOf(out))
	s.isReference = errors.Is(err, errors.ErrUnsupported)
	if !s.isReference {
		return k, err
	}
	inputs, outputs := tensorsOf(in), tensorsOf(out)
	return func() error { return ops.Eval(node.Op, inputs, outputs) }, nil
}
