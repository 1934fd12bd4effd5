package keras

import (
	"cmp"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("Sequential", sequential)
	define("Functional Model", functional)
	define("InputLayer", inputLayer)
}

// network is the graph of a model's layers.
type network struct {
	members         map[string]*member
	inputs, outputs []end
	from            *source
}

// member is a layer in one model, with the calls that this model makes of it.
type member struct {
	*layer
	nodes []node
}

// node is one call of a layer. A reference stands for each tensor among its arguments.
type node struct {
	positional []any
	keywords   object
}

// reference names one result of one call of a layer.
type reference struct {
	layer        string
	node, result int
}

// allResults is the result of a reference to everything that a call gives.
const allResults = -1

// end is an input or an output of a model.
type end struct {
	reference
	// key is its key, if the model takes or gives a dictionary.
	key string
}

// layerLists has the attributes under which an archive keeps a model's layers.
var layerLists = []string{"layers", "_layer_checkpoint_dependencies"}

func (n *network) add(name string, m *member) {
	if n.members[name] != nil {
		damaged("two of its layers are named %q", name)
	}
	n.members[name] = m
}

func (l *layer) becomeModel() *network {
	l.autocast = false
	l.network = &network{members: map[string]*member{}, from: l.from}
	return l.network
}

func inputLayer(l *layer) forward {
	l.ignore("optional")
	l.ignore("sparse", "ragged")
	if l.input == nil {
		l.input = &ir.Type{DType: cmp.Or(dtypeNamed(l.dtype), l.compute)}
	}
	l.arrivesAs = l.inputParts()
	return func(*call) []signal {
		failOption("an output needs it, and it is not among the inputs; add it to them")
		return nil
	}
}

func sequential(l *layer) forward {
	n := l.becomeModel()
	builtShape := l.raw("build_input_shape")
	var previous reference
	for i, description := range l.list("layers") {
		inner := l.listed(description, layerLists...)
		if i == 0 {
			input := impliedInput(inner, builtShape)
			previous = reference{layer: input.name}
			n.inputs = []end{{reference: previous}}
			n.add(input.name, &member{layer: input, nodes: []node{{}}})
			if input == inner {
				continue
			}
		}
		n.add(inner.name, &member{layer: inner, nodes: []node{{positional: []any{previous}}}})
		previous = reference{layer: inner.name, result: allResults}
	}
	if len(n.inputs) == 0 {
		damaged("it has no layers")
	}
	n.outputs = []end{{reference: previous}}
	return n.forward
}

// impliedInput gives the InputLayer of a Sequential, which may only be implied by its first layer.
func impliedInput(first *layer, builtShape any) *layer {
	if first.class == "InputLayer" {
		return first
	}
	config := object{"name": first.name + "_input"}
	input := first.from.construct(object{"class_name": "InputLayer", "config": config})
	switch {
	case first.input != nil:
		input.input = first.input
	case first.network != nil && len(first.network.inputs) == 1:
		input.input = first.network.declared(first.network.inputs[0].reference)
	default:
		shape := argumentsOf(object{"build_input_shape": builtShape}).integers("build_input_shape")
		input.input = &ir.Type{Shape: shape}
	}
	return input
}

// declared gives the type that a model declares for one of its tensors. That is nothing, but for an input.
func (n *network) declared(r reference) *ir.Type {
	m := n.members[r.layer]
	if m == nil || m.class != "InputLayer" || m.input == nil {
		return &ir.Type{}
	}
	if r.result > 0 && r.result <= len(m.arrivesAs) {
		return &m.arrivesAs[r.result-1].Type
	}
	return m.input
}

func functional(l *layer) forward {
	n := l.becomeModel()
	for _, description := range l.list("layers") {
		m := &member{layer: l.listed(description, layerLists...)}
		fields := argumentsOf(description)
		for _, inbound := range fields.list("inbound_nodes") {
			m.nodes = append(m.nodes, readNode(inbound))
		}
		if m.class == "InputLayer" {
			m.nodes = []node{{}}
		}
		n.add(fields.text("name", m.name), m)
	}
	n.inputs = readEnds(l.raw("input_layers"), "")
	n.outputs = readEnds(l.raw("output_layers"), "")
	n.renumber(l.isKeras3())
	return n.forward
}

// forward calls a model that lies within another.
func (n *network) forward(c *call) []signal {
	inputs := c.inputs()
	if len(inputs) != len(n.inputs) {
		damaged("it is called with %d inputs, and takes %d", len(inputs), len(n.inputs))
	}
	masks := c.passedMasks()
	w := c.newWalk(n, c.path+"/")
	w.isTraining = c.isTraining()
	for i, x := range inputs {
		declared := *n.declared(n.inputs[i].reference)
		if !x.isDense() {
			declared.Shape = nil
		}
		conformed := c.conform(x.Value, declared)
		if conformed != x.Value || !n.from.spendsMasks {
			x = signal{Value: conformed, mask: x.mask, layout: x.layout}
		}
		if mask, isPassed := masks[min(i, len(masks)-1)].(signal); isPassed {
			x.mask = c.Cast(mask.Value, tensor.Bool)
			x.replaceMask(x.mask)
		}
		w.fed[n.inputs[i].reference] = x.slotted()
	}
	var outputs []reference
	for _, output := range n.outputs {
		outputs = append(outputs, output.reference)
	}
	w.callInOrder(outputs)
	var results []signal
	for _, output := range outputs {
		results = append(results, w.signals(output)...)
	}
	return results
}

// conform gives x the type of a model's input, and adds or drops a last axis of size 1, as Keras does.
func (c *call) conform(x *ir.Value, declared ir.Type) *ir.Value {
	rank := len(declared.Shape)
	switch {
	case declared.Shape == nil:
	case len(x.Shape) == rank+1 && x.Shape[rank] == 1:
		x = c.Squeeze(x, rank)
	case len(x.Shape) == rank-1 && declared.Shape[rank-1] == 1:
		x = c.ExpandDims(x, rank-1)
	}
	return c.Cast(x, cmp.Or(declared.DType, x.DType))
}
