package infer

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ComputesInIntegers reports whether the model rounds values to a quantised type as it runs. Where its floats differ
// in their last bits from one CPU to another, its results may then differ by whole steps of that type.
func (m *Model) ComputesInIntegers() bool {
	return slices.ContainsFunc(m.pkg.Graph.Nodes, holdsRounding)
}

// roundedInput is an input of floats whose numbers, or what is computed from them, the model rounds to integers.
type roundedInput struct {
	input int
	// hasWarned ends the looking, since one warning is enough.
	hasWarned atomic.Bool
}

func roundedInputs(g *ir.Graph) (inputs []*roundedInput) {
	isRounded := map[*ir.Value]bool{}
	leadsToRounding := func(v *ir.Value) bool { return isRounded[v] }
	for _, node := range slices.Backward(g.Nodes) {
		if !holdsRounding(node) && !slices.ContainsFunc(node.Outputs, leadsToRounding) {
			continue
		}
		for _, v := range node.Inputs {
			isRounded[v] = v.DType == tensor.Float32 || v.DType == tensor.Float64
		}
	}
	for i, v := range g.Inputs {
		if isRounded[v] {
			inputs = append(inputs, &roundedInput{input: i})
		}
	}
	return inputs
}

// holdsRounding reports whether a node rounds to a quantised type, itself or in a loop's body or a branch.
func holdsRounding(node *ir.Node) bool {
	owner, isNested := node.Op.(ops.Nested)
	if !isNested {
		return quantize.Rounds(node)
	}
	return slices.ContainsFunc(owner.Graphs(), func(g *ir.Graph) bool { return quantize.Any(g, quantize.Rounds) })
}

func allFinite(w *kernel.Worker, t *tensor.Tensor) bool {
	if t.DType() == tensor.Float64 {
		return ops.AllFinite(tensors.Cast[float64](t.Bytes()))
	}
	values := tensors.F32(t)
	if len(values) == 0 {
		return true
	}
	// The sum uses the CPU's vectors, but large numbers can make it infinite too.
	sum := w.Fold(kernel.Sum, values, 0)
	return sum-sum == 0 || ops.AllFinite(values)
}

// checkFinite warns of a NaN or an infinity, which would show in the results of floats, and does not in integers.
func (m *Model) checkFinite(w *kernel.Worker, inputs []*tensor.Tensor) {
	for _, r := range m.rounded {
		if r.hasWarned.Load() || allFinite(w, inputs[r.input]) || r.hasWarned.Swap(true) {
			continue
		}
		warning := fmt.Sprintf("input %q has a NaN or an infinity, which a quantised op takes for an ordinary number, "+
			"so the results may look right and be wrong; replace such values first, unless the model does so itself",
			m.pkg.Graph.InputNames[r.input])
		m.addWarning(warning)
		m.system.log(slog.LevelWarn, "an input of a quantised model is not finite", "warning", warning)
	}
}
