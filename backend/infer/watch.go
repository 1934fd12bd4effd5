package infer

import (
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/engine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Watch is Run that also shows watch the results of each node of the model's graph, soon after they are computed.
// A node within a loop is shown on each turn. The results are valid only until watch returns, which must not change
// them. The outputs are the caller's to keep.
//
// It is for measuring, and is slower than Run: it plans anew, and computes each node on its own.
// If NNPA cannot take one row, all rows fall back together. A model that failed the accuracy check stays in float32.
func (s *Session) Watch(
	ctx context.Context, watch func(node *ir.Node, results []*tensor.Tensor), inputs ...*tensor.Tensor,
) (_ []*tensor.Tensor, err error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	defer contain(ctx, ErrInput, &err)
	if err := s.check(inputs); err != nil {
		return nil, err
	}
	return s.once(ctx, engine.Tapped(s.model.pkg.Graph, watch), inputs, s.runner().devices())
}

// WithoutFallenRows is for measuring NNPA, of which a row that fell back to the CPU shows nothing.
// Given the inputs of the last run and any outputs for them, it leaves out of those the rows that fell back in that
// run, and says what share of all rows they are. If the model does not keep its rows apart, the share is 0 or 1.
func (s *Session) WithoutFallenRows(inputs, outputs []*tensor.Tensor) (_ []*tensor.Tensor, share float64, err error) {
	if err := s.enter(); err != nil {
		return nil, 0, err
	}
	defer s.leave()
	if err := s.check(inputs); err != nil {
		return nil, 0, err
	}
	if len(outputs) != len(s.outputs) || slices.Contains(outputs, nil) {
		return nil, 0, fault.Errorf(ErrInput, "the model has %d outputs; give a tensor for each", len(s.outputs))
	}
	defer contain(context.Background(), ErrInput, &err)
	counted := s.countRows(inputs)
	share = float64(len(counted.fallen)) / float64(counted.total)
	switch {
	case share == 0:
		return outputs, share, nil
	case len(counted.onNNPA) == 0:
		return nil, 1, nil
	}
	return countedPart{of: counted, rows: counted.onNNPA}.fromWhole(outputs), share, nil
}

// once runs a graph that is not in the cache, and gives copies of its outputs.
func (s *Session) once(
	ctx context.Context, g *ir.Graph, inputs []*tensor.Tensor, devices engine.Devices,
) ([]*tensor.Tensor, error) {
	program, err := s.load(ctx, g, typesOf(inputs), devices)
	if err != nil {
		return nil, err
	}
	defer program.Release()
	outputs := make([]*tensor.Tensor, len(g.Outputs))
	s.machine.Counts.Reset()
	if err := program.Run(ctx, inputs, outputs); err != nil {
		return nil, err
	}
	return clones(outputs), nil
}

func clones(originals []*tensor.Tensor) []*tensor.Tensor {
	copies := make([]*tensor.Tensor, len(originals))
	for i, t := range originals {
		copies[i] = tensors.Clone(t)
	}
	return copies
}
