package quantize

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// role is what a node can do with values in int8.
type role int

const (
	// inFloats is the role of the ops that gain nothing, such as a softmax or a layer norm.
	inFloats role = iota
	// product is that of the ops that int8 is for. The others take it only to save conversions between two of these.
	product
	// computing ops give their result an encoding of its own, and moving ops give it that of their operands.
	computing
	moving
	// function is that of a float op of one element. Between two conversions, a runtime looks it up in a table.
	function
)

func (a *application) roleOf(node *ir.Node) role {
	isFloat := len(node.Outputs) == 1 && node.Outputs[0].DType == tensor.Float32
	if !isFloat || a.isKept(node) || !a.mayComputeInIntegers(node) {
		return inFloats
	}
	if a.Multiplies(node) {
		return product
	}
	if slices.ContainsFunc(dataOf(node), (*ir.Value).IsConstant) {
		return inFloats
	}
	switch node.Op.(type) {
	case ops.Binary, ops.Reduce:
		return roleIf(ops.HasIntegerForm(node.Op), computing)
	case ops.ScaleShift:
		isImage := len(node.Inputs[0].Shape) == 4
		return roleIf(isImage && node.Inputs[1].IsConstant() && node.Inputs[2].IsConstant(), computing)
	case ops.Pad:
		return roleIf(build.IsAll(node.Inputs[2], 0), moving)
	case ops.Pool, ops.Reshape, ops.Transpose, ops.Concat, ops.Slice, ops.StridedSlice, ops.Tile, ops.BroadcastTo:
		return moving
	case ops.Unary, ops.LeakyRelu:
		return function
	}
	return inFloats
}

func roleIf(holds bool, r role) role {
	if holds {
		return r
	}
	return inFloats
}

// dataOf gives the inputs that a node would read in int8, without its weights and what steers it.
func dataOf(node *ir.Node) []*ir.Value {
	if isA[ops.Binary](node) || isA[ops.Concat](node) {
		return node.Inputs
	}
	return node.Inputs[:min(len(node.Inputs), 1)]
}

// plan says which nodes of one graph work on int8, and which values share an encoding.
type plan struct {
	// roles has the nodes that do.
	roles map[*ir.Node]role
	// groups has the values that a move joins. It has no entry for a value that is alone.
	groups map[*ir.Value]*group
}

type group struct {
	values []*ir.Value
	// encoding is valid once isChosen is set. Its scale is 0 if the range is not known.
	encoding ops.Encoding
	isChosen bool
}

// newPlan moves the conversions around each product outwards, and where two meet they cancel.
// So an op works on int8 if its operands come in int8, and its result is wanted in int8.
func (a *application) newPlan(g *ir.Graph) plan {
	p := plan{roles: map[*ir.Node]role{}, groups: map[*ir.Value]*group{}}
	available, wanted := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	for v := range a.given {
		available[v], wanted[v] = true, true
	}
	for _, node := range g.Nodes {
		p.roles[node] = a.roleOf(node)
		if p.roles[node] == product {
			available[node.Inputs[0]] = true
		}
	}
	isMissing := func(v *ir.Value) bool { return !available[v] }
	for _, node := range g.Nodes {
		if p.roles[node] == inFloats || slices.ContainsFunc(dataOf(node), isMissing) {
			delete(p.roles, node)
			continue
		}
		available[node.Outputs[0]] = true
	}
	for _, node := range slices.Backward(g.Nodes) {
		r := p.roles[node]
		if r == inFloats || r != product && !wanted[node.Outputs[0]] {
			delete(p.roles, node)
			continue
		}
		for _, v := range dataOf(node) {
			wanted[v] = true
			if r == moving {
				p.join(node.Outputs[0], v)
			}
		}
	}
	return p
}

func (p plan) groupOf(v *ir.Value) *group {
	if p.groups[v] == nil {
		p.groups[v] = &group{values: []*ir.Value{v}}
	}
	return p.groups[v]
}

func (p plan) join(a, b *ir.Value) {
	larger, smaller := p.groupOf(a), p.groupOf(b)
	if larger == smaller {
		return
	}
	if len(larger.values) < len(smaller.values) {
		larger, smaller = smaller, larger
	}
	larger.values = append(larger.values, smaller.values...)
	for _, v := range smaller.values {
		p.groups[v] = larger
	}
}
