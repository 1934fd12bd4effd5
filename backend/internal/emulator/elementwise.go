package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

// blockRows of one group of columns fit the first cache, for every operand.
const blockRows = 32

var elementwise = [256]kernel.Function{
	isa.Add: kernel.Add, isa.Sub: kernel.Sub, isa.Mul: kernel.Mul, isa.Div: kernel.Div, isa.Min: kernel.Minimum, isa.Max: kernel.Maximum,
	isa.Log: kernel.Log, isa.Exp: kernel.Exp, isa.Relu: kernel.Clamp, isa.Tanh: kernel.Tanh, isa.Sigmoid: kernel.Sigmoid, isa.BatchNorm: kernel.MulAdd,
	isa.Sqrt: kernel.Sqrt, isa.InvSqrt: kernel.Rsqrt, isa.Gelu: kernel.GeluTanh,
}

// relu gives the bounds of a ReLU with a clip, which is none if it is zero.
func relu(clip uint32) kernel.Params {
	bounds := kernel.Unbounded
	if bounds.Low = 0; uint16(clip) != 0 {
		bounds.High = kernel.FromDLFloat(uint16(clip))
	}
	return bounds
}

func (e *Emulator) mapElements() {
	out, operands := &e.out[0], e.function.Signature().Inputs+1
	if e.function == isa.LSTMAct || e.function == isa.GRUAct {
		operands = 24
	}
	e.run(groupsOf(out.dims[3])*(out.pixels()+blockRows-1)/blockRows, operands*out.dims.Elements()*kernel.ElementWork, (*mapping)(e))
}

// mapping is the job of the functions that work element by element.
type mapping Emulator

func (e *mapping) Do(w *kernel.Worker, task int) {
	const mostOperands = 9
	pixels, channels := e.out[0].pixels(), e.out[0].dims[3]
	blocks := (pixels + blockRows - 1) / blockRows
	space := w.Scratch[0].Floats(mostOperands * blockRows * stickColumns)
	var b block
	for i := range b.x {
		b.x[i] = kernel.Matrix(space[i*blockRows*stickColumns:], stickColumns)
	}
	first, end := kernel.Share(groupsOf(channels)*blocks, e.tasks, task)
	for i := first; i < end; i++ {
		b.pixel, b.column = i%blocks*blockRows, i/blocks*stickColumns
		b.rows, b.columns = min(blockRows, pixels-b.pixel), min(stickColumns, channels-b.column)
		if e.function == isa.LSTMAct || e.function == isa.GRUAct {
			e.cell(w, &b)
		} else {
			e.apply(w, &b)
		}
		e.out[0].Take(w, b.x[0], b.pixel, b.rows, b.column, b.columns)
	}
}

// block is a box of the output, with room for each operand. Its result ends up in the first.
type block struct {
	pixel, rows, column, columns int
	x                            [9]kernel.Operand
}

func (e *mapping) apply(w *kernel.Worker, b *block) {
	inputs, params := e.function.Signature().Inputs, kernel.Unbounded
	operands := [4]kernel.Operand{b.x[0]}
	for i := range inputs {
		if e.function == isa.BatchNorm && i > 0 {
			operands[1+i] = e.in[i].read(w, kernel.Matrix(b.x[i].Data, 0), 0, 1, b.column, b.columns)
		} else {
			operands[1+i] = e.in[i].read(w, b.x[i], b.pixel, b.rows, b.column, b.columns)
		}
	}
	switch p := e.operands.Parameters; e.function {
	case isa.InvSqrt:
		w.Map(kernel.Add, params, b.rows, b.columns, b.x[0], b.x[0], w.Number(0, scalar(p[0])))
	case isa.Relu:
		if params = relu(p[0]); e.operands.Version > 0 && scalar(p[1]) != 0 {
			params.Low, params.Slope = kernel.Unbounded.Low, scalar(p[1])
			w.Map(kernel.Leaky, params, b.rows, b.columns, b.x[0], b.x[0])
		}
	}
	w.Map(elementwise[e.function], params, b.rows, b.columns, operands[:1+inputs]...)
}

func (e *mapping) cell(w *kernel.Worker, b *block) {
	gates, batch, x := e.in[0].dims[0], e.in[0].dims[2], &b.x
	for q := range gates {
		e.in[0].read(w, x[q], q*batch+b.pixel, b.rows, b.column, b.columns)
		e.in[1].read(w, x[4+q], q*batch+b.pixel, b.rows, b.column, b.columns)
		if e.function == isa.LSTMAct || q < 2 {
			w.Map(kernel.Add, kernel.Unbounded, b.rows, b.columns, x[q], x[q], x[4+q])
		}
	}
	state := e.in[2].read(w, x[8], b.pixel, b.rows, b.column, b.columns)
	if e.function == isa.GRUAct {
		w.Map(kernel.GRUCell, kernel.Unbounded, b.rows, b.columns, x[0], x[0], x[1], x[2], x[6], state)
		return
	}
	w.Map(kernel.LSTMCell, kernel.Unbounded, b.rows, b.columns, x[0], state, x[0], x[1], x[2], x[3], state)
	e.out[1].Take(w, state, b.pixel, b.rows, b.column, b.columns)
}
