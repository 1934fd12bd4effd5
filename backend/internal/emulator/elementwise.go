package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

// blockRows of one group of columns fit the first cache, for two operands.
const blockRows = 64

var elementwise = [256]kernel.Function{
	isa.Add:       kernel.Add,
	isa.Sub:       kernel.Sub,
	isa.Mul:       kernel.Mul,
	isa.Div:       kernel.Div,
	isa.Min:       kernel.Minimum,
	isa.Max:       kernel.Maximum,
	isa.Log:       kernel.Log,
	isa.Exp:       kernel.Exp,
	isa.Relu:      kernel.Clamp,
	isa.Tanh:      kernel.Tanh,
	isa.Sigmoid:   kernel.Sigmoid,
	isa.BatchNorm: kernel.MulAdd,
	isa.Sqrt:      kernel.Sqrt,
	isa.InvSqrt:   kernel.Rsqrt,
	isa.Gelu:      kernel.GeluTanh,
}

// relu gives the bounds of a ReLU with a clip, which is none if it is zero.
func relu(clip uint32) kernel.Params {
	bounds := kernel.Unbounded
	bounds.Low = 0
	if uint16(clip) != 0 {
		bounds.High = scalar(clip)
	}
	return bounds
}

func isCell(f isa.Function) bool { return f == isa.LSTMAct || f == isa.GRUAct }

func (e *Emulator) mapElements() {
	const cellPasses = 24 // a cell takes about as long as this many passes over its output
	if e.mapDirectly() {
		return
	}
	passes := e.function.Signature().Inputs + 1
	if isCell(e.function) {
		passes = cellPasses
	}
	out := &e.out[0]
	mostTasks := groupsOf(out.dims[3]) * (out.pixels() + blockRows - 1) / blockRows
	e.run(mostTasks, passes*out.dims.Elements()*kernel.ElementWork, (*mapping)(e))
}

// mostOperands are those of an LSTM: its gates from the input and from the hidden state, and its cell.
const mostOperands = 2*isa.LSTMGates + 1

// mapping is the job of the functions that work element by element.
type mapping Emulator

func (e *mapping) Do(w *kernel.Worker, task int) {
	pixels, channels := e.out[0].pixels(), e.out[0].dims[3]
	blocks := (pixels + blockRows - 1) / blockRows
	space := w.Scratch[0].Floats(mostOperands * blockRows * stickColumns)
	var b block
	for i := range b.x {
		b.x[i] = kernel.Matrix(space[i*blockRows*stickColumns:], stickColumns)
	}
	first, end := kernel.Share(groupsOf(channels)*blocks, e.tasks, task)
	for i := first; i < end; i++ {
		b.pixel = i % blocks * blockRows
		b.column = i / blocks * stickColumns
		b.rows = min(blockRows, pixels-b.pixel)
		b.columns = min(stickColumns, channels-b.column)
		if isCell(e.function) {
			e.cell(w, &b)
		} else {
			e.apply(w, &b)
		}
		b.write(w, &e.out[0], b.x[0])
	}
}

// block is a box of the output, with room for each operand. Its result ends up in the first.
type block struct {
	pixel, rows, column, columns int
	x                            [mostOperands]kernel.Operand
}

// read converts the block's box of a tensor, in which it lies some pixels further on.
func (b *block) read(w *kernel.Worker, to kernel.Operand, from *sticks, pixelsOn int) kernel.Operand {
	return from.read(w, to, b.pixel+pixelsOn, b.rows, b.column, b.columns)
}

func (b *block) write(w *kernel.Worker, to *sticks, from kernel.Operand) {
	to.Take(w, from, b.pixel, b.rows, b.column, b.columns)
}

func (e *mapping) apply(w *kernel.Worker, b *block) {
	inputs := e.function.Signature().Inputs
	x := b.x[0]
	operands := [4]kernel.Operand{x} // the result, and then the inputs
	for i := range inputs {
		if e.function == isa.BatchNorm && i > 0 { // one row serves all
			operands[1+i] = e.in[i].read(w, kernel.Matrix(b.x[i].Data, 0), 0, 1, b.column, b.columns)
		} else {
			operands[1+i] = b.read(w, b.x[i], &e.in[i], 0)
		}
	}
	params := kernel.Unbounded
	p := &e.operands.Parameters
	switch e.function {
	case isa.InvSqrt:
		epsilon := scalar(p[0])
		w.Map(kernel.Add, params, b.rows, b.columns, x, x, w.Number(0, epsilon))
	case isa.Relu:
		params = relu(p[0])
		if slope := scalar(p[1]); e.operands.Version > 0 && slope != 0 {
			params.Low = kernel.Unbounded.Low
			params.Slope = slope
			w.Map(kernel.Leaky, params, b.rows, b.columns, x, x)
		}
	}
	w.Map(elementwise[e.function], params, b.rows, b.columns, operands[:1+inputs]...)
}

// cell computes one time step. Its inputs are the gates from the step's input, those from the hidden state,
// and the state.
func (e *mapping) cell(w *kernel.Worker, b *block) {
	// A GRU's candidate is its last gate. Its two parts stay apart, since the reset gate scales only the second.
	const candidate = isa.GRUGates - 1
	count, batch := e.in[0].dims[0], e.in[0].dims[2]
	gates, fromHidden := b.x[:isa.LSTMGates], b.x[isa.LSTMGates:]
	for q := range count {
		b.read(w, gates[q], &e.in[0], q*batch)
		b.read(w, fromHidden[q], &e.in[1], q*batch)
		if e.function == isa.LSTMAct || q != candidate {
			w.Map(kernel.Add, kernel.Unbounded, b.rows, b.columns, gates[q], gates[q], fromHidden[q])
		}
	}
	state := b.read(w, b.x[mostOperands-1], &e.in[2], 0)
	result := b.x[0]
	if e.function == isa.GRUAct {
		w.Map(kernel.GRUCell, kernel.Unbounded, b.rows, b.columns,
			result, gates[0], gates[1], gates[candidate], fromHidden[candidate], state)
		return
	}
	w.Map(kernel.LSTMCell, kernel.Unbounded, b.rows, b.columns,
		result, state, gates[0], gates[1], gates[2], gates[3], state)
	b.write(w, &e.out[1], state)
}
