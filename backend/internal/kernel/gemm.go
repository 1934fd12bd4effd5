package kernel

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

// Run is a stretch of a row's elements that takes part in its sums. A convolution has one for each row of its kernel.
type Run struct{ Offset, Length int }

// Product is Out = Finish(Start + A × Weights), for Rows rows.
type Product struct {
	A    Operand
	Rows int
	// Offsets, if it is not nil, says where each row starts, in place of A's stride. It ascends.
	Offsets []int
	// Runs, if it is not nil, says where in a row its elements are. It ascends.
	Runs    []Run
	Weights Packed
	// Start is the bias, with a stride of 0, or any matrix. Without data it is zero.
	Start, Out Operand
	Finish     Finish
	// Next is the weights that will be needed after these, to fetch ahead.
	Next []float32
	// fetchesOn says that they lie just behind these, as the next columns do, and the weights of the next layer.
	fetchesOn bool
	// block, if it is set, tells that A holds the same rows as in other products.
	block blockOfRows
}

// run is a Run for assembly: the bytes to skip before it, its turns of unroll steps, and its single steps.
// The first also skips to the address of the matrix.
type run struct{ skip, turns, steps int }

// unroll is the number of terms that the assembly adds in one turn of its inner loop.
const unroll = 4

// gemmArgs describes tiles of rows times one panel. The kernel advances rows and each matrix. Strides are in bytes.
type gemmArgs struct {
	tiles, runCount                                   int
	rows, runs, weights, ahead                        uintptr
	aheadStep                                         int
	start, out, before, after                         uintptr
	startStride, outStride, beforeStride, afterStride int
	leaks                                             int
	slope                                             float32
	// edge has a bit for each lane of the last vector that holds a column.
	edge     int
	clamps   [2]int
	counters [2]int //nolint:unused // the assembly's own
	bounds   [2]float32
}

// maxPanel is the widest panel of any set.
const maxPanel = 4 * maxLanes

var zeros [maxPanel]float32

// gemmSpace is the part of a Worker that products use.
type gemmSpace struct {
	product  Product
	wholeRow [1]Run
	runs     []run
	// turns is the sum over runs, and aheadPerTile how far a tile's prefetches reach in them.
	turns, aheadPerTile int
	// rowStarts are the bytes from a product's first element to each of its rows.
	// It is one of the next two: for rows that lie evenStride floats apart, or for any.
	rowStarts, evenStarts, anyStarts []int
	evenStride                       int
	// padding is never written, and so holds zeros.
	padding memory.Buffer
}

// Multiply computes a product.
func (w *Worker) Multiply(product *Product) {
	if product.Weights.narrow != nil {
		w.multiplyNarrow(product)
		return
	}
	w.multiplyEach(product, series{count: 1})
}

// series is products of one shape, without a Start or a Finish, whose weights follow each other.
// The steps lead from one product's matrices to those of the next.
type series struct{ count, aStep, outStep int }

// multiplyEach computes a series, given its first product.
func (w *Worker) multiplyEach(product *Product, s series) {
	w.product = *product // keeps the matrices off the stack
	p := &w.product
	end := p.Weights.Columns
	if p.Rows == 0 {
		return
	}
	if p.Runs == nil {
		w.wholeRow[0] = Run{0, p.Weights.Depth}
		p.Runs = w.wholeRow[:]
	}
	isPortable := w.isPortable() || p.Weights.Depth == 0
	hasEdge := end&(w.lanes-1) != 0 && !w.masksEdges
	isOneCall := !isPortable && !hasEdge && end <= w.PanelWidth() && p.Weights.Depth <= blocking.depth
	switch {
	case s.count > 1 && !isOneCall:
		w.multiplyInTurn(*product, s)
	case isPortable:
		multiplyPortably(p)
	case hasEdge:
		w.listRows(p)
		whole := end &^ (w.PanelWidth() - 1)
		w.multiplyVectors(p, 0, whole, s)
		w.multiplyEdge(p, whole, end-whole)
	default:
		w.listRows(p)
		w.multiplyVectors(p, 0, end, s)
	}
}

func (w *Worker) multiplyInTurn(p Product, s series) {
	size := w.PackedSize(p.Weights.Depth, p.Weights.Columns)
	for i := range s.count {
		if i > 0 {
			p.A.Data = p.A.Data[s.aStep:]
			p.Out.Data = p.Out.Data[s.outStep:]
			p.Weights.Data = p.Next
		}
		p.Next = p.Weights.Data[size:]
		w.Multiply(&p)
	}
}

// listRows sets w.rowStarts.
func (w *Worker) listRows(p *Product) {
	if p.Offsets != nil {
		w.anyStarts = slices.Grow(w.anyStarts[:0], p.Rows)[:p.Rows]
		w.rowStarts = w.anyStarts
		starts := w.rowStarts
		for row, offset := range p.Offsets[:len(starts)] {
			starts[row] = floatBytes * offset
		}
		return
	}
	if w.evenStride != p.A.Stride || len(w.evenStarts) < p.Rows {
		w.evenStride = p.A.Stride
		w.evenStarts = slices.Grow(w.evenStarts[:0], p.Rows)[:p.Rows]
		starts, step := w.evenStarts, floatBytes*p.A.Stride
		for row := range starts {
			starts[row] = row * step
		}
	}
	w.rowStarts = w.evenStarts
}

func (p *Product) rowStart(row int) int {
	if p.Offsets != nil {
		return p.Offsets[row]
	}
	return row * p.A.Stride
}

// multiplyEdge computes a last panel whose columns do not fill their vectors, in matrices that are wide enough.
func (w *Worker) multiplyEdge(p *Product, first, columns int) {
	out := p.Out.From(0, first)
	width := roundUp(columns, w.lanes)
	size := p.Rows * width
	finish := p.Finish.operands()
	space := w.edge.Floats((2 + len(finish)) * size)
	p.Out = Matrix(space[:size], width)
	space = space[size:]
	widen := func(o *Operand) {
		if o.Data != nil {
			rows := p.Rows
			wide := Matrix(space[:size], width)
			if o.Stride == 0 {
				rows, wide = 1, Matrix(space[:width], 0)
			}
			clear(wide.Data)
			CopyRows(wide, o.From(0, first), rows, columns)
			*o = wide
		}
		space = space[size:]
	}
	widen(&p.Start)
	for _, o := range finish {
		widen(o)
	}
	w.multiplyVectors(p, first, first+width, series{count: 1})
	CopyRows(out, p.Out, p.Rows, columns)
}

// CopyRows copies a matrix.
func CopyRows(to, from Operand, rows, columns int) {
	if to.Stride == columns && from.Stride == columns {
		// The rows have no gaps, so they are one long row.
		columns *= rows
		rows = min(rows, 1)
	}
	for row := range rows {
		copy(to.Data[row*to.Stride:][:columns], from.Data[row*from.Stride:][:columns])
	}
}

// plan fills w.runs with the part [from, to) of the sums.
func (w *Worker) plan(runs []Run, from, to int) {
	w.runs = w.runs[:0]
	w.turns = 0
	position, done := 0, 0
	for _, r := range runs {
		if start, end := max(from, done), min(to, done+r.Length); start < end {
			offset := r.Offset + start - done
			w.runs = append(w.runs, run{
				skip:  floatBytes * (offset - position),
				turns: (end - start) / unroll,
				steps: (end - start) % unroll,
			})
			w.turns += (end - start) / unroll
			position = offset + end - start
		}
		done += r.Length
	}
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// matrix gives an address and a stride for assembly, or zeros for a matrix that is absent.
func (p *Product) matrix(o *Operand, column, columns int) (uintptr, int) {
	if o.Data == nil {
		return 0, 0
	}
	return address(o.Data[column:], extent(p.Rows, o.Stride, columns)), floatBytes * o.Stride
}

// rowAddress gives the address of a row of the panel that begins at a column.
func (p *Packed) rowAddress(column, row int) uintptr {
	stride := p.stride(column)
	return address(p.Data[column*p.Depth+row*stride:], (p.Depth-row)*stride)
}

// bindFinish sets what happens to the sums of some columns, after their last pass.
func (w *Worker) bindFinish(p *Product, column, columns int) {
	a, f := &w.gemmArgs, &p.Finish
	a.bounds = [2]float32{f.Low, f.High}
	a.clamps = [2]int{flag(f.Low >= -math.MaxFloat32), flag(f.High <= math.MaxFloat32)}
	a.before, a.beforeStride = p.matrix(&f.Before, column, columns)
	a.after, a.afterStride = p.matrix(&f.After, column, columns)
	a.leaks, a.slope = flag(f.Slope != 1), f.Slope
}

// fetchesPerTurn is how often the assembly prefetches in a turn that reads so many bytes of weights.
func fetchesPerTurn(turnBytes int) int {
	const bytesPerFetch, leastFetches = 128, 2
	return max(turnBytes/bytesPerFetch, leastFetches)
}

// multiplyVectors computes the columns of some panels. The product's matrices begin at the first of them.
func (w *Worker) multiplyVectors(p *Product, first, end int, s series) {
	a := &w.gemmArgs
	width := w.PanelWidth()
	depth := p.Weights.Depth
	last := p.Runs[len(p.Runs)-1]
	base := address(p.A.Data, (s.count-1)*s.aStep+p.rowStart(p.Rows-1)+last.Offset+last.Length)
	pass := depth
	if depth > blocking.depth {
		pass = evenly(depth, blocking.depth, unroll)
	}
	// While a panel is in use, the next is fetched, spread over all the tiles.
	turnBytes := unroll * floatBytes * p.Weights.stride(first)
	fetches := fetchesPerTurn(turnBytes)
	a.aheadStep = min(ceilDiv(turnBytes, fetches*ceilDiv(p.Rows, w.tileRows)), memory.Line)
	for k := 0; k < depth; k += pass {
		isLast := k+pass >= depth
		w.plan(p.Runs, k, k+pass)
		w.runs[0].skip += int(base)
		a.runs = address(w.runs, len(w.runs))
		a.runCount = len(w.runs)
		w.aheadPerTile = w.turns * fetches * a.aheadStep
		for column := first; column < end; column += width {
			columns := min(width, end-column)
			a.weights = p.Weights.rowAddress(column, k)
			a.out, a.outStride = p.matrix(&p.Out, column-first, columns)
			switch {
			case k > 0: // go on from the sums of the pass before
				a.start, a.startStride = a.out, a.outStride
			case p.Start.Data == nil:
				a.start, a.startStride = address(zeros[:], columns), 0
			default:
				a.start, a.startStride = p.matrix(&p.Start, column-first, columns)
			}
			if isLast {
				w.bindFinish(p, column-first, columns)
			} else {
				a.before, a.after = 0, 0
				a.leaks = 0
				a.clamps = [2]int{}
			}
			switch {
			case column+width < end:
				a.ahead = p.Weights.rowAddress(column+width, k)
			case !isLast:
				a.ahead = p.Weights.rowAddress(first, k+pass)
			case len(p.Next) > 0:
				a.ahead = address(p.Next, 0)
			case p.fetchesOn:
				a.ahead = a.weights + uintptr(floatBytes*(depth-k)*p.Weights.stride(column))
			default:
				a.ahead = a.weights
			}
			vectors := ceilDiv(columns, w.lanes)
			a.edge = 1<<(columns-(vectors-1)*w.lanes) - 1
			if s.count > 1 {
				w.multiplyPanels(p, s, w.gemm[vectors-1])
			} else {
				w.multiplyPanel(p.Rows, w.gemm[vectors-1])
			}
		}
	}
}

// multiplyPanels computes a series whose products have one panel each, once the arguments are set for the first.
func (w *Worker) multiplyPanels(p *Product, s series, kernels []func(*gemmArgs)) {
	a := &w.gemmArgs
	size := p.Weights.Depth * p.Weights.stride(0)
	weights := address(p.Weights.Data, s.count*size)
	out := address(p.Out.Data, (s.count-1)*s.outStep+extent(p.Rows, p.Out.Stride, p.Weights.Columns))
	for range s.count {
		a.weights, a.out = weights, out
		weights += uintptr(floatBytes * size)
		a.ahead = weights
		w.multiplyPanel(p.Rows, kernels)
		out += uintptr(floatBytes * s.outStep)
		w.runs[0].skip += floatBytes * s.aStep
	}
}

// multiplyPanel covers the rows with tiles. One or two rows left over would not hide the latency of a sum,
// so they share with the last whole tile.
func (w *Worker) multiplyPanel(rows int, kernels []func(*gemmArgs)) {
	a := &w.gemmArgs
	a.rows = address(w.rowStarts, rows)
	tallest := len(kernels)
	tiles, rest := rows/tallest, rows%tallest
	if tiles > 0 && rest > 0 && rest < tallest-2 {
		tiles--
		rest += tallest
	}
	if tiles > 0 {
		a.tiles = tiles
		kernels[tallest-1](a)
		a.ahead += uintptr(tiles * w.aheadPerTile)
	}
	a.tiles = 1
	for rest > 0 {
		count := rest
		if rest > tallest {
			count = (rest + 1) / 2
		}
		kernels[count-1](a)
		a.ahead += uintptr(w.aheadPerTile)
		rest -= count
	}
}

func multiplyPortably(p *Product) {
	const block = 4
	width, end := p.Weights.width, p.Weights.Columns
	for column := 0; column < end; column += block {
		panel := p.Weights.Data[(column-column%width)*p.Weights.Depth:]
		stride := p.Weights.stride(column - column%width)
		for row := range p.Rows {
			var s0, s1, s2, s3 float32
			at := column % width
			for _, r := range p.Runs {
				for _, x := range p.A.Data[p.rowStart(row)+r.Offset:][:r.Length] {
					weights := (*[block]float32)(panel[at:])
					s0 += x * weights[0]
					s1 += x * weights[1]
					s2 += x * weights[2]
					s3 += x * weights[3]
					at += stride
				}
			}
			for i, sum := range [block]float32{s0, s1, s2, s3} {
				if column+i < end {
					*p.Out.at(row, column+i) = p.Finish.apply(sum+p.Start.orZero(row, column+i), row, column+i)
				}
			}
		}
	}
}
