package engine

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// canWaitForShapes reports whether a node's open shapes follow from the shapes of its inputs,
// and from the few integers that steer it.
func canWaitForShapes(node *ir.Node) bool {
	isSteered := false
	for _, v := range node.Inputs {
		if v.IsConstant() || v.DType == tensor.Float32 || v.Quant != nil {
			continue
		}
		if !isStatic(v) || v.Shape.Elements() > limits.Rank {
			return false
		}
		isSteered = true
	}
	return !isControl(node.Op) && (isSteered || !isStatic(node.Inputs...))
}

// planVariant plans an open region for some inputs. It fuses nothing on the CPU, which gets only what NNPA refuses.
func (m *Machine) planVariant(whole *ir.Node, inputs []*ir.Value, places *rowPlaces) (*Plan, error) {
	op := whole.Op.(region)
	g, copies, err := withInputs(op.graph, inputs)
	if err != nil {
		return nil, err
	}
	p := &Plan{graph: g, rows: places.forCopies(op, copies), isVariant: true}
	p.bytes = int64(1+len(g.Nodes)) * bytesOfANode
	devices := Devices{NNPA: new(m.NNPA.Target())}
	for _, node := range g.Nodes {
		node.Device = ir.NNPA
		node.Device = p.chooseDevice(node, devices)
	}
	formRegions(g)
	return p, nil
}

// withInputs copies a region's graph for inputs that are narrower, or constants, and gives the copy of each value.
// A node whose results are empty is left out. Unlike Specialise, it keeps the very constants of the graph,
// by which the devices know the weights that they have converted.
func withInputs(g *ir.Graph, inputs []*ir.Value) (*ir.Graph, map[*ir.Value]*ir.Value, error) {
	narrowed := &ir.Graph{}
	copies := map[*ir.Value]*ir.Value{}
	for i, v := range inputs {
		parameter := &ir.Value{Type: v.Type}
		narrowed.Inputs = append(narrowed.Inputs, parameter)
		copies[g.Inputs[i]] = parameter
		if v.IsConstant() {
			copies[g.Inputs[i]] = v
		}
	}
	for _, node := range g.Nodes {
		copied, err := inferred(node, copiesOf(node.Inputs, copies))
		if err != nil {
			return nil, nil, build.Blame(ops.Describe(node), err)
		}
		hasWork := slices.ContainsFunc(copied.Outputs, func(v *ir.Value) bool { return !isEmpty(v) })
		if hasWork {
			narrowed.Nodes = append(narrowed.Nodes, copied)
		}
		for i, v := range copied.Outputs {
			if !hasWork {
				v = ir.QuantizedConstant(tensors.Zeros(v.DType, v.Shape), v.Quant)
			}
			copies[node.Outputs[i]] = v
		}
	}
	narrowed.Outputs = copiesOf(g.Outputs, copies)
	return narrowed, copies, nil
}

func copiesOf(values []*ir.Value, copies map[*ir.Value]*ir.Value) []*ir.Value {
	copied := slices.Clone(values)
	for i, v := range values {
		if !v.IsConstant() {
			copied[i] = copies[v]
		}
	}
	return copied
}

// inferred copies a node with other inputs, and results of the types that follow from them.
func inferred(node *ir.Node, inputs []*ir.Value) (*ir.Node, error) {
	types, err := node.Op.Infer(inputs)
	if err != nil {
		return nil, err
	}
	copied := *node
	copied.Inputs = inputs
	copied.Outputs = nil
	for _, t := range types {
		if err := limits.CheckTensor(t.DType, ops.Nominal(t.Shape)); err != nil {
			return nil, err
		}
		copied.Outputs = append(copied.Outputs, &ir.Value{Type: t, Node: &copied})
	}
	return &copied, nil
}

func isEmpty(v *ir.Value) bool { return isStatic(v) && v.Shape.Elements() == 0 }
