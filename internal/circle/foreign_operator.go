package circle

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// foreignOperator gives a row the inputs and options of an operator in another tool's model, and the Builder.
type foreignOperator struct {
	*foreignCall
	*storedOperator
}

// add builds the operator, and gives its results.
func (o *foreignOperator) add() []compose.Result {
	row := builtinsByCode[o.builtin]
	switch {
	case o.isFlex():
		return o.addFlex()
	case o.builtin == schema.CUSTOM && o.custom == detectionName:
		return compose.Results(readDetection(o)...)
	case o.builtin == schema.CUSTOM: // no other than erfName gets this far
		return compose.Results(o.Unary(ops.Erf, o.in(0)))
	case row.read != nil:
		return row.read(o)
	}
	return compose.Results(o.addAsWeWrite(row, nil)...)
}

// addAsWeWrite reads an operator by the same part of its row that writes it.
// Unless first is nil, it takes the place of the first input.
func (o *foreignOperator) addAsWeWrite(row builtin, first *ir.Value) []*ir.Value {
	c := o.codec()
	c.inputs = make([]*ir.Value, len(o.inputs))
	for i := range c.inputs {
		if o.has(i) {
			c.inputs[i] = o.in(i)
		}
	}
	if first != nil {
		c.inputs[0] = first
	}
	declared, _ := o.graph.tensors[o.outputs[0]].declared() // the few rows that ask for it refuse the zero type
	c.outputs = []*ir.Value{{Type: declared}}
	op := row.carry(c, row.op)

	inputs := make([]*ir.Value, len(c.inputs))
	for i := range inputs {
		inputs[i] = c.input(i)
	}
	if mover, moves := op.(ops.Mover); moves {
		for _, i := range mover.Controls() {
			inputs[i] = o.Indices(c.input(i))
		}
	}
	if c.activationSlot != nil {
		return []*ir.Value{o.activated(*c.activationSlot, o.One(op, inputs...))}
	}
	return o.Op(op, inputs...)
}

// addOwnFlex reads an op that only we have. Another tool may have passed a model of ours on, without its notes.
func (o *foreignOperator) addOwnFlex(row flex) []*ir.Value {
	c := o.codec()
	for i := range o.inputs {
		c.inputs = append(c.inputs, o.in(i))
	}
	declared, _ := o.graph.tensors[o.outputs[0]].declared() // a row that asks for it refuses the zero type
	c.outputs = []*ir.Value{{Type: declared}}
	op := row.decode(c, o.customOptions)
	return o.Op(op, c.inputs...)
}

// addFlex has the frontend build an op of TensorFlow.
func (o *foreignOperator) addFlex() []compose.Result {
	row, isOurs := findFlex(func(f flex) bool { return flexPrefix+f.name == o.custom })
	if isOurs && !tfops.Knows(row.name) {
		return compose.Results(o.addOwnFlex(row)...)
	}
	definition, err := readFlex(o.custom, o.customOptions)
	build.Check(err)
	definition.Node = o.Origin.Sources[0]
	op := FlexOp{Def: definition, Inputs: o.resultsOf(o.inputs), ID: o.storedOperator}
	for _, index := range o.outputs {
		op.Declared = append(op.Declared, o.graph.tensors[index].declaredForFlex())
	}
	results, warnings, err := o.settings.Flex(o.Builder, op)
	build.Check(err)
	for _, warning := range warnings {
		intern(&o.warnings, warning) // a loop's body is built many times
	}
	return results
}

// has reports whether an optional input is there.
func (o *foreignOperator) has(input int) bool {
	return input < len(o.inputs) && !isLeftOut(o.inputs[input])
}

// hasAny is has for the inputs from first to before end.
func (o *foreignOperator) hasAny(first, end int) bool {
	for input := first; input < end; input++ {
		if o.has(input) {
			return true
		}
	}
	return false
}

// stored gives what the file says of an input that is there.
func (o *foreignOperator) stored(input int) *storedTensor { return &o.graph.tensors[o.inputs[input]] }

func (o *foreignOperator) in(input int) *ir.Value {
	if !o.has(input) {
		build.Check(lacksInput(input))
	}
	v := o.resultOf(o.inputs[input]).Must()
	if ops.IsUnranked(v) {
		build.Fail("its input %d comes from an op of TensorFlow, and the file does not give its rank; %s",
			input, compileInstead)
	}
	return v
}

// ranked is in for an input with a fixed number of axes.
func (o *foreignOperator) ranked(input, rank int) *ir.Value {
	v := o.in(input)
	compose.RequireRank(v, rank, fmt.Sprintf("its input %d", input))
	return v
}

// all gives the inputs, of which there must be one at least.
func (o *foreignOperator) all() []*ir.Value {
	values := make([]*ir.Value, max(len(o.inputs), 1))
	for i := range values {
		values[i] = o.in(i)
	}
	return values
}

// resultType gives the type that the file declares for a result's elements.
func (o *foreignOperator) resultType(result int) tensor.DType {
	declared, err := o.graph.tensors[o.outputs[result]].declared()
	build.Check(err)
	return declared.DType
}

// codec gives one that reads the operator's options.
func (o *foreignOperator) codec() *codec {
	return &codec{foreign: true, code: o.builtin, options: o.options, pool: o.Pool}
}

func (o *foreignOperator) integer(slot schema.Slot) (value int) {
	o.codec().integer(slot, &value)
	return value
}

func (o *foreignOperator) integers(slots ...schema.Slot) []int {
	values := make([]int, len(slots))
	for i, slot := range slots {
		values[i] = o.integer(slot)
	}
	return values
}

// count reads an option that is a number of results.
func (o *foreignOperator) count(slot schema.Slot) int {
	count := o.integer(slot)
	if count < 0 || count > limits.Outputs {
		build.Check(fault.Errorf(fault.ErrLimit, "it asks for %d results, and the limit is %d", count, limits.Outputs))
	}
	return count
}

func (o *foreignOperator) float(slot schema.Slot) (value float32) {
	o.codec().float(slot, &value)
	return value
}

func (o *foreignOperator) flag(slot schema.Slot) bool { return choice(o, slot, flagCodes) }

// choice reads an enumeration.
func choice[T comparable](o *foreignOperator, slot schema.Slot, codes map[T]int32) (chosen T) {
	enum(o.codec(), slot, &chosen, codes)
	return chosen
}

// fixed refuses any value of an option but one.
func (o *foreignOperator) fixed(slot schema.Slot, value int32) { o.codec().fixed(slot, value) }

// perAxis reads an option that is a vector.
func (o *foreignOperator) perAxis(slot schema.Slot) []int {
	values, err := o.options.perAxis(slot)
	build.Check(err)
	return values
}

// activated applies a fused activation as an op of its own. The passes fuse it again where they can.
func (o *foreignOperator) activated(slot schema.Slot, x *ir.Value) *ir.Value {
	code := o.integer(slot)
	switch code {
	case schema.ActivationNONE:
		return x
	case schema.ActivationRELU:
		return o.Unary(ops.Relu, x)
	case schema.ActivationRELU_N1_TO_1:
		return o.clipped(x, -1, 1)
	case schema.ActivationRELU6:
		return o.Unary(ops.Relu6, x)
	case schema.ActivationTANH:
		return o.Unary(ops.Tanh, x)
	}
	build.Check(unsupportedOption(slot, int32(code)))
	return nil
}

func (o *foreignOperator) clipped(x *ir.Value, low, high float64) *ir.Value {
	return o.Clamp(x, o.Like(x, low), o.Like(x, high))
}
