package nnpkg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg/internal/circle"
)

// importForeign makes one graph of the models that another tool wrote.
func (p *Package) importForeign() (*ir.Graph, error) {
	graph, m := &tfproto.GraphDef{Library: &tfproto.FunctionDefLibrary{}}, p.manifest
	inputs, outputs := make([][]circle.Port, len(p.models)), make([][]circle.Port, len(p.models))
	for i, contents := range p.models {
		prefix := ""
		if len(p.models) > 1 {
			prefix = strconv.Itoa(i) + "/"
		}
		var err error
		if inputs[i], outputs[i], err = circle.Translate(contents.Data, graph, prefix); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Models[i], err)
		}
	}
	in, out := inputs[0], outputs[0]
	if len(m.Outputs) > 0 {
		if err := build.Try(func() { in, out = m.connect(graph, inputs, outputs) }); err != nil {
			return nil, fmt.Errorf("%s: %w", manifestPath, err)
		}
	}
	g, err := importBetween(graph, in, out)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(m.Models, ", "), err)
	}
	return g, nil
}

func importBetween(graph *tfproto.GraphDef, in, out []circle.Port) (*ir.Graph, error) {
	options := frontend.Options{AllowCustomOps: true}
	for _, port := range in {
		options.Inputs = append(options.Inputs, frontend.Endpoint{Name: port.Reference, Type: port.Type})
	}
	for _, port := range out {
		options.Outputs = append(options.Outputs, frontend.Endpoint{Name: port.Reference})
	}
	data, err := proto.Marshal(graph)
	if err != nil {
		return nil, errors.New("it is damaged, or too large")
	}
	g, _, err := frontend.Import(context.Background(), data, options)
	if err != nil {
		return nil, err
	}
	for i, port := range in {
		g.InputNames[i] = port.Name
	}
	for i, port := range out {
		g.OutputNames[i] = port.Name
	}
	return g, nil
}

// port finds what a MANIFEST spells as model:subgraph:index.
func port(key, text string, ports [][]circle.Port) circle.Port {
	var model, subgraph, index int
	if _, err := fmt.Sscanf(text+"\n", "%d:%d:%d\n", &model, &subgraph, &index); err != nil {
		build.Fail("%q has %q, which is not of the form model:subgraph:index", key, text)
	}
	if model < 0 || model >= len(ports) || subgraph != 0 || index < 0 || index >= len(ports[model]) {
		build.Fail("%q has %q, which no model's main subgraph has", key, text)
	}
	return ports[model][index]
}

// connect feeds outputs to inputs, and gives the ends of the whole.
func (m *manifest) connect(graph *tfproto.GraphDef, inputs, outputs [][]circle.Port) (in, out []circle.Port) {
	fed := map[string]string{}
	feed := func(key, text, from string) circle.Port {
		to := port(key, text, inputs)
		if _, twice := fed[to.Reference]; twice {
			build.Fail("the input %s is fed twice", text)
		}
		fed[to.Reference] = from
		return to
	}
	for _, text := range m.Inputs {
		in = append(in, feed("pkg-inputs", text, ""))
	}
	for _, text := range m.Outputs {
		out = append(out, port("pkg-outputs", text, outputs))
	}
	for _, edge := range m.Edges {
		for _, text := range edge.To {
			feed("model-connect", text, port("model-connect", edge.From, outputs).Reference)
		}
	}
	for _, to := range slices.Concat(inputs...) {
		if _, ok := fed[to.Reference]; !ok {
			build.Fail(`the input %q is in neither "pkg-inputs" nor "model-connect"`, to.Reference)
		}
	}
	for _, def := range graph.GetNode() {
		if from := fed[def.GetName()]; from != "" {
			def.Op, def.Input, def.Attr = "Identity", []string{from}, nil
		}
	}
	return in, out
}
