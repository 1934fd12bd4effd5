package frontend

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/importer"
	"github.com/tf2nnpkg/tf2nnpkg/frontend/internal/savedmodel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

var errBothStates = fault.Errorf(fault.ErrOption, "a state cannot be both reset and exposed; choose one of them")

// Ops lists the TensorFlow ops that can be imported, sorted.
func Ops() []string { return importer.Ops() }

// tensorFlowModel is a frozen GraphDef, or a SavedModel that has been frozen.
type tensorFlowModel struct {
	graph        *tfproto.GraphDef
	declarations importer.Declarations
	// inputs and outputs are those of a SavedModel's signature.
	inputs, outputs savedmodel.Ends
	hasSignature    bool
	initOp          string
	readAsset       func(name string) ([]byte, error)
	// memory holds the graph's large constants.
	memory io.Closer
}

func (m *tensorFlowModel) Close() error { return m.memory.Close() }

// shortName drops the ":0" that a node's first result may be named with.
func shortName(name string) string { return strings.TrimSuffix(name, ":0") }

// inGraph gives the graph's name for a tensor that may be named as in the signature.
func inGraph(name string, signature map[string]*tfproto.TensorInfo) string {
	return shortName(cmp.Or(signature[shortName(name)].GetName(), name))
}

func (m *tensorFlowModel) Ends(inputs, outputs []string) (Info, error) {
	if len(inputs) == 0 {
		inputs = m.inputs.Names
	}
	if len(outputs) == 0 {
		outputs = m.outputs.Names
	}
	if len(outputs) == 0 {
		err := fault.Errorf(fault.ErrOption, "no output is named; give an .info file, which `tf2nnpkg info` drafts")
		return Info{}, fault.Advise(err, fault.Info.To("FILE"))
	}
	info := Info{Outputs: untyped(outputs)}
	request := m.request(Options{Info: Info{Inputs: untyped(inputs), Outputs: info.Outputs}})
	graph, _, err := m.uncover(context.Background(), request)
	if err != nil {
		return Info{}, err
	}
	declarations := m.declarations
	if graph != m.graph {
		declarations = importer.NewDeclarations(graph)
	}
	for _, name := range inputs {
		input, err := m.declaredIn(declarations, name)
		if err != nil {
			return Info{}, err
		}
		info.Inputs = append(info.Inputs, input)
	}
	return info, nil
}

// untyped gives outputs whose types the import is to find.
func untyped(names []string) (outputs []Endpoint) {
	for _, name := range names {
		outputs = append(outputs, Endpoint{Name: name})
	}
	return outputs
}

// uncover gives a graph that can be cut wherever a request says, inside functions too, and the request for it.
func (m *tensorFlowModel) uncover(
	ctx context.Context, request importer.Request,
) (*tfproto.GraphDef, importer.Request, error) {
	var whole []string
	for _, name := range m.outputs.Names {
		whole = append(whole, inGraph(name, m.outputs.Tensors))
	}
	return importer.Uncover(ctx, m.graph, whole, request)
}

// declaredIn gives what a graph or the signature says of an input.
func (m *tensorFlowModel) declaredIn(declarations importer.Declarations, name string) (Endpoint, error) {
	entry := m.inputs.Tensors[shortName(name)]
	t, err := declarations.Of(inGraph(name, m.inputs.Tensors))
	shape := entry.GetTensorShape()
	if t.Shape == nil && shape != nil && !shape.GetUnknownRank() {
		t.Shape = shape.Sizes()
	}
	return Endpoint{Name: shortName(name), Type: t}, err
}

func (m *tensorFlowModel) Import(ctx context.Context, options Options) (Imported, error) {
	if options.ResetState && options.ExposeState {
		return Imported{}, errBothStates
	}
	graph, request, err := m.uncover(ctx, m.request(options))
	if err != nil {
		return Imported{}, err
	}
	g, warnings, err := importer.Import(ctx, graph, request)
	if err != nil {
		return Imported{Record: record.Record{Warnings: warnings}}, err
	}
	m.nameEnds(g, options.Info)
	return Imported{Graph: g, Record: record.Record{Warnings: warnings}}, nil
}

// request puts options in the importer's terms, in which each tensor has the graph's name for it.
func (m *tensorFlowModel) request(options Options) importer.Request {
	request := importer.Request{
		Inputs:         endsInGraph(options.Inputs, m.inputs.Tensors),
		Outputs:        endsInGraph(options.Outputs, m.outputs.Tensors),
		Set:            map[string]string{},
		AllowCustomOps: options.AllowCustomOps,
		CustomOutputs:  map[string]ir.Type{},
		KeepRanges:     options.KeepRanges,
		DropChecks:     options.DropChecks,
		InitOp:         m.initOp,
		ReadAsset:      m.readAsset,
	}
	switch {
	case options.ResetState:
		request.State = importer.ResetState
	case options.ExposeState:
		request.State = importer.ExposeState
	}
	for name, t := range options.CustomOutputs {
		request.CustomOutputs[shortName(name)] = t
	}
	for name, value := range options.Set {
		request.Set[inGraph(name, m.inputs.Tensors)] = value
	}
	return request
}

func endsInGraph(ends []Endpoint, signature map[string]*tfproto.TensorInfo) (renamed []importer.Endpoint) {
	for _, end := range ends {
		renamed = append(renamed, importer.Endpoint{Name: inGraph(end.Name, signature), Type: end.Type})
	}
	return renamed
}

// nameEnds gives an imported graph's inputs and outputs the names that the caller used.
func (m *tensorFlowModel) nameEnds(g *ir.Graph, info Info) {
	// An input that is pinned is not in the graph, so inputs are matched by name and not by position.
	given := map[string]string{}
	for _, input := range info.Inputs {
		given[inGraph(input.Name, m.inputs.Tensors)] = shortName(input.Name)
	}
	stateCount := len(g.Outputs) - len(info.Outputs)
	for i, name := range g.InputNames[:len(g.Inputs)-stateCount] {
		g.InputNames[i] = given[name]
	}
	for i, output := range info.Outputs {
		g.OutputNames[i] = shortName(output.Name)
	}
	nameState(g, stateCount)
}

// nameState names the last inputs and outputs, which are an exposed state, NAME and NAME_next after their variables.
// A name that is taken gets underscores.
func nameState(g *ir.Graph, count int) {
	firstInput := len(g.Inputs) - count
	firstOutput := len(g.Outputs) - count
	taken := slices.Concat(g.InputNames[:firstInput], g.OutputNames[:firstOutput])
	for i := range count {
		name := g.InputNames[firstInput+i]
		for slices.Contains(taken, name) || slices.Contains(taken, name+"_next") {
			name += "_"
		}
		g.InputNames[firstInput+i] = name
		g.OutputNames[firstOutput+i] = name + "_next"
		taken = append(taken, name, name+"_next")
	}
}
