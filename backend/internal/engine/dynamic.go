package engine

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func newDynamicSlot() *slot {
	s := newSlot(new(tensor.Tensor))
	s.dynamic = true
	return s
}

// dynamicStep is a node whose shapes only a run knows. A loop over an image's scales, say, meets the same few shapes
// in every run, so it keeps the kernels for those that it has met.
type dynamicStep struct {
	*Program
	step    *step
	in, out []*slot
	edits   bool
	// values stand for the inputs while shapes are inferred, and isRead marks those whose elements that took.
	values  []*ir.Value
	isRead  []bool
	shapes  history[shaping]
	kernels history[shapedKernel]
}

// shaping is the types that a node's results have for some inputs.
type shaping struct {
	// inputs has constants for those whose elements matter.
	inputs  []*ir.Value
	results []ir.Type
	// kernel is nil until one is needed.
	kernel *shapedKernel
}

// shapedKernel is a kernel for some types: those of the inputs, and then of the results.
type shapedKernel struct {
	types       []ir.Type
	run         device.Kernel
	macs        int
	isReference bool
}

// maxSteeringBytes is the largest input that is kept to recognise the shapes that its elements decide.
const maxSteeringBytes = 256

func (p *Program) dynamic(s *step, in, out []*slot) device.Kernel {
	d := &dynamicStep{Program: p, step: s, in: in, out: out, edits: editsFirstInput(s.node.Op)}
	d.values = slices.Clone(s.node.Inputs)
	d.isRead = make([]bool, len(in))
	return d.run
}

func (d *dynamicStep) run() error {
	shapes, err := d.shaping()
	if err != nil {
		return err
	}
	if d.edits {
		done, err := d.editInPlace(d.step, d.in, d.out[0], shapes.results[0])
		if done {
			return err
		}
	}
	for i, t := range shapes.results {
		if err := d.resize(d.out[i], t); err != nil {
			return err
		}
	}
	if shapes.kernel == nil {
		shapes.kernel, err = d.kernelFor(shapes)
		if err != nil {
			return err
		}
	}
	d.step.macs = shapes.kernel.macs
	d.step.isReference = shapes.kernel.isReference
	return shapes.kernel.run()
}

// shaping gives the one for the present inputs, and infers it if they are new.
func (d *dynamicStep) shaping() (*shaping, error) {
	known := d.shapes.find(func(s *shaping) bool { return slices.EqualFunc(s.inputs, d.in, describes) })
	if known != nil {
		return known, nil
	}
	results, err := d.infer()
	if err != nil {
		return nil, err
	}
	fresh := &shaping{inputs: make([]*ir.Value, len(d.in)), results: results}
	canRecur := true
	for i, s := range d.in {
		fresh.inputs[i] = &ir.Value{Type: ir.TypeOf(s.Tensor)}
		switch {
		case !d.isRead[i]:
		case len(s.Bytes()) > maxSteeringBytes || s.DType() == tensor.String:
			canRecur = false
		default:
			fresh.inputs[i] = ir.Constant(tensors.Clone(s.Tensor))
		}
	}
	if canRecur {
		d.shapes.add(fresh)
	}
	return fresh, nil
}

// infer gives the types of the results, and sets isRead.
func (d *dynamicStep) infer() ([]ir.Type, error) {
	clear(d.isRead)
	for i, s := range d.in {
		declared := d.step.node.Inputs[i]
		if declared.IsConstant() {
			continue
		}
		d.values[i] = ir.Deferred(declared.WithShape(s.Shape()), func() *tensor.Tensor {
			d.isRead[i] = true
			return s.Tensor
		})
	}
	return d.step.node.Op.Infer(d.values)
}

// kernelFor gives the kernel for a shaping, and prepares it if the types are new.
func (d *dynamicStep) kernelFor(shapes *shaping) (*shapedKernel, error) {
	types := append(build.Types(shapes.inputs), shapes.results...)
	known := d.kernels.find(func(k *shapedKernel) bool { return slices.EqualFunc(k.types, types, ir.Type.Covers) })
	if known != nil {
		return known, nil
	}
	node := specialised(d.step.node, types)
	run, err := d.kernel(d.step, node, d.in, d.out)
	if err != nil {
		return nil, err
	}
	fresh := &shapedKernel{types: types, run: run, macs: ops.MACs(node), isReference: d.step.isReference}
	d.kernels.add(fresh)
	return fresh, nil
}

// intoPool runs the kernel of an edit whose result is a list of a static shape, unless the edit can be made in place.
func (p *Program) intoPool(s *step, k device.Kernel, in []*slot, out *slot) device.Kernel {
	t := s.node.Outputs[0].Type
	return func() error {
		done, err := p.editInPlace(s, in, out, t)
		if done {
			return err
		}
		if err := p.resize(out, t); err != nil {
			return err
		}
		return k()
	}
}

// specialised copies a node with the given types for its inputs and then its outputs.
func specialised(node *ir.Node, types []ir.Type) *ir.Node {
	values := slices.Concat(node.Inputs, node.Outputs)
	for i, v := range values {
		if !v.IsConstant() {
			values[i] = &ir.Value{Type: types[i]}
		}
	}
	inputs, outputs := values[:len(node.Inputs)], values[len(node.Inputs):]
	return &ir.Node{Op: node.Op, Inputs: inputs, Outputs: outputs, Sources: node.Sources}
}
