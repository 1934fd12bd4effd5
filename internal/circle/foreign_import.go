package circle

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// FlexOp is an op of TensorFlow in another tool's model.
type FlexOp struct {
	Def    *ops.Definition
	Inputs []compose.Result
	// Declared has the types that the file gives the results, with a nil shape where it gives no rank.
	Declared []ir.Type
	// ID tells the op from the model's others, and is the same on each turn of a loop.
	ID any
}

// FlexImporter adds an op of TensorFlow to a graph.
type FlexImporter func(compose.Builder, FlexOp) (results []compose.Result, warnings []string, err error)

// ImportOptions say how to build another tool's model.
type ImportOptions struct {
	// Inputs has a type for each input, in place of the declared one.
	Inputs []ir.Type
	// Prefix starts the name of each node.
	Prefix string
	// Flex comes from the frontend, which knows TensorFlow's ops.
	Flex FlexImporter
	// ResetState starts every run from the variables' first values. Without it, outputs that need them are refused.
	ResetState bool
}

// foreignImporter builds the graph of a Foreign.
type foreignImporter struct {
	compose.Builder
	model     *Foreign
	settings  ImportOptions
	constants constants
	// pooled has the Builder's own value for each constant of the file.
	pooled   map[*ir.Value]*ir.Value
	warnings []string
}

// Import builds the model's graph, which is not yet optimised or placed. Its constants share the model's memory.
func (f *Foreign) Import(ctx context.Context, options ImportOptions) (g *ir.Graph, warnings []string, err error) {
	if !options.ResetState {
		if err := f.graphs[mainSubgraph].refuseState(); err != nil {
			return nil, nil, err
		}
	}
	im := &foreignImporter{
		Builder:   compose.New(ctx),
		model:     f,
		settings:  options,
		constants: constants{},
		pooled:    map[*ir.Value]*ir.Value{},
	}
	im.KeepProducts = true
	err = build.Try(func() { g = im.main() })
	if err != nil {
		return nil, nil, fault.Mark(fault.ErrUnsupported, build.Blameless(ctx, err))
	}
	return g, im.warnings, nil
}

func (im *foreignImporter) main() *ir.Graph {
	var inputs, outputs []*ir.Value
	var arguments []compose.Result
	for i, t := range im.settings.Inputs {
		t.Quant = im.model.Inputs[i].Quant // which only the file knows
		inputs = append(inputs, &ir.Value{Type: t})
		im.Origin.Sources = []string{im.settings.Prefix + nodeName([]byte(im.model.Inputs[i].Name))}
		arguments = append(arguments, compose.Result{Value: im.Dequantize(inputs[i])})
	}
	stored := im.model.graphs[mainSubgraph]
	for i, result := range im.call(stored, arguments) {
		v := result.Must()
		if declared := im.model.Outputs[i].Type; declared.Quant != nil {
			v = im.Quantize(v, ops.EncodingOf(declared))
		}
		outputs = append(outputs, v)
	}
	build.Check(im.SureFailure())
	g := im.Graph(inputs, outputs)
	g.InputNames = stored.names(stored.inputs)
	g.OutputNames = stored.names(stored.outputs)
	return g
}

// foreignCall is one pass through a subgraph.
type foreignCall struct {
	*foreignImporter
	graph *foreignGraph
	// results has the tensors that are written so far, by their indices. A quantised one has its real numbers.
	results map[int]compose.Result
}

// call builds a subgraph for some arguments.
func (im *foreignImporter) call(g *foreignGraph, arguments []compose.Result) []compose.Result {
	if len(arguments) != len(g.inputs) {
		build.Check(fault.Errorf(fault.ErrDamaged,
			"it passes %d values to a subgraph that takes %d", len(arguments), len(g.inputs)))
	}
	c := &foreignCall{foreignImporter: im, graph: g, results: map[int]compose.Result{}}
	for i, index := range g.inputs {
		c.results[index] = arguments[i]
	}
	for _, position := range g.needed {
		c.addOperator(position)
	}
	return c.resultsOf(g.outputs)
}

func (c *foreignCall) resultsOf(indices []int) []compose.Result {
	results := make([]compose.Result, len(indices))
	for i, index := range indices {
		results[i] = c.resultOf(index)
	}
	return results
}

// resultOf gives a tensor that is written already, or a constant.
func (c *foreignCall) resultOf(index int) compose.Result {
	if result, isWritten := c.results[index]; isWritten {
		return result
	}
	if isLeftOut(index) {
		return compose.Result{Err: errDamaged}
	}
	stored := &c.graph.tensors[index]
	constant, err := c.constants.of(stored)
	switch {
	case err != nil:
		return compose.Result{Err: err}
	case constant == nil && stored.isVariable:
		err = fmt.Errorf("the tensor %q keeps a state between runs, which is not supported", stored.name)
		return compose.Result{Err: err}
	case constant == nil:
		return compose.Result{Err: readTooEarly(index)}
	}
	if constant.Quant != nil {
		return compose.Result{Value: c.Dequantize(constant)}
	}
	if c.pooled[constant] == nil {
		c.pooled[constant] = c.Constant(constant.Tensor())
	}
	return compose.Result{Value: c.pooled[constant]}
}

// addOperator builds one operator. If it cannot, the reason takes the place of its results.
func (c *foreignCall) addOperator(position int) {
	c.Flow.Step()
	o := &foreignOperator{foreignCall: c, storedOperator: &c.graph.operators[position]}
	name := c.settings.Prefix + nodeName(c.graph.tensors[o.outputs[0]].name)
	c.Origin.Sources = []string{name}

	start := c.Flow.Now()
	var results []compose.Result
	err := compose.Attempt(func() {
		c.Unnamed(func() { results = o.rounded(o.add()) })
	})
	if err != nil {
		c.Flow.TakeEffects(start)
	}
	for i, index := range o.outputs {
		var result compose.Result
		switch {
		case err != nil:
			result.Err = err
		case i >= len(results):
			result.Err = fault.Errorf(fault.ErrDamaged, "it has no result %d", i)
		default:
			result = results[i]
		}
		if result.Err != nil {
			// An error that came from an input names its own operator already, and keeps that name.
			result.Err = build.Blame(fmt.Sprintf("operator %d (%s), for %q", position, o.name(), name), result.Err)
		}
		c.results[index] = result
		c.nameTensor(index)
	}
}

var withoutEdgeMarks = strings.NewReplacer(":", "_", "^", "_")

// nodeName names an operator's nodes after the tensor that it writes.
func nodeName(tensorName []byte) string {
	const mostBytes = 200
	name, _, _ := bytes.Cut(tensorName, []byte(";")) // the converter joins the names of what it fuses
	name = bytes.TrimSuffix(name, []byte(":0"))
	valid := strings.ToValidUTF8(string(name[:min(len(name), mostBytes)]), "?")
	return cmp.Or(withoutEdgeMarks.Replace(valid), "tensor")
}
