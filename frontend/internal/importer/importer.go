// Package importer walks a GraphDef, and builds the IR of what its outputs need.
//
// Functions are inlined, short loops unrolled, and Switch, Merge, frames and lists end here. A node that cannot be
// imported yields a fault in place of its values, which is an error only if it reaches an output.
package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Endpoint is a tensor that the user named.
type Endpoint struct {
	Name string
	ir.Type
}

// Request says which part of a graph to import.
type Request struct {
	Inputs, Outputs []Endpoint
	// Set pins tensors, by name, to values as people type them.
	Set            map[string]string
	AllowCustomOps bool
	// CustomOutputs declares results of the ops that are kept, by name.
	CustomOutputs map[string]ir.Type
	DropChecks    bool
	KeepRanges    bool
	// InitOp names a node that runs once, before all runs.
	InitOp string
	State  State
	// ReadAsset reads a file of a SavedModel. It is nil for a frozen graph.
	ReadAsset func(name string) ([]byte, error)
	// Updates names nodes that run for their effect on a variable, though no output waits for them.
	Updates []string
}

// value is what flows along an edge: a tensor, a list, or the reason why there is neither.
type value struct {
	tensor *ir.Value
	list   *list
	fault  *nodeFault
	// unranked is a kept node's result of unknown rank. It comes with a fault, for the readers that need the rank.
	unranked *ir.Value
	// variable is the one that the edge refers to. The tensor or the fault is then its value when the edge was read.
	variable variable
	// undecided says that the edge lies behind a Switch that failed. The fault is the Switch's.
	undecided bool
}

func valuesOf(tensors ...*ir.Value) []value {
	values := make([]value, len(tensors))
	for i, t := range tensors {
		values[i].tensor = t
	}
	return values
}

// importer is one walk through a graph.
type importer struct {
	compose.Builder
	graph   *tfproto.GraphDef
	library map[string]*tfproto.FunctionDef
	request Request
	// isSingle says that one op is imported on its own. It is then too late to leave that op for a run.
	isSingle bool
	paths    paths
	findings *findings
	warnings []string
	// ownNodes has the nodes of the graph itself, without those of its functions.
	ownNodes index

	// These remember work, since a function or a loop's body is imported many times.
	functions map[string]*body
	constants map[*tfproto.TensorProto]*ir.Value
	loops     map[*vertex]*loopMemory
	cases     map[caseKey]*ir.Value

	// declarable names the results of kept nodes that the request may declare.
	declarable map[string]bool
	// guarded has the conditions under which each node that was built in a branch runs.
	guarded map[*ir.Node]guardedNode

	// The rest describes the point that the walk has reached.
	checks    checkState
	variables variables
	tables    lookupTables
	draws     draws
	reads     readLog
	// rolled counts the rolled loops around the node that is being imported.
	rolled int
	// assumed has the conditions under which that node runs.
	assumed guard
}

// Import builds the graph between the request's inputs and outputs. An exposed state follows both,
// under the names of its variables.
func Import(ctx context.Context, graph *tfproto.GraphDef, request Request) (g *ir.Graph, warnings []string, err error) {
	learnt := newFindings()
	for {
		learnt.grown = false
		im := newImporter(newBuilder(ctx), graph, request, learnt)
		err = build.Try(func() { g = im.importGraph() })
		if !learnt.grown {
			return g, im.warnings, fault.Mark(fault.ErrUnsupported, err)
		}
	}
}

func newBuilder(ctx context.Context) compose.Builder {
	b := compose.New(ctx)
	b.KeepProducts = true
	return b
}

func newImporter(b compose.Builder, graph *tfproto.GraphDef, request Request, learnt *findings) *importer {
	im := &importer{
		Builder:    b,
		graph:      graph,
		library:    map[string]*tfproto.FunctionDef{},
		request:    request,
		findings:   learnt,
		functions:  map[string]*body{},
		constants:  map[*tfproto.TensorProto]*ir.Value{},
		loops:      map[*vertex]*loopMemory{},
		cases:      map[caseKey]*ir.Value{},
		declarable: map[string]bool{},
		guarded:    map[*ir.Node]guardedNode{},
		variables:  variables{initial: map[variable]value{}},
		tables:     newLookupTables(graph),
	}
	for _, function := range graph.GetLibrary().GetFunction() {
		im.library[function.GetSignature().GetName()] = function
	}
	return im
}

func (im *importer) importGraph() *ir.Graph {
	nodes := newIndex(im.graph.GetNode())
	im.ownNodes = nodes
	im.loadModel(nodes)

	fed := im.feed(nodes)
	var outputNames []string
	for _, output := range im.request.Outputs {
		name := canonical(output.Name)
		nodes.endpoint("output", name)
		outputNames = append(outputNames, name)
	}
	stateInputs := im.startState()

	var results []value
	im.notingUpdates(&im.findings.inRun, func() {
		whole := im.newBody(nodes, fed.names, outputNames, graphReference, im.request.Updates...)
		results = im.run(whole, valuesOf(fed.values...), nil)
	})
	results = append(results, im.finalState()...)
	for i, result := range results {
		if isUnranked(result) { // a package's output needs no rank
			results[i] = value{tensor: result.unranked}
		}
	}

	im.refuseState(results)
	build.Check(report(results))
	im.reportChecks()
	im.checkCustomOutputs()

	inputCount := len(fed.names) - fed.pinned
	inputs := slices.Concat(fed.values[:inputCount], stateInputs)
	g := im.Graph(inputs, im.outputs(results))
	g.InputNames = slices.Concat(fed.names[:inputCount], im.stateNames())
	g.OutputNames = slices.Concat(outputNames, im.stateNames())
	return g
}

// outputs gives the tensors of the results, which are those of the request and then the state.
func (im *importer) outputs(results []value) []*ir.Value {
	asked := slices.Clone(im.request.Outputs)
	for _, name := range im.stateNames() {
		asked = append(asked, Endpoint{Name: name})
	}
	outputs := make([]*ir.Value, len(results))
	for i, result := range results {
		name := canonical(asked[i].Name)
		if result.list != nil {
			failOption("output %q is a list of tensors; name the node that stacks it", name)
		}
		if im.tables.isHandle(result) {
			failOption("output %q is a table; name a node that reads it", name)
		}
		outputs[i] = result.tensor
		declared := asked[i].DType
		if declared.Valid() && declared != outputs[i].DType {
			im.warn("output %q is declared as %s, and the graph gives %s, which the package keeps",
				name, infoName(declared), infoName(outputs[i].DType))
		}
	}
	return outputs
}

func (im *importer) warn(format string, args ...any) {
	im.warnings = append(im.warnings, fmt.Sprintf(format, args...))
}

// canonical drops the index of a node's first result.
func canonical(name string) string { return strings.TrimSuffix(name, ":0") }

// infoName spells a type as an .info file does.
func infoName(dtype tensor.DType) string { return tfproto.DataTypeOf(dtype).InfoName() }
