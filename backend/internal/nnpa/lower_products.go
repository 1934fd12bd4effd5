package nnpa

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// product multiplies a by a matrix, or a stack, of which right gives any box. Sums that are too long are split, and added up.
func (l *lowering) product(a sticks, stacked bool, columns int, right func(origin, size machine.Dims) sticks, bias *ir.Value) sticks {
	most, depth := l.limit(), a.dims[3]
	longest := min(most[3], most[2]-most[2]%stickWidth)
	return l.split(machine.Dims{a.dims[0], 1, a.dims[2], columns}, most, func(out sticks, origin machine.Dims) {
		var total sticks
		for k := 0; k < depth; k += longest {
			length, isLast := min(longest, depth-k), k+longest >= depth
			at, size, operand := machine.Dims{0, 0, k, origin[3]}, machine.Dims{1, 1, length, out.dims[3]}, vector(nil, 0, out.dims[3])
			if k == 0 && bias != nil {
				operand = vector(bias, origin[3], out.dims[3])
			}
			if stacked {
				at[0], size[0], operand.dims[0] = origin[0], out.dims[0], out.dims[0]
			}
			partial := out
			if depth > longest {
				partial = l.scratch(out.dims)
			}
			left := l.part(a, machine.Dims{origin[0], 0, origin[2], k}, machine.Dims{out.dims[0], 1, out.dims[2], length})
			l.emit(matMulCall(partial, left, right(at, size), l.constant(operand), isa.MatMulAdd))
			switch {
			case k == 0:
				total = partial
			case isLast:
				l.emit(plainCall(isa.Add, out, total, partial))
			default:
				total = l.elementwise(isa.Add, total, partial)
			}
		}
	})
}

func (l *lowering) dense(in []*ir.Value) sticks {
	depth := in[1].Shape[1]
	return l.product(l.matrices(in[0]), false, in[1].Shape[0], func(origin, size machine.Dims) sticks {
		return l.constant(weights{source: in[1], first: origin[3]*depth + origin[2], dims: size, strides: machine.Dims{2: 1, 3: depth}, scales: true})
	}, in[2])
}

// operand gives a MatMul's operand as a stack for the given batch. z16 neither transposes nor broadcasts the first, so moves do.
func (l *lowering) operand(v *ir.Value, batch tensor.Shape, transposed bool) sticks {
	shape := slices.Concat(batch, v.Shape[len(v.Shape)-2:])
	strides, last := ops.BroadcastStrides(v.Shape, len(shape)), len(shape)-1
	if !transposed {
		return l.spread(v, shape, machine.Matrices(shape))
	}
	shape[last-1], shape[last], strides[last-1], strides[last] = shape[last], shape[last-1], strides[last], strides[last-1]
	return l.rearranged(v, machine.Matrices(shape), shape, strides)
}

func (l *lowering) matMul(op ops.MatMul, in []*ir.Value, out tensor.Shape) sticks {
	if s, ok := l.directProduct(op, in, out); ok {
		return s
	}
	batch := out[:len(out)-2]
	a, stacked := l.operand(in[0], batch, op.TransposeA), machine.Matrices(in[1].Shape)[0] > 1
	if !stacked {
		batch = in[1].Shape[:len(in[1].Shape)-2]
	}
	b := l.operand(in[1], batch, op.TransposeB)
	return l.product(a, stacked, b.dims[3], func(origin, size machine.Dims) sticks { return l.part(b, origin, size) }, nil)
}

// gateWeights gives weights [gates * units, inputs], or a bias, as NNPA's cells take them.
func gateWeights(v *ir.Value, gates int) weights {
	units, inputs := v.Shape[0]/gates, v.Shape[1:].Elements()
	return weights{
		source: v, gates: gates, units: units,
		dims: machine.Dims{1, 1, inputs, gates * machine.Up(units, stickWidth)}, strides: machine.Dims{2: 1, 3: inputs},
	}
}

func (l *lowering) recurrent(op ops.Recurrent, in, out []*ir.Value) {
	value := func(i int) sticks { return l.form(in[i], machine.Matrices(in[i].Shape)) }
	gates := func(i int) sticks { return l.constant(gateWeights(in[i], op.Cell.Gates())) }
	all := l.scratch(machine.Matrices(out[0].Shape))
	s := sequence{
		x: value(ops.RecurrentInput), hidden: value(ops.RecurrentHidden), output: all.stack,
		weights: gates(ops.RecurrentWeights), bias: gates(ops.RecurrentBias),
		hiddenWeights: gates(ops.RecurrentHiddenWeights), hiddenBias: gates(ops.RecurrentHiddenBias),
	}
	if l.define(out[0], all); op.Cell == ops.LSTM {
		s.cell = value(ops.RecurrentCell)
		s.lastCell = l.scratch(s.cell.dims)
		l.define(out[1], s.lastCell)
	}
	for _, c := range s.calls(l.scratch) {
		l.emit(c)
	}
}
