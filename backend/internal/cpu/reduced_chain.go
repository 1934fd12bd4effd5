package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// reducedChain is a reduction that computes its input a part at a time, in the cache: a variance, or a norm.
type reducedChain struct {
	source chain
	reduce *ir.Node
}

func (r reducedChain) Name() string { return r.source.Name() + "+" + r.reduce.Op.Name() }

// Parts makes a reducedChain a device.Fused.
func (r reducedChain) Parts() []*ir.Node { return append(slices.Clip(r.source.nodes), r.reduce) }

func (reducedChain) Infer([]*ir.Value) ([]ir.Type, error) { return nil, errFused }

// reducesChain reports whether a node is a reduction that alone reads a chain, and does so in short stretches.
func (f *fuser) reducesChain(node *ir.Node) bool {
	op, reduces := node.Op.(ops.Reduce)
	if !reduces || !isPlainFloat(node) || !hasKernel(op) {
		return false
	}
	x := node.Inputs[0]
	if x.Node == nil || f.reads[x] != 1 || !joinsChain(x.Node) {
		return false
	}
	if slices.ContainsFunc(f.chainTo(x.Node), hasEmptyValue) {
		return false
	}
	first, end := lastRun(op.Axes)
	inner := x.Shape[end:].Elements()
	if inner == 1 {
		return x.Shape[first:end].Elements() <= largestPiece
	}
	return inner <= bandWidth
}

func (b binding) reducedChain(r reducedChain) device.Kernel {
	shape := r.reduce.Inputs[0].Shape
	axes := newBroadcast(shape, b.Inputs)
	compute := func(w *kernel.Worker, first, count int) []float32 {
		values := w.Scratch[2].Floats(count)
		for done := 0; done < count; {
			p := axes.pieceAt(first+done, min(count-done, largestPiece))
			b.applyChain(w, r.source, axes, p, values[done:])
			done += p.rows * p.columns
		}
		return values
	}
	op, _ := r.reduce.Op.(ops.Reduce)
	return b.reduceFrom(op, shape, compute)
}
