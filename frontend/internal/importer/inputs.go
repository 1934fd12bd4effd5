package importer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/pinned"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// feeds are the tensors that the request gives a graph: first the inputs, and then those that are pinned to a value.
type feeds struct {
	names  []string
	values []*ir.Value
	// pinned counts the last ones.
	pinned int
}

// feed makes the values of the request's inputs, and of the tensors that it pins.
func (im *importer) feed(nodes index) feeds {
	var fed feeds
	isFed := map[string]bool{}
	add := func(role, name string, valueOf func(def *tfproto.NodeDef) *ir.Value) {
		if isFed[name] {
			failOption("%q is given twice as an input; remove one", name)
		}
		isFed[name] = true
		def := nodes.endpoint(role, name)
		var v *ir.Value
		if err := build.Try(func() { v = valueOf(def) }); err != nil {
			failOption("%s %q: %w", role, name, err)
		}
		fed.names = append(fed.names, name)
		fed.values = append(fed.values, v)
	}

	texts := map[string]string{}
	for name, text := range im.request.Set {
		texts[canonical(name)] = text
	}
	pinnedTypes := map[string]ir.Type{}
	for _, input := range im.request.Inputs {
		im.Flow.Heed()
		name := canonical(input.Name)
		if _, isPinned := texts[name]; isPinned {
			pinnedTypes[name] = input.Type
			continue
		}
		add("input", name, func(def *tfproto.NodeDef) *ir.Value { return im.input(def, name, input.Type) })
	}

	pin := func(name string) {
		add("the pinned tensor", name, func(def *tfproto.NodeDef) *ir.Value {
			return im.pinned(def, pinnedTypes[name], texts[name])
		})
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		im.Flow.Heed()
		err := build.Try(func() { pin(name) })
		build.Check(fault.Advise(err, fault.Set.To("NAME=VALUE")))
	}
	fed.pinned = len(texts)
	return fed
}

// input checks what the user says of an input against the graph.
func (im *importer) input(def *tfproto.NodeDef, name string, t ir.Type) *ir.Value {
	declared := declaredType(def)
	isDeclared := declared != tfproto.DataType_DT_INVALID
	isFirstResult := name == def.GetName()
	if isDeclared && isFirstResult && supported(declared) != t.DType {
		build.Fail("it is declared as %s, and is %s in the graph; correct the .info file",
			infoName(t.DType), declared.InfoName())
	}
	if shape, ok := declaredShape(im.graph, def); ok {
		im.compareShapes(name, t, t.WithShape(shape))
	}
	if !t.DType.Valid() {
		build.Fail("its type must be one of numbers, or a string")
	}
	build.Check(limits.CheckTensor(t.DType, t.Shape))
	return &ir.Value{Type: t}
}

// supported gives our element type for one of TensorFlow's, and unwinds if we have none.
func supported(declared tfproto.DataType) tensor.DType {
	dtype, err := declared.DType()
	build.Check(fault.Mark(fault.ErrUnsupported, err))
	return dtype
}

// compareShapes refuses an input's shape if the graph contradicts it, and warns if the graph fixes more of it.
func (im *importer) compareShapes(name string, given, inGraph ir.Type) {
	if !given.Admits(inGraph) {
		err := fmt.Errorf("it is declared with the shape %v, and has %v in the graph; "+
			"correct the .info file, or the shape that overrides it", given.Shape, inGraph.Shape)
		build.Check(fault.Advise(err, fault.Shape.To("NAME=SIZES")))
	}
	if !inGraph.Covers(given) {
		im.warn("input %q is declared with the shape %v, and the graph fixes it at %v; "+
			"TensorFlow would refuse other sizes, and the graph may have these built in",
			name, given.Shape, inGraph.Shape)
	}
}

// pinned makes a constant of a value as people type it. Without an element type in t, the graph gives the type.
// One number fills the whole shape.
func (im *importer) pinned(def *tfproto.NodeDef, t ir.Type, text string) *ir.Value {
	words, isList := pinned.Words(text)
	if t.DType == 0 {
		if declaredType(def) == tfproto.DataType_DT_INVALID {
			build.Fail("it is a %s, and not a placeholder; list it in the .info file to give its type", def.GetOp())
		}
		shape, hasShape := declaredShape(im.graph, def)
		if !hasShape && isList && declaredType(def) != tfproto.DataType_DT_STRING {
			shape = tensor.Shape{len(words)}
		}
		t = ir.Type{DType: supported(declaredType(def)), Shape: shape}
	}
	build.Check(limits.CheckTensor(t.DType, t.Shape))
	if t.DType == tensor.String { // the whole text is one string
		scalar := im.Constant(tensors.FromStrings(nil, text))
		return im.Fill(scalar, im.Ints(ops.Nominal(t.Shape)...))
	}
	if len(words) == 1 && t.Shape.Static() {
		scalar := im.Constant(parseElements(t.DType, nil, words))
		return im.Fill(scalar, im.Ints(t.Shape...))
	}
	vector := im.Constant(parseElements(t.DType, tensor.Shape{len(words)}, words))
	return im.Reshape(vector, t.Shape...)
}

func parseElements(dtype tensor.DType, shape tensor.Shape, words []string) *tensor.Tensor {
	t := tensors.Zeros(dtype, shape)
	size := dtype.Size()
	for i, word := range words {
		element := tensors.Wrap(dtype, nil, t.Bytes()[i*size:(i+1)*size])
		if !pinned.Parse(element, word) {
			build.Fail("%q is not a value of type %v", word, dtype)
		}
	}
	return t
}
