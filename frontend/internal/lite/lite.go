// Package lite imports the circle and TensorFlow Lite models of other tools, and joins the models of a package.
//
// The operators themselves are in internal/circle's table. This package adds what lies above that: TensorFlow's own
// ops, which such a model may hold, and the passes.
package lite

import (
	"context"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/importer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// Import gives a package its Graph, Target and Warnings, unless it is one model of ours, and has them already.
// The Target stays "" if the graph is still to be optimised and placed.
func Import(ctx context.Context, p *nnpkg.Package) error {
	if p.Graph != nil {
		return nil
	}
	read := importFirst
	if p.Connections.Joins() {
		read = join
	}
	whole, err := read(ctx, p)
	if err != nil {
		return err
	}
	whole.graph.InputNames = distinct(whole.graph.InputNames)
	whole.graph.OutputNames = distinct(whole.graph.OutputNames)
	p.Graph = whole.graph
	p.Target = whole.target
	p.Warnings = whole.warnings
	return nil
}

// imported is a model, or several that are joined, as a graph.
type imported struct {
	graph    *ir.Graph
	target   string
	warnings []string
}

// importFirst imports the first model, which another tool wrote.
func importFirst(ctx context.Context, p *nnpkg.Package) (imported, error) {
	file := p.Models[0]
	model, err := openWhole(file.Data)
	if err != nil {
		return imported{}, fmt.Errorf("%s: %w", file.Name, err)
	}
	g, warnings, err := model.Import(ctx, circle.ImportOptions{Inputs: typesOf(model.Inputs), Flex: importFlex})
	if err != nil {
		return imported{}, fmt.Errorf("%s: %w", file.Name, err)
	}
	return imported{graph: g, warnings: warnings}, nil
}

func typesOf(ports []circle.Port) []ir.Type {
	types := make([]ir.Type, len(ports))
	for i, port := range ports {
		types[i] = port.Type
	}
	return types
}

func importFlex(b compose.Builder, op circle.FlexOp) ([]compose.Result, []string, error) {
	return importer.ImportOp(b, importer.Op(op))
}

// distinct adds its position to each name that is shared, so that a name stands for one tensor.
// A new name that is taken gets underscores.
func distinct(names []string) []string {
	uses := map[string]int{}
	for _, name := range names {
		uses[name]++
	}
	renamed := slices.Clone(names)
	for position, name := range names {
		if uses[name] == 1 {
			continue
		}
		name = fmt.Sprintf("%s_at_%d", name, position)
		for uses[name] > 0 {
			name += "_"
		}
		renamed[position] = name
	}
	return renamed
}
