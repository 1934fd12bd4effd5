package cpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func (b binding) argMax(op ops.ArgMax) device.Kernel {
	switch op.Index {
	case tensor.Int32:
		return argMax[int32](b, op)
	case tensor.Int64:
		return argMax[int64](b, op)
	}
	return nil
}

func argMax[Index int32 | int64](b binding, op ops.ArgMax) device.Kernel {
	shape := b.Inputs[0].Shape
	size := shape[op.Axis]
	inner := shape[op.Axis+1:].Elements()
	sign := float32(1)
	if op.Smallest {
		sign = -1
	}
	return b.parallel(b.Outputs[0].Shape.Elements(), size*scalarWork, func(_ *kernel.Worker, first, end int) {
		in := floats(b.in[0])
		out := tensors.Cast[Index](b.out[0].Bytes())
		start := first / inner * size * inner
		column := first % inner
		for line := first; line < end; line++ {
			best := float32(math.Inf(-1)) // which a NaN never beats
			index := 0
			for i := range size {
				x := sign * in[start+i*inner+column]
				if x > best {
					best = x
					index = i
				}
			}
			out[line] = Index(index)
			column++
			if column == inner {
				column = 0
				start += size * inner
			}
		}
	})
}

// topK keeps up to 2k candidates of a row. Whenever it has that many, it sorts them and drops the worse half,
// so that most elements are only compared with the worst that is left.
func (b binding) topK() device.Kernel {
	size := channels(b.Inputs[0].Shape)
	k := channels(b.Outputs[0].Shape)
	return b.parallel(pixelsOf(b.Inputs[0].Shape), 4*size*scalarWork, func(w *kernel.Worker, first, end int) {
		space := tensors.Cast[int32](w.Scratch[0].Floats(2 * k))
		for line := first; line < end; line++ {
			row := floats(b.in[0])[line*size:][:size]
			largestFirst := func(i, j int32) int { return cmp.Or(cmp.Compare(row[j], row[i]), cmp.Compare(i, j)) }
			candidates := space[:0]
			worst := float32(math.NaN())
			for i, x := range row {
				if x <= worst {
					continue
				}
				candidates = append(candidates, int32(i))
				if len(candidates) == 2*k {
					slices.SortFunc(candidates, largestFirst)
					candidates = candidates[:k]
					worst = row[candidates[k-1]]
				}
			}
			slices.SortFunc(candidates, largestFirst)
			copy(tensors.Cast[int32](b.out[1].Bytes())[line*k:], candidates[:k])
			for i, index := range candidates[:k] {
				floats(b.out[0])[line*k+i] = row[index]
			}
		}
	})
}
