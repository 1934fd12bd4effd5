package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The expected values here are worked by hand. The builder evaluates each op, since its operands are constants.

func int8Encoding(scale float32, zeroPoint int) ops.Encoding {
	return ops.Encoding{DType: tensor.Int8, Scale: scale, ZeroPoint: zeroPoint}
}

func storedAs(e ops.Encoding, shape tensor.Shape, values ...int) *ir.Value {
	return ir.QuantizedConstant(tensors.FromInts(e.DType, shape, values...), e.Type(nil).Quant)
}

func storedIn(v *ir.Value) []int { return tensors.Ints(v.Tensor()) }

func TestQuantizeRoundsTiesToEvenAndSaturates(t *testing.T) {
	b := build.New(build.NewPool())
	x := b.Constant(tensors.FromFloats(tensor.Float32, tensor.Shape{6}, 0.25, 0.75, -0.25, 1e30, -1e30, math.NaN()))
	q := b.Quantize(x, int8Encoding(0.5, 3))
	require.Equal(t, []int{3, 5, 3, 127, -128, -128}, storedIn(q))
	require.Equal(t, []float32{0, 1, 0, 62, -65.5, -65.5}, tensors.F32(b.Dequantize(q).Tensor()))
	unsigned := b.Quantize(q, ops.Encoding{DType: tensor.Uint8, Scale: 0.5, ZeroPoint: 131})
	require.Equal(t, []int{131, 133, 131, 255, 0, 0}, storedIn(unsigned))
}

func TestQuantizedProductsHaveAScaleForEachChannel(t *testing.T) {
	b := build.New(build.NewPool())
	x := storedAs(int8Encoding(0.5, 1), tensor.Shape{1, 2}, 3, 5)
	perChannel := &ir.Quantization{Scales: []float32{1, 0.25}, ZeroPoints: []int{0, 0}}
	weights := ir.QuantizedConstant(tensors.FromInts(tensor.Int8, tensor.Shape{2, 2}, 1, -2, 3, 4), perChannel)
	bias := storedAs(ops.Encoding{DType: tensor.Int32, Scale: 1}, tensor.Shape{2}, 2, 10)
	require.Equal(t, []float32{1, -2, 0.75, 1}, tensors.F32(b.Dequantize(weights).Tensor()))
	out := int8Encoding(0.25, -10)
	require.Equal(t, []int{-18, 6}, storedIn(b.Quantized(ops.Dense{}, ops.Linear, out, x, weights, bias)))
	require.Equal(t, []int{-10, 6}, storedIn(b.Quantized(ops.Dense{Act: ops.ActRelu}, "", out, x, weights, bias)))
}

func TestQuantizedArithmetic(t *testing.T) {
	b := build.New(build.NewPool())
	x := storedAs(int8Encoding(0.5, 1), tensor.Shape{3}, 3, -5, 127)
	y := storedAs(int8Encoding(0.25, -2), nil, 6)
	results := map[ops.BinaryKind][]int{ops.Add: {10, 2, 127}, ops.Sub: {2, -6, 126}, ops.Mul: {8, -8, 127}}
	for kind, want := range results {
		require.Equal(t, want, storedIn(b.Quantized(ops.Binary{Kind: kind}, "", int8Encoding(0.5, 4), x, y)), kind)
	}
}

func TestQuantizedPoolsAndMeans(t *testing.T) {
	b := build.New(build.NewPool())
	e := int8Encoding(1, 2)
	x := storedAs(e, tensor.Shape{1, 1, 2, 2}, -2, 4, -3, 5)
	pool := ops.Pool{Size: [2]int{1, 2}, Window: ops.UnitWindow}
	require.Equal(t, []int{-2, 5}, storedIn(b.Quantized(pool, "", e, x)))
	pool.Average = true
	require.Equal(t, []int{-3, 5}, storedIn(b.Quantized(pool, "", e, x)))
	mean := ops.Reduce{Kind: ops.Mean, Axes: []int{2}}
	require.Equal(t, []int{-9, 5}, storedIn(b.Quantized(mean, "", int8Encoding(0.5, 0), x)))
}

func TestOnlyMovesTakeAQuantizedValueAsItIs(t *testing.T) {
	b := build.New(build.NewPool())
	x := &ir.Value{Type: int8Encoding(0.5, 1).Type(tensor.Shape{2, 3})}
	other := &ir.Value{Type: int8Encoding(0.5, 2).Type(x.Shape)}
	require.True(t, b.Concat(0, b.Transpose(x, 1, 0), b.Reshape(x, 3, 2)).SameElements(x.Type))
	for name, misuse := range map[string]func(){
		"add":          func() { b.Add(x, x) },
		"cast":         func() { b.Cast(x, tensor.Float32) },
		"join":         func() { b.Concat(0, x, other) },
		"index":        func() { b.Gather(x, 0, x) },
		"plain filler": func() { b.One(ops.Pad{}, x, b.Zeros(tensor.Int32, 2, 2), b.Scalar(tensor.Int8, 0)) },
	} {
		require.ErrorContains(t, build.Try(misuse), "int8", name)
	}
}

func TestAChainOfFunctionsBecomesATable(t *testing.T) {
	b := build.New(build.NewPool())
	x := &ir.Value{Type: int8Encoding(0.5, 1).Type(tensor.Shape{4})}
	b.Quantize(b.With(ops.Add, b.Unary(ops.Square, b.Dequantize(x)), 1), int8Encoding(1, -100))
	table, ok := ops.Tabulate(b.Nodes)
	require.True(t, ok)
	samples := storedAs(ops.EncodingOf(x.Type), x.Shape, 1, 5, -5, 99)
	require.Equal(t, []int{-99, -95, -90, 127}, storedIn(b.One(table, samples)))
	_, ok = ops.Tabulate(b.Nodes[:2])
	require.False(t, ok)
}
