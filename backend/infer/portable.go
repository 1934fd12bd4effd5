package infer

import (
	"context"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// RunPortably is Run with the same bits on every kind of CPU, for results that are to be stored. It computes each op
// plainly, on one thread and without NNPA, and so takes about a second for each billion multiply-accumulates.
func (m *Model) RunPortably(ctx context.Context, inputs ...*tensor.Tensor) (_ []*tensor.Tensor, err error) {
	defer contain(ctx, ErrInput, &err)
	s, err := m.borrow()
	if err != nil {
		return nil, err
	}
	defer m.giveBack(s)
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	if _, err := s.run(ctx, inputs, nil); err != nil { // that checks the inputs
		return nil, err
	}
	plain := s.withoutNNPA(plainProcessor{}, &device.Budget{Limit: m.system.config.MaxMemory})
	outputs, err := plain.once(ctx, m.graph, inputs, plain.devices())
	return clones(outputs), err
}

// plainProcessor evaluates each op as the compiler does when it folds constants.
type plainProcessor struct{}

func (plainProcessor) Fuse(*ir.Graph) map[*ir.Value]device.Embedding { return nil }

func (plainProcessor) Overwrites(*ir.Node) []int { return nil }

func (plainProcessor) Prepare(node *ir.Node, in, out []device.Argument) (device.Kernel, error) {
	inputs, outputs := tensorsOfArguments(in), tensorsOfArguments(out)
	return func() error { return ops.Eval(node.Op, inputs, outputs) }, nil
}

func tensorsOfArguments(arguments []device.Argument) (all []*tensor.Tensor) {
	for _, argument := range arguments {
		all = append(all, argument.Tensor)
	}
	return all
}
