package keras

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A model may apply a function of TensorFlow or of keras.ops to a layer's result. Keras 2 then wraps the function in
// a layer, and Keras 3 lists an operation among the layers.

func init() {
	define("TFOpLambda SlicingOpLambda", functionLayer)
}

// function builds an operation, whose arguments the call has by name.
type function struct {
	parameters []string
	apply      func(c *call) []*ir.Value
	// converts says that it gives back its argument itself, with the mask, if that has the right type already.
	converts bool
}

// functions has TensorFlow's functions under the names that Keras 2 writes, and Keras 3's operations by class.
var functions = map[string]function{}

// defineMany adds a function. Both its names and its parameters have spaces between them.
func defineMany(names, parameters string, apply func(c *call) []*ir.Value) {
	for _, name := range strings.Fields(names) {
		functions[name] = function{parameters: strings.Fields(parameters), apply: apply}
	}
}

// defineFunction is defineMany for one result.
func defineFunction(names, parameters string, apply func(c *call) *ir.Value) {
	defineMany(names, parameters, func(c *call) []*ir.Value { return []*ir.Value{apply(c)} })
}

// defineConversion is defineFunction for a change of type.
func defineConversion(names string, apply func(c *call) *ir.Value) {
	defineFunction(names, "x dtype", apply)
	for _, name := range strings.Fields(names) {
		f := functions[name]
		f.converts = true
		functions[name] = f
	}
}

func functionLayer(l *layer) forward {
	name := l.text("function", "")
	f, isKnown := functions[strings.TrimPrefix(name, "compat.v1.")]
	if !isKnown {
		refuse("its function %q", "tf."+name)
	}
	l.autocast = false
	return f.forward
}

// isOperation tells an operation of Keras 3 from a layer of the same class, such as Add.
func (l *layer) isOperation() bool {
	_, isLayer := l.values["trainable"]
	_, isKnown := functions[l.class]
	return l.isKeras3() && isKnown && !isLayer
}

// operationLayer passes the operation's settings to each call, as keywords.
func operationLayer(l *layer) forward {
	f := functions[l.class]
	l.autocast = false
	l.ignore(slices.Collect(maps.Keys(l.values))...)
	return func(c *call) []signal {
		for name, value := range l.values {
			_, isPassed := c.values[name]
			class, _ := classOf(value)
			isPolicy := name == "dtype" && class != "" // some versions write one, and an operation ignores it
			if !isPassed && !isPolicy {
				c.values[name] = value
			}
		}
		return f.forward(c)
	}
}

func (f function) forward(c *call) []signal {
	c.named(f.parameters[0], f.parameters[1:]...)
	c.ignore("name")
	given, _ := c.first.(signal)
	// A function of floats of 16 bits computes in float32, and rounds its results.
	var half tensor.DType
	hasSingle := false
	c.values = mapLeaves(c.values, func(value any) (any, bool) {
		x, isTensor := value.(signal)
		if !isTensor {
			return nil, false
		}
		hasSingle = hasSingle || x.DType == tensor.Float32
		if isHalf(x.DType) {
			half = x.DType
		}
		return signal{Value: c.widen(x.Value)}, true
	}).(object)
	if !hasSingle {
		c.half = half
	}
	results := f.apply(c)
	keepsHalf := c.half != 0 && c.values["dtype"] == nil
	for i, y := range results {
		if keepsHalf && y.DType == tensor.Float32 {
			results[i] = c.Cast(y, half)
		}
	}
	if f.converts && given.Value != nil && results[0].DType == given.DType {
		return []signal{given}
	}
	return unmasked(results...)
}

// promote makes tensors of one type of some tensors and Python values, by the rules of Keras 3.
// Keras 2 converts only the Python values, so the two agree on any model that it takes.
func (c *call) promote(values ...any) []*ir.Value {
	var dtype tensor.DType
	for _, value := range values {
		if x, isTensor := value.(signal); isTensor {
			dtype = commonType(cmp.Or(dtype, x.DType), x.DType)
		}
	}
	for _, value := range values {
		if _, isTensor := value.(signal); !isTensor {
			own := literalType(flatten(plain(value)))
			mayRaise := c.layer.isKeras3() && !tensors.IsFloat(dtype)
			if dtype == 0 || mayRaise && (own == tensor.Float32 || dtype == tensor.Bool) {
				dtype = own
			}
		}
	}
	promoted := make([]*ir.Value, len(values))
	for i, value := range values {
		if x, isTensor := value.(signal); isTensor {
			promoted[i] = c.Cast(x.Value, dtype)
		} else {
			promoted[i] = c.constantBeside(value, dtype)
		}
	}
	return promoted
}

// promotionOrder lists types so that the later of two is their common type.
var promotionOrder = []tensor.DType{tensor.Bool, tensor.Uint8, tensor.Int32, tensor.Int64, tensor.Float32}

func commonType(first, second tensor.DType) tensor.DType {
	i, j := slices.Index(promotionOrder, first), slices.Index(promotionOrder, second)
	switch {
	case first == second:
		return first
	case i < 0 || j < 0:
		refuse("a mix of %v and %v", first, second)
	}
	return promotionOrder[max(i, j)]
}

// combine is Binary for tensors of two types.
func (c *call) combine(kind ops.BinaryKind, x, y *ir.Value) *ir.Value {
	pair := c.promote(signal{Value: x}, signal{Value: y})
	return c.binary(kind, pair[0], pair[1])
}

// binary is Binary as keras.ops computes it.
func (c *call) binary(kind ops.BinaryKind, x, y *ir.Value) *ir.Value {
	if kind == ops.Add {
		c.checkAddend(x, y)
	}
	return c.Binary(kind, x, y)
}

// trueDivide divides by a signal or a Python value. The quotient of integers is a float.
func (c *call) trueDivide(x *ir.Value, divisor any) *ir.Value {
	pair := c.promote(signal{Value: x}, divisor)
	dtype := pair[0].DType
	switch {
	case tensors.IsFloat(dtype):
	case c.layer.isKeras3() || dtype.Size() < tensor.Int32.Size():
		dtype = tensor.Float32
	default:
		dtype = tensor.Float64
	}
	return c.Div(c.Cast(pair[0], dtype), c.Cast(pair[1], dtype))
}

// value gives an argument as a tensor.
func (c *call) value(name string) *ir.Value { return c.promote(c.raw(name))[0] }

// floatValue is value for a function of real numbers, for which Keras 3 converts integers.
func (c *call) floatValue(name string) *ir.Value {
	x := c.value(name)
	if tensors.IsFloat(x.DType) {
		return x
	}
	return c.AsFloat(x)
}

// sizesIn gives an int32 vector of a tensor, or of a list of integers and scalar tensors.
func (c *call) sizesIn(name string) *ir.Value {
	sizes := []*ir.Value{c.Ints()}
	for _, item := range c.list(name) {
		sizes = append(sizes, c.Indices(c.Reshape(c.promote(item)[0], -1)))
	}
	return c.Vector(sizes...)
}

// dtypeIn reads an argument that names a type.
func (c *call) dtypeIn(name string, fallback tensor.DType) tensor.DType {
	dtype := dtypeNamed(c.text(name, fallback.String()))
	if dtype == 0 {
		refuse("the type %q", c.text(name, ""))
	}
	return dtype
}
