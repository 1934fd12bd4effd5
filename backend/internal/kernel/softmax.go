package kernel

import "math"

// WholeVectors gives the least stride at which rows of some columns are whole vectors.
func (s *Set) WholeVectors(columns int) int { return roundUp(columns, s.lanes) }

// SoftmaxRows normalises each row of a matrix in place. It overwrites a row up to WholeVectors(columns).
func (w *Worker) SoftmaxRows(m Operand, rows, columns int) {
	if w.isPortable() {
		for row := range rows {
			values := m.From(row, 0).Data[:columns]
			w.Softmax(values, values, false)
		}
		return
	}
	width := w.WholeVectors(columns)
	if width > columns {
		for row := range rows {
			fill(m.Data[row*m.Stride:][columns:width], float32(math.Inf(-1)))
		}
	}
	w.operands[0] = m // keeps it off the stack
	w.setRows(rows, width/w.lanes)
	start := address(m.Data, extent(rows, m.Stride, width))
	const passes = 3
	for pass := range passes {
		w.mapArgs.bind(pass, start, floatBytes*w.lanes, floatBytes*m.Stride)
	}
	w.softmax(&w.mapArgs)
}
