package ir

import (
	"errors"
	"fmt"
)

// Verify checks that each value is defined once and before it is read, and that its type is what its op infers.
func (g *Graph) Verify() error {
	defined := make(map[*Value]bool, len(g.Nodes))
	for i, input := range g.Inputs {
		if defined[input] || input.Node != nil || input.IsConstant() {
			return fmt.Errorf("input %d already has a value", i)
		}
		defined[input] = true
	}
	for i, node := range g.Nodes {
		if err := verifyNode(node, defined); err != nil {
			return fmt.Errorf("op %d (%s %q): %w", i, node.Op.Name(), node.Sources, err)
		}
	}
	for i, output := range g.Outputs {
		if !output.IsConstant() && !defined[output] {
			return fmt.Errorf("output %d is never computed", i)
		}
	}
	return nil
}

func verifyNode(node *Node, defined map[*Value]bool) error {
	for i, input := range node.Inputs {
		if !input.IsConstant() && !defined[input] {
			return fmt.Errorf("input %d is read before it is computed", i)
		}
	}
	types, err := Infer(node.Op, node.Inputs)
	if err != nil {
		return err
	}
	if len(types) != len(node.Outputs) {
		return fmt.Errorf("it has %d results, and its op gives %d", len(node.Outputs), len(types))
	}
	for i, output := range node.Outputs {
		if defined[output] || output.Node != node {
			return errors.New("one of its results is computed elsewhere too")
		}
		if !output.Admits(types[i]) {
			return fmt.Errorf("result %d is %v, and its op gives %v", i, output.Type, types[i])
		}
		defined[output] = true
	}
	for _, inner := range graphsOf(node.Op) {
		if err := inner.Verify(); err != nil {
			return err
		}
	}
	return nil
}
