package infer

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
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
	// isGuarded says that all of it passes through a Select first, with which the model may replace a NaN.
	isGuarded bool
	// hasWarned makes one warning enough.
	hasWarned atomic.Bool
}

func roundedInputs(g *ir.Graph) (inputs []*roundedInput) {
	isRounded := floatsThatAreRounded(g, func(*ir.Node) bool { return true })
	isUnguarded := floatsThatAreRounded(g, func(node *ir.Node) bool {
		_, selects := node.Op.(ops.Select)
		return !selects
	})
	for i, v := range g.Inputs {
		if isRounded[v] {
			inputs = append(inputs, &roundedInput{input: i, isGuarded: !isUnguarded[v]})
		}
	}
	return inputs
}

// floatsThatAreRounded gives the floats from which a path of the allowed nodes leads to a rounding.
func floatsThatAreRounded(g *ir.Graph, allows func(*ir.Node) bool) map[*ir.Value]bool {
	isRounded := map[*ir.Value]bool{}
	leadsToRounding := func(v *ir.Value) bool { return isRounded[v] }
	for _, node := range slices.Backward(g.Nodes) {
		isOnPath := holdsRounding(node) || slices.ContainsFunc(node.Outputs, leadsToRounding)
		if !isOnPath || !allows(node) {
			continue
		}
		for _, v := range node.Inputs {
			isRounded[v] = v.DType == tensor.Float32 || v.DType == tensor.Float64
		}
	}
	return isRounded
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

// checkFinite refuses a NaN or an infinity, which would show in the results of floats, and does not in integers.
// Where the model may replace it first, it only warns.
func (m *Model) checkFinite(w *kernel.Worker, inputs []*tensor.Tensor) error {
	for _, r := range m.rounded {
		if r.hasWarned.Load() || allFinite(w, inputs[r.input]) {
			continue
		}
		problem := fmt.Sprintf("input %q has a NaN or an infinity, which a quantised op takes for an ordinary number",
			m.pkg.Graph.InputNames[r.input])
		if !r.isGuarded {
			return fault.Errorf(ErrInput, "%s; replace such values first, or use the model in floats", problem)
		}
		if !r.hasWarned.Swap(true) {
			warning := problem + "; replace such values first, unless the model does so itself"
			m.addWarning(warning)
			m.system.log(slog.LevelWarn, "an input of a quantised model is not finite", "warning", warning)
		}
	}
	return nil
}
