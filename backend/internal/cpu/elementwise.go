package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

var (
	unaryFunctions = map[ops.UnaryKind]kernel.Function{
		ops.Abs: kernel.Abs, ops.Neg: kernel.Neg, ops.Square: kernel.Square,
		ops.Sqrt: kernel.Sqrt, ops.Rsqrt: kernel.Rsqrt,
		ops.Exp: kernel.Exp, ops.Log: kernel.Log,
		ops.Sigmoid: kernel.Sigmoid, ops.Tanh: kernel.Tanh, ops.Erf: kernel.Erf,
		ops.Gelu: kernel.Gelu, ops.GeluTanh: kernel.GeluTanh, ops.Swish: kernel.Swish, ops.Mish: kernel.Mish,
		"Elu": kernel.Elu, ops.Softplus: kernel.Softplus,
		ops.Floor: kernel.Floor, ops.Ceil: kernel.Ceil, ops.Round: kernel.Round,
		"Sin": kernel.Sin, "Cos": kernel.Cos, "Log1p": kernel.Log1p, "Expm1": kernel.Expm1,
		ops.LogicalNot: kernel.Not,
	}
)

func boundsOf(act ops.Activation) kernel.Params {
	p := kernel.Unbounded
	p.Low, p.High = act.Bounds()
	return p
}

// mapping is a function of one element.
type mapping struct {
	function kernel.Function
	params   kernel.Params
	// tail, if it is set, is applied in place of the function.
	tail *tail
}

func mappingOf(op ir.Op) (mapping, bool) {
	m := mapping{params: kernel.Unbounded}
	switch op := op.(type) {
	case ops.LeakyRelu:
		m.function, m.params.Slope = kernel.Leaky, op.Alpha
		return m, true
	case ops.Unary:
		if op.Kind == ops.Relu || op.Kind == ops.Relu6 {
			return mapping{function: kernel.Clamp, params: boundsOf(ops.Activation(op.Kind))}, true
		}
		function, ok := unaryFunctions[op.Kind]
		m.function = function
		return m, ok
	}
	return m, false
}

// Take applies the function to a block of a convolution's output.
func (m *mapping) Take(w *kernel.Worker, block kernel.Operand, _, pixels, firstChannel, channels int) {
	if m.tail != nil {
		m.tail.apply(w, block, pixels, firstChannel, channels)
		return
	}
	w.Map(m.function, m.params, pixels, channels, block, block)
}

// scaling computes a ScaleShift, on its own or as the source of a convolution.
type scaling struct {
	x, scale, shift kernel.Operand
	params          kernel.Params
	channels        int
}

func (s *scaling) Fill(w *kernel.Worker, to kernel.Operand, first, count int) {
	w.Map(kernel.MulAdd, s.params, count, s.channels, to, s.x.From(first, 0), s.scale, s.shift)
}

func (s *scaling) Work() int { return s.channels * kernel.ElementWork }

func (b binding) scaleShift(op ops.ScaleShift) device.Kernel {
	image := imageOf(b.Outputs[0].Shape)
	return b.parallel(image.Pixels(), image.Channels*kernel.ElementWork, func(w *kernel.Worker, first, end int) {
		s := scaling{
			x:        matrix(b.in[0]),
			scale:    kernel.Matrix(floats(b.in[1]), 0),
			shift:    kernel.Matrix(floats(b.in[2]), 0),
			params:   boundsOf(op.Act),
			channels: image.Channels,
		}
		s.Fill(w, matrix(b.out[0]).From(first, 0), first, end-first)
	})
}

func (b binding) eachRow(do func(w *kernel.Worker, out, in []float32)) device.Kernel {
	image := imageOf(b.Outputs[0].Shape)
	width := image.Channels
	return b.parallel(image.Pixels(), (4*width+256)*kernel.ElementWork, func(w *kernel.Worker, first, end int) {
		out, in := floats(b.out[0]), floats(b.in[0])
		for row := first; row < end; row++ {
			do(w, out[row*width:][:width], in[row*width:][:width])
		}
	})
}

// shortSoftmax is the width below which the rows of a softmax share vectors.
const shortSoftmax = 8

func (b binding) softmax(op ops.Softmax) device.Kernel {
	width := channels(b.Outputs[0].Shape)
	if !op.Log && width >= shortSoftmax && width <= softmaxBlock {
		return b.softmaxRows(width)
	}
	if op.Log || width >= shortSoftmax {
		return b.eachRow(func(w *kernel.Worker, out, in []float32) { w.Softmax(out, in, op.Log) })
	}
	return b.parallel(pixelsOf(b.Outputs[0].Shape), 3*width*scalarWork, func(w *kernel.Worker, first, end int) {
		w.ShortSoftmax(floats(b.out[0])[first*width:end*width], floats(b.in[0])[first*width:end*width], width)
	})
}
