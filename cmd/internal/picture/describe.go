package picture

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

type describer struct {
	*Model
	origins map[*ir.Value]int
}

// Describe lists a model that has been placed.
func Describe(path string, placed *frontend.Placed) *Model {
	d := describer{origins: map[*ir.Value]int{}}
	d.Model = &Model{
		Package:  path,
		Target:   placed.Target,
		Inputs:   []Tensor{},
		Ops:      []Op{},
		Warnings: append([]string{}, placed.Warnings...),
		frames:   []frame{{}},
	}
	d.Signature = placed.Key
	d.Signatures = placed.Keys()
	g := placed.Graph
	for i, v := range g.Inputs {
		d.origins[v] = -1 - i
		d.Inputs = append(d.Inputs, tensorOf(g.InputNames[i], v))
	}
	d.add(g, 0, 0)
	for i, v := range g.Outputs {
		output := tensorOf(g.OutputNames[i], v)
		output.from = d.originsOf(v)
		d.Outputs = append(d.Outputs, output)
	}
	workload := placed.Workload()
	d.weigh(g, workload)
	d.Assumed = assumedShapes(g, workload)
	d.takeCalibration(placed.Record)
	d.SHA256 = placed.SHA256()
	d.Provenance = placed.Provenance
	return d.Model
}

func tensorOf(name string, v *ir.Value) Tensor {
	t := Tensor{Name: name, DType: v.DType.String(), Shape: append(tensor.Shape{}, v.Shape...)}
	if v.Quant != nil {
		t.Scale, t.ZeroPoint = v.Quant.At(0)
	}
	return t
}

// typeText gives a tensor's type, with its quantisation if it has one.
func (t Tensor) typeText() string {
	plain := t.DType + t.Shape.String()
	if t.Scale == 0 {
		return plain
	}
	return plain + " (" + ir.PerTensor(t.Scale, t.ZeroPoint).String() + ")"
}

// originsOf gives the ops and the inputs that some values come from, each once.
func (d *describer) originsOf(values ...*ir.Value) (from []int) {
	for _, v := range values {
		origin, ok := d.origins[v]
		if ok {
			from = append(from, origin)
		}
	}
	slices.Sort(from)
	return slices.Compact(from)
}

func typesOf(values []*ir.Value) []string {
	types := make([]string, len(values))
	for i, v := range values {
		switch {
		case ops.IsUnranked(v):
			types[i] = v.DType.String() + "[...]"
		case v.IsConstant():
			types[i] = v.String() + " constant"
		default:
			types[i] = v.String()
		}
	}
	return types
}

func (d *describer) add(g *ir.Graph, depth, frame int) {
	for _, node := range g.Nodes {
		op := d.opOf(node, depth)
		var innerResults []*ir.Value
		if _, isNested := node.Op.(ops.Nested); isNested {
			innerResults = d.addInner(node, depth, frame)
		}
		op.frame = frame
		op.from = d.originsOf(slices.Concat(node.Inputs, innerResults)...)
		for _, v := range node.Outputs {
			d.origins[v] = len(d.Ops)
		}
		d.Ops = append(d.Ops, op)
	}
}

func (d *describer) opOf(node *ir.Node, depth int) Op {
	held := []string{}
	for _, v := range node.Outputs {
		held = append(held, v.Names...)
	}
	return Op{
		Node:       ops.Label(node),
		Tensors:    held,
		Sources:    append([]string{}, node.Sources...),
		Op:         node.Op.Name(),
		Device:     string(cmp.Or(node.Device, ir.CPU)),
		Arithmetic: quantize.Arithmetic(node, d.Target),
		Reason:     node.Reason,
		Depth:      depth,
		Operands:   typesOf(node.Inputs),
		Results:    typesOf(node.Outputs),
		node:       node,
	}
}

// rolesOf names the graphs of a loop or a conditional.
func rolesOf(op ops.Nested) []string {
	switch op.(type) {
	case ops.While:
		return []string{"loop condition", "loop body"}
	case ops.If:
		return []string{"then branch", "else branch"}
	}
	return slices.Repeat([]string{"graph"}, len(op.Graphs()))
}

// addInner lists the graphs of a loop or a conditional, and gives their results. A graph without ops has no frame.
func (d *describer) addInner(node *ir.Node, depth, parent int) (results []*ir.Value) {
	owner := node.Op.(ops.Nested)
	firstOp := len(d.Ops)
	var frames []int
	for k, inner := range owner.Graphs() {
		for i, v := range node.Inputs[len(node.Inputs)-len(inner.Inputs):] {
			if origin, ok := d.origins[v]; ok {
				d.origins[inner.Inputs[i]] = origin
			}
		}
		results = append(results, inner.Outputs...)
		if len(inner.Nodes) > 0 {
			frames = append(frames, len(d.frames))
			d.frames = append(d.frames, frame{role: rolesOf(owner)[k], parent: parent})
			d.add(inner, depth+1, len(d.frames)-1)
		}
	}
	for _, i := range frames {
		d.frames[i].owner = len(d.Ops)
	}
	if loop, isLoop := owner.(ops.While); isLoop {
		d.noteCarried(loop, firstOp)
	}
	return results
}

// noteCarried finds what the ops of a loop, which begin at firstOp, read from the previous turn.
func (d *describer) noteCarried(loop ops.While, firstOp int) {
	previous := map[*ir.Value]int{}
	for i, result := range loop.Body.Outputs {
		origin, ok := d.origins[result]
		if ok && origin >= firstOp {
			previous[loop.Cond.Inputs[i]] = origin
			previous[loop.Body.Inputs[i]] = origin
		}
	}
	for i := firstOp; i < len(d.Ops); i++ {
		op := &d.Ops[i]
		for _, v := range op.node.Inputs {
			origin, ok := previous[v]
			if ok && !slices.Contains(op.carried, origin) {
				op.carried = append(op.carried, origin)
			}
		}
	}
}
