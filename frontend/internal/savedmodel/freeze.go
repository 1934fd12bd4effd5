package savedmodel

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
)

// scope is the graph, or one call of a function.
type scope struct {
	nodes map[string]*tfproto.NodeDef
	// arguments has the caller's reference for each parameter.
	arguments map[string]string
	caller    *scope
}

func newScope(nodes []*tfproto.NodeDef, caller *scope) *scope {
	s := &scope{map[string]*tfproto.NodeDef{}, map[string]string{}, caller}
	for _, node := range nodes {
		s.nodes[node.GetName()] = node
	}
	return s
}

// origin follows an input back through identities and calls, to a node and the index of its result.
func (s *scope) origin(reader *tfproto.NodeDef, input int) (*scope, *tfproto.NodeDef, int) {
	if input >= len(reader.GetInput()) {
		return s, nil, 0
	}
	reference := reader.GetInput()[input]
	for range 4 * limits.Nesting {
		parts := strings.Split(reference, ":")
		switch node := s.nodes[parts[0]]; {
		case s.arguments[reference] != "":
			s, reference = s.caller, s.arguments[reference]
		case node.GetOp() == "Identity" && len(node.GetInput()) > 0:
			reference = node.GetInput()[0]
		case len(parts) == 1:
			return s, node, 0
		default:
			index, _ := strconv.Atoi(parts[len(parts)-1])
			return s, node, index
		}
	}
	return s, nil, 0
}

func (s *scope) strings(reader *tfproto.NodeDef, input int) [][]byte {
	_, constant, _ := s.origin(reader, input)
	return constant.GetAttr()["value"].GetTensor().GetStringVal()
}

// restorer finds each variable's key in the checkpoint, by following the graph's own code for restoring them.
// That is the one place where TensorFlow 1 and 2, and so all versions of Keras, agree.
type restorer struct {
	functions map[string]*tfproto.FunctionDef
	keys      map[*tfproto.NodeDef]string
	sliced    *tfproto.NodeDef
}

func (r *restorer) visit(nodes []*tfproto.NodeDef, s *scope, depth int) {
	for _, node := range nodes {
		name := cmp.Or(node.GetAttr()["f"].GetFunc().GetName(), node.GetOp())
		if function := r.functions[name]; function != nil && depth < limits.Nesting {
			delete(r.functions, name) // restoring calls each of its functions once
			inner := newScope(function.GetNodeDef(), s)
			for i, parameter := range function.GetSignature().GetInputArg() {
				if i < len(node.GetInput()) {
					inner.arguments[parameter.GetName()] = node.GetInput()[i]
				}
			}
			r.visit(function.GetNodeDef(), inner, depth+1)
		} else if node.GetOp() == "Assign" || node.GetOp() == "AssignVariableOp" {
			r.assignment(node, s)
		}
	}
}

func (r *restorer) assignment(node *tfproto.NodeDef, s *scope) {
	_, variable, _ := s.origin(node, 0)
	where, restore, index := s.origin(node, 1)
	if restore.GetOp() != "RestoreV2" || !strings.HasPrefix(variable.GetOp(), "Var") {
		return
	}
	names, slices := where.strings(restore, 1), where.strings(restore, 2)
	if index >= 0 && index < len(slices) && len(slices[index]) > 0 {
		r.sliced = variable
	} else if index >= 0 && index < len(names) {
		r.keys[variable] = string(names[index])
	}
}

func (m *Model) freeze() error {
	r := restorer{functions: map[string]*tfproto.FunctionDef{}, keys: map[*tfproto.NodeDef]string{}}
	for _, function := range m.Graph.GetLibrary().GetFunction() {
		r.functions[function.GetSignature().GetName()] = function
	}
	r.visit(m.Graph.GetNode(), newScope(m.Graph.GetNode(), nil), 0)
	if r.sliced != nil {
		return fmt.Errorf("the variable %q is partitioned, which is not supported; export the model without a partitioner", r.sliced.GetName())
	}
	for _, node := range m.Graph.GetNode() {
		key, restored := r.keys[node]
		if !restored {
			continue
		}
		value, err := m.tensor(key)
		if err != nil {
			return err
		}
		node.Op, node.Attr = "Const", map[string]*tfproto.AttrValue{
			"value": {Value: &tfproto.AttrValue_Tensor{Tensor: value}}, "dtype": {Value: &tfproto.AttrValue_Type{Type: value.GetDtype()}},
			tfproto.FrozenVariable: {},
		}
	}
	return nil
}
