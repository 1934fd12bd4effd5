package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// comparisons follow isa.MatMulAdd.
var comparisons = [...]func(product, operand float32) bool{
	func(a, b float32) bool { return a > b }, func(a, b float32) bool { return a >= b },
	func(a, b float32) bool { return a == b }, func(a, b float32) bool { return a != b },
	func(a, b float32) bool { return a <= b }, func(a, b float32) bool { return a < b },
}

const lastComparison = uint32(len(comparisons))

// fewRows is where converting the weights takes as long as using them, so that they are best used while in the cache.
const fewRows = 32

func (e *Emulator) multiply() {
	for i, which := range [...]uint32{isa.TransposeFirst, isa.TransposeSecond} {
		if d := e.in[i].dims; e.operands.Transposes(which) {
			e.in[i] = e.in[i].transposed(tensors.Cast[byte](e.turned[i].Floats(byteSize(machine.Dims{d[0], 1, d[3], d[2]}) / 4)))
		}
	}
	a, b := e.in[0].dims, e.in[1].dims
	if b[0] == 1 && e.in[0].pixels() > fewRows && e.operands.Parameters[0]&0xFF == isa.MatMulAdd {
		e.applyWeights(kernel.Pointwise, a, kernel.Plain)
		return
	}
	e.readImage(a, [2]int{})
	e.run(b[0]*groupsOf(b[3]), b.Elements()*(e.out[0].pixels()/b[0]+kernel.ElementWork), (*multiplying)(e))
}

// multiplying is the job that takes one group of columns of one matrix of weights at a time.
type multiplying Emulator

func (e *multiplying) Do(w *kernel.Worker, task int) {
	b, operation := e.in[1].dims, e.operands.Parameters[0]&0xFF
	rows, groups := e.out[0].pixels()/b[0], groupsOf(b[3])
	first, end := kernel.Share(b[0]*groups, e.tasks, task)
	for i := first; i < end; i++ {
		stack, column := i/groups, i%groups*stickColumns
		columns := min(stickColumns, b[3]-column)
		weights := w.NewPacked(w.Scratch[0].Floats(w.PackedSize(b[2], columns)), b[2], columns)
		e.in[1].pack(w, &weights, 0, stack*b[2], column)
		operand := e.in[2].read(w, kernel.Matrix(w.Scratch[1].Floats(columns), 0), stack, 1, column, columns)
		p := kernel.Product{
			A: e.image.From(stack*rows%e.in[0].pixels(), 0), Rows: rows, Weights: weights, Finish: kernel.Plain,
			Out: kernel.Matrix(w.Scratch[2].Floats(rows*columns), columns),
		}
		if operation == isa.MatMulAdd {
			p.Start = operand
		}
		w.Multiply(&p)
		for k := 0; operation != isa.MatMulAdd && k < rows*columns; k++ {
			product := p.Out.Data[k]
			if p.Out.Data[k] = 0; comparisons[operation-1](kernel.FromDLFloat(kernel.ToDLFloat(product)), operand.Data[k%columns]) {
				p.Out.Data[k] = 1
			}
		}
		e.out[0].Take(w, p.Out, stack*rows, rows, column, columns)
	}
}
