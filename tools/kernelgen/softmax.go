package main

import "math"

// softmax normalises rows of whole vectors in place. It passes over a row three times, each with an operand of its own:
// for the largest element, for the powers and their sum, and to divide by that.
func (g *generator) softmax() string {
	const total, x, firstFree = 0, 1, 2
	const passes = 3
	return "softmax: " + g.function("Softmax", "mapArgs", func() {
		f := &formula{generator: g, table: g.table()}
		number := func(v vec, n float64) { g.broadcast(v, g.bits(f.table, math.Float32bits(float32(n)))) }
		// acrossLanes gives every lane what all of them combine to.
		acrossLanes := func(op operation) {
			g.store(total, g.field("total"))
			g.broadcast(total, g.element("total", 0, floatBytes))
			for lane := 1; lane < g.lanes; lane++ {
				g.broadcast(x, g.element("total", lane, floatBytes))
				g.compute(op, total, total, x)
			}
		}
		g.alongRows(passes, func(pointers []gpr) {
			eachVector := func(pass int, body func(element mem)) {
				g.set(g.spare, g.field("vectors"))
				g.loop(g.spare, func() {
					body(at(pointers[pass], 0))
					g.advance(pointers[pass], g.bytes(1))
				})
			}
			number(total, math.Inf(-1))
			eachVector(0, func(element mem) {
				g.load(x, element)
				g.compute(atLeast, total, total, x)
			})
			acrossLanes(atLeast)
			g.store(total, g.field("total"))

			g.zero(total)
			eachVector(1, func(element mem) {
				power := f.exp(f.op(sub, f.read(element), f.read(g.field("total"))))
				f.record(func(_ vec, from []vec) {
					g.store(from[0], element)
					g.compute(add, total, total, from[0])
				}, power)
				f.write(firstFree)
			})
			acrossLanes(add)

			number(x, 1)
			g.compute(div, firstFree, x, total)
			eachVector(2, func(element mem) {
				g.load(x, element)
				g.compute(mul, x, x, firstFree)
				g.store(x, element)
			})
		})
	})
}
