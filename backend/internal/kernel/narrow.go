package kernel

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"

// Narrow is a way to multiply operands that are narrower than float32, with sums in float32.
//
// Neighbouring terms of a sum share a word of 32 bits, and one instruction multiplies and adds them all. Words are
// kept in slices of float32, so a product of words has the panels, runs and tiles of any other, and is only less deep.
// Weights are narrowed when they are packed. Multiply narrows the rows that it is given, into the cache.
type Narrow struct {
	name string
	// set gives the shape of the panels.
	set *Set
	// perWord is the number of operands in a word.
	perWord int
	// speedup is about how many times as fast as in float32 it multiplies.
	speedup int
	// depthUnit is what the words of a sum are padded to. If it is over 1, multiply takes only one product,
	// with neither Offsets nor Runs.
	depthUnit int
	// narrow turns rows of floats into rows of words. Zeros fill up a row's last word.
	// The two may be the same matrix.
	narrow func(w *Worker, to, from Operand, rows, columns int)
	// multiply computes products of words.
	multiply func(w *Worker, p *Product, s series)
}

// Name says which instructions multiply.
func (n *Narrow) Name() string { return n.name }

// blockOfRows names the rows of a product, so that a thread narrows them once for all the columns that it takes.
type blockOfRows struct {
	of         *Convolution
	generation uint64
	top        int
}

// narrowSpace is the part of a Worker that narrow products use.
type narrowSpace struct {
	narrowArgs narrowArgs
	tileArgs   tileArgs
	// inWords is the product under way. The next three hold its rows, and where they and their runs begin.
	inWords     Product
	words       memory.Buffer
	wordOffsets []int
	wordRuns    []Run
	// window holds the runs of one row, side by side.
	window               memory.Buffer
	panelWords, tileSums memory.Buffer
}

// Below these sizes, narrowing the rows takes longer than it saves.
const (
	leastNarrowDepth = 16
	// leastNarrowUses is the number of weights that each input is multiplied by.
	leastNarrowUses = 24
)

// Pays reports whether a convolution is faster with narrow operands. It does not depend on the number of rows,
// so that a row's result does not depend on its batch.
func (n *Narrow) Pays(g Geometry, inputs, outputs int) bool {
	taps := g.Kernel[0] * g.Kernel[1]
	if taps > 1 && inputs%n.perWord != 0 { // each window would be gathered
		return false
	}
	uses := outputs * max(taps/(g.Stride[0]*g.Stride[1]), 1)
	return taps*inputs >= leastNarrowDepth && uses >= leastNarrowUses
}

func (n *Narrow) wordDepth(depth int) int { return roundUp(ceilDiv(depth, n.perWord), n.depthUnit) }

// PackedSize is the number of words that a packed matrix takes.
func (n *Narrow) PackedSize(depth, columns int) int {
	return n.set.PackedSize(n.wordDepth(depth), columns)
}

// NewPacked makes a matrix in data, which has PackedSize words. FillNarrow is to fill its panels.
func (n *Narrow) NewPacked(data []float32, depth, columns int) Packed {
	p := n.set.NewPacked(nil, depth, columns)
	p.narrow = n
	p.words = data
	return p
}

// inWords gives a narrow matrix as a matrix of words.
func (p *Packed) inWords() Packed {
	return p.narrow.set.NewPacked(p.words, p.narrow.wordDepth(p.Depth), p.Columns)
}

// Part gives some columns of a matrix, narrow or not. The first must begin a panel.
func (p Packed) Part(first, columns int) Packed {
	p.Columns = columns
	if p.narrow == nil {
		p.Data = p.Data[first*p.Depth:]
	} else {
		p.words = p.words[first*p.narrow.wordDepth(p.Depth):]
	}
	return p
}

// FillNarrow fills one panel of a narrow matrix, from weights that have a row for each of its columns.
func (w *Worker) FillNarrow(p *Packed, panel int, weights []float32) {
	first := panel * p.width
	part := p.Part(first, min(p.width, p.Columns-first))
	to := part.inWords()
	rows := Matrix(w.panelWords.Floats(to.Columns*to.Depth), to.Depth)
	clear(rows.Data)
	p.narrow.narrow(w, rows, Matrix(weights[first*p.Depth:], p.Depth), to.Columns, p.Depth)
	to.Fill(0, rows.Data, 1, to.Depth)
}

// multiplyNarrow computes a product whose weights are narrow.
func (w *Worker) multiplyNarrow(product *Product) {
	if product.Rows == 0 {
		return
	}
	p := &w.inWords
	n := product.Weights.narrow
	words, offsets, runs := p.A, p.Offsets, p.Runs
	isNarrowed := product.block.of != nil && product.block == p.block
	*p = *product
	if isNarrowed {
		p.A, p.Offsets, p.Runs = words, offsets, runs
	} else {
		w.narrowRows(n, p)
	}
	p.Weights = p.Weights.inWords()
	n.multiply(w, p, series{count: 1})
}

// narrowRows gives a product words in place of its rows.
func (w *Worker) narrowRows(n *Narrow, p *Product) {
	if p.Runs == nil {
		w.wholeRow[0] = Run{0, p.Weights.Depth}
		p.Runs = w.wholeRow[:]
	}
	if n.sharesWords(p) {
		w.narrowStretch(n, p)
	} else {
		w.narrowEachRow(n, p)
	}
}

// stretch gives the part of A from the first element that a product reads to the last.
func (p *Product) stretch() (first, end int) {
	last := p.Runs[len(p.Runs)-1]
	return p.rowStart(0), p.rowStart(p.Rows-1) + last.Offset + last.Length
}

// sharesWords reports whether a product's rows overlap, as windows do, and all their runs are whole words.
func (n *Narrow) sharesWords(p *Product) bool {
	first, end := p.stretch()
	if p.Offsets == nil || n.depthUnit > 1 || end-first > p.Rows*p.Weights.Depth {
		return false
	}
	bits := 0
	for _, offset := range p.Offsets[:p.Rows] {
		bits |= offset - first
	}
	return n.areWholeWords(p.Runs) && bits%n.perWord == 0
}

func (n *Narrow) areWholeWords(runs []Run) bool {
	bits := 0
	for _, r := range runs {
		bits |= r.Offset | r.Length
	}
	return bits%n.perWord == 0 // which is a power of two
}

// narrowStretch narrows each element once, however many rows read it.
func (w *Worker) narrowStretch(n *Narrow, p *Product) {
	first, end := p.stretch()
	words := Matrix(w.words.Floats((end-first)/n.perWord), 0)
	n.narrow(w, words, Matrix(p.A.Data[first:], 0), 1, end-first)
	w.wordOffsets = w.wordOffsets[:0]
	for _, offset := range p.Offsets[:p.Rows] {
		w.wordOffsets = append(w.wordOffsets, (offset-first)/n.perWord)
	}
	w.wordRuns = w.wordRuns[:0]
	for _, r := range p.Runs {
		w.wordRuns = append(w.wordRuns, Run{r.Offset / n.perWord, r.Length / n.perWord})
	}
	p.A, p.Offsets, p.Runs = words, w.wordOffsets, w.wordRuns
}

// narrowEachRow makes a plain matrix of words. It has room for whole blocks of AMX's tiles.
func (w *Worker) narrowEachRow(n *Narrow, p *Product) {
	depth := n.wordDepth(p.Weights.Depth)
	stride := roundUp(depth, maxLanes) | maxLanes // an odd number of cache lines keeps the rows apart in the cache
	words := Matrix(w.words.Floats(roundUp(p.Rows, blockSide)*stride), stride)
	if filled := ceilDiv(p.Weights.Depth, n.perWord); filled < depth {
		for row := range p.Rows {
			clear(words.Data[row*stride:][filled:depth])
		}
	}
	if len(p.Runs) == 1 || n.areWholeWords(p.Runs) {
		w.narrowRuns(n, words, p)
	} else {
		w.narrowWindows(n, words, p)
	}
	p.A, p.Offsets, p.Runs = words, nil, nil
}

// narrowRuns narrows each run by itself, for as many rows at a time as lie evenly apart.
func (w *Worker) narrowRuns(n *Narrow, words Operand, p *Product) {
	for row := 0; row < p.Rows; {
		count, stride := p.evenRows(row)
		to := words.From(row, 0)
		for _, r := range p.Runs {
			n.narrow(w, to, Matrix(p.A.Data[p.rowStart(row)+r.Offset:], stride), count, r.Length)
			to = to.From(0, r.Length/n.perWord)
		}
		row += count
	}
}

// evenRows counts the rows, from one on, that lie the same distance apart.
func (p *Product) evenRows(first int) (count, stride int) {
	if p.Offsets == nil || first == p.Rows-1 {
		return p.Rows - first, p.A.Stride
	}
	offsets := p.Offsets[first:p.Rows]
	stride = offsets[1] - offsets[0]
	count = 2
	for count < len(offsets) && offsets[count]-offsets[count-1] == stride {
		count++
	}
	return count, stride
}

// narrowWindows joins the runs of each row first, since a word may have operands from two of them.
func (w *Worker) narrowWindows(n *Narrow, words Operand, p *Product) {
	window := w.window.Floats(p.Weights.Depth)
	for row := range p.Rows {
		done := 0
		for _, r := range p.Runs {
			done += copy(window[done:], p.A.Data[p.rowStart(row)+r.Offset:][:r.Length])
		}
		n.narrow(w, words.From(row, 0), Matrix(window, 0), 1, done)
	}
}

// multiplyWith computes a series with the kernels of another set.
func (w *Worker) multiplyWith(set *Set, p *Product, s series) {
	own := w.Set
	defer func() { w.Set = own }()
	w.Set = set
	w.multiplyEach(p, s)
}
