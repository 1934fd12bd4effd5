package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

// comparisons follow isa.MatMulAdd.
var comparisons = [...]func(product, operand float32) bool{
	func(a, b float32) bool { return a > b },
	func(a, b float32) bool { return a >= b },
	func(a, b float32) bool { return a == b },
	func(a, b float32) bool { return a != b },
	func(a, b float32) bool { return a <= b },
	func(a, b float32) bool { return a < b },
}

const lastComparison = uint32(len(comparisons))

func (e *Emulator) multiply() {
	for i, which := range [...]uint32{isa.TransposeFirst, isa.TransposeSecond} {
		if e.operands.Transposes(which) {
			e.in[i] = e.in[i].transposed(&e.turned[i])
		}
	}
	isInt8 := e.operands.MultipliesInt8(e.function)
	if isInt8 {
		e.widenFactors()
	}
	a, b := e.in[0].dims, e.in[1].dims
	matrices := b[0]
	if matrices == 1 && e.operands.Operation() == isa.MatMulAdd && !isInt8 {
		e.applyWeights(kernel.Pointwise, a, kernel.Plain)
		return
	}
	e.readImage(a, [2]int{})
	rows := e.out[0].pixels() / matrices
	e.run(matrices*groupsOf(b[3]), b.Elements()*(rows+kernel.ElementWork), (*multiplying)(e))
}

// multiplying is the job that takes one group of columns of one matrix of weights at a time.
type multiplying Emulator

func (e *multiplying) Do(w *kernel.Worker, task int) {
	b := e.in[1].dims
	matrices, depth := b[0], b[2]
	rows := e.out[0].pixels() / matrices
	groups := groupsOf(b[3])
	operation := e.operands.Operation()
	isInt8 := e.operands.MultipliesInt8(e.function)
	first, end := kernel.Share(matrices*groups, e.tasks, task)
	for i := first; i < end; i++ {
		stack := i / groups
		column := i % groups * stickColumns
		columns := min(stickColumns, b[3]-column)
		a := e.image.From(stack*rows%e.in[0].pixels(), 0) // a single matrix serves the whole stack
		whole := box{rows: rows, stack: stack, depth: depth, a: a, finish: kernel.Plain}
		sums, operand := (*Emulator)(e).multiplyBox(w, &whole, column, operation == isa.MatMulAdd && !isInt8)
		for row := 0; row < rows && isInt8; row++ {
			(*Emulator)(e).scaleSums(sums.From(row, 0).Data[:columns], operand.Data)
		}
		for row := 0; row < rows && operation != isa.MatMulAdd; row++ {
			compare(sums.From(row, 0).Data[:columns], operand.Data, comparisons[operation-1])
		}
		e.out[0].Take(w, sums, stack*rows, rows, column, columns)
	}
}

// compare rounds each product, and replaces it by 1 or 0 as the comparison with its column's operand holds or not.
func compare(products, operands []float32, holds func(product, operand float32) bool) {
	for k, product := range products {
		rounded := kernel.FromDLFloat(kernel.ToDLFloat(product))
		products[k] = 0
		if holds(rounded, operands[k]) {
			products[k] = 1
		}
	}
}
