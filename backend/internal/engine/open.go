package engine

import (
	"bytes"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// NNPA's instructions are made for fixed shapes, but after a mask or a non-max suppression only a run knows them.
// Such nodes form open regions. An open region is planned when it runs, and keeps a variant for each set of shapes
// that it has met lately.

// openNNPA is the device of an open region in a plan. It keeps the nodes of fixed shapes in regions of their own,
// which are prepared only once.
const openNNPA ir.Device = "NNPA, with open shapes"

const (
	// keptVariants is enough for the turns of a loop that decodes a long sentence.
	keptVariants = 256
	// Once a run holds more than one part in crowdedPart of its memory, a region keeps only its latest variant.
	crowdedPart = 4
)

// openRegion is an open region, ready to run.
type openRegion struct {
	*Program
	node    *ir.Node
	in, out []*slot
	// variants has the one that ran last first.
	variants []*variant
}

// variant is an open region's program for one set of inputs. It reads and writes the region's own slots.
type variant struct {
	*Program
	// inputs has the types that it is for. Those that steer a shape are constants, and their values must match too.
	inputs  []*ir.Value
	results []ir.Type
}

func (p *Program) openRegion(s *step, in, out []*slot) device.Kernel {
	o := &openRegion{Program: p, node: s.node, in: in, out: out}
	p.parts = append(p.parts, o)
	return o.run
}

func (o *openRegion) run() error {
	v, err := o.variant()
	if err != nil {
		return err
	}
	if err := o.requireSameAsAlone(v); err != nil {
		return err
	}
	if err := o.resizeResults(v.results); err != nil {
		return err
	}
	return v.execute()
}

// variant gives the one for the present inputs, and makes it if they are new.
func (o *openRegion) variant() (*variant, error) {
	at := slices.IndexFunc(o.variants, func(v *variant) bool { return slices.EqualFunc(v.inputs, o.in, describes) })
	if at >= 0 {
		found := o.variants[at]
		copy(o.variants[1:], o.variants[:at])
		o.variants[0] = found
		o.trim(keptVariants, 1)
		return found, nil
	}
	o.trim(keptVariants-1, 0)
	fresh, err := o.newVariant()
	if err != nil {
		return nil, err
	}
	o.variants = slices.Insert(o.variants, 0, fresh)
	return fresh, nil
}

// trim drops the variants that ran longest ago, down to most, or to least if memory is short.
func (o *openRegion) trim(most, least int) {
	for len(o.variants) > least {
		isCrowded := o.Budget.Used > o.Budget.Limit/crowdedPart
		if len(o.variants) <= most && !isCrowded {
			return
		}
		last := len(o.variants) - 1
		o.variants[last].Release()
		o.variants = slices.Delete(o.variants, last, last+1)
	}
}

// Release gives the memory of all variants back.
func (o *openRegion) Release() { o.trim(0, 0) }

// describe gives what a variant knows of an input: the type of data, and the very value of what steers a shape.
func describe(s *slot, quantization *ir.Quantization) *ir.Value {
	if s.DType() != tensor.Float32 && quantization == nil {
		return ir.Constant(tensors.Clone(s.Tensor))
	}
	return &ir.Value{Type: ir.Type{DType: s.DType(), Shape: slices.Clone(s.Shape()), Quant: quantization}}
}

func describes(v *ir.Value, s *slot) bool {
	return slices.Equal(v.Shape, s.Shape()) && (!v.IsConstant() || bytes.Equal(v.Tensor().Bytes(), s.Bytes()))
}

func (o *openRegion) newVariant() (*variant, error) {
	v := &variant{}
	for i, s := range o.in {
		v.inputs = append(v.inputs, describe(s, o.node.Inputs[i].Quant))
	}
	plan, err := o.planVariant(o.node, v.inputs, o.plan.rows)
	if err != nil {
		return nil, err
	}
	shared := map[*ir.Value]*slot{}
	for i, input := range plan.graph.Inputs {
		shared[input] = o.in[i]
	}
	for i, output := range plan.graph.Outputs {
		v.results = append(v.results, output.Type)
		if !output.IsConstant() {
			shared[output] = o.out[i]
		}
	}
	// A kernel is prepared for the shapes that its tensors have.
	if err := o.resizeResults(v.results); err != nil {
		return nil, err
	}
	v.Program, err = o.loadSharing(plan, shared)
	return v, err
}

func (o *openRegion) resizeResults(types []ir.Type) error {
	for i, t := range types {
		if !t.Shape.Static() {
			continue // its own step finds the shape
		}
		if err := o.resize(o.out[i], t); err != nil {
			return err
		}
	}
	return nil
}

// requireSameAsAlone stops the rows of an open batch if NNPA refuses them a node that it might take for one row.
func (o *openRegion) requireSameAsAlone(v *variant) error {
	places := o.plan.rows
	if !o.Together || len(v.refused) == 0 || places != nil && places.isFixed {
		return nil
	}
	tooLarge, err := v.IsTooLarge(func() (*Program, error) { return o.loadSingle(v) })
	if err == nil && tooLarge {
		return &ApartError{}
	}
	return err
}

// loadSingle loads a variant for one of its rows. It gives an ApartError if the shapes of that are not known.
func (o *openRegion) loadSingle(v *variant) (*Program, error) {
	single := slices.Clone(v.inputs)
	for i, input := range v.inputs {
		shape, isKnown := o.plan.rows.shapeOfOne(o.node.Inputs[i], input.Shape)
		if !isKnown {
			return nil, &ApartError{}
		}
		if !input.IsConstant() {
			single[i] = &ir.Value{Type: input.WithShape(shape)}
		}
	}
	plan, err := o.planVariant(o.node, single, nil)
	if err != nil { // a reshape may have been given the size of the batch
		return nil, &ApartError{}
	}
	return o.loadSharing(plan, nil)
}
