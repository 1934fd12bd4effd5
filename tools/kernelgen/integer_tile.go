package main

import (
	"fmt"
	"strings"
)

// tileKind says what a step of an integer tile does. The package kernel has constants of the same names.
type tileKind string

const (
	// In a product, each row gives one word to all columns.
	quads tileKind = "Quads"
	pairs tileKind = "Pairs"
	// In the others, each column reads its own unsigned byte of the row.
	weighed  tileKind = "Weighted"
	summed   tileKind = "Summed"
	greatest tileKind = "Greatest"
)

func (k tileKind) isProduct() bool  { return k == quads || k == pairs }
func (k tileKind) hasWeights() bool { return k.isProduct() || k == weighed || k == triples }

func (g integers) commonTiles() (fields string) {
	for _, kind := range []tileKind{pairs, weighed, summed, greatest} {
		fields += fmt.Sprintf("int%s: %s,\n", kind, strings.TrimPrefix(g.tiles(kind), "tileKernels"))
	}
	return fields
}

// tiles writes the kernels of a kind, and gives their kernel.tileKernels.
func (g integers) tiles(kind tileKind) string {
	heights := []int{4, 1}
	if kind.isProduct() {
		heights = []int{g.tileRows, 2, 1}
	}
	var table string
	for _, rows := range heights {
		var names []string
		for width := 1; width <= g.tileVectors; width++ {
			if kind == triples && width < g.tileVectors {
				names = append(names, "nil")
				continue
			}
			t := integerTile{g, kind, rows, width}
			names = append(names, g.function(fmt.Sprintf("%s%dx%d", kind, rows, width), "intTileArgs", t.write))
		}
		table += fmt.Sprintf("{%d, []func(*intTileArgs){\n%s,\n}},\n", rows, strings.Join(names, ", "))
	}
	return "tileKernels{\n" + table + "}"
}

// integerTile is the kernel that computes one panel of columns for tiles of rows, and stores it as bytes.
// One table says where each row begins, and another where each step reads within a row.
type integerTile struct {
	integers
	kind        tileKind
	rows, width int
}

func (t integerTile) sums() []vec { return firstVectors(t.rows * t.width) }

func (t integerTile) sumsOf(row int) []vec { return t.sums()[row*t.width:][:t.width] }

func (t integerTile) temporary(i int) vec { return vec(t.rows*t.width + i) }

func (t integerTile) write() {
	weights := t.register()
	steps := t.register()
	counter := t.register()
	rows := make([]gpr, t.rows)
	for i := range rows {
		rows[i] = t.register()
	}
	taps := []gpr{t.spare}
	for t.kind == triples && len(taps) < tapsInStep {
		taps = append(taps, t.register())
	}
	ahead := t.register()
	t.set(ahead, t.field("ahead"))
	t.outerLoop(t.field("tiles"), func() {
		t.begin(rows)
		t.set(weights, t.field("weights"))
		t.set(steps, t.field("steps"))
		t.set(counter, t.field("stepCount"))
		t.loop(counter, func() {
			for i, tap := range taps {
				t.set(tap, at(steps, wordBytes*i))
			}
			t.advance(steps, wordBytes*len(taps))
			if t.kind.isProduct() {
				t.prefetch(at(ahead, 0))
				t.addMemory(ahead, t.field("aheadStep"))
			}
			t.step(rows, taps, weights)
		})
		t.finish()
	})
	t.save(ahead, t.field("ahead"))
}

// begin finds the rows of the next tile, and gives its sums their first values.
func (t integerTile) begin(rows []gpr) {
	t.set(t.spare, t.field("rows"))
	for i, row := range rows {
		t.set(row, at(t.spare, wordBytes*i))
		t.addMemory(row, t.field("in"))
	}
	t.advanceField(t.field("rows"), wordBytes*t.rows)
	t.set(t.spare, t.field("start"))
	for i, sum := range t.sums() {
		t.load(sum, at(t.spare, t.bytes(i%t.width)))
	}
}

// step adds one term to each sum. taps says where that lies in a row.
func (t integerTile) step(rows, taps []gpr, weights gpr) {
	if t.kind.hasWeights() {
		for column := range t.width {
			t.load(t.temporary(column), at(weights, t.bytes(column)))
		}
		t.advance(weights, t.bytes(t.width))
	}
	if t.kind == triples {
		t.stepOfTriples(rows, taps)
		return
	}
	input := t.temporary(t.width)
	for i, row := range rows {
		if t.kind.isProduct() {
			t.broadcast(input, t.isa.indexed(row, taps[0], 0))
		}
		for column, sum := range t.sumsOf(i) {
			if !t.kind.isProduct() {
				t.isa.loadBytes(input, t.isa.indexed(row, taps[0], column*t.lanes), laneSize, false)
			}
			t.add(sum, input, t.temporary(column))
		}
	}
}

func (t integerTile) add(sum, input, weights vec) {
	switch t.kind {
	case quads:
		t.isa.addQuads(sum, input, weights)
	case pairs:
		t.isa.addPairs(sum, input, weights, input+1)
	case weighed:
		t.isa.addProducts(sum, input, weights)
	case summed:
		t.compute(intAdd, sum, sum, input)
	case greatest:
		t.compute(intMax, sum, sum, input)
	}
}

// finish requantises the sums, and stores them.
func (t integerTile) finish() {
	helpers := t.temporary(0)
	t.set(t.spare, t.field("scales"))
	for column := range t.width {
		t.load(helpers, at(t.spare, t.bytes(column)))
		for row := range t.rows {
			sum := t.sumsOf(row)[column]
			t.isa.toFloats(sum, helpers+1)
			t.compute(mul, sum, sum, helpers)
		}
	}
	t.round(t.sums(), helpers)
	t.isa.prepareBytes(helpers, t.clamp)
	t.set(t.spare, t.field("out"))
	t.isa.atEdge(t.field("edge"), func() {
		for row := range t.rows {
			t.isa.storeBytes(t.sumsOf(row), at(t.spare, 0), helpers)
			t.addMemory(t.spare, t.field("outStride"))
		}
	})
	t.save(t.spare, t.field("out"))
}
