package kernel

import "math"

// SumColumns adds up each column of a matrix from the top down, so a column's sum does not depend on its neighbours.
func (w *Worker) SumColumns(sums []float32, in Operand, rows int) {
	nothing := float32(math.Copysign(0, -1)) // unlike 0, it leaves every number as it is
	if len(sums) < w.lanes || w.isPortable() {
		for column := range sums {
			sum := nothing
			for row := range rows {
				sum += in.Data[row*in.Stride+column]
			}
			sums[column] = sum
		}
		return
	}
	w.operands[0] = in // keeps it off the stack
	a := &w.mapArgs
	a.rows = 1
	a.vectors = rows
	for next := 0; next < len(sums); next += w.lanes {
		column := min(next, len(sums)-w.lanes) // the last vector overlaps the one before
		a.bind(0, address(in.Data[column:], extent(rows, in.Stride, w.lanes)), floatBytes*in.Stride, 0)
		fill(a.total[:w.lanes], nothing)
		w.sumColumns(a)
		copy(sums[column:], a.total[:w.lanes])
	}
}

// ShortSoftmax is Softmax for dense rows that are too short to fill vectors. They share those of their powers.
func (w *Worker) ShortSoftmax(out, in []float32, width int) {
	step := max(chainBlock/width, 1) * width
	for first := 0; first < len(in); first += step {
		end := min(first+step, len(in))
		powers := out[first:end]
		subtractLargest(powers, in[first:end], width)
		w.Map(Exp, Unbounded, 1, len(powers), Matrix(powers, 0), Matrix(powers, 0))
		divideBySums(powers, width)
	}
}

func subtractLargest(out, in []float32, width int) {
	for first := 0; first < len(in); first += width {
		row := in[first:][:width]
		largest := row[0]
		for _, x := range row[1:] {
			largest = max(largest, x)
		}
		to := out[first:][:width]
		for i, x := range row {
			to[i] = x - largest
		}
	}
}

func divideBySums(values []float32, width int) {
	for first := 0; first < len(values); first += width {
		row := values[first:][:width]
		var sum float32
		for _, x := range row {
			sum += x
		}
		factor := 1 / sum
		for i := range row {
			row[i] *= factor
		}
	}
}
