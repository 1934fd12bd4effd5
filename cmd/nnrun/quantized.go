package main

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// realValues gives the numbers that a quantised tensor stands for. With a scale of 0 it gives the tensor itself.
func realValues(t *tensor.Tensor, scale float32, zeroPoint int) *tensor.Tensor {
	if scale == 0 {
		return t
	}
	return ops.RealValues(t, ir.PerTensor(scale, zeroPoint))
}

// realOutputs gives a run's results, with the real numbers of those that are quantised.
func realOutputs(outputs []*tensor.Tensor, infos []infer.Info) []*tensor.Tensor {
	converted := make([]*tensor.Tensor, len(outputs))
	for i, t := range outputs {
		converted[i] = realValues(t, infos[i].Scale, infos[i].ZeroPoint)
	}
	return converted
}

// compareQuantized is compare for a quantised output, whose real numbers are judged like those of a run in 16 bits.
// A file of the output's own type and size holds stored values, and any other real numbers or classes.
func (g *gates) compareQuantized(e expectation, got *tensor.Tensor, o output, isRounded bool) comparison {
	isNear := false
	if e.want.DType() == got.DType() && tensors.Len(e.want) == tensors.Len(got) {
		if g.countsStoredValues(isRounded) {
			return g.compareStored(e, got)
		}
		isNear = packtest.WithinAStep(got, e.laidOutAs(got.Shape()))
		e.want = realValues(e.want, o.Scale, o.ZeroPoint)
	}
	c := g.compare(e, realValues(got, o.Scale, o.ZeroPoint), true)
	if isNear && !c.Passed && !g.set.Changed("tolerance") {
		c.Passed = true
		c.Detail += "; no stored value is off by more than 1"
	}
	return c
}

// countsStoredValues reports whether a quantised output is judged as integers are. On the CPU they must be equal,
// unless a flag asks for another measure. A package's own test may come from any runtime, so it allows more.
func (g *gates) countsStoredValues(isRounded bool) bool {
	if g.set.Changed("tolerance") || g.gatesDecisions() {
		return false
	}
	isPackagesTest := g.absolute != 0
	return g.set.Changed("integer-tolerance") || !isRounded && !isPackagesTest
}

func (g *gates) compareStored(e expectation, got *tensor.Tensor) comparison {
	c := g.compare(e, got, false)
	if c.advice != "" {
		c.advice += "; other runtimes round quantised values otherwise, and --tolerance 3e-2 judges their real numbers"
	}
	return c
}
