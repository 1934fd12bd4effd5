package main

// columns adds up a column of vectors strictly in order, as plain Go does for a matrix that is narrower than one.
func (g *generator) columns() string {
	const sum, x = 0, 1
	return "sumColumns: " + g.function("SumColumns", "mapArgs", func() {
		g.load(sum, g.field("total"))
		g.rowsOfVectors(1, func(pointers []gpr) {
			g.load(x, at(pointers[0], 0))
			g.compute(add, sum, sum, x)
		})
		g.store(sum, g.field("total"))
	})
}
