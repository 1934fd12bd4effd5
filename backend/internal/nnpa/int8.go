package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// This file has z17's tensors of int8, and the instructions that take them.

// int8Sticks describes a tensor of int8 that has no memory yet.
func int8Sticks(dims machine.Dims, layout isa.Layout) sticks {
	return sticks{buffer: &buffer{}, dims: dims, layout: layout, dataType: isa.Int8}
}

// int8Position is position for int8. A stick has 128 columns, or of weights 64 columns of two rows, alternating.
func (s sticks) int8Position(index machine.Dims) int {
	d := s.dims
	if s.layout == isa.Weights {
		groups := machine.Up(d[3], stickWidth) / stickWidth
		plane := (index[0]*groups+index[3]/stickWidth)*d[1] + index[1]
		stick := plane*machine.Up(d[2], 2*machine.PageSticks)/2 + index[2]/2
		return stick*stickBytes + 2*(index[3]%stickWidth) + index[2]%2
	}
	groups := machine.Up(d[3], stickBytes) / stickBytes
	plane := (index[0]*groups+index[3]/stickBytes)*d[1] + index[1]
	return (plane*machine.Up(d[2], machine.PageSticks)+index[2])*stickBytes + index[3]%stickBytes
}

// int8Bytes is the size of a tensor of int8, which ends where one more index of E4 would begin.
func (s sticks) int8Bytes() int { return s.int8Position(machine.Dims{s.dims[0]}) }

// fillInt8 lays out a constant from the value at each index.
func (s sticks) fillInt8(value func(index machine.Dims) int8) {
	step := 1
	if s.layout == isa.Weights {
		step = 2
	}
	for index, size := range boxes(s.dims, machine.Dims{1, 1, 1, stickWidth}) {
		cells := s.constant[s.position(index):]
		for i := range size[3] {
			cells[i*step] = byte(value(index))
			index[3]++
		}
	}
}

// quantizer says how an instruction makes int8 of a number x: it rounds x*reciprocal + zeroPoint, and clamps that.
type quantizer struct {
	reciprocal, zeroPoint float32
	lowest, highest       int8
}

// toInt8Call quantises the dense, big-endian floats that in's memory holds.
func toInt8Call(out, in sticks, q quantizer) call {
	return transformCall(out, in, isa.ToInt8).
		with(isa.ToInt8, code(q.reciprocal), code(q.zeroPoint), int(uint8(q.lowest)), int(uint8(q.highest)))
}

// quantized makes a product with int8 weights multiply its sums by output / (input.reciprocal * weights).
// A first operand in DLFLOAT16 is quantised on its way in.
func (c call) quantized(input quantizer, weights, output float32) call {
	c.parameters[isa.InputScaleAt] = uint32(code(input.reciprocal))
	c.parameters[isa.WeightsScaleAt] = uint32(code(weights))
	c.parameters[isa.OutputScaleAt] = uint32(code(output))
	if c.in[0].dataType == isa.DLFloat16 {
		c.parameters[isa.InputZeroPointAt] = uint32(code(input.zeroPoint))
		c.parameters[isa.LowestAt] = uint32(uint8(input.lowest))
		c.parameters[isa.HighestAt] = uint32(uint8(input.highest))
	}
	return c.extended()
}

// sumDivisor brings the sums of int8 products, and the scales that follow them, to the middle of DLFLOAT16's range.
const sumDivisor = 1 << 14

// int8ProductCall gives the sums over sumDivisor, plus the addend. That factor is exact however the machine rounds it.
func int8ProductCall(out, a, weights, addend sticks, q quantizer) call {
	return matMulCall(out, a, weights, addend, isa.MatMulAdd).quantized(q, sumDivisor, q.reciprocal)
}
