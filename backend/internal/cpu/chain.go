package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// chain is elementwise nodes of float32 and bool that run in one pass over memory. The last gives the result.
// Unlike other fused ops, it may have open shapes.
type chain struct {
	nodes  []*ir.Node
	inputs []*ir.Value
	links  *kernel.Chain
}

// Name leaves out the middle of a long chain, which would widen every table.
func (c chain) Name() string {
	const atEachEnd = 3
	if len(c.nodes) <= 2*atEachEnd+1 {
		return nameOf(c.nodes)
	}
	return nameOf(c.nodes[:atEachEnd]) + "+...+" + nameOf(c.nodes[len(c.nodes)-atEachEnd:])
}

// Parts makes a chain a device.Fused.
func (c chain) Parts() []*ir.Node { return c.nodes }

// Infer asks each node in turn, so that an error names the one whose operands do not fit.
func (c chain) Infer(in []*ir.Value) ([]ir.Type, error) {
	values := slices.Concat(in, make([]*ir.Value, len(c.nodes)))
	known := slices.Clone(c.inputs)
	var types []ir.Type
	for i, node := range c.nodes {
		operands := make([]*ir.Value, len(node.Inputs))
		for k, v := range node.Inputs {
			operands[k] = values[slices.Index(known, v)]
		}
		var err error
		types, err = node.Op.Infer(operands)
		if err != nil && i < len(c.nodes)-1 {
			err = build.Blame(ops.Describe(node), err)
		}
		if err != nil {
			return nil, err
		}
		values[len(known)] = &ir.Value{Type: types[0]}
		known = append(known, node.Outputs[0])
	}
	return types, nil
}

// newChain takes nodes in order, each of which has a link.
func newChain(nodes []*ir.Node) chain {
	c := chain{nodes: nodes, inputs: inputsOf(nodes), links: &kernel.Chain{}}
	var spares []*ir.Value // what each holds
	passes := passesOf(nodes)
	for i, p := range passes {
		for _, v := range p.operands {
			place := slices.Index(c.inputs, v)
			if place < 0 {
				place = len(c.inputs) + slices.Index(spares, v)
			}
			p.Reads = append(p.Reads, place)
		}
		later := passes[i+1:]
		p.Spare = slices.IndexFunc(spares, func(v *ir.Value) bool { return !isReadBy(later, v) })
		if p.Spare >= 0 {
			spares[p.Spare] = p.result
		} else if len(later) > 0 {
			p.Spare = len(spares)
			spares = append(spares, p.result)
		}
		c.links.Links = append(c.links.Links, p.Link)
	}
	c.links.Spares = len(spares)
	return c
}

// inputsOf gives what some nodes read and do not compute.
func inputsOf(nodes []*ir.Node) (inputs []*ir.Value) {
	for _, node := range nodes {
		for _, v := range node.Inputs {
			isInner := slices.ContainsFunc(nodes, func(other *ir.Node) bool { return other.Outputs[0] == v })
			if !isInner && !slices.Contains(inputs, v) {
				inputs = append(inputs, v)
			}
		}
	}
	return inputs
}

// loneLink runs a node as a chain of its own, if it has a link.
func (b binding) loneLink() device.Kernel {
	if _, _, ok := linkOf(b.Node); !ok {
		return nil
	}
	c := newChain([]*ir.Node{b.Node})
	distinct := binding{b.Device, &ir.Node{Inputs: c.inputs, Outputs: b.Outputs}, nil, b.out}
	for _, v := range c.inputs {
		distinct.in = append(distinct.in, b.in[slices.Index(b.Inputs, v)])
	}
	return distinct.chain(c)
}

func (b binding) chain(c chain) device.Kernel {
	if b.Outputs[0].Shape.Elements() == 0 {
		return inTurn()
	}
	axes := newBroadcast(b.Outputs[0].Shape, b.Inputs)
	givesTruths := b.Outputs[0].DType == tensor.Bool
	return b.inPieces(axes, c.links.Work(), func(w *kernel.Worker, p piece) {
		if !givesTruths {
			b.applyChain(w, c, axes, p, floats(b.out[0])[axes.start(p):])
			return
		}
		numbers := w.Scratch[1].Floats(p.rows * p.columns)
		b.applyChain(w, c, axes, p, numbers)
		convertPlainly(b.out[0].Bytes()[axes.start(p):], numbers)
	})
}

// applyChain computes one piece of a chain's result.
func (b *binding) applyChain(w *kernel.Worker, c chain, axes broadcast, p piece, out []float32) {
	var in [mostOperands]kernel.Operand
	count := p.rows * p.columns
	for i, v := range b.Inputs {
		at := axes.view(p, i)
		if v.DType == tensor.Bool {
			numbers := w.Scratch[0].Floats(len(b.in) * count)[i*count:]
			in[i] = truthsAsNumbers(numbers, b.in[i].Bytes(), at, p)
		} else {
			in[i] = kernel.Operand{Data: floats(b.in[i])[at.start:], Stride: at.rowStep, Splat: at.columnStep == 0}
		}
	}
	w.Apply(c.links, p.rows, p.columns, kernel.Matrix(out, p.columns), in[:len(b.in)])
}

// truthsAsNumbers gives a piece of bools as 1 and 0.
func truthsAsNumbers(numbers []float32, truths []byte, at view, p piece) kernel.Operand {
	operand := kernel.Operand{Data: numbers, Splat: at.columnStep == 0}
	if operand.Splat {
		p.columns = 1
	}
	if at.rowStep == 0 {
		p.rows = 1
	} else {
		operand.Stride = p.columns
	}
	for row := range p.rows {
		fromTruths(numbers[row*p.columns:], truths[at.start+row*at.rowStep:][:p.columns])
	}
	return operand
}

// inputsLikeResult lists the inputs that a chain may overwrite: only its last link writes, a block at a time.
func inputsLikeResult(node *ir.Node) (inputs []int) {
	result := node.Outputs[0]
	for i, v := range node.Inputs {
		if v.DType == result.DType && slices.Equal(v.Shape, result.Shape) {
			inputs = append(inputs, i)
		}
	}
	return inputs
}
