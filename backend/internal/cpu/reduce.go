package cpu

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
)

// summand is how many elements are added up before that sum joins the total, which keeps long sums accurate.
// Threads share those parts, which are the same for any number of them.
const summand = 256

// reduction combines count rows of inner elements, outer times, and divides the results.
type reduction struct {
	kind                ops.ReduceKind
	outer, count, inner int
	divisor             float32
	in, out             func() []float32
}

// reduce takes sums, means and extremes. It does each run of neighbouring axes in turn, from the last.
func (b binding) reduce(op ops.Reduce) device.Kernel {
	isTaken := op.Kind == ops.Sum || op.Kind == ops.Mean || op.Kind == ops.Max || op.Kind == ops.Min
	if !isTaken || len(op.Axes) == 0 {
		return nil
	}
	shape := slices.Clone(b.Inputs[0].Shape)
	in := func() []float32 { return floats(b.in[0]) }
	var stages []device.Kernel
	for axes := op.Axes; len(axes) > 0; {
		start := len(axes) - 1
		for start > 0 && axes[start-1] == axes[start]-1 {
			start--
		}
		first, end := axes[start], axes[len(axes)-1]+1
		r := reduction{kind: op.Kind, divisor: 1, in: in}
		r.outer = shape[:first].Elements()
		r.count = shape[first:end].Elements()
		r.inner = shape[end:].Elements()
		r.out = func() []float32 { return floats(b.out[0]) }
		if start > 0 {
			buffer := &b.stages[len(stages)%len(b.stages)]
			r.out = func() []float32 { return buffer.Floats(r.outer * r.inner) }
		} else if op.Kind == ops.Mean {
			r.divisor = float32(b.Inputs[0].Shape.Elements() / b.Outputs[0].Shape.Elements())
		}
		stages = append(stages, b.reduction(r))
		in = r.out
		shape = slices.Delete(shape, first, end)
		axes = axes[:start]
	}
	return inTurn(stages...)
}

func (d *Device) reduction(r reduction) device.Kernel {
	var in, out []float32
	bind := func() error {
		in = r.in()
		out = r.out()
		return nil
	}
	if r.inner == 1 {
		const workOfARow = 16 * kernel.ElementWork
		rows := d.parallel(r.outer, r.count*kernel.ElementWork+workOfARow, func(w *kernel.Worker, first, end int) {
			for row := first; row < end; row++ {
				out[row] = reduceRow(w, r.kind, in[row*r.count:][:r.count]) / r.divisor
			}
		})
		return inTurn(bind, rows)
	}
	parts := (r.count + summand - 1) / summand
	if parts == 1 {
		return inTurn(bind, d.reduceColumns(r, r.count, &out, &in))
	}
	var partial []float32
	bindPartial := func() error {
		partial = d.partial.Floats(r.outer * parts * r.inner)
		return nil
	}
	ofRows, ofParts := r, r
	ofRows.divisor = 1
	ofParts.count = parts
	return inTurn(bind, bindPartial,
		d.reduceColumns(ofRows, summand, &partial, &in),
		d.reduceColumns(ofParts, parts, &out, &partial))
}

// reduceColumns gives a row of results for every so many rows of the input.
func (d *Device) reduceColumns(r reduction, rows int, out, in *[]float32) device.Kernel {
	const width = 256
	bands := (r.inner + width - 1) / width
	parts := (r.count + rows - 1) / rows
	work := rows * min(width, r.inner) * kernel.ElementWork
	return d.parallel(r.outer*parts*bands, work, func(w *kernel.Worker, first, end int) {
		for item := first; item < end; item++ {
			column := item % bands * width
			part := item / bands
			top := part % parts * rows
			from := kernel.Matrix((*in)[(part/parts*r.count+top)*r.inner+column:], r.inner)
			to := (*out)[part*r.inner+column:][:min(width, r.inner-column)]
			combineRows(w, r.kind, to, from, min(rows, r.count-top))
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
