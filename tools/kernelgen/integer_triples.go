package main

// triples is AVX-512's depthwise convolution with the dot product of bytes. A step reads a whole vector of channels
// from each of three taps, and interleaves them so that a lane has the three bytes of one channel.
// That shuffles the channels within each 16, and packing the sums puts them back.
const triples tileKind = "Triples"

// tapsInStep is kernel.tapsInTriple.
const tapsInStep = 3

// stepOfTriples takes the registers that say where each tap lies in a row.
func (t integerTile) stepOfTriples(rows, taps []gpr) {
	x := t.isa.(*integerX86)
	first, second, third := t.temporary(t.width), t.temporary(t.width+1), t.temporary(t.width+2)
	pairs, singles, lanes := third+1, third+2, third+3
	for i, row := range rows {
		for tap, index := range taps {
			x.load(first+vec(tap), x.indexed(row, index, 0))
		}
		column := 0
		for _, ofBytes := range []string{"VPUNPCKLBW", "VPUNPCKHBW"} {
			x.binary(ofBytes, pairs, first, second)
			x.binary(ofBytes, singles, third, third) // the weight of the fourth byte is zero
			for _, ofHalves := range []string{"VPUNPCKLWD", "VPUNPCKHWD"} {
				x.binary(ofHalves, lanes, pairs, singles)
				x.addQuads(t.sumsOf(i)[column], lanes, t.temporary(column))
				column++
			}
		}
	}
}

// triples writes the kernels, and gives their kernel.tileKernels. All panels are whole.
func (x *integerX86) triples(g integers) string {
	x.isShuffled = true
	defer func() { x.isShuffled = false }()
	return g.tiles(triples)
}
