package main

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// noise has the nodes whose results are random numbers, as those of a dropout are before they meet the model's data.
// Another run draws others, so they must not be taken for the wrong layer.
type noise map[*ir.Node]bool

// note reports whether a node draws random numbers, or reads nothing but those, constants and scalars.
// It must be given the nodes in the order of execution.
func (n noise) note(node *ir.Node) bool {
	if node == nil {
		return false
	}
	_, isNoise := node.Op.(ops.Random)
	if !isNoise {
		isNoise = n.isAllThatIsRead(node)
	}
	n[node] = isNoise
	return isNoise
}

func (n noise) isAllThatIsRead(node *ir.Node) bool {
	readsNoise := false
	for _, v := range node.Inputs {
		switch {
		case n[v.Node]:
			readsNoise = true
		case !v.IsConstant() && len(v.Shape) > 0:
			return false
		}
	}
	return readsNoise
}
