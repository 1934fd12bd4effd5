package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// tensorNames gives each result in a model one name or more, and no name twice.
type tensorNames struct {
	of    map[*ir.Value][]string
	taken map[string]bool
	// namesakes counts the nodes that have wanted each made-up name.
	namesakes map[string]int
}

func nameTensors(g *ir.Graph) tensorNames {
	n := tensorNames{of: map[*ir.Value][]string{}, taken: map[string]bool{}, namesakes: map[string]int{}}
	// A signature may give an input or an output the name of some other tensor. Users mean the former.
	owners := map[string]*ir.Value{}
	for i, name := range g.InputNames {
		owners[plainName(name)] = g.Inputs[i]
	}
	for i, name := range g.OutputNames {
		owners[plainName(name)] = g.Outputs[i]
	}
	for _, node := range g.Nodes {
		for _, v := range node.Outputs {
			for _, name := range v.Names {
				if owners[name] == nil || owners[name] == v {
					n.give(v, name)
				}
			}
		}
	}
	for i, name := range g.OutputNames {
		n.give(g.Outputs[i], plainName(name))
	}
	ops.Walk(g, n.nameRest)
	return n
}

func plainName(name string) string { return strings.TrimSuffix(name, ":0") }

func (n tensorNames) give(v *ir.Value, name string) {
	if !n.taken[name] {
		n.taken[name] = true
		n.of[v] = append(n.of[v], name)
	}
}

// nameRest makes up names for those of a node's results that equal no tensor of the source.
// TensorFlow allows no # in a name.
func (n tensorNames) nameRest(node *ir.Node) {
	stem := device.NodeName(node) + "#" + node.Op.Name()
	for _, v := range node.Outputs {
		for len(n.of[v]) == 0 {
			n.namesakes[stem]++
			name := stem
			if count := n.namesakes[stem]; count > 1 {
				name = fmt.Sprintf("%s#%d", stem, count)
			}
			n.give(v, name)
		}
	}
}

// onTurn gives a value's names when it is computed for some time in a run, counted from 1.
func (n tensorNames) onTurn(v *ir.Value, turn int) []string {
	if turn == 1 {
		return slices.Clone(n.of[v])
	}
	return []string{fmt.Sprintf("%s#turn%d", n.of[v][0], turn)}
}

// hasSourceNames reports whether any result of a graph is known to equal a tensor of the source.
func hasSourceNames(g *ir.Graph) bool {
	isNamed := func(v *ir.Value) bool { return len(v.Names) > 0 }
	return slices.ContainsFunc(g.Nodes, func(node *ir.Node) bool { return slices.ContainsFunc(node.Outputs, isNamed) })
}
