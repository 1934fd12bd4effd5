package main

import "strings"

// accumulators is the number of totals that a fold keeps, so that an addition need not wait for the one before.
// kernel.accumulators is the same.
const accumulators = 4

// The registers of a fold: its totals, a vector of the row for each, and the centre.
const (
	firstTotal   vec = 0
	firstElement vec = accumulators
	foldCentre   vec = 2 * accumulators
)

// fold combines the vectors of one row into one vector. That starts as the arguments give it, which must be neutral.
type fold struct {
	name string
	// take adds a vector of the row to a total, and may change it.
	take func(total, x vec)
	// merge combines two totals.
	merge operation
}

func (g *generator) folds() string {
	var names []string
	for _, f := range []fold{
		{"Sum", func(total, x vec) { g.compute(add, total, total, x) }, add},
		{"Largest", func(total, x vec) { g.compute(atLeast, total, total, x) }, atLeast},
		{"Deviation", func(total, x vec) {
			g.compute(sub, x, x, foldCentre)
			g.fma(total, x, x)
		}, add},
	} {
		names = append(names, g.function("Fold"+f.name, "mapArgs", func() { g.writeFold(f) }))
	}
	return "folds: [3]func(*mapArgs){" + strings.Join(names, ", ") + "}"
}

func (g *generator) writeFold(f fold) {
	row := g.register()
	turns := func(vectors vec) {
		g.loop(g.spare, func() {
			for i := range vectors {
				g.load(firstElement+i, at(row, g.bytes(int(i))))
				f.take(firstTotal+i, firstElement+i)
			}
			g.advance(row, g.bytes(int(vectors)))
		})
	}
	g.set(row, g.element("pointers", 0, wordBytes))
	g.load(firstTotal, g.field("total"))
	g.broadcast(foldCentre, g.field("slope"))
	g.ifSet(g.field("turns"), func() {
		for total := firstTotal + 1; total < accumulators; total++ {
			g.load(total, g.field("total"))
		}
		turns(accumulators)
		for apart := vec(accumulators / 2); apart > 0; apart /= 2 {
			for total := range apart {
				g.compute(f.merge, total, total, total+apart)
			}
		}
	})
	g.ifSet(g.field("singles"), func() { turns(1) })
	g.store(firstTotal, g.field("total"))
}
