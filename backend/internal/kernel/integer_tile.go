package kernel

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// tileKind says what one step of a sum does.
type tileKind int

const (
	// In a product, a row gives all columns one word: of four bytes, or of two values of 16 bits.
	// Pairs serve the sets without a dot product of bytes, and the weights whose zero point is off centre.
	intQuads tileKind = iota
	intPairs
	// In the others, each column reads its own unsigned byte. Triples are weighted too, but take three taps in a step,
	// and whole panels in the order of shuffled.
	intTriples
	intWeighted
	intSummed
	intGreatest
	tileKinds
)

func (k tileKind) isProduct() bool { return k <= intPairs }

func (k tileKind) hasWeights() bool { return k <= intWeighted }

const (
	tapsInTriple = 3
	triplesWidth = 4 * maxLanes
	// leastAheadStep lets a small layer prefetch more than its own size.
	leastAheadStep = 4
)

// placesInStep is the number of places in a row that one step reads.
func (k tileKind) placesInStep() int {
	if k == intTriples {
		return tapsInTriple
	}
	return 1
}

// shuffled gives the lane of a column of triples. A panel is four vectors of four parts of four lanes, in which
// vectors and parts have changed places.
func shuffled(column int) int {
	const side, panel = 4, triplesWidth
	part, vector := column%panel/maxLanes, column/side%side
	return column/panel*panel + vector*maxLanes + part*side + column%side
}

// tileKernels has the kernels of one kind: for tall tiles first, and last for single rows.
type tileKernels []struct {
	rows    int
	byWidth []func(*intTileArgs)
}

type intTileArgs struct {
	clamp clampArgs
	tiles int
	// A step of a row reads at in, plus an element of rows, plus an element of steps.
	in, rows, steps uintptr
	stepCount       int
	weights         uintptr
	start, scales   uintptr
	out             uintptr
	outStride       int
	edge            uint64
	// ahead is what to prefetch. It advances with each step.
	ahead     uintptr
	aheadStep int
	counters  [1]int //nolint:unused // the assembly's own
}

// intPanel is some columns of a layer, for some pixels.
type intPanel struct {
	kind tileKind
	in   []byte
	// Both tables rise.
	origins, steps []int
	// width counts the columns in whole vectors.
	columns, width int
	words, start   []int32
	scales         []float32
	clamp          *clampArgs
	out            Bytes
}

func (w *Worker) computePanel(p *intPanel) {
	switch {
	case w.integers.tiles[p.kind] == nil:
		p.computePortably()
	case p.columns == p.width || w.integers.masksEdges:
		w.computeTiles(p, p.out, p.columns)
	default:
		whole := ScratchBytes(&w.ragged, len(p.origins), p.width)
		w.computeTiles(p, whole, p.width)
		for row := range p.origins {
			copy(p.out.From(row, 0).Data[:p.columns], whole.From(row, 0).Data)
		}
	}
}

func (w *Worker) computeTiles(p *intPanel, out Bytes, columns int) {
	kernels := w.integers.tiles[p.kind]
	rows := len(p.origins)
	reach := p.width
	if p.kind.isProduct() {
		reach = floatBytes
	}
	a := &w.intTileArgs
	*a = intTileArgs{
		clamp:     *p.clamp,
		in:        address(p.in, p.origins[rows-1]+p.steps[len(p.steps)-1]+reach),
		rows:      address(p.origins, rows),
		steps:     address(p.steps, len(p.steps)),
		stepCount: len(p.steps) / p.kind.placesInStep(),
		start:     address(p.start, p.width),
		scales:    address(p.scales, p.width),
		out:       address(out.Data, extent(rows, out.Stride, columns)),
		outStride: out.Stride,
		edge:      firstBits(columns),
	}
	if p.kind.hasWeights() {
		a.weights = address(p.words, p.width*a.stepCount)
		a.ahead = a.weights
	}
	if p.kind.isProduct() { // behind its weights lie those of the next panel, or of the next layer
		bytes := floatBytes * len(p.words)
		allSteps := ceilDiv(rows, kernels[0].rows) * len(p.steps)
		a.ahead += uintptr(bytes)
		a.aheadStep = min(max(ceilDiv(bytes, allSteps), leastAheadStep), memory.Line)
	}
	for _, k := range kernels { // each goes on where the last has stopped
		a.tiles = rows / k.rows
		rows %= k.rows
		if a.tiles > 0 {
			k.byWidth[p.width/w.integers.lanes-1](a)
		}
	}
}

// computePortably takes no quads or triples, since only a set with kernels for them packs any.
func (p *intPanel) computePortably() {
	var all [maxLanes]int32
	sums := all[:p.columns]
	for row, origin := range p.origins {
		copy(sums, p.start)
		for step, offset := range p.steps {
			p.addStep(sums, p.in[origin+offset:], step)
		}
		out := p.out.From(row, 0).Data
		for column, sum := range sums {
			out[column] = p.clamp.round(float32(sum) * p.scales[column])
		}
	}
}

func (p *intPanel) addStep(sums []int32, in []byte, step int) {
	switch p.kind {
	case intPairs:
		inputs := tensors.Cast[int16](in[:floatBytes])
		first, second := int32(inputs[0]), int32(inputs[1])
		for column, pair := range tensors.Cast[[2]int16](p.words[step*p.width:][:len(sums)]) {
			sums[column] += first*int32(pair[0]) + second*int32(pair[1])
		}
	case intWeighted:
		for column, weight := range p.words[step*p.width:][:len(sums)] {
			sums[column] += int32(in[column]) * weight
		}
	case intSummed:
		for column := range sums {
			sums[column] += int32(in[column])
		}
	default:
		for column := range sums {
			sums[column] = max(sums[column], int32(in[column]))
		}
	}
}
