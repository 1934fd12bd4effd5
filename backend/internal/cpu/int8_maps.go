package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// byteWork is the work of an elementwise function for each element of 8 bits.
const byteWork = kernel.ElementWork / 2

// isQuantizedByte reports whether a value has 8-bit integers with one scale, a static shape, and any elements.
func isQuantizedByte(v *ir.Value) bool {
	return v.Quant != nil && !v.Quant.PerChannel() && v.DType.Size() == 1 && v.Shape.Elements() > 0
}

func codingOf(v *ir.Value) kernel.Coding {
	return kernel.Coding{Signed: v.DType == tensor.Int8, ZeroPoint: v.Quant.ZeroPoints[0]}
}

func storingOf(e ops.Encoding, act ops.Activation) kernel.Storing {
	low, high := e.Bounds(act)
	return kernel.Storing{ZeroPoint: e.ZeroPoint, Low: low, High: high}
}

// bytesOf gives an argument of any type with a row for each run of its last axis.
func bytesOf(a device.Argument) kernel.Bytes {
	size := a.DType().Size()
	return kernel.Bytes{Data: a.Bytes()[size*a.Offset:], Stride: size * channels(a.Shape())}
}

// isUnaryMap reports whether intMapOf takes a node, and the function reads only its first input.
func isUnaryMap(node *ir.Node) bool {
	switch op := node.Op.(type) {
	case ops.Quantize:
		from := node.Inputs[0]
		return isQuantizedByte(node.Outputs[0]) && (from.DType == tensor.Float32 || isQuantizedByte(from))
	case ops.Dequantize, ops.Table, tabulated:
		return isQuantizedByte(node.Inputs[0])
	case ops.Quantized:
		_, isDepthwise := op.Op.(ops.Depthwise)
		if !isDepthwise || !isIntLayer(node) {
			return false
		}
		keepsShape := slices.Equal(node.Inputs[0].Shape, node.Outputs[0].Shape)
		return keepsShape && intGeometryOf(node) == kernel.Pointwise
	}
	return false
}

// isBinaryMap reports whether intMapOf takes a node, and the function reads two inputs.
func isBinaryMap(node *ir.Node) bool {
	op, isQuantized := node.Op.(ops.Quantized)
	_, isBinary := op.Op.(ops.Binary)
	return isQuantized && isBinary && isQuantizedByte(node.Inputs[0]) && isQuantizedByte(node.Inputs[1])
}

// isEvenBinaryMap is isBinaryMap for a node that broadcasts nothing.
func isEvenBinaryMap(node *ir.Node) bool {
	return isBinaryMap(node) && slices.Equal(node.Inputs[0].Shape, node.Inputs[1].Shape)
}

// intMapOf gives the function of a unary or a binary map.
func intMapOf(node *ir.Node) *kernel.IntMap {
	x := node.Inputs[0]
	switch op := node.Op.(type) {
	case ops.Quantize:
		if x.DType == tensor.Float32 {
			return kernel.QuantizeMap(1/op.To.Scale, storingOf(op.To, ops.Linear))
		}
		table, _ := ops.Tabulate([]*ir.Node{node}) // which takes any Quantize of bytes
		return kernel.TableMap(table.Entries)
	case ops.Dequantize:
		return kernel.DequantizeMap(codingOf(x), x.Quant.Scales[0])
	case ops.Table:
		return kernel.TableMap(op.Entries)
	case tabulated:
		return kernel.TableMap(op.Entries)
	}
	op := node.Op.(ops.Quantized)
	out := storingOf(op.Out, op.Act)
	binary, isBinary := op.Op.(ops.Binary)
	switch {
	case !isBinary:
		return kernel.AffineMap(codingOf(x), intWeightsOf(node, 0, channels(x.Shape)), out)
	case binary.Kind == ops.Mul:
		return kernel.MulMap(codingOf(x), codingOf(node.Inputs[1]), op.Requantizer().Scales[0], out)
	}
	adder := op.Adder()
	return kernel.AddMap(codingOf(x).Signed, adder.Multipliers, adder.Bias, adder.Shift, out)
}

// intMap runs a map that broadcasts nothing. Its operands and its result may be parts of wider pixels.
func (b binding) intMap(operands int) device.Kernel {
	m := intMapOf(b.Node)
	shape := b.Outputs[0].Shape
	width := channels(shape)
	return b.parallel(pixelsOf(shape), width*byteWork, func(w *kernel.Worker, first, end int) {
		var in [2]kernel.Bytes
		for i := range operands {
			in[i] = bytesOf(b.in[i]).From(first, 0)
		}
		area := kernel.Area{Rows: end - first, Columns: width}
		w.MapIntegers(m, area, bytesOf(b.out[0]).From(first, 0), in[:operands]...)
	})
}

func (b binding) intBroadcast() device.Kernel {
	m := intMapOf(b.Node)
	axes := newBroadcast(b.Outputs[0].Shape, b.Inputs)
	return b.inPieces(axes, byteWork, func(w *kernel.Worker, p piece) {
		var in [2]kernel.Bytes
		for i := range in {
			at := axes.view(p, i)
			in[i] = kernel.Bytes{Data: b.in[i].Bytes()[at.start:], Stride: at.rowStep}
			if at.columnStep == 0 {
				in[i] = spread(kernel.ScratchBytes(&w.Scratch[i], p.rows, p.columns), in[i], p)
			}
		}
		out := kernel.Bytes{Data: b.out[0].Bytes()[axes.start(p):], Stride: p.columns}
		w.MapIntegers(m, kernel.Area{Rows: p.rows, Columns: p.columns}, out, in[:]...)
	})
}

// spread fills each row of a piece with that row's one element.
func spread(to, from kernel.Bytes, p piece) kernel.Bytes {
	if from.Stride == 0 {
		to.Stride, p.rows = 0, 1
	}
	for row := range p.rows {
		kernel.Repeat(to.From(row, 0).Data[:p.columns], from.Data[row*from.Stride])
	}
	return to
}

// joinBytes is joinChannels for 8-bit integers.
func (b binding) joinBytes(input, column int) device.Kernel {
	shape := b.Inputs[input].Shape
	width := channels(shape)
	return b.parallel(pixelsOf(shape), width*byteWork, func(w *kernel.Worker, first, end int) {
		to, from := bytesOf(b.out[0]).From(first, column), bytesOf(b.in[input]).From(first, 0)
		w.MapIntegers(kernel.CopyMap, kernel.Area{Rows: end - first, Columns: width}, to, from)
	})
}
