package kernel

import (
	"encoding/binary"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// IntWeights are 8-bit weights as they are stored, with what turns their sums into results.
type IntWeights struct {
	Data   []byte
	Signed bool
	// Columns is the number of outputs. ColumnStep leads to the next one's weight, and DepthStep to the next term's.
	Columns, ColumnStep, DepthStep int
	// Each of these has one element, or one for each column. Bias may have none.
	ZeroPoints []int
	Scales     []float32
	Bias       []int32
}

func ofColumn[T any](values []T, column int) T { return values[min(column, len(values)-1)] }

// at gives a weight's distance from its zero point.
func (w *IntWeights) at(column, term int) int32 {
	stored := w.Data[column*w.ColumnStep+term*w.DepthStep]
	return valueOf(stored, w.Signed) - int32(ofColumn(w.ZeroPoints, column))
}

func (w *IntWeights) bias(column int) int32 {
	if w.Bias == nil {
		return 0
	}
	return ofColumn(w.Bias, column)
}

// areCentred reports whether each distance from a zero point fits a signed byte.
func (w *IntWeights) areCentred() bool {
	middle := byteSign
	if w.Signed {
		middle = 0
	}
	return !slices.ContainsFunc(w.ZeroPoints, func(zeroPoint int) bool { return zeroPoint != middle })
}

// IntFilter is what an IntLayer does with each window, in the form that its kernels read.
//
// Columns lie in panels. A panel has a word for each of its columns, for one step of the sum after another.
type IntFilter struct {
	set  *integerSet
	kind tileKind
	// A window has some runs of neighbouring terms. In a product, zero weights fill up the last word of each.
	runs, runLength int
	// stage makes the inputs that the kernels read of stored ones, and adds offset to them.
	stage  *IntMap
	offset int32
	// padding is the staged value that adds nothing.
	padding         int32
	columns, panels int

	// isPool says that all panels share the words, start and scales of one.
	isPool bool
	words  []int32
	// start has the first value of each sum, and scales its factor.
	start  []int32
	scales []float32
	// averages, if it is set, has the scales for each number of taps within the image.
	averages [][]float32
}

func (s *Set) newFilter(kind tileKind, g Geometry, in Coding, columns int) *IntFilter {
	set := s.integers
	f := &IntFilter{set: set, kind: kind, runs: g.Kernel[0] * g.Kernel[1], runLength: 1, columns: columns}
	takesSigned := kind == intQuads && set.signedQuads
	switch {
	case kind == intPairs:
		f.stage = &IntMap{kind: intWiden, signed: in.Signed}
	case in.Signed == takesSigned:
		f.stage = CopyMap
	case in.Signed:
		f.stage, f.offset = flipMap, byteSign
	default:
		f.stage, f.offset = flipMap, -byteSign
	}
	f.padding = int32(in.ZeroPoint) + f.offset
	f.panels = ceilDiv(f.vectors(), set.tileVectors)
	if kind.isProduct() && f.vectors() >= 3*set.tileVectors { // so that two threads can have the same share
		f.panels = roundUp(f.panels, 2)
	}
	return f
}

// NewProductFilter makes the filter of a convolution with some input channels. Place and Fill complete it.
func (s *Set) NewProductFilter(g Geometry, in Coding, channels int, weights *IntWeights) *IntFilter {
	kind := intPairs
	if s.integers.tiles[intQuads] != nil && weights.areCentred() {
		kind = intQuads
	}
	f := s.newFilter(kind, g, in, weights.Columns)
	f.runLength = channels
	if g.Dilation[1] == 1 {
		f.runs = g.Kernel[0]
		f.runLength *= g.Kernel[1]
	}
	return f
}

// NewDepthwiseFilter makes the filter of a depthwise convolution. Place and Fill complete it.
func (s *Set) NewDepthwiseFilter(g Geometry, in Coding, weights *IntWeights) *IntFilter {
	if s.hasTriples(weights.Columns) && weights.areCentred() {
		return s.newFilter(intTriples, g, in, weights.Columns)
	}
	return s.newFilter(intWeighted, g, in, weights.Columns)
}

// NewMeanFilter scales the sum of a window.
func (s *Set) NewMeanFilter(g Geometry, in Coding, channels int, scale float32) *IntFilter {
	kind := intSummed
	if s.hasTriples(channels) {
		kind = intTriples
	}
	f := s.newFilter(kind, g, in, channels)
	f.isPool = true
	if kind == intTriples {
		f.words = forTriples(f.runs)
	}
	f.start = forPanel(f.set, -f.padding*int32(f.runs))
	f.scales = forPanel(f.set, scale)
	return f
}

// MostAverageTaps is the size of window up to which NewAverageFilter rounds exactly.
const MostAverageTaps = 1 << 10

// NewAverageFilter gives the mean of the stored values within the image, with halves rounded away from zero.
// The layer's Storing must have the zero point 0.
func (s *Set) NewAverageFilter(g Geometry, signed bool, channels int) *IntFilter {
	// This outweighs the errors of float32 at a tie, and takes no other mean as far as a tie.
	const awayFromZero = 1 + 0x1p-20
	f := s.NewMeanFilter(g, Coding{Signed: signed}, channels, 0)
	f.averages = make([][]float32, f.runs+1)
	for taps := range f.averages {
		f.averages[taps] = forPanel(f.set, float32(awayFromZero/float64(max(taps, 1))))
	}
	return f
}

// NewPeakFilter gives the greatest value of a window, in steps from the lowest that a byte can store.
// That must be the zero point of the layer's Storing. padding is a stored value.
func (s *Set) NewPeakFilter(g Geometry, signed bool, channels, padding int) *IntFilter {
	f := s.newFilter(intGreatest, g, Coding{signed, padding}, channels)
	f.isPool = true
	f.start = forPanel(f.set, int32(0))
	f.scales = forPanel(f.set, float32(1))
	return f
}

// hasTriples is false for so few channels that most of a panel would be wasted.
func (s *Set) hasTriples(channels int) bool {
	return s.integers.tiles[intTriples] != nil && channels > 2*maxLanes
}

// forTriples gives a panel with the weight 1 for each of some taps.
func forTriples(taps int) (words []int32) {
	for ; taps > 0; taps -= tapsInTriple {
		var word [floatBytes]byte
		Repeat(word[:min(taps, tapsInTriple)], 1)
		ones := int32(binary.NativeEndian.Uint32(word[:]))
		words = append(words, slices.Repeat([]int32{ones}, triplesWidth)...)
	}
	return words
}

func forPanel[T any](set *integerSet, value T) []T {
	return slices.Repeat([]T{value}, set.lanes*set.tileVectors)
}

func (f *IntFilter) vectors() int {
	vectors := ceilDiv(f.columns, f.set.lanes)
	if f.kind == intTriples {
		return roundUp(vectors, f.set.tileVectors)
	}
	return vectors
}

// Panels is the number of panels.
func (f *IntFilter) Panels() int { return f.panels }

// panel gives a panel's first column, and its width in whole vectors' columns.
func (f *IntFilter) panel(index int) (first, width int) {
	from, end := Share(f.vectors(), f.panels, index)
	return from * f.set.lanes, (end - from) * f.set.lanes
}

// stagedSize is the number of bytes of a staged input.
func (f *IntFilter) stagedSize() int { return elementSizes[f.stage.kind][0] }

func (f *IntFilter) runSteps() int { return ceilDiv(f.runLength*f.stagedSize(), floatBytes) }

func (f *IntFilter) steps() int { return ceilDiv(f.runs*f.runSteps(), f.kind.placesInStep()) }

// weightBytes is the size of the weights that a layer reads.
func (f *IntFilter) weightBytes() int {
	if f.isPool {
		return 0
	}
	return floatBytes * f.steps() * f.columns
}

// Size is the number of floats that Place needs.
func (f *IntFilter) Size() int { return (f.steps() + 2) * f.vectors() * f.set.lanes }

// Place gives a filter its memory, which is zeroed.
func (f *IntFilter) Place(space []float32) {
	columns := f.vectors() * f.set.lanes
	f.start = tensors.Cast[int32](space[:columns])
	f.scales = space[columns:][:columns]
	f.words = tensors.Cast[int32](space[2*columns : f.Size()])
}

// Fill packs one panel.
func (f *IntFilter) Fill(panel int, weights *IntWeights) {
	first, width := f.panel(panel)
	words := f.wordsOf(panel)
	for column := first; column < min(first+width, f.columns); column++ {
		var sum int32
		lane := column
		if f.kind == intTriples {
			lane = shuffled(column)
			sum = f.fillTriples(words[lane-first:], width, weights, column)
		} else {
			for run := range f.runs {
				sum += f.fillRun(words[run*f.runSteps()*width+lane-first:], width, weights, column, run*f.runLength)
			}
		}
		f.start[lane] = weights.bias(column) - f.padding*sum
		f.scales[lane] = ofColumn(weights.Scales, column)
	}
}

// fillTriples packs all taps of a column into words that lie width apart, and gives the sum of its weights.
func (f *IntFilter) fillTriples(words []int32, width int, weights *IntWeights, column int) (sum int32) {
	for tap := range f.runs {
		weight := weights.at(column, tap)
		sum += weight
		tensors.Cast[int8](words[tap/tapsInTriple*width:])[tap%tapsInTriple] = int8(weight)
	}
	return sum
}

// fillRun packs one run of a column into words that lie width apart, and gives the sum of its weights.
func (f *IntFilter) fillRun(words []int32, width int, weights *IntWeights, column, term int) (sum int32) {
	const quad, pair = 4, 2
	bytes, halves := tensors.Cast[int8](words), tensors.Cast[int16](words)
	stored := weights.Data[column*weights.ColumnStep+term*weights.DepthStep:]
	zeroPoint := int32(ofColumn(weights.ZeroPoints, column))
	kind, signed, step := f.kind, weights.Signed, weights.DepthStep
	for i := range f.runLength {
		weight := valueOf(stored[i*step], signed) - zeroPoint
		sum += weight
		switch kind {
		case intQuads:
			bytes[i/quad*quad*width+i%quad] = int8(weight)
		case intPairs:
			halves[i/pair*pair*width+i%pair] = int16(weight)
		default:
			words[i] = weight
		}
	}
	return sum
}
