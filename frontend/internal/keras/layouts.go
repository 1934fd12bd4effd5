package keras

import (
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Between layers, a sparse tensor is held as its dense form, and a ragged one as the values of all its rows.
// Only the layers that are listed here may read them, since the others tell an absent element from a zero.

// layout tells how a signal's value stands for its tensor. The zero value is for a dense one.
type layout struct {
	isSparse bool
	// splits is nil, or tells where each row of a ragged tensor starts, and where the last one ends.
	splits *ir.Value
}

func (x signal) isDense() bool { return x.layout == layout{} }

func (l *layer) isOneOf(classes string) bool {
	return slices.Contains(strings.Fields(classes), l.class)
}

// forwardAnyLayout applies the layer to arguments that may be sparse or ragged.
func (c *call) forwardAnyLayout() []signal {
	var special []signal
	for _, leaf := range flatten([]any{c.first, c.more, c.values}) {
		x, isTensor := leaf.(signal)
		if isTensor && !x.isDense() {
			special = append(special, x)
		}
	}
	switch {
	case len(special) == 0 || c.layer.network != nil || c.layer.isOneOf("Identity Dropout Pipeline"):
		return c.layer.forward(c)
	case slices.ContainsFunc(special, func(x signal) bool { return x.splits != nil }):
		return c.forwardRagged(special)
	case !c.layer.isOneOf("Dense Concatenate"):
		refuse("a sparse input")
	}
	results := c.layer.forward(c)
	results[0].isSparse = c.layer.class == "Concatenate"
	return results
}

func (c *call) forwardRagged(special []signal) []signal {
	l := c.layer
	inputs := c.inputs()
	x := inputs[0]
	isOnlyInput := len(inputs) == 1 && len(special) == 1 && x.splits != nil && len(c.more) == 0 && !c.has("mask")
	keepsRows := l.isOneOf("Embedding Dense StringLookup IntegerLookup Hashing") &&
		l.text("output_mode", "int") == "int" && !l.flag("mask_zero", false)
	sumsUpRows := l.isOneOf("GlobalAveragePooling1D SimpleRNN LSTM GRU") && !l.isKeras3() && !l.channelsFirst() &&
		!l.flag("return_sequences", false) && !l.flag("go_backwards", false) && !l.flag("time_major", false)
	switch {
	case isOnlyInput && keepsRows:
		c.first = signal{Value: x.Value}
		results := l.forward(c)
		results[0].splits = x.splits
		return results
	case isOnlyInput && sumsUpRows:
		c.first = c.padded(x)
	default:
		refuse("a ragged input")
	}
	return l.forward(c)
}

// padded fills the rows of a ragged tensor with zeros, which its mask marks.
func (c *call) padded(x signal) signal {
	numbers := c.With(ops.Add, c.Iota(c.Size(x.Value, 0)), 1)
	places := c.RaggedToDense(compose.Ragged{Values: numbers, Splits: x.splits}, tensor.Unknown, c.Like(numbers, 0))
	afterZeros := c.PadAxis(x.Value, 0, 0, c.Ints(1), c.Ints(0))
	return signal{Value: c.Gather(afterZeros, 0, places), mask: c.With(ops.Greater, places, 0)}
}

// inputParts gives the tensors in which a model's sparse or ragged input arrives, or nil for a dense one.
// The references to them count from result 1 of the InputLayer.
func (l *layer) inputParts() []Endpoint {
	part := func(name string, dtype tensor.DType, shape ...int) Endpoint {
		return Endpoint{Name: name, Type: ir.Type{DType: dtype, Shape: shape}}
	}
	const open = tensor.Unknown
	dtype, shape := l.input.DType, l.input.Shape
	switch {
	case l.flag("sparse", false):
		if len(shape) == 0 || dtype == tensor.String {
			refuse("a sparse input of strings, or without a shape,")
		}
		return []Endpoint{
			part("indices", tensor.Int64, open, len(shape)),
			part("values", dtype, open),
			part("dense_shape", tensor.Int64, len(shape)),
		}
	case l.flag("ragged", false):
		if len(shape) < 2 || !shape[2:].Static() {
			refuse("a ragged input of the shape %v", shape)
		}
		return []Endpoint{
			part("flat_values", dtype, append([]int{open}, shape[2:]...)...),
			part("row_splits_0", tensor.Int64, open),
		}
	}
	return nil
}

// fedEnds lists the model's inputs, with the parts of a sparse or ragged one in its place.
func (n *network) fedEnds() (ends []end) {
	for _, whole := range n.inputs {
		m := n.members[whole.layer]
		if m == nil || m.arrivesAs == nil {
			ends = append(ends, whole)
			continue
		}
		for i, part := range m.arrivesAs {
			ends = append(ends, end{reference{whole.layer, whole.node, i + 1}, whole.name() + "/" + part.Name})
		}
	}
	return ends
}

// joinParts makes each sparse or ragged input of its parts, if they are all fed.
func (w *walk) joinParts() {
	for _, whole := range w.network.inputs {
		m := w.network.members[whole.layer]
		if m == nil || m.arrivesAs == nil {
			continue
		}
		var parts []*ir.Value
		for i := range m.arrivesAs {
			parts = append(parts, w.fed[reference{whole.layer, whole.node, i + 1}].Value)
		}
		if !slices.Contains(parts, nil) {
			w.Origin.Sources = []string{whole.layer}
			w.fed[whole.reference] = w.joined(m.layer, parts).slotted()
		}
	}
}

func (w *walk) joined(input *layer, parts []*ir.Value) signal {
	if !input.flag("sparse", false) {
		return signal{Value: parts[0], layout: layout{splits: parts[1]}}
	}
	indices, values, shape := parts[0], parts[1], w.Indices(parts[2])
	sizes := w.AsSizes(shape)
	for axis, size := range input.input.Shape {
		if size != tensor.Unknown {
			w.RequireSize(sizes[axis], w.Ints(size), "its dense_shape has the size {} where the model takes {}")
			sizes[axis] = w.Ints(size)
		}
	}
	return signal{Value: w.ScatterIntoZeros(indices, values, w.Vector(sizes...)), layout: layout{isSparse: true}}
}
