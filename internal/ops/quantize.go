package ops

import (
	"fmt"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Encoding says how an activation's numbers are stored: as integers with one scale, or plainly if Scale is 0.
type Encoding struct {
	DType     tensor.DType `json:"DType"`
	Scale     float32      `json:"Scale,omitzero"`
	ZeroPoint int          `json:"ZeroPoint,omitzero"`
}

// EncodingOf gives the encoding of a type that has at most one scale.
func EncodingOf(t ir.Type) Encoding {
	e := Encoding{DType: t.DType}
	if t.Quant != nil {
		e.Scale, e.ZeroPoint = t.Quant.At(0)
	}
	return e
}

// Type gives the type of a tensor with this encoding.
func (e Encoding) Type(shape tensor.Shape) ir.Type {
	t := ir.Type{DType: e.DType, Shape: shape}
	if e.Scale != 0 {
		t.Quant = ir.PerTensor(e.Scale, e.ZeroPoint)
	}
	return t
}

// Bounds gives the least and the greatest stored value that an activation leaves.
func (e Encoding) Bounds(act Activation) (low, high int) {
	least, greatest := IntegerRange(e.DType)
	stored := func(x float32) int {
		steps := math.Round(float64(x / e.Scale))
		return int(min(max(steps+float64(e.ZeroPoint), float64(least)), float64(greatest)))
	}
	realLow, realHigh := act.Bounds()
	return stored(realLow), stored(realHigh)
}

// Store gives the stored value that is nearest to a real one. NaN gives the lowest.
func (e Encoding) Store(x float32) int {
	low, high := IntegerRange(e.DType)
	return nearest(x*(1/e.Scale), e.ZeroPoint, low, high)
}

// nearest rounds a number of steps, with ties to even, and gives the stored value within the bounds.
func nearest(steps float32, zeroPoint, low, high int) int {
	if steps != steps {
		return low
	}
	clamped := min(max(float64(steps), float64(low-zeroPoint)), float64(high-zeroPoint))
	return int(math.RoundToEven(clamped)) + zeroPoint
}

// check refuses what cannot encode an activation.
func (e Encoding) check() error {
	if e.DType != tensor.Int8 && e.DType != tensor.Uint8 && e.DType != tensor.Int16 {
		return fmt.Errorf("a quantised activation must be int8, uint8 or int16, and not %v", e.DType)
	}
	low, high := IntegerRange(e.DType)
	if !(e.Scale > 0 && e.Scale <= math.MaxFloat32) || e.ZeroPoint < low || e.ZeroPoint > high {
		return fmt.Errorf("%v cannot have the scale %v and the zero point %d", e.DType, e.Scale, e.ZeroPoint)
	}
	return nil
}

// Quantize stores real numbers as integers. Its input is float32, or is quantised in another way.
type Quantize struct {
	From Encoding `json:"From"`
	To   Encoding `json:"To"`
}

func (Quantize) Name() string                 { return "Quantize" }
func (Quantize) isElementwise()               {}
func (Quantize) Follow(in []*ir.Value) Labels { return elementwise(in) }

func (op Quantize) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}); err != nil {
		return nil, err
	}
	x := in[0].Type
	if EncodingOf(x) != op.From || x.Quant == nil && x.DType != tensor.Float32 {
		return nil, fmt.Errorf("it cannot quantise %v", x)
	}
	return []ir.Type{op.To.Type(x.Shape)}, op.To.check()
}

func (op Quantize) Eval(in, out []*tensor.Tensor) error {
	stored := make([]int, tensors.Len(out[0]))
	if op.From.DType == tensor.Float32 {
		for i, x := range tensors.F32(in[0]) {
			stored[i] = op.To.Store(x)
		}
	} else {
		requantizer := op.To.requantizer(Linear, op.From.Scale/op.To.Scale)
		for i, x := range tensors.Ints(in[0]) {
			stored[i] = requantizer.Apply(x-op.From.ZeroPoint, 0)
		}
	}
	tensors.SetInts(out[0], stored)
	return nil
}

// Dequantize gives, as float32, the real numbers of a value with one scale.
type Dequantize struct {
	From *ir.Quantization `json:"From"`
}

func (Dequantize) Name() string                 { return "Dequantize" }
func (Dequantize) isElementwise()               {}
func (Dequantize) Follow(in []*ir.Value) Labels { return elementwise(in) }

func (op Dequantize) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}); err != nil {
		return nil, err
	}
	if op.From == nil || !op.From.Equal(in[0].Quant) {
		return nil, fmt.Errorf("it cannot dequantise %v", in[0].Type)
	}
	return one(tensor.Float32, in[0].Shape)
}

func (op Dequantize) Eval(in, out []*tensor.Tensor) error {
	dequantize(tensors.F32(out[0]), in[0], op.From)
	return nil
}

// RealValues gives the float32 numbers that a quantised tensor stands for. It may have a scale for each channel.
func RealValues(t *tensor.Tensor, q *ir.Quantization) *tensor.Tensor {
	result := tensors.Zeros(tensor.Float32, t.Shape())
	dequantize(tensors.F32(result), t, q)
	return result
}

func dequantize(to []float32, from *tensor.Tensor, q *ir.Quantization) {
	eachCentred(from, q, func(index, steps int, scale float32) { to[index] = float32(steps) * scale })
}

// eachCentred visits each element with its distance from its zero point, and its scale.
func eachCentred(t *tensor.Tensor, q *ir.Quantization, visit func(index, steps int, scale float32)) {
	const most = 1 << 13 // elements that are widened at a time
	count, width := tensors.Len(t), t.DType().Size()
	run := count // neighbours with the same scale
	if q.PerChannel() {
		run = t.Shape()[q.Axis+1:].Elements()
	}
	channel, left := 0, run
	for first := 0; first < count; first += most {
		length := min(most, count-first)
		piece := tensors.Wrap(t.DType(), tensor.Shape{length}, t.Bytes()[first*width:][:length*width])
		for i, stored := range tensors.Ints(piece) {
			if left == 0 {
				channel, left = (channel+1)%len(q.Scales), run
			}
			left--
			visit(first+i, stored-q.ZeroPoints[channel], q.Scales[channel])
		}
	}
}

// These ops take quantised operands. Those that only move elements give their result the same quantisation.

func (Quantize) TakesQuantized()     {}
func (Dequantize) TakesQuantized()   {}
func (Quantized) TakesQuantized()    {}
func (Table) TakesQuantized()        {}
func (Reshape) TakesQuantized()      {}
func (Transpose) TakesQuantized()    {}
func (Concat) TakesQuantized()       {}
func (Pad) TakesQuantized()          {}
func (Slice) TakesQuantized()        {}
func (StridedSlice) TakesQuantized() {}
func (Gather) TakesQuantized()       {}
func (Tile) TakesQuantized()         {}
func (BroadcastTo) TakesQuantized()  {}
func (Shape) TakesQuantized()        {}
