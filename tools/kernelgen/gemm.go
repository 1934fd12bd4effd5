package main

import (
	"fmt"
	"strings"
)

// unroll is the number of steps of the sum in one turn of the inner loop. kernel.unroll is the same.
const unroll = 4

// A turn prefetches once for each bytesPerFetch of its weights, so that two tiles can fetch a whole panel.
// kernel.fetchesPerTurn counts the same.
const (
	bytesPerFetch = 128
	leastFetches  = 2
)

// tallRows are the sums that keep two units busy for the four cycles of a multiply-add.
const tallRows = 8

// tileRegisters are the general registers that a tile needs besides one for each row, and one to prefetch with.
const tileRegisters = 5

func (g *generator) gemms() string {
	var table []string
	edge := edgerOf(g.target)
	for vectors := 1; vectors <= g.tileVectors; vectors++ {
		most := g.tileRows
		if vectors == 1 {
			most = min(tallRows, len(g.registers)-tileRegisters)
		}
		var names []string
		for rows := 1; rows <= most; rows++ {
			t := tile{generator: g, rows: rows, width: vectors, edge: edge}
			names = append(names, g.function(fmt.Sprintf("Gemm%dx%d", rows, vectors), "gemmArgs", t.write))
		}
		table = append(table, "{"+strings.Join(names, ", ")+"},\n")
	}
	return fmt.Sprintf("masksEdges: %t,\ngemm: [][]func(*gemmArgs){\n%s}", edge != nil, strings.Join(table, ""))
}

// tile is the kernel that multiplies tiles of rows by one panel of weights.
type tile struct {
	*generator
	rows, width int
	edge        edger
}

func (t tile) sum(row, column int) vec { return vec(row*t.width + column) }

// temporary gives the registers after the sums: first one for each vector of weights, and then two for activations.
func (t tile) temporary(i int) vec { return vec(t.rows*t.width + i) }

func (t tile) eachSum(f func(v vec)) {
	for v := range t.rows * t.width {
		f(vec(v))
	}
}

// eachRow visits the sums with their columns in a matrix, and advances that matrix.
// The matrix's pointer is in the spare register.
func (t tile) eachRow(matrix string, f func(v vec, column int)) {
	for row := range t.rows {
		for column := range t.width {
			f(t.sum(row, column), column)
		}
		t.addMemory(t.spare, t.field(matrix+"Stride"))
	}
	t.save(t.spare, t.field(matrix))
}

func (t tile) write() {
	weights := t.register()
	run := t.register()
	counter := t.register()
	rows := make([]gpr, t.rows)
	for i := range rows {
		rows[i] = t.register()
	}
	var ahead gpr
	prefetches := t.prefetches && t.rows <= t.tileRows
	if prefetches {
		ahead = t.register()
		t.set(ahead, t.field("ahead"))
	}
	if t.edge != nil {
		t.edge.chooseEdge(t.field("edge"))
	}
	fetches := max(t.bytes(t.width*unroll)/bytesPerFetch, leastFetches)
	steps := func(count int) {
		early, loadsAhead := t.target.(lookahead)
		loadsAhead = loadsAhead && count == unroll
		for k := range count {
			for fetch := range fetches {
				if !prefetches || count == 1 || fetch*unroll/fetches != k {
					continue
				}
				if k == 0 || !loadsAhead { // a cache line of s390x holds the weights of a whole turn
					t.prefetch(at(ahead, 0))
				}
				t.advanceBy(ahead, t.spare)
			}
			if !loadsAhead {
				t.step(rows, weights, k)
			}
		}
		if loadsAhead {
			t.turnAhead(early, rows, weights)
		}
		for _, row := range rows {
			t.advance(row, floatBytes*count)
		}
		t.advance(weights, t.bytes(t.width*count))
	}
	t.outerLoop(t.field("tiles"), func() {
		t.set(t.spare, t.field("rows"))
		for i, row := range rows {
			t.set(row, at(t.spare, wordBytes*i))
		}
		t.advanceField(t.field("rows"), wordBytes*t.rows)
		t.set(t.spare, t.field("start"))
		t.eachRow("start", t.loadColumn)
		t.set(weights, t.field("weights"))
		t.set(run, t.field("runs"))
		t.outerLoop(t.field("runCount"), func() {
			for _, row := range rows {
				t.addMemory(row, mem{run, "run_skip"})
			}
			t.set(t.spare, t.field("aheadStep"))
			t.set(counter, mem{run, "run_turns"})
			t.unlessZero(counter, func() { t.loop(counter, func() { steps(unroll) }) })
			t.set(counter, mem{run, "run_steps"})
			t.unlessZero(counter, func() { t.loop(counter, func() { steps(1) }) })
			t.emit("%s $run__size, %s", t.addTo, run)
		})
		t.finish()
	})
}

// step adds the k-th term to each sum.
func (t tile) step(rows []gpr, weights gpr, k int) {
	for column := range t.width {
		t.load(t.temporary(column), at(weights, t.bytes(k*t.width+column)))
	}
	for i, row := range rows {
		if t.edge != nil && t.width == 1 {
			t.edge.fmaMemory(t.sum(i, 0), t.temporary(0), at(row, floatBytes*k))
			continue
		}
		scalar := t.temporary(t.width + i%2)
		t.loadScalar(scalar, at(row, floatBytes*k))
		for column := range t.width {
			t.fmaScalar(t.sum(i, column), t.temporary(column), scalar)
		}
	}
}

// finish applies a kernel.Finish to the sums, and stores them.
func (t tile) finish() {
	first, second, third := t.temporary(0), t.temporary(1), t.temporary(2)
	addMatrix := func(matrix string) {
		t.ifSet(t.field(matrix), func() {
			t.eachRow(matrix, func(v vec, column int) {
				t.loadColumn(first, column)
				t.compute(add, v, v, first)
			})
		})
	}
	addMatrix("before")
	t.ifSet(t.field("leaks"), func() {
		t.broadcast(first, t.field("slope"))
		t.zero(second)
		t.eachSum(func(v vec) {
			t.compute(atMost, third, v, second)
			t.compute(atLeast, v, v, second)
			t.fma(v, third, first)
		})
	})
	for i, op := range []operation{atLeast, atMost} {
		t.ifSet(t.element("clamps", i, wordBytes), func() {
			t.broadcast(first, t.element("bounds", i, floatBytes))
			t.eachSum(func(v vec) { t.compute(op, v, v, first) })
		})
	}
	addMatrix("after")
	t.set(t.spare, t.field("out"))
	t.eachRow("out", t.storeColumn)
}

// peak is the fastest that a core can multiply and add.
func (g *generator) peak() string {
	const sums = 12
	return "peak: " + g.function("Peak", "mapArgs", func() {
		for v := range vec(sums + 1) {
			g.zero(v)
		}
		g.set(g.spare, g.field("rows"))
		g.loop(g.spare, func() {
			for v := range vec(sums) {
				g.fma(v, sums, sums)
			}
		})
	})
}
