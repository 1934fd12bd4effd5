package kernel

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

const (
	maxOperands  = 7
	tailElements = 2048
	// shortRow is a number of columns below which a row is not worth a call of its own.
	shortRow = 32
)

// Operand is a matrix in memory.
type Operand struct {
	Data []float32
	// Stride is the distance between rows. With 0, every row is the same.
	Stride int
	// Splat says that a row is one element, repeated.
	Splat bool
}

// Matrix makes an Operand.
func Matrix(data []float32, stride int) Operand { return Operand{Data: data, Stride: stride} }

// From gives the part of a matrix from a row and a column on.
func (o Operand) From(row, column int) Operand {
	if o.Splat {
		column = 0
	}
	if o.Data != nil {
		o.Data = o.Data[row*o.Stride+column:]
	}
	return o
}

// isColumn reports whether each row has another number to repeat.
func (o Operand) isColumn() bool { return o.Splat && o.Stride != 0 }

func (o *Operand) at(row, column int) *float32 {
	if o.Splat {
		column = 0
	}
	return &o.Data[row*o.Stride+column]
}

// mapArgs describes rows of whole vectors. Distances are in bytes.
type mapArgs struct {
	rows, vectors int
	// A Function takes the vectors of a row in turns of several abreast, and then singly.
	turns, singles int
	pointers       [maxOperands]uintptr
	// steps is the distance to an operand's next vector, and skips that from the end of a row to the next.
	steps, skips [maxOperands]int
	counters     [1]int //nolint:unused // the assembly's own
	total        [maxLanes]float32
	bounds       [2]float32
	slope        float32
	// spares holds what one link of a Chain hands to another.
	spares memory.Buffer
}

// bind sets one operand, once the vectors of a row are set.
func (a *mapArgs) bind(i int, pointer uintptr, step, stride int) {
	a.pointers[i] = pointer
	a.steps[i] = step
	a.skips[i] = stride - a.vectors*step
}

func (w *Worker) setRows(rows, vectors int) {
	a := &w.mapArgs
	a.rows = rows
	a.vectors = vectors
	a.turns = vectors / w.abreast
	a.singles = vectors % w.abreast
}

// Map applies a function to matrices: first its outputs, and then its inputs. An output may be an input too.
func (w *Worker) Map(f Function, p Params, rows, columns int, operands ...Operand) {
	if rows == 0 || columns == 0 {
		return
	}
	held := w.operands[:copy(w.operands[:], operands)]
	if w.maps[f] == nil {
		mapPortably(f, p, rows, columns, held)
		return
	}
	w.mapArgs.bounds = [2]float32{p.Low, p.High}
	w.mapArgs.slope = p.Slope
	if rows > 1 {
		rows, columns = w.joinRows(f, rows, columns, held)
	}
	if rows == 0 {
		return
	}
	whole := columns &^ (w.lanes - 1)
	if rows > 1 && columns < shortRow && slices.ContainsFunc(held, Operand.isColumn) {
		whole = 0 // to spread the column costs less than a call for each row
	}
	if whole > 0 {
		w.mapVectors(f, rows, whole, held)
	}
	accumulates := rows > 1 && held[0].Stride == 0
	switch {
	case whole == columns:
	case whole > 0 && !accumulates && f.outputs() == 1:
		w.mapLastVectors(f, rows, columns, held)
	default:
		w.mapTails(f, rows, whole, columns-whole, held)
	}
}

// mapLastVectors finishes each row with a vector that overlaps the one before.
func (w *Worker) mapLastVectors(f Function, rows, columns int, operands []Operand) {
	isInPlace := false
	for i := range operands {
		operands[i] = operands[i].From(0, columns-w.lanes)
		isInPlace = isInPlace || i > 0 && &operands[i].Data[0] == &operands[0].Data[0]
	}
	if !isInPlace {
		w.mapVectors(f, rows, w.lanes, operands)
		return
	}
	// The lanes that overlap have been overwritten, and what comes of them is dropped.
	tail := columns % w.lanes
	out := operands[0].From(0, w.lanes-tail)
	results := Matrix(w.tails[0][:], w.lanes)
	batch := tailElements / w.lanes
	for top := 0; top < rows; top += batch {
		for i := 1; top > 0 && i < len(operands); i++ {
			operands[i] = operands[i].From(batch, 0)
		}
		count := min(batch, rows-top)
		operands[0] = results
		w.mapVectors(f, count, w.lanes, operands)
		CopyRows(out.From(top, 0), results.From(0, w.lanes-tail), count, tail)
	}
}

func mapPortably(f Function, p Params, rows, columns int, operands []Operand) {
	outputs, inputs := operands[:f.outputs()], operands[f.outputs():]
	var x elements
	for row := range rows {
		for column := range columns {
			for i := range inputs {
				x[i] = float64(*inputs[i].at(row, column))
			}
			y := f.twin(p, x)
			for i := range outputs {
				*outputs[i].at(row, column) = y[i]
			}
		}
	}
}

func (w *Worker) mapVectors(f Function, rows, columns int, operands []Operand) {
	a := &w.mapArgs
	w.setRows(rows, columns/w.lanes)
	for i := range operands {
		if operands[i].isColumn() {
			a.rows = 1
		}
	}
	for row := 0; row < rows; row += a.rows {
		for i := range operands {
			o := &operands[i]
			if !o.Splat {
				start := address(o.Data[row*o.Stride:], extent(a.rows, o.Stride, columns))
				a.bind(i, start, floatBytes*w.lanes, floatBytes*o.Stride)
				continue
			}
			splat := w.splats[i][:w.lanes]
			fill(splat, o.Data[row*o.Stride])
			a.bind(i, address(splat, w.lanes), 0, 0)
		}
		w.maps[f](a)
	}
}

// mapTails gathers what is left of many rows into whole vectors, so that every element gets the same arithmetic.
func (w *Worker) mapTails(f Function, rows, first, columns int, operands []Operand) {
	a := &w.mapArgs
	outputs := f.outputs()
	batch := tailElements / columns
	if operands[0].Stride == 0 {
		batch = 1 // the output accumulates, so each row needs the one before
	}
	for top := 0; top < rows; top += batch {
		count := min(batch, rows-top)
		w.setRows(1, ceilDiv(count*columns, w.lanes))
		for i := range operands {
			tail := w.tails[i][:a.vectors*w.lanes]
			a.bind(i, address(tail, len(tail)), floatBytes*w.lanes, 0)
			if i >= outputs {
				gather(tail, operands[i].From(top, first), count, columns)
			}
			clear(tail[count*columns:])
		}
		w.maps[f](a)
		for i := range outputs {
			CopyRows(operands[i].From(top, first), Matrix(w.tails[i][:], columns), count, columns)
		}
	}
}

func gather(to []float32, from Operand, rows, columns int) {
	if !from.Splat {
		CopyRows(Matrix(to, columns), from, rows, columns)
		return
	}
	for row := range rows {
		fill(to[row*columns:][:columns], from.Data[row*from.Stride])
	}
}

func fill(to []float32, x float32) {
	for i := range to {
		to[i] = x
	}
}

// Fold is a way to combine the elements of a row.
type Fold int

// The folds. Largest may pass over a NaN.
const (
	Sum Fold = iota
	Largest
	Deviation // the sum of squared distances from a centre
)

// accumulators is the number of vectors that a fold takes in one turn, each into a total of its own.
const accumulators = 4

// Fold combines the elements of a row.
func (w *Worker) Fold(fold Fold, row []float32, centre float32) float32 {
	var total float32
	if fold == Largest {
		total = float32(math.Inf(-1))
	}
	if whole := len(row) &^ (w.lanes - 1); whole > 0 && !w.isPortable() {
		w.operands[0].Data = row // keeps it off the stack
		a := &w.mapArgs
		a.turns = whole / w.lanes / accumulators
		a.singles = whole / w.lanes % accumulators
		a.slope = centre
		a.pointers[0] = address(row, whole)
		lanes := a.total[:w.lanes]
		fill(lanes, total)
		w.folds[fold](a)
		acrossLanes := fold
		if fold == Deviation { // the lanes hold squares already
			acrossLanes = Sum
		}
		total = foldPortably(acrossLanes, lanes, 0, total)
		row = row[whole:]
	}
	return foldPortably(fold, row, centre, total)
}

func foldPortably(fold Fold, row []float32, centre, start float32) float32 {
	total := float64(start)
	for _, x := range row {
		switch {
		case fold == Sum:
			total += float64(x)
		case fold == Deviation:
			total += float64(x-centre) * float64(x-centre)
		case float64(x) > total:
			total = float64(x)
		}
	}
	return float32(total)
}

// Number is an Operand that is one number everywhere. A Worker holds two at a time.
func (w *Worker) Number(slot int, x float32) Operand {
	w.numbers[slot] = x
	return Operand{Data: w.numbers[slot:][:1], Splat: true}
}

// Softmax normalises one row into probabilities, or their logarithms.
func (w *Worker) Softmax(out, in []float32, log bool) {
	largest := w.Number(0, w.Fold(Largest, in, 0))
	powers := out
	if log {
		powers = w.edge.Floats(len(in))
	}
	w.Map(ExpOfDifference, Unbounded, 1, len(in), Matrix(powers, 0), Matrix(in, 0), largest)
	sum := w.Fold(Sum, powers, 0)
	if !log {
		w.Map(Mul, Unbounded, 1, len(in), Matrix(out, 0), Matrix(out, 0), w.Number(1, 1/sum))
		return
	}
	w.Map(Sub, Unbounded, 1, len(in), Matrix(out, 0), Matrix(in, 0), largest)
	logOfSum := w.Number(1, float32(math.Log(float64(sum))))
	w.Map(Sub, Unbounded, 1, len(in), Matrix(out, 0), Matrix(out, 0), logOfSum)
}

// LayerNorm gives one row a mean of 0 and a variance of 1, and then scales and shifts it.
func (w *Worker) LayerNorm(out, in, scale, shift []float32, epsilon float32) {
	count := float32(len(in))
	mean := w.Fold(Sum, in, 0) / count
	factor := float32(1 / math.Sqrt(float64(w.Fold(Deviation, in, mean)/count+epsilon)))
	w.Map(Normalize, Unbounded, 1, len(in),
		Matrix(out, 0), Matrix(in, 0), w.Number(0, mean), w.Number(1, factor), Matrix(scale, 0), Matrix(shift, 0))
}
