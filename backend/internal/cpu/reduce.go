package cpu

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// summand is how many elements are added up before that sum joins the total, which keeps long sums accurate.
// Threads share those parts, which are the same for any number of them.
const summand = 256

// bandWidth is the most columns that one item of work reduces.
const bandWidth = 256

// supply gives so many of the elements that are to be reduced, from the first on.
type supply func(w *kernel.Worker, first, count int) []float32

// reduction combines count rows of inner elements, outer times, and divides the results.
type reduction struct {
	kind                ops.ReduceKind
	outer, count, inner int
	divisor             float32
	in                  supply
	out                 func() []float32
}

func hasKernel(op ops.Reduce) bool {
	return len(op.Axes) > 0 && (op.Kind == ops.Sum || op.Kind == ops.Mean || op.Kind == ops.Max || op.Kind == ops.Min)
}

// lastRun gives the axes [first, end) that end a list without a gap.
func lastRun(axes []int) (first, end int) {
	end = axes[len(axes)-1] + 1
	first = end - 1
	for slices.Contains(axes, first-1) {
		first--
	}
	return first, end
}

func supplyOf(values func() []float32) supply {
	return func(_ *kernel.Worker, first, count int) []float32 { return values()[first:][:count] }
}

func (b binding) reduce(op ops.Reduce) device.Kernel {
	if !hasKernel(op) {
		return nil
	}
	return b.reduceFrom(op, b.Inputs[0].Shape, supplyOf(func() []float32 { return floats(b.in[0]) }))
}

// reduceFrom takes each run of neighbouring axes in turn, from the last.
func (b binding) reduceFrom(op ops.Reduce, whole tensor.Shape, in supply) device.Kernel {
	shape := slices.Clone(whole)
	var stages []device.Kernel
	for stage, axes := 0, op.Axes; len(axes) > 0; stage++ {
		first, end := lastRun(axes)
		axes = axes[:len(axes)-(end-first)]
		r := reduction{kind: op.Kind, divisor: 1, in: in}
		r.outer = shape[:first].Elements()
		r.count = shape[first:end].Elements()
		r.inner = shape[end:].Elements()
		r.out = func() []float32 { return floats(b.out[0]) }
		if len(axes) > 0 {
			var reserve device.Kernel
			r.out, reserve = spaceIn(&b.stages[stage%len(b.stages)], r.outer*r.inner)
			stages = append(stages, reserve)
		} else if op.Kind == ops.Mean {
			r.divisor = float32(whole.Elements() / b.Outputs[0].Shape.Elements())
		}
		stages = append(stages, b.reduction(r))
		in = supplyOf(r.out)
		shape = slices.Delete(shape, first, end)
	}
	return inTurn(stages...)
}

// spaceIn gives a way to some of a buffer, which threads may share once reserve has run.
func spaceIn(buffer *memory.Buffer, count int) (space func() []float32, reserve device.Kernel) {
	space = func() []float32 { return buffer.Floats(count) }
	return space, func() error {
		space()
		return nil
	}
}

func (d *Device) reduction(r reduction) device.Kernel {
	if r.inner == 1 {
		return d.reduceRows(r)
	}
	parts := (r.count + summand - 1) / summand
	if parts == 1 {
		return d.reduceColumns(r, r.count)
	}
	partial, reserve := spaceIn(&d.partial, r.outer*parts*r.inner)
	ofRows, ofParts := r, r
	ofRows.divisor = 1
	ofRows.out = partial
	ofParts.in = supplyOf(partial)
	ofParts.count = parts
	return inTurn(reserve, d.reduceColumns(ofRows, summand), d.reduceColumns(ofParts, parts))
}

func (d *Device) reduceRows(r reduction) device.Kernel {
	const workOfARow = 16 * kernel.ElementWork
	together := max(largestPiece/r.count, 1)
	return d.parallel(r.outer, r.count*kernel.ElementWork+workOfARow, func(w *kernel.Worker, first, end int) {
		for ; first < end; first += together {
			out := r.out()[first:min(first+together, end)]
			in := r.in(w, first*r.count, len(out)*r.count)
			for row := range out {
				out[row] = reduceRow(w, r.kind, in[row*r.count:][:r.count]) / r.divisor
			}
		}
	})
}

// reduceColumns gives a row of results for every so many rows of the input.
func (d *Device) reduceColumns(r reduction, rows int) device.Kernel {
	bands := (r.inner + bandWidth - 1) / bandWidth
	parts := (r.count + rows - 1) / rows
	work := rows * min(bandWidth, r.inner) * kernel.ElementWork
	return d.parallel(r.outer*parts*bands, work, func(w *kernel.Worker, first, end int) {
		for item := first; item < end; item++ {
			column := item % bands * bandWidth
			part := item / bands
			top := part % parts * rows
			height := min(rows, r.count-top)
			from := r.in(w, (part/parts*r.count+top)*r.inner, height*r.inner)
			to := r.out()[part*r.inner+column:][:min(bandWidth, r.inner-column)]
			combineRows(w, r.kind, to, kernel.Matrix(from[column:], r.inner), height)
			if r.divisor != 1 {
				total := kernel.Matrix(to, 0)
				w.Map(kernel.Div, kernel.Unbounded, 1, len(to), total, total, w.Number(0, r.divisor))
			}
		}
	})
}

func combineRows(w *kernel.Worker, kind ops.ReduceKind, to []float32, from kernel.Operand, rows int) {
	if kind == ops.Sum || kind == ops.Mean {
		w.SumColumns(to, from, rows)
		return
	}
	copy(to, from.Data)
	whole := len(to) - len(to)%wholeVectors
	extreme := kernel.Maximum
	if kind == ops.Min {
		extreme = kernel.Minimum
	}
	w.Map(extreme, kernel.Unbounded, rows, whole, kernel.Matrix(to, 0), kernel.Matrix(to, 0), from)
	for row := 1; row < rows && whole < len(to); row++ {
		for column := whole; column < len(to); column++ {
			x := from.Data[row*from.Stride+column]
			if kind == ops.Min {
				to[column] = min(to[column], x)
			} else {
				to[column] = max(to[column], x)
			}
		}
	}
}

func reduceRow(w *kernel.Worker, kind ops.ReduceKind, row []float32) float32 {
	switch {
	case kind == ops.Min && len(row) < summand:
		return slices.Min(row)
	case kind == ops.Min:
		lanes := w.Scratch[0].Floats(wholeVectors)
		combineRows(w, kind, lanes, kernel.Matrix(row, wholeVectors), len(row)/wholeVectors)
		return min(slices.Min(lanes), slices.Min(row[len(row)-wholeVectors:]))
	case kind == ops.Max && len(row) < wholeVectors:
		return slices.Max(row)
	}
	var sum float64
	for part := range slices.Chunk(row, 8*summand) {
		sum += float64(w.Fold(kernel.Sum, part, 0))
	}
	switch {
	case kind != ops.Max:
		return float32(sum)
	case math.IsNaN(sum):
		return slices.Max(row) // which does not pass over a NaN
	}
	return w.Fold(kernel.Largest, row, 0)
}
