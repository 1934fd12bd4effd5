package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

// softmaxBlock is the elements that softmaxRows takes at a time. They fit in the first cache.
const softmaxBlock = 4096

// softmaxRows takes a few rows at a time through scratch space, where each is whole vectors.
func (b binding) softmaxRows(width int) device.Kernel {
	stride := b.Team.WholeVectors(width)
	together := max(softmaxBlock/stride, 1)
	work := 3 * stride * kernel.ElementWork
	return b.parallel(pixelsOf(b.Outputs[0].Shape), work, func(w *kernel.Worker, first, end int) {
		for top := first; top < end; top += together {
			rows := min(together, end-top)
			wide := kernel.Matrix(w.Scratch[0].Floats(rows*stride), stride)
			kernel.CopyRows(wide, matrix(b.in[0]).From(top, 0), rows, width)
			w.SoftmaxRows(wide, rows, width)
			kernel.CopyRows(matrix(b.out[0]).From(top, 0), wide, rows, width)
		}
	})
}
