package circle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase/reference"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// sawtooth gives bytes that are spread over all their values.
func sawtooth(dtype tensor.DType, shape ...int) *tensor.Tensor {
	t := tensors.Zeros(dtype, shape)
	for i := range t.Bytes() {
		t.Bytes()[i] = byte(37 * i)
	}
	return t
}

// TensorFlow Lite's converter makes none of these, so the spelling is held against the op that it spells.
func TestQuantizedSpellingsComputeTheirOps(t *testing.T) {
	signed := ops.Encoding{DType: tensor.Int8, Scale: 0.02, ZeroPoint: -5}
	layer := func(op ir.Op, q *ir.Quantization, shape ...int) func(*build.Builder, *ir.Value) *ir.Value {
		return func(b *build.Builder, x *ir.Value) *ir.Value {
			weights := ir.QuantizedConstant(sawtooth(x.DType, shape...), q)
			return b.Quantized(op, ops.ActRelu6, ops.EncodingOf(x.Type), x, weights, zeroBias(x.Quant, q, shape[:1]))
		}
	}
	perChannel := &ir.Quantization{Scales: []float32{0.002, 0.003}, ZeroPoints: []int{100, 140}}
	padded := ops.Conv{Window: ops.UnitWindow}
	padded.Pad = [2][2]int{{1, 0}, {0, 2}}
	for name, test := range map[string]struct {
		in    ops.Encoding
		build func(*build.Builder, *ir.Value) *ir.Value
	}{
		"uint8 with a scale for each channel": {otherSign(signed), layer(ops.Dense{}, perChannel, 2, 4)},
		"int8 weights with a zero point":      {signed, layer(ops.Dense{}, ir.PerTensor(0.002, 9), 2, 4)},
		"explicit padding":                    {signed, layer(padded, ir.PerTensor(0.002, 0), 2, 2, 2, 4)},
		"a pool with an activation": {signed, func(b *build.Builder, x *ir.Value) *ir.Value {
			return b.Quantized(ops.Pool{Size: [2]int{2, 2}, Window: ops.UnitWindow}, ops.ActRelu, signed, x)
		}},
		"to int16": {signed, func(b *build.Builder, x *ir.Value) *ir.Value {
			return b.Quantize(x, ops.Encoding{DType: tensor.Int16, Scale: 0.001})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := []*tensor.Tensor{sawtooth(test.in.DType, 1, 3, 3, 4)}
			b, x := build.New(build.NewPool()), &ir.Value{Type: test.in.Type(in[0].Shape())}
			g := b.Graph([]*ir.Value{x}, []*ir.Value{test.build(b, x)})
			g.Nodes[0].Device = ir.CPU
			w := write(t, g)
			assert.Empty(t, w.BeyondONE)
			want := tensors.Floats(reference.Run(t, g, in)[0])
			loaded := w.load(t)
			assert.Equal(t, g.String(), loaded.String())
			assert.Equal(t, want, tensors.Floats(reference.Run(t, loaded, in)[0]))
			spelt, _, err := importAsForeign(t, w.file, nil)
			require.NoError(t, err)
			assert.InDeltaSlice(t, want, tensors.Floats(reference.Run(t, spelt, in)[0]), 1)
		})
	}
}

func TestRearrangedWeightsStayInEightBits(t *testing.T) {
	const rows, columns = 64, 256
	b := build.New(build.NewPool())
	part := func(scale float32) *ir.Value {
		return b.Dequantize(ir.QuantizedConstant(sawtooth(tensor.Int8, columns, rows/2), ir.PerTensor(scale, 0)))
	}
	weights := b.Transpose(b.Concat(1, part(0.5), part(0.3)), 1, 0)
	x := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{1, columns}}}
	w := write(t, b.Graph([]*ir.Value{x}, []*ir.Value{b.Dense(x, weights)}))
	assert.Less(t, len(w.file), weights.Bytes()/3)
	assert.Equal(t, weights.Tensor(), w.load(t).Nodes[0].Inputs[1].Tensor())
}

func TestImpossibleQuantizationsAreRefused(t *testing.T) {
	two := []float32{1, 2}
	for want, q := range map[string]*ir.Quantization{
		"an impossible scale":     ir.PerTensor(-1, 0),
		"or zero point":           ir.PerTensor(1, 128),
		"and 2 scales on axis 0":  {Scales: two, ZeroPoints: []int{0, 0}},
		"and 2 scales on axis 7":  {Scales: two, ZeroPoints: []int{0, 0}, Axis: 7},
		"only weights may have; ": {Scales: two, ZeroPoints: []int{0, 0}, Axis: 1},
	} {
		stored := storedTensor{typeCode: schema.TypeINT8, shape: tensor.Shape{3, 2}, quantization: q}
		_, err := stored.declared()
		assert.ErrorContains(t, err, want)
	}
}

func TestWeightsOfFourBitsAreWidened(t *testing.T) {
	stored := storedTensor{typeCode: schema.TypeINT4, shape: tensor.Shape{3}, data: []byte{0xF7, 0x08}}
	(&decoder{budget: leastBudget}).widenNibbles(&stored)
	v, err := constants{}.of(&stored)
	require.NoError(t, err)
	assert.Equal(t, []int{7, -1, -8}, tensors.Ints(v.Tensor()))
}

func TestDamagedMapsOfOptionsAreRefused(t *testing.T) {
	// {"a": -2}, as FlexBuffers' Python library writes it.
	whole := []byte{'a', 0, 1, 3, 1, 1, 1, 0xFE, 4, 2, 36, 1}
	numbers, err := parseFlexNumbers(whole)
	require.NoError(t, err)
	assert.Equal(t, map[string]float64{"a": -2}, numbers)
	for _, part := range [][]byte{nil, whole[3:], whole[:len(whole)-1]} {
		_, err := parseFlexNumbers(part)
		assert.ErrorIs(t, err, fault.ErrDamaged)
	}
}
