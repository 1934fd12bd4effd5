package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// windowed is an image that is ready for a window to slide over it.
type windowed struct {
	image      sticks
	parameters isa.Sliding
	// most is the largest box of outputs for one instruction.
	most machine.Dims
}

// slide prepares an image for a window. NNPA adds SAME padding itself. Other padding is written out as zeros, and so
// is that of an image that must be split. The function takes a window over the whole image of up to maxWhole,
// and slides over an image of up to maxInput.
func (l *lowering) slide(x sticks, w ops.Window, window [2]int, maxWhole, maxInput int) windowed {
	s := windowed{image: x, parameters: isa.Sliding{Stride: w.Stride, Window: window}, most: l.limit()}
	pad := w.Paddings(x.dims[:], window)
	unpadded := pad == [2][2]int{}
	largest := [2]int{min(maxInput, s.most[1]), min(maxInput, s.most[2])}
	switch {
	case unpadded && l.target.IsWhole(x.dims[:], window, maxWhole):
		s.parameters.Stride = [2]int{}
	case !unpadded && w.Same && x.dims[1] <= largest[0] && x.dims[2] <= largest[1]:
		s.parameters.Padding = isa.PaddingSame
	default:
		s.image = l.padded(x, pad)
		for axis, size := range largest {
			s.most[1+axis] = (size-window[axis])/w.Stride[axis] + 1
		}
	}
	return s
}

// field gives the part of the image that a box of the whole output reads. The box's channels are the image's.
func (l *lowering) field(w windowed, origin, size, whole machine.Dims) sticks {
	for axis := 1; axis <= 2; axis++ {
		fits := w.image.dims[axis] <= min(l.target.MaxSize[axis], machine.MaxPoolInput)
		if size[axis] == whole[axis] && fits || w.parameters.Padding == isa.PaddingSame {
			size[axis] = w.image.dims[axis]
			continue
		}
		stride, window := w.parameters.Stride[axis-1], w.parameters.Window[axis-1]
		origin[axis] *= stride
		size[axis] = (size[axis]-1)*stride + window
	}
	return l.part(w.image, origin, size)
}

func (l *lowering) pool(op ops.Pool, v, result *ir.Value) sticks {
	f := isa.MaxPool
	if op.Average {
		f = isa.AvgPool
	}
	x := l.form(v, machine.Image(v.Shape))
	w := l.slide(x, op.Window, op.Size, machine.MaxWholePoolWindow, machine.MaxPoolInput)
	dims := machine.Image(result.Shape)
	return l.split(dims, w.most, func(out sticks, origin machine.Dims) {
		l.emit(poolCall(f, out, l.field(w, origin, out.dims, dims), w.parameters))
	})
}

func (l *lowering) mean(v *ir.Value) sticks {
	x := l.form(v, machine.Image(v.Shape))
	return l.split(machine.Dims{x.dims[0], 1, 1, x.dims[3]}, l.limit(), func(out sticks, origin machine.Dims) {
		l.emit(meanCall(out, l.part(x, origin, machine.Dims{out.dims[0], x.dims[1], x.dims[2], out.dims[3]})))
	})
}
