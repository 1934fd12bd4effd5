package circle

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Another tool's quantised operator is first built like any other, on the real numbers of its inputs. So every row
// serves quantised tensors too. The result is then quantised, and where the floats between were only moved or went
// through one op with an integer form, integers take their place.

// rounded gives the real numbers that the operator's results have once they are stored.
func (o *foreignOperator) rounded(results []compose.Result) []compose.Result {
	for i, index := range o.outputs[:min(len(results), len(o.outputs))] {
		if results[i].Err == nil && results[i].Value != nil {
			results[i].Value = o.Dequantize(o.asDeclared(results[i].Value, &o.graph.tensors[index]))
		}
	}
	return results
}

// asDeclared gives an operator's result as the file stores it. Unless that is quantised, it is the value itself.
func (o *foreignOperator) asDeclared(v *ir.Value, stored *storedTensor) *ir.Value {
	if stored.quantization == nil {
		return v
	}
	declared, err := stored.declared()
	build.Check(err)
	to := ops.EncodingOf(declared)
	switch {
	case declared.Quant == nil && tensors.IsInteger(declared.DType) && tensors.IsFloat(v.DType):
		build.Fail("its result is quantised to %v, which is not supported; %s", declared.DType, compileInstead)
	case declared.Quant == nil:
		return v
	case v.DType == declared.DType: // a cast gives the stored integers themselves
		steps := o.With(ops.Sub, o.Cast(v, tensor.Float32), float64(to.ZeroPoint))
		return o.Quantize(o.With(ops.Mul, steps, float64(to.Scale)), to)
	case o.builtin == schema.QUANTIZE: // which may follow an op that is meant to be in floats
		return o.requantized(v, to)
	}
	if integers := o.inIntegers(v, to); integers != nil {
		return integers
	}
	return o.movedInIntegers(v, to, map[*ir.Value]*ir.Value{})
}

// quantizedSource gives the quantised value whose real numbers v has, or nil.
func quantizedSource(v *ir.Value) *ir.Value {
	if _, in, ok := build.Producer[ops.Dequantize](v); ok {
		return in[0]
	}
	return v.Stored
}

// requantized is Quantize, without floats between two encodings.
func (o *foreignOperator) requantized(v *ir.Value, to ops.Encoding) *ir.Value {
	if source := quantizedSource(v); source != nil {
		return o.Quantize(source, to)
	}
	return o.Quantize(v, to)
}

// movesQuantized reports whether a value comes from a move that could be made on quantised data.
func movesQuantized(v *ir.Value) bool {
	_, _, moves := build.Producer[interface {
		ir.Op
		ops.Mover
		TakesQuantized()
	}](v)
	return moves
}

// movedInIntegers quantises a value before the moves that made it, which gives the same numbers.
func (o *foreignOperator) movedInIntegers(v *ir.Value, to ops.Encoding, done map[*ir.Value]*ir.Value) *ir.Value {
	switch {
	case done[v] != nil:
	case movesQuantized(v):
		in := slices.Clone(v.Node.Inputs)
		for _, i := range dataInputs(v.Node) {
			in[i] = o.movedInIntegers(in[i], to, done)
		}
		done[v] = o.One(v.Node.Op, in...)
	default:
		done[v] = o.requantized(v, to)
	}
	return done[v]
}

// quantizedOperand gives the quantised form of an operand, which may have been reshaped, or nil if it has none.
func (o *foreignOperator) quantizedOperand(v *ir.Value) *ir.Value {
	_, in, isReshaped := build.Producer[ops.Reshape](v)
	if !isReshaped {
		return quantizedSource(v)
	}
	source := o.quantizedOperand(in[0])
	if source == nil || source.Quant.PerChannel() {
		return nil
	}
	return o.One(ops.Reshape{}, source, in[1])
}

// inIntegers gives the integer form of the op that made a value, with its activation, or nil if there is none.
func (o *foreignOperator) inIntegers(v *ir.Value, to ops.Encoding) *ir.Value {
	act := ops.Linear
	if unary, in, ok := build.Producer[ops.Unary](v); ok && (unary.Kind == ops.Relu || unary.Kind == ops.Relu6) {
		act, v = ops.Activation(unary.Kind), in[0]
	}
	if v.Node == nil || !ops.HasIntegerForm(v.Node.Op) {
		return nil
	}
	_, hasWeights := ops.ChannelAxis(v.Node.Op)
	in := make([]*ir.Value, len(v.Node.Inputs))
	for i, operand := range v.Node.Inputs {
		in[i] = o.quantizedOperand(operand)
		if hasWeights && i == layerBias && !o.has(layerBias) {
			in[i] = zeroBias(in[layerInput].Quant, in[layerWeights].Quant, operand.Shape)
		}
		if in[i] == nil {
			return nil
		}
	}
	op := build.IntegerForm(v.Node.Op, act, to, in)
	if _, err := op.Infer(in); err != nil { // the types are mixed, say
		return nil
	}
	return o.One(op, in...)
}

// zeroBias has the scales that TensorFlow Lite asks of a bias.
func zeroBias(x, weights *ir.Quantization, shape tensor.Shape) *ir.Value {
	q := &ir.Quantization{ZeroPoints: make([]int, len(weights.Scales))}
	for _, scale := range weights.Scales {
		q.Scales = append(q.Scales, x.Scales[0]*scale)
	}
	return ir.QuantizedConstant(tensors.Zeros(tensor.Int32, shape), q)
}

// storedIntegers gives an input as the file stores it, for an operator that ignores its quantisation.
func (o *foreignOperator) storedIntegers(input int) *ir.Value {
	x := o.in(input)
	declared, err := o.stored(input).declared()
	if err != nil || declared.Quant == nil {
		return x
	}
	if x.Stored != nil {
		return o.Constant(x.Stored.Tensor())
	}
	e := ops.EncodingOf(declared)
	steps := o.Unary(ops.Round, o.With(ops.Div, x, float64(e.Scale)))
	return o.Cast(o.With(ops.Add, steps, float64(e.ZeroPoint)), e.DType)
}
