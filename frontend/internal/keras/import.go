package keras

import (
	"cmp"
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Request says which part of a model to import.
type Request struct {
	Inputs  []Endpoint
	Outputs []string
	// A stateful layer needs one of these. With ResetState, every run starts from zeros.
	// ExposeState adds an input and an output for each state.
	ResetState, ExposeState bool
}

// importer is one import of a model.
type importer struct {
	compose.Builder
	request Request
	// depth counts the layers around the one that is being called, and pending the calls that wait for an input.
	depth, pending int
	// states has those of the stateful layers, if they are exposed.
	states []state
}

// state is what a layer keeps from one run to the next.
type state struct {
	name          string
	before, after *ir.Value
}

// Import builds the graph between the request's inputs and outputs. An exposed state follows both.
func (m *Model) Import(ctx context.Context, request Request) (g *ir.Graph, err error) {
	im := &importer{Builder: compose.New(ctx), request: request}
	im.KeepProducts = true
	err = build.Try(func() { g = im.importGraph(m.root.network) })
	return g, fault.Mark(fault.ErrUnsupported, build.Blameless(ctx, err))
}

func (im *importer) importGraph(n *network) *ir.Graph {
	w := im.newWalk(n, "")
	var inputs, outputs []*ir.Value
	var inputNames []string
	findInput := n.finder(n.fedEnds())
	for _, input := range im.request.Inputs {
		inputs = append(inputs, w.feed(findInput(input.Name), input))
		inputNames = append(inputNames, input.Name)
	}
	w.joinParts()
	findOutput := n.finder(n.outputs)
	var wanted []reference
	for _, name := range im.request.Outputs {
		wanted = append(wanted, findOutput(name))
	}
	w.callInOrder(wanted)
	for i, name := range im.request.Outputs {
		results := w.signals(wanted[i])
		if len(results) != 1 {
			failOption("the output %q is %d tensors; name each of them, as in %q", name, len(results), name+":0")
		}
		if results[0].splits != nil {
			unsupported("the output %q is ragged; %s", name, n.from.exportAdvice())
		}
		outputs = append(outputs, results[0].Value)
	}
	build.Check(im.SureFailure())

	outputNames := slices.Clone(im.request.Outputs)
	for _, s := range im.states {
		inputs = append(inputs, s.before)
		inputNames = append(inputNames, s.name)
		outputs = append(outputs, s.after)
		outputNames = append(outputNames, s.name+"_next")
	}
	g := im.Graph(inputs, outputs)
	g.InputNames = inputNames
	g.OutputNames = outputNames
	return g
}

// feed checks what the caller says of an input against the model, and makes its value.
func (w *walk) feed(r reference, input Endpoint) *ir.Value {
	if m := w.network.members[r.layer]; m != nil && m.class == "InputLayer" {
		build.Check(m.blame(r.layer, m.err))
	}
	if _, isFed := w.fed[r]; isFed {
		failOption("%q is given twice as an input; remove one", input.Name)
	}
	declared := w.network.declared(r)
	if !input.DType.Valid() || input.DType != cmp.Or(declared.DType, input.DType) {
		failOption("input %q is declared as %v, and is %v in the model; correct the .info file",
			input.Name, input.DType, declared.DType)
	}
	if declared.Shape != nil && !input.Admits(input.WithShape(declared.Shape)) {
		err := fault.Errorf(fault.ErrOption, "input %q is declared with the shape %v, and has %v in the model; "+
			"correct the .info file, or the shape that overrides it", input.Name, input.Shape, declared.Shape)
		build.Check(fault.Advise(err, fault.Shape.To("NAME=SIZES")))
	}
	if slices.ContainsFunc(input.Shape, func(size int) bool { return size < tensor.Unknown }) {
		damaged("input %q has the shape %v", input.Name, input.Shape)
	}
	build.Check(limits.CheckTensor(input.DType, input.Shape))
	x := &ir.Value{Type: input.Type}
	w.fed[r] = signal{Value: x}.slotted()
	return x
}
