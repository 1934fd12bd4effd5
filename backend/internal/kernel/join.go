package kernel

import "math/bits"

// longRow is a number of columns at which the cost of starting a row no longer counts.
const longRow = 128

// joinRows lets several rows that follow each other without gaps count as one, which fills vectors however few the
// channels are. It may compute some of them, and moves the operands on. It gives the size of what is left.
func (w *Worker) joinRows(f Function, rows, columns int, operands []Operand) (rowsLeft, columnsLeft int) {
	repeatsRow := false
	for i := range operands {
		o := &operands[i]
		switch {
		case !o.Splat && o.Stride == columns:
		case o.Stride == 0 && i >= f.outputs():
			repeatsRow = repeatsRow || !o.Splat
		default:
			return rows, columns
		}
	}
	if !repeatsRow {
		return 1, rows * columns
	}
	group := w.rowsOfWholeVectors(columns)
	for group*columns < longRow && 4*group <= rows {
		group *= 2
	}
	width := group * columns
	if group == 1 || group > rows || width > tailElements {
		return rows, columns
	}
	var joined [maxOperands]Operand
	for i, o := range operands {
		joined[i] = o
		joined[i].Stride *= group
		if o.Stride == 0 && !o.Splat {
			joined[i].Data = w.tails[i][:width]
			repeat(joined[i].Data, o.Data[:columns])
		}
	}
	w.mapVectors(f, rows/group, width, joined[:len(operands)])
	rowsLeft = rows % group
	if rowsLeft > 0 {
		for i := range operands {
			operands[i] = operands[i].From(rows-rowsLeft, 0)
		}
	}
	return rowsLeft, columns
}

// rowsOfWholeVectors is the least number of rows whose elements fill their vectors.
func (s *Set) rowsOfWholeVectors(columns int) int {
	return max(s.lanes>>bits.TrailingZeros(uint(columns)), 1)
}

// repeat fills a slice with copies of a pattern.
func repeat(to, pattern []float32) {
	for done := copy(to, pattern); done < len(to); {
		done += copy(to[done:], to[:done])
	}
}
