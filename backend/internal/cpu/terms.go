package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// A convolution of volumes is spelt as a sum of convolutions of images, one for each depth of its kernel.
// These terms run as one convolution, which writes its output once.

const (
	// ownInputs are the data, the weights and the bias of a convolution's first term.
	ownInputs = 3
	mostTerms = 9
)

// filters are the weights of each term, and so name what is prepared from them.
type filters [mostTerms]*ir.Value

func (b binding) filters(c *convolution) filters {
	f := filters{b.Inputs[1]}
	for i, term := range c.more {
		f[1+i] = term.Inputs[1]
	}
	return f
}

// joined gives the weights of all terms in one array, which takes some floats from each in turn.
func (f filters) joined(run int) []float32 {
	first := tensors.F32(f[0].Tensor())
	if f[1] == nil {
		return first
	}
	var all []float32
	for at := 0; at < len(first); at += run {
		for _, v := range f {
			if v != nil {
				all = append(all, tensors.F32(v.Tensor())[at:][:run]...)
			}
		}
	}
	return all
}

// mayRegroup reports whether inputs may be added up before some constant weights multiply them. Sums with round
// weights, such as a count of neighbours, may be meant to be exact. An infinite weight must meet each input's own sign.
func (d *Device) mayRegroup(f filters) bool {
	return !slices.ContainsFunc(f[:], func(v *ir.Value) bool {
		return v != nil && (!tensors.HasUnround(tensors.F32(v.Tensor()), 1) || !d.isFinite(v))
	})
}

// bindTerms binds the inputs of the terms after the first.
func bindTerms(more []kernel.Operand, in []device.Argument) {
	for i := range more {
		more[i] = matrix(in[ownInputs+i])
	}
}

// isBare reports whether a convolution with constant weights gives its sums as they are, without even a bias.
func (c convolution) isBare(inputs []*ir.Value) bool {
	isFinished := c.params != kernel.Unbounded || c.residualBefore
	if isFinished || c.source != nil || c.groups() != 1 || !inputs[1].IsConstant() || !inputs[2].IsConstant() {
		return false
	}
	return !slices.ContainsFunc(tensors.F32(inputs[2].Tensor()), func(bias float32) bool { return bias != 0 })
}

// fuseTerm makes the sum of two like convolutions one.
func (f *fuser) fuseTerm(node *ir.Node) {
	op, ok := node.Op.(ops.Binary)
	if !ok || op.Kind != ops.Add {
		return
	}
	sum, term := node.Inputs[0].Node, node.Inputs[1].Node
	c, isOpen := f.open(node.Inputs[0])
	next, isNextOpen := f.open(node.Inputs[1])
	if !isOpen || !isNextOpen || !c.isBare(sum.Inputs) || !next.isBare(term.Inputs) {
		return
	}
	isAlike := c.main.Op == term.Op && slices.Equal(sum.Inputs[0].Shape, term.Inputs[0].Shape) &&
		slices.Equal(sum.Inputs[1].Shape, term.Inputs[1].Shape) &&
		slices.Equal(node.Inputs[0].Shape, node.Inputs[1].Shape)
	if !isAlike || c.geometry().Kernel == kernel.Pointwise.Kernel || 1+len(c.more) == mostTerms {
		return
	}
	c.more = append(slices.Clip(c.more), term)
	c.nodes = append(slices.Clip(c.nodes), term)
	c.params = boundsOf(op.Act)
	f.extend(node, sum, c, term.Inputs[0])
}

// fuseBias gives a sum of terms the bias that is added to it once its images are volumes again.
func (f *fuser) fuseBias(node *ir.Node) {
	op, ok := node.Op.(ops.Binary)
	if !ok || op.Kind != ops.Add {
		return
	}
	volumes, bias := node.Inputs[0], node.Inputs[1]
	if volumes.Node == nil || f.reads[volumes] != 1 || !bias.IsConstant() {
		return
	}
	if _, reshapes := volumes.Node.Op.(ops.Reshape); !reshapes {
		return
	}
	images := volumes.Node.Inputs[0]
	c, ok := f.open(images)
	if !ok || len(c.more) == 0 || !c.isBare(images.Node.Inputs) {
		return
	}
	outputs := channels(images.Shape)
	if channels(volumes.Shape) != outputs || channels(bias.Shape) != outputs || bias.Shape.Elements() != outputs {
		return
	}
	c.params = boundsOf(op.Act)
	f.extend(node, images.Node, c)
	node.Inputs[2] = bias
}
