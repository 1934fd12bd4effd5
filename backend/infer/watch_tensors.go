package infer

import (
	"context"
	"maps"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Result is one result of an op, as WatchTensors shows it.
type Result struct {
	// Names has the tensors of the source model that it equals, without ":0". If it equals none, or lies within a loop
	// or a branch, it has one made-up name with a # in it. No name comes twice in a run.
	Names []string
	// Node computed it. It is nil for an output that is an input or a constant.
	Node *ir.Node
	// Tensor has the real numbers of a value that the compiler quantised, since its source has those.
	Tensor *tensor.Tensor
}

// TensorNames gives the names that WatchTensors can show, sorted, without those of a loop's later turns.
// fromSource is false if only the outputs have their source's names, as in a package of a release that kept no others.
func (m *Model) TensorNames() (names []string, fromSource bool) {
	g := m.pkg.Graph
	return slices.Sorted(maps.Keys(nameTensors(g).taken)), hasSourceNames(g)
}

// WatchTensors is Watch for a caller that knows tensors by name. It shows each result after those that it is
// computed from. An error from watch ends the run, and is returned.
func (s *Session) WatchTensors(ctx context.Context, watch func(Result) error, inputs ...*tensor.Tensor) error {
	g := s.model.pkg.Graph
	names := nameTensors(g)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	turns := map[*ir.Value]int{}
	provenance := s.model.pkg.Provenance
	sourceHasFloats := provenance != nil && provenance.Options["quantize"] != nil
	var failure error
	show := func(v *ir.Value, t *tensor.Tensor) {
		turns[v]++
		if v.Quant != nil && sourceHasFloats && !slices.Contains(g.Outputs, v) {
			t = ops.RealValues(t, v.Quant)
		}
		if failure == nil {
			failure = watch(Result{Names: names.onTurn(v, turns[v]), Node: v.Node, Tensor: t})
		}
		if failure != nil {
			stop()
		}
	}
	outputs, err := s.Watch(ctx, func(node *ir.Node, results []*tensor.Tensor) {
		for i, v := range node.Outputs {
			show(v, results[i])
		}
	}, inputs...)
	if err != nil && failure == nil {
		return err
	}
	for i, t := range outputs {
		v := g.Outputs[i]
		if turns[v] == 0 && len(names.of[v]) > 0 {
			show(v, t)
		}
	}
	return failure
}
