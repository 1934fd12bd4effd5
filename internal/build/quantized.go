package build

import (
	"cmp"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Quantize gives a value, which is float32 or quantised, in an encoding.
func (b *Builder) Quantize(x *ir.Value, to ops.Encoding) *ir.Value {
	if x.Quant.PerChannel() {
		x = b.Dequantize(x)
	}
	if _, in, ok := Producer[ops.Dequantize](x); ok && ops.EncodingOf(in[0].Type) == to {
		return in[0]
	}
	if x.Stored != nil && !x.Stored.Quant.PerChannel() && ops.EncodingOf(x.Stored.Type) == to {
		return x.Stored
	}
	from := ops.EncodingOf(x.Type)
	if from == to {
		return x
	}
	return b.One(ops.Quantize{From: from, To: to}, x)
}

// Dequantize gives the real numbers of a quantised value, and any other value as it is.
// Those of a constant remember how they are stored, so that a package can hold them in that form.
func (b *Builder) Dequantize(x *ir.Value) *ir.Value {
	if x.Quant == nil {
		return x
	}
	if x.IsConstant() {
		return b.dequantized(x)
	}
	return b.One(ops.Dequantize{From: x.Quant}, x)
}

func (p *Pool) dequantized(x *ir.Value) *ir.Value {
	in := []*ir.Value{x}
	key := KeyOf(ops.Dequantize{From: x.Quant}, in)
	if _, done := p.folded[key]; !done {
		floats := ir.Deferred(ir.Type{DType: tensor.Float32, Shape: x.Shape}, func() *tensor.Tensor {
			stored, _ := x.Peek()
			return ops.RealValues(stored, x.Quant)
		})
		floats.Stored = x
		p.folded[key] = folding{in: in, results: []*ir.Value{floats}}
	}
	return p.folded[key].results[0]
}

// Quantized adds the integer form of an op, on quantised operands. If act is Linear, the op keeps its own activation.
func (b *Builder) Quantized(op ir.Op, act ops.Activation, out ops.Encoding, in ...*ir.Value) *ir.Value {
	return b.One(IntegerForm(op, act, out, in), in...)
}

// IntegerForm gives the op that Quantized adds.
func IntegerForm(op ir.Op, act ops.Activation, out ops.Encoding, in []*ir.Value) ops.Quantized {
	linear, own := ops.WithActivation(op, ops.Linear)
	form := ops.Quantized{Op: linear, Act: cmp.Or(act, own), Out: out}
	for _, v := range in {
		form.In = append(form.In, v.Quant)
	}
	return form
}
