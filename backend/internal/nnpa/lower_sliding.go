package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// slide prepares an image for a window, and gives the parameters with the largest box of outputs for one instruction.
// SAME padding is NNPA's own; other padding, and that of an image that must be split, is written out.
func (l *lowering) slide(x sticks, w ops.Window, window [2]int, maxWhole, maxInput int) (sticks, isa.Sliding, machine.Dims) {
	s, most := isa.Sliding{Stride: w.Stride, Window: window}, l.limit()
	pad, inputs := w.Paddings(x.dims[:], window), [2]int{min(maxInput, most[1]), min(maxInput, most[2])}
	switch unpadded := pad == [2][2]int{}; {
	case unpadded && l.target.IsWhole(x.dims[:], window, maxWhole):
		s.Stride = [2]int{}
	case !unpadded && w.Same && x.dims[1] <= inputs[0] && x.dims[2] <= inputs[1]:
		s.Padding = isa.PaddingSame
	default:
		x = l.padded(x, pad)
		for axis, size := range inputs {
			most[1+axis] = (size-window[axis])/w.Stride[axis] + 1
		}
	}
	return x, s, most
}

// field gives the part of an image that a box of outputs reads, with the given channels.
func (l *lowering) field(x sticks, s isa.Sliding, origin, size, whole machine.Dims, firstChannel, channels int) sticks {
	origin[3], size[3] = firstChannel, channels
	for axis := 1; axis <= 2; axis++ {
		if stride := s.Stride[axis-1]; size[axis] == whole[axis] && x.dims[axis] <= min(l.target.MaxSize[axis], machine.MaxPoolInput) || s.Padding == isa.PaddingSame {
			size[axis] = x.dims[axis]
		} else {
			origin[axis], size[axis] = origin[axis]*stride, (size[axis]-1)*stride+s.Window[axis-1]
		}
	}
	return l.part(x, origin, size)
}

func (l *lowering) convolution(op ops.Conv, in []*ir.Value, result *ir.Value) sticks {
	shape, dims, activation := in[1].Shape, machine.Image(result.Shape), 0
	x, s, most := l.slide(l.form(in[0], machine.Image(in[0].Shape)), op.Window, ops.Kernel(shape), machine.MaxWholeConvWindow, l.target.MaxSize[2])
	if op.Act != ops.Linear {
		activation = 1
	}
	depth := shape[1:].Elements()
	return l.split(dims, most, func(out sticks, origin machine.Dims) {
		filter := l.constant(weights{
			source: in[1], first: origin[3] * depth, layout: isa.Kernel, scales: true,
			dims: machine.Dims{shape[1], shape[2], shape[3], out.dims[3]}, strides: machine.Dims{shape[2] * shape[3], shape[3], 1, depth},
		})
		bias := l.constant(vector(in[2], origin[3], out.dims[3]))
		l.emit(convolutionCall(out, l.field(x, s, origin, out.dims, dims, 0, shape[3]), filter, bias, s, activation, clipOf(op.Act)))
	})
}

func (l *lowering) pool(op ops.Pool, v, result *ir.Value) sticks {
	f, dims := isa.MaxPool, machine.Image(result.Shape)
	if op.Average {
		f = isa.AvgPool
	}
	x, s, most := l.slide(l.form(v, machine.Image(v.Shape)), op.Window, op.Size, machine.MaxWholePoolWindow, machine.MaxPoolInput)
	return l.split(dims, most, func(out sticks, origin machine.Dims) {
		l.emit(poolCall(f, out, l.field(x, s, origin, out.dims, dims, origin[3], out.dims[3]), s))
	})
}

func (l *lowering) mean(v *ir.Value) sticks {
	x := l.form(v, machine.Image(v.Shape))
	return l.split(machine.Dims{x.dims[0], 1, 1, x.dims[3]}, l.limit(), func(out sticks, origin machine.Dims) {
		l.emit(meanCall(out, l.part(x, origin, machine.Dims{out.dims[0], x.dims[1], x.dims[2], out.dims[3]})))
	})
}
