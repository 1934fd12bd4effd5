package circle

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Foreign is a circle or TensorFlow Lite model that another tool wrote.
//
// Our own files are read back op by op, as they were written. Other tools use many more operators, so theirs are built
// as a frontend builds any model: from compositions, with every type inferred.
type Foreign struct {
	// Inputs and Outputs are as the file declares them. An output whose type is not supported has none.
	Inputs, Outputs []Port
	// Operators counts those of all subgraphs.
	Operators int

	graphs []*foreignGraph
}

// Port is an input or an output of a model.
type Port struct {
	Name string
	ir.Type
}

// Ports gives the inputs and the outputs of a graph.
func Ports(g *ir.Graph) (inputs, outputs []Port) {
	for i, name := range g.InputNames {
		inputs = append(inputs, Port{Name: name, Type: g.Inputs[i].Type})
	}
	for i, name := range g.OutputNames {
		outputs = append(outputs, Port{Name: name, Type: g.Outputs[i].Type})
	}
	return inputs, outputs
}

// foreignGraph is a subgraph whose operators we know.
type foreignGraph struct {
	*storedGraph
	// needed has the positions of the operators that the outputs depend on, in the order to build them in.
	needed []int
}

// mainSubgraph is the one that a run starts with.
const mainSubgraph = 0

// erfName is that of a custom operator that ONE's tools write.
const erfName = "Erf"

// OpenForeign decodes a model, and makes sure that we know its operators. The model shares data's memory.
func OpenForeign(data []byte) (*Foreign, error) {
	stored, err := decode(data)
	if err != nil {
		return nil, err
	}
	return openForeign(stored, len(data))
}

func openForeign(stored *storedModel, fileBytes int) (*Foreign, error) {
	if err := stored.densify(fileBytes); err != nil {
		return nil, err
	}
	if err := stored.resolveVariables(); err != nil {
		return nil, err
	}
	f := &Foreign{}
	for i := range stored.graphs {
		if err := f.addGraph(&stored.graphs[i]); err != nil {
			return nil, err
		}
	}
	if len(f.graphs) == 0 || len(f.graphs[mainSubgraph].outputs) == 0 {
		return nil, fault.Errorf(fault.ErrDamaged, "it has no outputs")
	}
	main := f.graphs[mainSubgraph]
	f.Inputs = main.ports(main.inputs)
	f.Outputs = main.ports(main.outputs)
	return f, nil
}

func (g *storedGraph) ports(indices []int) []Port {
	ports := make([]Port, len(indices))
	for i, name := range g.names(indices) {
		declared, _ := g.tensors[indices[i]].declared() // an input's is checked already, and an output's is inferred
		ports[i] = Port{Name: name, Type: declared}
	}
	return ports
}

func (f *Foreign) addGraph(g *storedGraph) error {
	f.Operators += len(g.operators)
	if f.Operators > limits.Nodes {
		return tooManyOperators(limits.Nodes)
	}
	if err := g.checkForeign(); err != nil {
		return err
	}
	f.graphs = append(f.graphs, &foreignGraph{storedGraph: g, needed: g.neededOperators()})
	return nil
}

// checkForeign refuses a subgraph that we could not build, whatever it is given.
func (g *storedGraph) checkForeign() error {
	if g.channelsFirst {
		return fault.Errorf(fault.ErrUnsupported, "channels-first subgraphs are not supported")
	}
	written := make([]bool, len(g.tensors))
	for _, index := range g.inputs {
		if _, err := g.tensors[index].declared(); err != nil {
			return fault.Mark(fault.ErrDamaged, err)
		}
		written[index] = true
	}
	for position, o := range g.operators {
		if err := o.checkKnown(); err != nil {
			return fault.Errorf(fault.ErrUnsupported, "operator %d: %w", position, err)
		}
		for _, index := range o.outputs {
			if written[index] {
				return fmt.Errorf("operator %d: %w", position, writtenTwice(index))
			}
			written[index] = true
		}
	}
	return nil
}

func (o *storedOperator) checkKnown() error {
	_, hasRow := builtinsByCode[o.builtin]
	isKnownCustom := o.builtin == schema.CUSTOM && (o.custom == erfName || o.custom == detectionName)
	isKnown := hasRow || o.isFlex() || isKnownCustom
	switch {
	case len(o.outputs) == 0:
		return fmt.Errorf("%s has no result, and is not supported", o.describe())
	case !isKnown:
		return fmt.Errorf("%s is not supported; %s", o.describe(), compileInstead)
	}
	return nil
}

// neededOperators lists what the outputs depend on. Any other operator is left out, since its checks could fail a run.
//
// The order is not the file's: all that the first output needs comes before what only the second needs, and so on.
// That keeps the ops of a recurrent cell together, which is how the passes recognise one.
func (g *storedGraph) neededOperators() []int {
	writers := map[int]int{}
	for position, o := range g.operators {
		for _, index := range o.outputs {
			writers[index] = position
		}
	}
	var needed []int
	visited := make([]bool, len(g.operators))
	// visit adds the operators that write some tensors. One that comes after the tensors' reader is too late.
	var visit func(indices []int, reader int)
	visit = func(indices []int, reader int) {
		for _, index := range indices {
			writer, isWritten := writers[index]
			if isWritten && writer < reader && !visited[writer] {
				visited[writer] = true
				visit(g.operators[writer].inputs, writer)
				needed = append(needed, writer)
			}
		}
	}
	visit(g.outputs, len(g.operators))
	return needed
}
