package main

// lookahead is a target whose GEMM loads the operands of a step during the step before it.
type lookahead interface {
	// loadAligned loads a vector whose address is a multiple of its size.
	loadAligned(v vec, m mem)
}

// turnAhead writes one turn of the inner loop, with two sets of registers for its operands. Nothing is loaded for the
// turn after it, which may not exist.
//
// Weights start at a cache line and their rows are whole vectors, so they are aligned. Nothing else in a tile is.
func (t tile) turnAhead(target lookahead, rows []gpr, weights gpr) {
	operand := func(k, i int) vec { return t.temporary(k%2*(t.width+t.rows) + i) }
	load := func(k int) {
		for column := range t.width {
			target.loadAligned(operand(k, column), at(weights, t.bytes(k*t.width+column)))
		}
		for i, row := range rows {
			t.loadScalar(operand(k, t.width+i), at(row, floatBytes*k))
		}
	}
	load(0)
	for k := range unroll {
		if k+1 < unroll {
			load(k + 1)
		}
		for i := range rows {
			for column := range t.width {
				t.fmaScalar(t.sum(i, column), operand(k, column), operand(k, t.width+i))
			}
		}
	}
}
