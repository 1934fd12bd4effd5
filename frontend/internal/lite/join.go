package lite

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// joiner puts the models' graphs one after another. Their nodes stay as they are, with their devices and checks.
type joiner struct {
	*build.Builder
	wiring
	parts []*part
	// target is the newest machine that a model is placed for, or "" if none is ours.
	target string
}

// join makes one graph of the models that a package's MANIFEST connects.
func join(ctx context.Context, p *nnpkg.Package) (imported, error) {
	parts, err := readParts(p.Models)
	if err != nil {
		return imported{}, err
	}
	var inputCounts, outputCounts []int
	for _, m := range parts {
		inputCounts = append(inputCounts, m.inputCount)
		outputCounts = append(outputCounts, m.outputCount)
	}
	wires, err := wire(p.Connections, inputCounts, outputCounts)
	if err != nil {
		return imported{}, blameManifest(err)
	}

	j := &joiner{Builder: build.New(build.NewPool()), wiring: wires, parts: parts, target: commonTarget(parts)}
	for _, model := range j.order {
		if err := j.add(ctx, model); err != nil {
			return imported{}, err
		}
	}
	pool := build.NewPoolUntil(ctx)
	pool.KeepProducts = true // so that the counts of a run are those of the models
	g, err := build.Rewrite(pool, j.graph(), nil)
	if err != nil {
		return imported{}, fault.Mark(fault.ErrUnsupported, build.Blameless(ctx, err))
	}
	return imported{graph: g, target: j.target, warnings: j.warnings()}, nil
}

func blameManifest(err error) error {
	return fault.Errorf(fault.ErrDamaged, "%s: %w", nnpkg.ManifestPath, err)
}

// graph gives the whole, once each model is added.
func (j *joiner) graph() *ir.Graph {
	g := &ir.Graph{Nodes: j.Nodes}
	for _, at := range j.inputs {
		own := j.parts[at.model].graph
		g.Inputs = append(g.Inputs, own.Inputs[at.index])
		g.InputNames = append(g.InputNames, own.InputNames[at.index])
	}
	for _, at := range j.outputs {
		own := j.parts[at.model].graph
		g.Outputs = append(g.Outputs, own.Outputs[at.index])
		g.OutputNames = append(g.OutputNames, own.OutputNames[at.index])
	}
	return g
}

func (j *joiner) warnings() []string {
	var warnings []string
	for _, m := range j.parts {
		for _, warning := range m.warnings {
			warnings = append(warnings, m.name+": "+warning)
		}
	}
	return warnings
}

// add appends a model's nodes. Those of the models that feed it are there already.
func (j *joiner) add(ctx context.Context, model int) error {
	m := j.parts[model]
	arguments := j.arguments(model)
	if m.foreign != nil {
		if err := j.importForeign(ctx, model, arguments); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	bound := map[*ir.Value]*ir.Value{}
	for i, argument := range arguments {
		if argument == nil {
			continue
		}
		input := m.graph.Inputs[i]
		err := build.Try(func() {
			argument = j.converted(argument, input.Type)
			j.requireType(argument, input.Type, place{model: model, index: i})
		})
		if err != nil {
			return blameManifest(err)
		}
		bound[input] = argument
	}
	for _, node := range m.graph.Nodes {
		node.Inputs = substitute(node.Inputs, bound)
	}
	m.graph.Outputs = substitute(m.graph.Outputs, bound)
	j.Nodes = append(j.Nodes, m.graph.Nodes...)
	return nil
}

// arguments gives what feeds each input of a model, with nil for an input of the whole.
func (j *joiner) arguments(model int) []*ir.Value {
	arguments := make([]*ir.Value, j.parts[model].inputCount)
	for i := range arguments {
		if from, isFed := j.feeds[place{model: model, index: i}]; isFed {
			arguments[i] = j.parts[from.model].graph.Outputs[from.index]
		}
	}
	return arguments
}

func substitute(values []*ir.Value, bound map[*ir.Value]*ir.Value) []*ir.Value {
	values = slices.Clone(values)
	for i, v := range values {
		if argument, ok := bound[v]; ok {
			values[i] = argument
		}
	}
	return values
}

// importForeign imports another tool's model for what feeds it. Beside a model of ours it is placed here,
// since only a package that has no target is placed later.
func (j *joiner) importForeign(ctx context.Context, model int, arguments []*ir.Value) (err error) {
	m := j.parts[model]
	options := circle.ImportOptions{Inputs: typesOf(m.foreign.Inputs), Flex: importFlex}
	for i, argument := range arguments {
		switch declared := options.Inputs[i]; {
		case argument == nil:
		case declared.Quant != nil || argument.Quant != nil:
			options.Inputs[i] = declared.WithShape(argument.Shape) // the argument is converted
		default:
			options.Inputs[i] = argument.Type
		}
	}
	if len(j.parts) > 1 {
		options.Prefix = strconv.Itoa(model) + "/"
	}
	m.graph, m.warnings, err = m.foreign.Import(ctx, options)
	if err != nil || j.target == "" {
		return err
	}
	m.graph, err = passes.Optimize(ctx, m.graph)
	if err == nil {
		err = passes.Place(ctx, m.graph, passes.Placement{Target: j.target})
	}
	return fault.Mark(fault.ErrUnsupported, err)
}

// converted quantises or dequantises what feeds an input, so that it stands for the same numbers.
func (j *joiner) converted(argument *ir.Value, want ir.Type) *ir.Value {
	j.Origin = build.Origin{Sources: []string{"model-connect"}, Device: ir.CPU, Reason: "it is between two models"}
	switch {
	case want.Quant != nil && (argument.Quant != nil || argument.DType == tensor.Float32):
		return j.Quantize(argument, ops.EncodingOf(want))
	case want.DType == tensor.Float32:
		return j.Dequantize(argument)
	}
	return argument
}

// requireType holds what feeds an input to the type that its model was compiled for. Open sizes are checked in a run.
func (j *joiner) requireType(argument *ir.Value, want ir.Type, to place) {
	if !want.Admits(argument.Type) {
		build.Fail(`"model-connect" feeds %v to the input %v, which takes %v; compile them to fit`,
			argument.Type, to, want)
	}
	j.Origin = build.Origin{Sources: []string{"model-connect"}, Device: ir.CPU, Reason: "it is part of a check"}
	message := fmt.Sprintf("the input %v takes %v, and is fed the shape {}", to, want)
	for axis, size := range want.Shape {
		if size != tensor.Unknown && argument.Shape[axis] == tensor.Unknown {
			j.Require(j.With(ops.Equal, j.Size(argument, axis), float64(size)), message, j.Shape(argument))
		}
	}
}
