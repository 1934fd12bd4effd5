package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// mostOperands is the most inputs of an elementwise kernel.
const mostOperands = 12

// wholeVectors is a number of elements that fills the vectors of every instruction set.
const wholeVectors = 16

// loop is an axis of a broadcast, with the step of each operand.
type loop struct {
	size  int
	steps [mostOperands]int
}

// continues reports whether all operands step along l as if an inner loop simply went on.
func (l *loop) continues(inner *loop) bool {
	for i, step := range l.steps {
		if step != inner.steps[i]*inner.size {
			return false
		}
	}
	return true
}

// broadcast has the axes of a broadcast, innermost first, and as few as can be but at least two.
type broadcast []loop

func newBroadcast(out tensor.Shape, in []*ir.Value) broadcast {
	all := make([]loop, len(out))
	for i, v := range in {
		for axis, step := range ops.BroadcastStrides(v.Shape, len(out)) {
			all[axis].steps[i] = step
		}
	}
	found := make(broadcast, 0, max(len(out), 2))
	for axis, l := range slices.Backward(all) {
		l.size = out[axis]
		last := len(found) - 1
		if last >= 0 && l.continues(&found[last]) {
			found[last].size *= l.size
		} else if l.size > 1 {
			found = append(found, l)
		}
	}
	for len(found) < 2 {
		found = append(found, loop{size: 1})
	}
	return found
}

// piece is a stretch of a broadcast's result that is a matrix in each operand: whole rows, or a part of one.
type piece struct{ row, column, rows, columns int }

// view is where an operand's elements for a piece lie.
type view struct{ start, rowStep, columnStep int }

func (b broadcast) start(p piece) int { return p.row*b[0].size + p.column }

func (b broadcast) view(p piece, operand int) view {
	start := p.column * b[0].steps[operand]
	rest := p.row
	for axis := 1; rest > 0; axis++ {
		start += rest % b[axis].size * b[axis].steps[operand]
		rest /= b[axis].size
	}
	return view{start, b[1].steps[operand], b[0].steps[operand]}
}

// largestPiece bounds the scratch space that a piece may need, in elements.
const largestPiece = 1 << 14

// pieceAt gives the largest piece that starts at an element, and has no more than so many.
func (b broadcast) pieceAt(first, most int) piece {
	columns := b[0].size
	p := piece{row: first / columns, column: first % columns, rows: 1}
	p.columns = min(columns-p.column, most)
	if p.columns == columns {
		p.rows = min(most/columns, b[1].size-p.row%b[1].size)
	}
	return p
}

// inPieces gives a kernel that shares the result of a broadcast among the threads. work is that of one element.
func (d *Device) inPieces(b broadcast, work int, do func(w *kernel.Worker, p piece)) device.Kernel {
	const stretch = 1024
	count := 1
	for i := range b {
		count *= b[i].size
	}
	unit := stretch
	if b[0].size < stretch {
		unit = b[0].size * min(wholeVectors, stretch/b[0].size)
	}
	most := largestPiece - largestPiece%unit
	return d.parallel((count+unit-1)/unit, unit*work, func(w *kernel.Worker, first, end int) {
		end = min(end*unit, count)
		for first *= unit; first < end; {
			p := b.pieceAt(first, min(end-first, most))
			do(w, p)
			first += p.rows * p.columns
		}
	})
}
