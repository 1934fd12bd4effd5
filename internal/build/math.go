package build

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Ints makes an int32 vector.
func (p *Pool) Ints(values ...int) *ir.Value {
	return p.Constant(tensors.FromInts(tensor.Int32, tensor.Shape{len(values)}, values...))
}

// Scalar makes a scalar of any type.
func (p *Pool) Scalar(dtype tensor.DType, value float64) *ir.Value {
	return p.Constant(tensors.FromFloats(dtype, nil, value))
}

// Like makes a scalar of x's type. If that is quantised, the scalar stands for the value.
func (p *Pool) Like(x *ir.Value, value float64) *ir.Value {
	if x.Quant == nil {
		return p.Scalar(x.DType, value)
	}
	stored := ops.EncodingOf(x.Type).Store(float32(value))
	return ir.QuantizedConstant(tensors.FromInts(x.DType, nil, stored), x.Quant)
}

// Zeros makes a constant of a static shape.
func (p *Pool) Zeros(dtype tensor.DType, shape ...int) *ir.Value {
	if !tensor.Shape(shape).Static() {
		Check(ops.MustBeKnown("the shape " + tensor.Shape(shape).String()))
	}
	Check(limits.CheckTensor(dtype, shape))
	t := ir.Type{DType: dtype, Shape: shape}.Clone()
	key := t.Key()
	if p.zeros[key] == nil {
		zeros := ir.Deferred(t, func() *tensor.Tensor { return tensors.Zeros(dtype, t.Shape) })
		p.zeros[key] = p.adopt(zeros)
	}
	return p.zeros[key]
}

// Unary applies a function to each element.
func (b *Builder) Unary(kind ops.UnaryKind, x *ir.Value) *ir.Value {
	return b.One(ops.Unary{Kind: kind}, x)
}

// Binary applies a function to pairs of elements.
func (b *Builder) Binary(kind ops.BinaryKind, x, y *ir.Value) *ir.Value {
	return b.One(ops.Binary{Kind: kind}, x, y)
}

// With is Binary with a number on the right.
func (b *Builder) With(kind ops.BinaryKind, x *ir.Value, y float64) *ir.Value {
	return b.Binary(kind, x, b.Like(x, y))
}

// Add is x + y.
func (b *Builder) Add(x, y *ir.Value) *ir.Value { return b.Binary(ops.Add, x, y) }

// Sub is x - y.
func (b *Builder) Sub(x, y *ir.Value) *ir.Value { return b.Binary(ops.Sub, x, y) }

// Mul is x * y.
func (b *Builder) Mul(x, y *ir.Value) *ir.Value { return b.Binary(ops.Mul, x, y) }

// Div is x / y.
func (b *Builder) Div(x, y *ir.Value) *ir.Value { return b.Binary(ops.Div, x, y) }

// Clamp keeps x within bounds.
func (b *Builder) Clamp(x, low, high *ir.Value) *ir.Value {
	return b.Binary(ops.Maximum, b.Binary(ops.Minimum, x, high), low)
}

// Cast converts x to a type.
func (b *Builder) Cast(x *ir.Value, to tensor.DType) *ir.Value { return b.One(ops.Cast{To: to}, x) }

// Select is x where the condition holds, and else y.
func (b *Builder) Select(condition, x, y *ir.Value) *ir.Value {
	return b.One(ops.Select{}, condition, x, y)
}

// Reduce combines along axes, which may be negative and in any order.
func (b *Builder) Reduce(kind ops.ReduceKind, x *ir.Value, keepDims bool, axes ...int) *ir.Value {
	return b.One(ops.Reduce{Kind: kind, Axes: Axes(x, axes), KeepDims: keepDims}, x)
}

// Iota counts from 0 to below a size, as int32.
func (b *Builder) Iota(size *ir.Value) *ir.Value {
	return b.One(ops.Range{}, b.Scalar(tensor.Int32, 0), b.Reshape(size), b.Scalar(tensor.Int32, 1))
}

// Dense multiplies x's last axis by weights [outputs, inputs], with no bias.
func (b *Builder) Dense(x, weights *ir.Value) *ir.Value {
	return b.One(ops.Dense{}, x, weights, b.Zeros(x.DType, weights.Shape[0]))
}
