package ops

import (
	"errors"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Quantized computes an op of floats in integers, with the arithmetic of TensorFlow Lite's default kernels.
// It is a type of its own, so that nothing that is meant for the op of floats can match it.
type Quantized struct {
	// Op has an integer form, and no activation of its own.
	Op  ir.Op
	Act Activation
	// In has the quantisation of each operand. A bias is added to the sum as it is stored.
	In  []*ir.Quantization
	Out Encoding
}

// HasIntegerForm reports whether Quantized takes an op.
func HasIntegerForm(op ir.Op) bool {
	switch op := op.(type) {
	case Conv, Depthwise, Dense, MatMul, Pool:
		return true
	case Binary:
		return op.Kind == Add || op.Kind == Sub || op.Kind == Mul
	case Reduce:
		return op.Kind == Mean
	}
	return false
}

// ChannelAxis gives the axis of an op's weights that runs over its outputs. It is false for an op without weights.
func ChannelAxis(op ir.Op) (axis int, ok bool) {
	switch op.(type) {
	case Conv, Dense:
		return 0, true
	case Depthwise:
		return 3, true
	}
	return 0, false
}

// WithActivation gives an op with another activation, and the one that it had. Most ops have none, and stay the same.
func WithActivation(op ir.Op, act Activation) (changed ir.Op, old Activation) {
	switch op := op.(type) {
	case Conv:
		return Conv{Window: op.Window, Act: act}, op.Act
	case Depthwise:
		return Depthwise{Window: op.Window, Act: act}, op.Act
	case Dense:
		return Dense{Act: act}, op.Act
	case Binary:
		old, op.Act = op.Act, act
		return op, old
	}
	return op, Linear
}

func (op Quantized) Name() string { return "Quantized" + op.Op.Name() }

// String tells all ops apart that read the same operands.
func (op Quantized) String() string { return fmt.Sprintf("%T%v %s %v", op.Op, op.Op, op.Act, op.Out) }

// MACs is 0 unless the op is a product.
func (op Quantized) MACs(in, out []tensor.Shape) int {
	if product, ok := op.Op.(Multiplier); ok {
		return product.MACs(in, out)
	}
	return 0
}

func (op Quantized) Follow(in []*ir.Value) Labels { return op.Op.(Follower).Follow(in) }

// FloatForm gives the op of floats that a Quantized computes, and any other op as it is. Both give the same shapes.
func FloatForm(op ir.Op) ir.Op {
	if quantized, ok := op.(Quantized); ok {
		return quantized.Op
	}
	return op
}

func (op Quantized) Infer(in []*ir.Value) ([]ir.Type, error) {
	_, inner := WithActivation(op.Op, Linear)
	if !HasIntegerForm(op.Op) || inner != Linear || len(op.In) != len(in) {
		return nil, fmt.Errorf("%s has no such integer form", op.Op.Name())
	}
	types, err := op.Op.Infer(AsFloats(in))
	if err != nil {
		return nil, err
	}
	if err := op.Out.check(); err != nil {
		return nil, err
	}
	for i, v := range in {
		if v.Quant == nil || !v.Quant.Equal(op.In[i]) || !op.takes(i, v.Type) {
			return nil, fmt.Errorf("input %d cannot be %v for a result of %v", i, v.Type, op.Out.DType)
		}
	}
	if _, isPool := op.Op.(Pool); isPool && EncodingOf(in[0].Type) != op.Out {
		return nil, errors.New("a pool's result must be quantised like its input")
	}
	return []ir.Type{op.Out.Type(types[0].Shape)}, nil
}

// AsFloats gives values of float32 with the shapes of the given ones.
func AsFloats(values []*ir.Value) []*ir.Value {
	floats := make([]*ir.Value, len(values))
	for i, v := range values {
		floats[i] = &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: v.Shape}}
	}
	return floats
}

// takes reports whether an input may have a quantised type.
func (op Quantized) takes(input int, t ir.Type) bool {
	const weights, bias = 1, 2
	axis, hasWeights := ChannelAxis(op.Op)
	switch {
	case hasWeights && input == weights:
		scalesFit := !t.Quant.PerChannel() || t.Quant.Axis == axis && len(t.Quant.Scales) == t.Shape[axis]
		return t.DType.Size() == 1 && scalesFit
	case hasWeights && input == bias:
		return t.DType == tensor.Int32 || t.DType == tensor.Int64 && op.Out.DType == tensor.Int16
	}
	return t.DType == op.Out.DType && !t.Quant.PerChannel()
}
