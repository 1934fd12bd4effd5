package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func (l *lowering) multipliesInInt8(node *ir.Node) bool {
	return l.capabilities.HasInt8() && l.target.MultipliesInInt8(node)
}

// int8Weights describes the second operand of an int8 product.
type int8Weights struct {
	source *ir.Value
	// transposed says that the source is [columns, depth].
	transposed bool
}

func (w int8Weights) dims() machine.Dims {
	if w.transposed {
		return machine.Dims{1, 1, w.source.Shape[1], w.source.Shape[0]}
	}
	return machine.Dims{1, 1, w.source.Shape[0], w.source.Shape[1]}
}

// int8Matrix is such weights in sticks, with the sum of each column.
type int8Matrix struct {
	sticks sticks
	sums   []int
}

func (d *Driver) convertInt8(w int8Weights) (int8Matrix, error) {
	dims := w.dims()
	m := int8Matrix{sticks: int8Sticks(dims, isa.Weights), sums: make([]int, dims[3])}
	pages, err := d.weights.Pages(m.sticks.int8Bytes())
	if err != nil {
		return int8Matrix{}, err
	}
	m.sticks.constant = pages
	rowStride, columnStride := dims[3], 1
	if w.transposed {
		rowStride, columnStride = 1, dims[2]
	}
	stored, offset := w.source.Tensor().Bytes(), byte(machine.SignedOffset(w.source.DType))
	m.sticks.fillInt8(func(at machine.Dims) int8 {
		weight := int8(stored[at[2]*rowStride+at[3]*columnStride] - offset)
		m.sums[at[3]] += int(weight)
		return weight
	})
	return m, nil
}

// int8Layer is an int8 product with all that decides its constants.
type int8Layer struct {
	weights int8Weights
	input   ops.Encoding
	// bias has real numbers, or is nil.
	bias *ir.Value
}

func (layer int8Layer) quantizer() quantizer {
	q := plainQuantizer
	q.reciprocal = 1 / layer.input.Scale
	q.zeroPoint = float32(layer.input.ZeroPoint - machine.SignedOffset(layer.input.DType))
	return q
}

// int8Terms has the addend of a product, and the scale and the shift of the BATCHNORM that follows it.
type int8Terms struct{ addend, scale, shift *ir.Value }

// terms takes the input's zero point off with the addend. That may dwarf the bias, and has only 16 bits.
// So the bias goes into the shift, with what the addend loses in its rounding.
func (layer int8Layer) terms(sums []int) int8Terms {
	addends, scales, shifts := make([]float64, len(sums)), make([]float64, len(sums)), make([]float64, len(sums))
	if layer.bias != nil {
		for column, bias := range tensors.F32(layer.bias.Tensor()) {
			shifts[column] = float64(bias)
		}
	}
	zeroPoint := float64(layer.quantizer().zeroPoint)
	for column, sum := range sums {
		weightScale, _ := layer.weights.source.Quant.At(column)
		exact := -zeroPoint * float64(sum) / sumDivisor
		addends[column] = float64(kernel.FromDLFloat(kernel.ToDLFloat(float32(exact))))
		scales[column] = float64(layer.input.Scale) * float64(weightScale) * sumDivisor
		shifts[column] += float64((exact - addends[column]) * scales[column])
	}
	row := func(values []float64) *ir.Value {
		return ir.Constant(tensors.FromFloats(tensor.Float32, tensor.Shape{len(values)}, values...))
	}
	return int8Terms{addend: row(addends), scale: row(scales), shift: row(shifts)}
}

// int8Constants makes a layer's constants, once for all sessions.
func (l *lowering) int8Constants(layer int8Layer) (sticks, int8Terms) {
	unmade := int8Sticks(layer.weights.dims(), isa.Weights)
	if l.sketch || l.err != nil {
		return unmade, int8Terms{}
	}
	m, err := device.Form(l.weights, layer.weights, func() (int8Matrix, error) { return l.convertInt8(layer.weights) })
	if err != nil {
		l.lackRoom("weights", err)
		return unmade, int8Terms{}
	}
	terms, _ := device.Form(l.weights, layer, func() (int8Terms, error) { return layer.terms(m.sums), nil })
	return m.sticks, terms
}

// int8Product lowers a Dense, or a MatMul by a constant. The instruction quantises its input itself, and has one scale
// for all columns, so a BATCHNORM makes real numbers of its sums. in has the node's real operands.
func (l *lowering) int8Product(node *ir.Node, in []*ir.Value) sticks {
	layer := int8Layer{
		weights: int8Weights{source: node.Inputs[1], transposed: true},
		input:   ops.EncodingOf(node.Inputs[0].Type),
	}
	if product, isMatMul := ops.FloatForm(node.Op).(ops.MatMul); isMatMul {
		layer.weights.transposed = product.TransposeB
	} else {
		layer.bias = in[2]
	}
	matrix, terms := l.int8Constants(layer)
	depth, columns := matrix.dims[2], matrix.dims[3]
	addend := l.constant(vector(terms.addend, 0, columns))
	x := l.matrices(in[0])
	result := machine.Dims{x.dims[0], 1, x.dims[2], columns}
	sums := l.split(result, l.target.MaxSize, func(out sticks, at machine.Dims) {
		rows := l.part(x, at, machine.Dims{out.dims[0], 1, out.dims[2], depth})
		l.emit(int8ProductCall(out, rows, matrix, addend, layer.quantizer()))
	})
	return l.scaleShift(sums, terms.scale, terms.shift)
}
