package keras

import (
	"cmp"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// constructor is a row of the table of layers. It reads a layer's arguments, declares its weights and its parts
// in Keras's order, and gives the function that applies it.
type constructor func(l *layer) forward

// forward builds one call of a layer, and gives its results.
type forward func(c *call) []signal

// constructors has a row for each class of layer. Each family of layers adds its own from an init function.
var constructors = map[string]constructor{}

// define adds a row for one class, or for several with spaces between.
func define(classes string, construct constructor) {
	for _, class := range strings.Fields(classes) {
		constructors[class] = construct
	}
}

// layer is a layer or a whole model. It may be called many times, with the same weights.
type layer struct {
	arguments
	name, class string
	from        *source
	// dtype is the name of its dtype policy, and compute the type of floats in which that makes it compute.
	dtype   string
	compute tensor.DType
	// autocast converts the floats that it is called with to that type. A constructor may turn it off.
	autocast  bool
	trainable bool

	weights []*weight
	// spareWeights lets the file hold more weights than it declares, after those. A constructor may turn it on.
	spareWeights bool
	parts        []part
	// assets is the folder of its files in an archive.
	assets string

	// input is the type that it declares for a model's input, if it does.
	input *ir.Type
	// arrivesAs has the parts of that input, if it is sparse or ragged.
	arrivesAs []Endpoint
	// givesSparse says that its result is a sparse tensor in Keras.
	givesSparse bool
	// network is nil unless it is a model.
	network *network
	// cell is nil unless it is a recurrent cell.
	cell *cell

	forward forward
	// err is why it cannot be called. That counts only if an output needs it.
	err error
}

// part is a layer within another.
type part struct {
	*layer
	// attributes has the names under which the versions of Keras keep it, or the list that it is in.
	attributes []string
	inList     bool
}

func (l *layer) isKeras3() bool { return l.from.isKeras3() }

// construct makes a layer of its description: a class and a configuration.
func (s *source) construct(description any) *layer {
	fields := argumentsOf(description)
	id := fields.integer("shared_object_id", 0)
	if known := s.shared[id]; known != nil {
		return known
	}
	s.layers++
	s.depth++
	defer func() { s.depth-- }()
	if s.layers > limits.KerasLayers || s.depth > limits.Nesting {
		const message = "it passes the limit of %d layers, or of %d layers within one another"
		compose.Abort(fault.Errorf(fault.ErrLimit, message, limits.KerasLayers, limits.Nesting))
	}

	config := fields.raw("config")
	if layers, isList := config.([]any); isList { // a Sequential before Keras 2.2.3
		config = object{"layers": layers}
	}
	l := &layer{arguments: argumentsOf(config), class: fields.text("class_name", ""), from: s}
	l.name = fields.text("name", l.text("name", strings.ToLower(l.class)))
	l.err = compose.Attempt(func() {
		construct := l.row(fields)
		l.readCommonArguments()
		l.forward = construct(l)
		l.checkRead()
	})
	if id != 0 {
		s.shared[id] = l
	}
	return l
}

// row refuses a class that is not Keras's own, even if it bears the name of one.
func (l *layer) row(description arguments) constructor {
	module, _, _ := strings.Cut(description.text("module", "keras"), ".")
	isBuiltIn := module == "keras" || module == "tf_keras"
	if isBuiltIn && l.isOperation() {
		return operationLayer
	}
	construct := constructors[l.class]
	switch {
	case isBuiltIn && l.class == "Lambda":
		refuse("it is Python code, which is never run here, so it")
	case isBuiltIn && l.class == "FeatureSpace":
		unsupported("a FeatureSpace is saved without its graph; build the model on its inputs and features, " +
			"as in keras.Model(space.get_inputs(), space.get_encoded_features()), and save that")
	case !isBuiltIn || construct == nil:
		refuse("its class, which is either Python code of the model's own or a rare one of Keras,")
	}
	return construct
}

func (l *layer) readCommonArguments() {
	l.trainable = l.flag("trainable", true)
	l.autocast = l.flag("autocast", true)
	l.ignore("dynamic")
	l.readPolicy()
	shape := l.integers(l.either("batch_input_shape", "batch_shape"))
	if shape != nil {
		l.input = &ir.Type{DType: cmp.Or(dtypeNamed(l.dtype), l.compute), Shape: shape}
	}
}

// inner constructs a layer that an argument describes. attributes has the names under which Keras keeps it.
func (l *layer) inner(description any, attributes ...string) *layer {
	inner := l.from.construct(description)
	l.parts = append(l.parts, part{layer: inner, attributes: attributes})
	return inner
}

// listed is inner for a layer that Keras keeps in a list.
func (l *layer) listed(description any, attributes ...string) *layer {
	inner := l.inner(description, attributes...)
	l.parts[len(l.parts)-1].inList = true
	return inner
}

// holder declares a layer that Keras makes by itself within l, and on which the caller declares weights.
func (l *layer) holder(attributes ...string) *layer {
	inner := &layer{name: attributes[0], from: l.from, trainable: l.trainable}
	l.parts = append(l.parts, part{layer: inner, attributes: attributes})
	return inner
}
