package nnpa

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

type zdnnQuantized struct {
	Format         isa.Layout
	Type           isa.DataType
	Dims           machine.Dims
	Size           int
	Reciprocal     float32 `json:"rec_scale"`
	Offset         float32
	Values, Sticks blob
	TransformBlock string `json:"transform_block"`
}

// load gives the tensor with IBM's sticks, if it has any.
func (z zdnnQuantized) load(t *testing.T, p *prober) sticks {
	s := p.blank(z.Dims)
	s.layout, s.dataType = z.Format, z.Type
	if z.Sticks != nil {
		copy(s.constant, z.Sticks.bytes(t))
	}
	return s
}

func TestZDNNInt8Sticks(t *testing.T) {
	cases := records[zdnnQuantized](t, "int8_sticks")
	require.Len(t, cases, 18)
	for _, z := range cases {
		t.Run(fmt.Sprint(z.Format, z.Dims), func(t *testing.T) {
			p := z17Prober(t)
			values, given := z.Values.bytes(t), z.Sticks.bytes(t)
			require.Len(t, values, z.Dims.Elements())
			x := p.integers(z.Dims, z.Format, func(i int) float32 { return float32(int8(values[i])) })
			require.Equal(t, z.Type, x.dataType)
			require.Equal(t, z.Size, x.int8Bytes())
			require.Len(t, given, z.Size)
			for i, value := range values { // zDNN writes some cells of padding too
				at := x.position(x.index(i))
				require.Equal(t, [2]byte{value, value}, [2]byte{given[at], x.constant[at]}, "element %d", i)
			}
			require.Equal(t, x.values, throughEmulator(t, p, x, z.load(t, p)))
		})
	}
}

// throughEmulator gives the values of a sample by the emulator's own layouts. It writes features, and reads weights.
func throughEmulator(t *testing.T, p *prober, x sample, given sticks) []float32 {
	if x.layout == isa.Feature {
		out := p.blankInt8(x.dims, isa.Feature)
		c := toInt8Call(out, p.dense(x), plainQuantizer)
		require.Empty(t, p.faultOf(&c, false))
		return p.decode(out)
	}
	require.Equal(t, 1, x.dims[1], "a product takes only matrices")
	depth := x.dims[2]
	identity := p.identity(depth)
	addend := p.blank(machine.Dims{x.dims[0], 1, 1, x.dims[3]})
	c := matMulCall(p.blank(x.dims), identity.sticks, given, addend, isa.MatMulAdd).quantized(plainQuantizer, 1, 1)
	require.Empty(t, p.faultOf(&c, false))
	return p.decode(c.out[0])
}

type zdnnProduct struct {
	ID      string
	Tensors [4]zdnnQuantized
	Args    struct {
		Op              int
		Lowest          int8 `json:"clip_min"`
		Highest         int8 `json:"clip_max"`
		DisableClipping int  `json:"disable_clipping"`
	}
	Step *struct {
		FC     isa.Function
		Block  string
		Addend blob `json:"in3_sticks"`
	}
	RC     *isa.Response
	Expect blob
}

// requireBlock holds a call's block, without its addresses, against zDNN's.
func requireBlock(t *testing.T, want string, c call) {
	operands := c.operands(nil, isa.PageBytes)
	block := isa.Block(bytes.Repeat([]byte{0xEE}, len(isa.Block{})))
	block.Fill(&operands)
	for _, at := range addressFields {
		binary.BigEndian.PutUint64(block[at:], 0)
	}
	require.Equal(t, strings.ToLower(want), hex.EncodeToString(block[:isa.HeadBytes]))
}

func (z zdnnProduct) quantizerOf(x zdnnQuantized) quantizer {
	return quantizer{x.Reciprocal, x.Offset, z.Args.Lowest, z.Args.Highest}
}

// checkTransforms allows one step, since the data says nothing of how the machine rounds.
func (z zdnnProduct) checkTransforms(t *testing.T, p *prober) {
	for _, x := range z.Tensors {
		if x.TransformBlock == "" {
			continue
		}
		dense := p.blank(x.Dims)
		copy(dense.constant, x.Values.bytes(t))
		c := toInt8Call(p.blankInt8(x.Dims, isa.Feature), dense, z.quantizerOf(x))
		requireBlock(t, x.TransformBlock, c)
		require.Empty(t, p.faultOf(&c, false))
		require.InDeltaSlice(t, p.decode(x.load(t, p)), p.decode(c.out[0]), 1)
	}
}

func (z zdnnProduct) call(t *testing.T, p *prober) call {
	a, b, y := z.Tensors[0], z.Tensors[1], z.Tensors[3]
	addend := p.blank(z.Tensors[2].Dims)
	copy(addend.constant, z.Step.Addend.bytes(t))
	c := matMulCall(y.load(t, p), a.load(t, p), b.load(t, p), addend, z.Args.Op)
	input := z.quantizerOf(a)
	switch {
	case z.Args.Op == isa.MatMulAdd:
		return c.quantized(input, b.Reciprocal, y.Reciprocal)
	case a.Type == isa.Int8: // zDNN compares the sums as they are
		return c.quantized(plainQuantizer, 1, 1)
	}
	return c.quantized(input, 1, a.Reciprocal)
}

// finish does what zDNN leaves to the CPU: the terms of the weights' zero point, and rounding.
func (z zdnnProduct) finish(p *prober, c call, got []float32) {
	a, b, y := z.Tensors[0], z.Tensors[1], z.Tensors[3]
	left, right := sample{c.in[0], p.decode(c.in[0])}, sample{c.in[1], p.decode(c.in[1])}
	factor := float64(y.Reciprocal / (a.Reciprocal * b.Reciprocal))
	for i := range got {
		at := c.out[0].index(i)
		value := float64(got[i])
		if b.Offset != 0 {
			row := total(a.Dims[3], func(k int) float64 { return left.get(at[0]%a.Dims[0], 0, at[2], k) })
			column := total(a.Dims[3], func(k int) float64 { return right.get(at[0]%b.Dims[0], 0, k, at[3]) })
			if a.Type == isa.DLFloat16 {
				row *= float64(a.Reciprocal)
			}
			value -= factor * (float64(a.Offset)*column + float64(b.Offset)*row)
		}
		if z.Args.DisableClipping == 0 {
			value = min(max(math.Round(value), math.MinInt8), math.MaxInt8)
		}
		got[i] = float32(value)
	}
}

func (z zdnnProduct) check(t *testing.T, p *prober) {
	z.checkTransforms(t, p)
	if z.RC == nil { // zDNN refuses an addend that is computed ahead, for weights with a zero point, and so do we
		require.Nil(t, z.Step)
		weights := ir.Type{DType: tensor.Int8, Quant: ir.PerTensor(1, int(z.Tensors[1].Offset))}
		require.False(t, machine.AreSymmetric(weights))
		return
	}
	c := z.call(t, p)
	require.Equal(t, z.Step.FC, c.function)
	requireBlock(t, z.Step.Block, c)
	outcome := p.execute(&c)
	require.Equal(t, *z.RC, outcome.Response())
	require.False(t, outcome.RangeViolation())
	if *z.RC != 0 {
		return
	}
	got, want := p.decode(c.out[0]), z.Expect.floats(t)
	require.Len(t, got, len(want))
	if z.Args.Op == isa.MatMulAdd {
		z.finish(p, c, got)
		require.InDeltaSlice(t, want, got, 1)
		return
	}
	different := 0
	for i := range want {
		if got[i] != want[i] {
			different++
		}
	}
	require.Less(t, 100*different, len(want))
}

func TestZDNNInt8Products(t *testing.T) {
	cases := records[zdnnProduct](t, "int8_matmul")
	require.Len(t, cases, 181)
	d := newDriverOf(t, kernel.Portable, machine.Z17)
	for _, z := range cases {
		t.Run(z.ID, func(t *testing.T) {
			p := d.newProber(isa.MatMul)
			defer p.free()
			for _, hostile := range []bool{false, true} {
				setHostile(d, hostile)
				z.check(t, p)
			}
		})
	}
}
