package importer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A node is kept, as an ops.Custom, if we lack its op or if it reads a value whose rank only a run tells.

// outputShapes is the attribute in which a graph may declare the shapes of a node's results.
const outputShapes = "_output_shapes"

func isUnranked(v value) bool { return v.unranked != nil }

// isKept reports whether a node stays in the package as it is.
func (n *node) isKept() bool {
	row, isOurs := rows[n.def.GetOp()]
	if !isOurs {
		return n.request.AllowCustomOps && !isDecoder(n.def.GetOp())
	}
	return !row.lenient && (slices.ContainsFunc(n.inputs, isUnranked) || n.losesRank()) && tfops.Allows(n.op())
}

// losesRank reports whether only a run tells the rank of a node's result, though those of its inputs are known.
// A Squeeze without axes removes an open size if that turns out to be 1.
func (n *node) losesRank() bool {
	if n.isSingle || n.op() != "Squeeze" || len(n.inputs) != 1 || n.inputs[0].tensor == nil {
		return false
	}
	return len(n.integers("squeeze_dims")) == 0 && !n.inputs[0].tensor.Shape.Static()
}

// keep imports a node as an ops.Custom.
func (n *node) keep() []value {
	inputs := make([]*ir.Value, len(n.inputs))
	for i, v := range n.inputs {
		if isUnranked(v) {
			inputs[i] = v.unranked
		} else {
			inputs[i] = n.in(i)
		}
	}
	if isForTensorFlow(n.def.GetOp()) && slices.ContainsFunc(inputs, holdsStrings) {
		build.Check(tfops.ErrNotAllowed)
	}
	def := n.standalone()
	definition, err := def.Definition()
	build.Check(err)
	op := ops.Custom{Def: definition}
	op.Results, op.Unranked = n.customResults(def)

	values := valuesOf(n.Op(op, inputs...)...)
	for i, v := range values {
		if !op.Unranked[i] {
			continue
		}
		values[i] = unrankedValue(v.tensor)
		if earlier := faultOf(n.inputs); earlier != nil && hasRow(op.Name()) { // the cure lies where the rank was lost
			values[i].fault = earlier
		}
	}
	return values
}

// isForTensorFlow reports whether TensorFlow's library would run a kept op. It is given no strings.
func isForTensorFlow(op string) bool { return !hasRow(op) && tfops.Knows(op) }

func holdsStrings(v *ir.Value) bool { return v.DType == tensor.String }

func hasRow(op string) bool {
	_, ok := rows[op]
	return ok
}

// standalone gives a copy of the node that refers to nothing in its graph, and has no notes for TensorFlow's tools.
func (n *node) standalone() *tfproto.NodeDef {
	def := &tfproto.NodeDef{Name: n.pathOf(n.def), Op: n.def.GetOp(), Attr: map[string]*tfproto.AttrValue{}}
	for name := range n.def.GetAttr() {
		attr := proto.CloneOf(n.attr(name))
		if attr == nil || strings.HasPrefix(name, "_") {
			continue
		}
		if attr.GetTensor() != nil {
			attr.GetTensor().LiftedContent = 0
		}
		def.Attr[name] = attr
	}
	return def
}

// unrankedValue gives the edge for a kept node's result whose rank is not known.
func unrankedValue(v *ir.Value) value {
	def := v.Node.Op.(ops.Custom).Def
	result := slices.Index(v.Node.Outputs, v)
	err := fmt.Errorf("the rank of its result is known only in a run, which is too late for a loop, a conditional, "+
		"a list or a random op; declare the sizes of its result %d as a custom output", result)
	return value{unranked: v, fault: &nodeFault{
		def: &tfproto.NodeDef{Name: def.Node, Op: def.Op},
		err: fault.Advise(err, declaring(def.Node, result, v.DType)),
	}}
}

// declaring is the advice to declare a result of a kept node.
func declaring(node string, result int, dtype tensor.DType) fault.Advice {
	return fault.CustomOutput.To(fmt.Sprintf("%s:%d=%v[SIZES]", node, result, dtype))
}

// customResults gives the types of a kept node's results, and says which have no known rank.
// Unless the user declares them, element types come from TensorFlow's signature, and shapes from the graph.
func (n *node) customResults(def *tfproto.NodeDef) (types []ir.Type, unranked []bool) {
	var signature []tfops.Result
	if tfops.Knows(def.GetOp()) {
		build.Check(tfops.Check(def))
		signature, _ = tfops.Results(def) // Check has seen any error
	}
	shapes := n.def.GetAttr()[outputShapes].GetList().GetShape()
	for i := 0; ; i++ {
		name := canonical(def.GetName() + ":" + strconv.Itoa(i))
		n.declarable[name] = true
		t, hasRank := n.request.CustomOutputs[name]
		switch {
		case hasRank:
			checkDeclaration(signature, i, t.DType)
		case i < len(signature):
			t = ir.Type{DType: signature[i].DType, Shape: ops.OpenRank}
			hasRank = i < len(shapes) && !shapes[i].GetUnknownRank()
			if hasRank {
				t.Shape = shapes[i].Sizes()
			}
		case i == 0:
			err := errors.New("TensorFlow lacks this op too, so declare its results as custom outputs")
			build.Check(fault.Advise(err, declaring(def.GetName(), 0, tensor.Float32)))
		default:
			return types, unranked
		}
		build.Check(limits.CheckTensor(t.DType, t.Shape))
		types = append(types, t)
		unranked = append(unranked, !hasRank)
	}
}

// checkDeclaration compares what the user declares of a result with TensorFlow's signature, if it has one.
func checkDeclaration(signature []tfops.Result, result int, dtype tensor.DType) {
	if signature == nil || result < len(signature) && signature[result].DType == dtype {
		return
	}
	const message = "a custom output declares its result %d as %v, and TensorFlow's results are %v"
	err := fault.Errorf(fault.ErrOption, message, result, dtype, signature)
	build.Check(fault.Advise(err, fault.CustomOutput.To("NAME=TYPE[SIZES]")))
}

// checkCustomOutputs refuses a declaration that no kept node has used.
func (im *importer) checkCustomOutputs() {
	for _, name := range slices.Sorted(maps.Keys(im.request.CustomOutputs)) {
		if im.declarable[name] {
			continue
		}
		const message = "the custom output %q is not the next result of a node that is kept%s"
		err := fault.Errorf(fault.ErrOption, message, name, suggest.Hint(name, maps.Keys(im.declarable)))
		build.Check(fault.Advise(err, fault.CustomOutput.To("NAME=TYPE[SIZES]")))
	}
}

var errConfiguration = errors.New("it configures an accelerator, which conflicts with the runtime's own system: " +
	"that initialises and shuts down the accelerator once for the whole process; " +
	"name outputs that do not need this node, or export the graph without it")

func isConfiguration(def *tfproto.NodeDef) bool {
	return def.GetOp() == "ConfigureDistributedTPU" || def.GetOp() == "ShutdownDistributedTPU"
}
