package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Narrowing lets a Device multiply constant weights with operands that are narrower than float32.
type Narrowing struct {
	*kernel.Narrow
	// Kept has the names of the nodes that must stay in float32.
	Kept map[string]bool
}

// NamesOf gives the names by which a node and its copies in plans are known.
func NamesOf(node *ir.Node) []string {
	if len(node.Sources) == 0 {
		return []string{device.NodeName(node)}
	}
	return node.Sources
}

// Keeps reports whether a node must stay in float32.
func (n *Narrowing) Keeps(node *ir.Node) bool {
	return slices.ContainsFunc(NamesOf(node), func(name string) bool { return n.Kept[name] })
}

// IsProduct reports whether a node is of a kind that a Narrowing applies to.
func IsProduct(node *ir.Node) bool {
	switch node.Op.(type) {
	case ops.Dense, ops.Conv, ops.Recurrent:
		return true
	}
	return false
}

// narrowFor gives the way to multiply a node's weights, which have a row for each output. nil stands for float32.
func (d *Device) narrowFor(node *ir.Node, weights *ir.Value, g kernel.Geometry, outputs int) *kernel.Narrow {
	n := d.Narrowing
	if n == nil || !weights.IsConstant() || !n.Pays(g, channels(weights.Shape), outputs) {
		return nil
	}
	// Round weights select, count or average, and their sums may be meant to be exact.
	if n.Keeps(node) || !tensors.HasUnround(tensors.F32(weights.Tensor()), 1) {
		return nil
	}
	return n.Narrow
}

// packedAs is packed for a way to multiply, which may be nil. Only Multiply and Part can read a narrow matrix.
func (d *Device) packedAs(narrow *kernel.Narrow, weights *ir.Value, first, count int) (kernel.Packed, error) {
	if narrow == nil {
		return d.packed(weights, first, count)
	}
	type key struct {
		*ir.Value
		*kernel.Narrow
		first, count int
	}
	return device.Form(d.Weights, key{weights, narrow, first, count}, func() (kernel.Packed, error) {
		depth := weights.Shape[1:].Elements()
		return d.packNarrow(narrow, tensors.F32(weights.Tensor())[first*depth:], depth, count)
	})
}

// packNarrow packs weights that have a row for each output, among the Device's forms.
func (d *Device) packNarrow(narrow *kernel.Narrow, rows []float32, depth, outputs int) (kernel.Packed, error) {
	data, err := d.Weights.Floats(narrow.PackedSize(depth, outputs))
	if err != nil {
		return kernel.Packed{}, err
	}
	p := narrow.NewPacked(data, depth, outputs)
	d.Team.Run(p.Panels(), kernel.JobFunc(func(w *kernel.Worker, panel int) { w.FillNarrow(&p, panel, rows) }))
	return p, nil
}

// narrowOf is narrowFor for all the terms of a convolution.
func (d *Device) narrowOf(c *convolution) (narrow *kernel.Narrow) {
	outputs := channels(c.main.Outputs[0].Shape) / c.groups()
	for _, term := range append([]*ir.Node{c.main}, c.more...) {
		narrow = d.narrowFor(term, term.Inputs[1], c.geometry(), outputs)
		if narrow == nil {
			break
		}
	}
	return narrow
}

// tiled convolves with a tiling that pays in float32, unless narrow operands offer a faster way.
func (b binding) tiled(c convolution, tiling kernel.Tiling) (device.Kernel, error) {
	narrow := b.narrowOf(&c)
	if narrow == nil {
		return b.winograd(c, tiling)
	}
	inputs := (1 + len(c.more)) * channels(c.main.Inputs[0].Shape)
	tiling, pays := narrow.ChooseTiling(tiling, c.geometry(), inputs, imageOf(c.main.Outputs[0].Shape))
	if pays {
		return b.winograd(c, tiling)
	}
	return b.directly(c)
}
