package kernel

// A tile of AMX has tileSide rows of tileSide words. A kernel computes blocks of two tiles by two, or by one.
const (
	tileSide  = 16
	blockSide = 2 * tileSide
	tileCount = 8
)

// tileSpeedup is a guess: half of what the peaks of AMX and of AVX-512 would give.
const tileSpeedup = 8

// tileShapes is the operand of LDTILECFG.
type tileShapes struct {
	palette  uint8
	_        [15]byte // the row to start from, which is 0, and reserved bytes
	rowBytes [16]uint16
	rows     [16]uint8
}

// wholeTiles makes every tile as large as it can be.
var wholeTiles = func() tileShapes {
	shapes := tileShapes{palette: 1}
	for tile := range tileCount {
		shapes.rowBytes[tile] = tileSide * floatBytes
		shapes.rows[tile] = tileSide
	}
	return shapes
}()

// tileArgs is a stripe for assembly, which advances left and sums. Strides are in bytes.
type tileArgs struct {
	shapes                             tileShapes
	blocks, steps                      int
	left, right, sums                  uintptr
	leftStride, rightStride, sumStride int
	counters                           [1]int //nolint:unused // the assembly's own
}

// stripe is sums += left × right, for whole blocks of rows, whole tiles of depth, and one or two tiles of columns.
type stripe struct {
	sums, left, right    Operand
	rows, depth, columns int
}

// inTiles gives a way to multiply that hands stripes to a kernel. The set must have vectors of tileSide lanes.
func (n Narrow) inTiles(name string, add func(*Worker, stripe)) *Narrow {
	n.name = name
	n.depthUnit = tileSide
	n.speedup = tileSpeedup
	n.multiply = func(w *Worker, p *Product, _ series) { w.multiplyInTiles(p, add) }
	return &n
}

// multiplyInTiles sums each panel in a matrix of whole blocks. The rows that only fill a block hold anything,
// and are never read.
func (w *Worker) multiplyInTiles(p *Product, add func(*Worker, stripe)) {
	weights := p.Weights
	rows := roundUp(p.Rows, blockSide)
	sums := Matrix(w.tileSums.Floats(rows*weights.width), weights.width)
	for first := 0; first < weights.Columns; first += weights.width {
		columns := min(weights.width, weights.Columns-first)
		if p.Start.Data == nil {
			clear(sums.Data)
		} else {
			CopyRows(sums, p.Start.From(0, first), p.Rows, columns)
		}
		panel := Matrix(weights.Data[first*weights.Depth:], weights.stride(first))
		for column := 0; column < panel.Stride; column += blockSide {
			add(w, stripe{
				sums: sums.From(0, column), left: p.A, right: panel.From(0, column),
				rows: rows, depth: weights.Depth, columns: min(blockSide, panel.Stride-column),
			})
		}
		// A product of zeros that starts from the sums finishes them.
		w.Multiply(&Product{
			A: Matrix(zeros[:], 0), Rows: p.Rows, Weights: w.NewPacked(zeros[:], 1, columns),
			Start: sums, Out: p.Out.From(0, first), Finish: p.Finish.From(0, first),
		})
	}
}
