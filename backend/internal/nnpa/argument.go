package nnpa

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// argument is an input or a result of a region.
type argument struct {
	device.Argument
	// codec is nil unless it is quantised.
	codec *codec
}

// codec converts between the bytes of a quantised tensor and their real numbers.
type codec struct {
	ops.Encoding
	numbers [math.MaxUint8 + 1]float32
}

func argumentOf(v *ir.Value, a device.Argument) argument {
	if v.Quant == nil {
		return argument{Argument: a}
	}
	c := &codec{Encoding: ops.EncodingOf(v.Type)}
	for signed := math.MinInt8; signed <= math.MaxInt8; signed++ {
		stored := signed + machine.SignedOffset(v.DType)
		c.numbers[byte(stored)] = float32(stored-c.ZeroPoint) * c.Scale
	}
	return argument{Argument: a, codec: c}
}

// convert runs a conversion of the argument. It gives the largest magnitude of the floats that went into the sticks,
// or 0 for a quantised tensor, whose scale shows that it is in range.
func (a argument) convert(d *Driver, c *conversion) (largest float32) {
	if a.codec == nil {
		return c.run(d.team, d.arena.MMap, tensors.F32(a.Tensor))
	}
	c.codec = a.codec
	c.stored = a.Bytes()
	return c.run(d.team, d.arena.MMap, nil)
}

// convertStored converts a box of a quantised tensor, by way of floats.
func (c *conversion) convertStored(w *kernel.Worker, halves kernel.Halves, stored []byte, rows, columns int) {
	floats := kernel.Matrix(w.Scratch[0].Floats(rows*columns), columns)
	if c.back {
		w.Decode(floats, halves, rows, columns)
	}
	for row := range rows {
		numbers, cells := floats.Data[row*columns:][:columns], stored[row*c.strides[2]:][:columns]
		for i := range cells {
			if c.back {
				cells[i] = byte(c.codec.Store(numbers[i]))
			} else {
				numbers[i] = c.codec.numbers[cells[i]]
			}
		}
	}
	if !c.back {
		w.Encode(halves, floats, rows, columns)
	}
}
