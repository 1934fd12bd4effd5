package cpu

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// intTrial builds a graph of 8-bit integers from random parts.
type intTrial struct {
	trial
	b      *build.Builder
	dtype  tensor.DType
	inputs []*ir.Value
	known  map[*ir.Value]*tensor.Tensor
}

// onEachType runs a test some times for int8, and as often for uint8.
func onEachType(t *testing.T, rounds int, test func(t *intTrial)) {
	onEachSet(t, func(t trial) {
		for round := range 2 * rounds {
			dtype := []tensor.DType{tensor.Int8, tensor.Uint8}[round%2]
			known := map[*ir.Value]*tensor.Tensor{}
			test(&intTrial{trial: t, b: build.New(build.NewPool()), dtype: dtype, known: known})
		}
	})
}

func (t *intTrial) among(choices ...int) int { return choices[t.IntN(len(choices))] }

func (t *intTrial) act() ops.Activation { return []ops.Activation{ops.Linear, ops.ActRelu}[t.IntN(2)] }

// stored gives bytes of the whole range, of which many are at its ends.
func (t *intTrial) stored(shape ...int) *tensor.Tensor {
	x := tensors.Zeros(t.dtype, shape)
	for i := range x.Bytes() {
		x.Bytes()[i] = byte(t.among(0, 127, 128, 255, t.Int(), t.Int(), t.Int(), t.Int()))
	}
	return x
}

func (t *intTrial) encoding(scale float64) ops.Encoding {
	low, _ := ops.IntegerRange(t.dtype)
	factor := []float64{1, 0.7 + t.Float64()}[t.IntN(2)] // powers of two make ties
	return ops.Encoding{DType: t.dtype, Scale: float32(scale * factor), ZeroPoint: low + t.among(0, 128, t.IntN(256))}
}

func (t *intTrial) feed(x *tensor.Tensor, e ops.Encoding) *ir.Value {
	v := &ir.Value{Type: e.Type(x.Shape())}
	t.inputs = append(t.inputs, v)
	t.known[v] = x
	return v
}

func (t *intTrial) input(shape ...int) *ir.Value { return t.feed(t.stored(shape...), t.encoding(1)) }

// layer gives an op random weights, with an output scale that leaves most results within the range.
func (t *intTrial) layer(op ir.Op, x *ir.Value, shape ...int) *ir.Value {
	axis, _ := ops.ChannelAxis(op)
	outputs := shape[axis]
	low, _ := ops.IntegerRange(t.dtype)
	zeroPoint := low + t.among(128, 128, t.IntN(256))
	q := &ir.Quantization{Axis: axis}
	for range t.among(1, outputs) {
		q.Scales = append(q.Scales, t.encoding(1).Scale)
		q.ZeroPoints = append(q.ZeroPoints, zeroPoint)
	}
	biases := make([]int, outputs)
	for i := range biases {
		biases[i] = t.IntN(20000) - 10000
	}
	weights := ir.QuantizedConstant(t.stored(shape...), q)
	bias := ir.QuantizedConstant(int32s(biases...), ir.PerTensor(1, 0))
	spread := 256 * math.Sqrt(float64(tensor.Shape(shape).Elements()/outputs)) * float64(x.Quant.Scales[0])
	return t.b.Quantized(op, t.act(), t.encoding(math.Exp2(math.Round(math.Log2(spread)))), x, weights, bias)
}

func (t *intTrial) window() ops.Window {
	w := ops.Window{Same: t.IntN(2) == 0}
	for axis := range w.Stride {
		w.Stride[axis] = t.among(1, 1, 2, 3)
		w.Dilation[axis] = t.among(1, 1, 2)
		if !w.Same {
			w.Pad[axis] = [2]int{t.IntN(3), t.IntN(3)}
		}
	}
	return w
}

func (t *intTrial) image(channels int) *ir.Value {
	return t.input(t.among(1, 1, 2), 5+t.IntN(6), t.among(5, 7, 14, 31), channels)
}

func (t *intTrial) padded(x *ir.Value) *ir.Value {
	fill := ir.QuantizedConstant(tensors.FromInts(t.dtype, nil, x.Quant.ZeroPoints[0]), x.Quant)
	amounts := tensors.FromInts(tensor.Int32, tensor.Shape{4, 2}, 0, 0, 1, t.IntN(5), 2, t.IntN(5), 0, 0)
	return t.b.One(ops.Pad{}, x, t.b.Constant(amounts), fill)
}

func (t *intTrial) operands(node *ir.Node) (in []*tensor.Tensor) {
	for _, v := range node.Inputs {
		if v.IsConstant() {
			t.known[v] = v.Tensor()
		}
		in = append(in, t.known[v])
	}
	return in
}

func flipBytes(data []byte) {
	for i := range data {
		data[i] = ^data[i]
	}
}

// check requires that a graph runs as one kernel, with the bits of the reference evaluations. It gives its name.
func (t *intTrial) check(result *ir.Value) string {
	g := t.b.Graph(t.inputs, []*ir.Value{result})
	var what string
	for _, node := range g.Nodes {
		v := node.Outputs[0]
		t.known[v] = tensors.Zeros(v.DType, v.Shape)
		require.NoError(t, ops.Eval(node.Op, t.operands(node), []*tensor.Tensor{t.known[v]}))
		what += fmt.Sprintf("%v of %v gives %v; ", node.Op, node.Inputs[0].Type, v.Type)
	}
	t.devices[0].Fuse(g)
	require.Len(t, g.Nodes, 1, what)
	var in []device.Argument
	for _, x := range t.operands(g.Nodes[0]) {
		in = append(in, device.Argument{Tensor: x})
	}
	for _, d := range t.devices {
		got := tensors.Zeros(result.DType, result.Shape)
		k, err := d.Prepare(g.Nodes[0], in, []device.Argument{{Tensor: got}})
		require.NoError(t, err, what)
		// The first run has other inputs, of which nothing may remain.
		flipBytes(in[0].Bytes())
		require.NoError(t, k())
		flipBytes(in[0].Bytes())
		require.NoError(t, k())
		require.True(t, slices.Equal(t.known[result].Bytes(), got.Bytes()), what)
	}
	return g.Nodes[0].Op.Name()
}

func TestQuantizedConvolutionsHaveTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 25, func(t *intTrial) {
		groups, depth := t.among(1, 1, 1, 2), t.among(1, 3, 8, 17)
		outputs := groups * t.among(1, 7, 16, 24, 48, 70)
		t.check(t.layer(ops.Conv{Window: t.window()}, t.image(groups*depth), outputs, 1+t.IntN(3), 1+t.IntN(3), depth))
	})
}

func TestQuantizedDenseLayersHaveTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 10, func(t *intTrial) {
		depth := t.among(1, 66, 301)
		t.check(t.layer(ops.Dense{}, t.input(t.among(1, 5, 29), depth), t.among(2, 33, 200, 330), depth))
	})
}

func TestALargeQuantizedProductHasTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 1, func(t *intTrial) { t.check(t.layer(ops.Dense{}, t.input(t.among(40, 150), 64), 1100, 64)) })
}

func TestQuantizedDepthwiseConvolutionsHaveTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 25, func(t *intTrial) {
		depth := t.among(1, 3, 16, 40, 100)
		window := []ops.Window{t.window(), ops.UnitWindow}[t.IntN(2)]
		size := [][2]int{{1, 1}, {3, 3}, {3, 3}, {2, 3}, {3, 1}}[t.IntN(5)]
		t.check(t.layer(ops.Depthwise{Window: window}, t.image(depth), 1, size[0], size[1], depth*t.among(1, 1, 3)))
	})
}

func TestQuantizedPoolsHaveTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 15, func(t *intTrial) {
		pool := ops.Pool{Average: t.IntN(2) == 0, Size: [2]int{1 + t.IntN(4), 1 + t.IntN(4)}, Window: ops.UnitWindow}
		pool.Stride, pool.Same = t.window().Stride, t.IntN(2) == 0
		x := t.image(t.among(1, 16, 37, 130))
		t.check(t.b.Quantized(pool, t.act(), ops.EncodingOf(x.Type), x))
	})
}

func TestQuantizedMeansHaveTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 8, func(t *intTrial) {
		mean := ops.Reduce{Kind: ops.Mean, Axes: [][]int{{1, 2}, {3}, {1}, {0, 1, 2, 3}}[t.IntN(4)]}
		t.check(t.b.Quantized(mean, ops.Linear, t.encoding(1), t.image(t.among(3, 70))))
	})
}

func TestQuantizedMatMulsHaveTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 10, func(t *intTrial) {
		op := ops.MatMul{TransposeA: t.IntN(2) == 0, TransposeB: t.IntN(2) == 0}
		depth := t.among(3, 33)
		left, right := []int{t.among(1, 4), t.among(1, 31), depth}, []int{1, depth, t.among(5, 70)}
		if op.TransposeA {
			slices.Reverse(left[1:])
		}
		if op.TransposeB {
			slices.Reverse(right[1:])
		}
		right[0] = t.among(1, left[0])
		t.check(t.b.Quantized(op, ops.Linear, t.encoding(1024), t.input(left...), t.input(right...)))
	})
}

func TestQuantizedArithmeticHasTheBitsOfTheReference(t *testing.T) {
	onEachType(t, 20, func(t *intTrial) {
		shapes := [][]int{{2, 9, 75}, {2, 9, 75}, {75}, {2, 1, 75}, {2, 9, 1}, {1}}
		x, y := t.input(shapes[t.IntN(len(shapes))]...), t.input(shapes[t.IntN(len(shapes))]...)
		op := ops.Binary{Kind: []ops.BinaryKind{ops.Add, ops.Sub, ops.Mul}[t.IntN(3)]}
		t.check(t.b.Quantized(op, t.act(), t.encoding([]float64{1e-7, 2, 64}[t.IntN(3)]), x, y))
	})
}

func TestQuantizeAndDequantizeHaveTheBitsOfTheReference(t *testing.T) {
	numbers := slices.Repeat(awkward, 7)
	onEachType(t, 4, func(t *intTrial) {
		floats := tensors.FromFloats(tensor.Float32, tensor.Shape{len(numbers)}, numbers...)
		t.check(t.b.Quantize(t.feed(floats, ops.Encoding{DType: tensor.Float32}), t.encoding(1)))
	})
	onEachType(t, 2, func(t *intTrial) { t.check(t.b.Dequantize(t.input(3, 101))) })
	onEachType(t, 2, func(t *intTrial) {
		t.check(t.b.Quantize(t.input(3, 101), ops.Encoding{DType: tensor.Uint8, Scale: 0.8, ZeroPoint: 100}))
	})
}

func TestAFunctionOfQuantizedValuesIsATable(t *testing.T) {
	onEachType(t, 1, func(t *intTrial) {
		x := t.b.Dequantize(t.feed(t.stored(5, 201), t.encoding(0.05)))
		y := t.b.Mul(x, t.b.Unary(ops.Tanh, x))
		require.Equal(t, "Table(Tanh+Mul)", t.check(t.b.Quantize(y, t.encoding(0.05))))
	})
}

func TestAQuantizedProductTakesAndGivesFloats(t *testing.T) {
	onEachType(t, 3, func(t *intTrial) {
		x := t.b.Quantize(t.feed(t.floats(2, 15, 90), ops.Encoding{DType: tensor.Float32}), t.encoding(0.03))
		y := t.b.Dequantize(t.layer(ops.Dense{}, x, 210, 90))
		require.Equal(t, "Quantize+QuantizedDense+Dequantize", t.check(y))
	})
}

func TestAQuantizedConvolutionComputesTheMapsAroundIt(t *testing.T) {
	onEachType(t, 5, func(t *intTrial) {
		x := t.layer(ops.Depthwise{Window: ops.UnitWindow}, t.image(20), 1, 1, 1, 20)
		y := t.layer(ops.Conv{Window: t.window()}, t.padded(x), 200, 3, 2, 20)
		scale := float64(y.Quant.Scales[0])
		pair := []*ir.Value{y, t.feed(t.stored(y.Shape...), t.encoding(scale))}
		t.Shuffle(len(pair), func(i, k int) { pair[i], pair[k] = pair[k], pair[i] })
		y = t.b.Quantized(ops.Binary{Kind: ops.Sub}, t.act(), t.encoding(scale), pair...)
		t.check(t.layer(ops.Depthwise{Window: ops.UnitWindow}, y, 1, 1, 1, 200))
	})
}

func TestAQuantizedBottleneckRunsAsOne(t *testing.T) {
	onEachType(t, 12, func(t *intTrial) {
		x := t.input(t.among(1, 2), 19, t.among(19, 26), 5)
		wide := t.among(24, 70)
		y := t.layer(ops.Conv{Window: ops.UnitWindow}, x, wide, 1, 1, 5)
		if t.IntN(2) == 0 {
			y = t.padded(y)
		}
		y = t.layer(ops.Depthwise{Window: t.window()}, y, 1, t.among(1, 3), t.among(2, 3), wide)
		t.check(t.layer(ops.Conv{Window: ops.UnitWindow}, y, 9, 1, 1, wide))
	})
}

func TestAQuantizedPoolComputesTheConvolutionAndThePadBeforeIt(t *testing.T) {
	onEachType(t, 4, func(t *intTrial) {
		x := t.layer(ops.Conv{Window: ops.UnitWindow}, t.input(t.among(1, 2), 20, 23, 3), 40, 3, 3, 3)
		pool := ops.Pool{Size: [2]int{3, 3}, Window: ops.UnitWindow}
		pool.Stride = [2]int{2, 2}
		name := t.check(t.b.Quantized(pool, ops.Linear, ops.EncodingOf(x.Type), t.padded(x)))
		require.Equal(t, "QuantizedConv+Pad+QuantizedMaxPool", name)
	})
}

func TestQuantizedLayersAreComputedWithinTheirConcatenation(t *testing.T) {
	onEachType(t, 1, func(t *intTrial) {
		x := t.image(20)
		left := t.layer(ops.Conv{Window: ops.UnitWindow}, x, 9, 1, 1, 20)
		right := t.b.Quantize(t.layer(ops.Conv{Window: ops.UnitWindow}, x, 5, 1, 1, 20), ops.EncodingOf(left.Type))
		whole := t.b.One(ops.Concat{Axis: 3}, left, right)
		embedded := t.devices[0].Fuse(t.b.Graph(t.inputs, []*ir.Value{whole}))
		require.Len(t, embedded, 2)
		require.Equal(t, 9, embedded[right].Offset)
		require.Same(t, whole, embedded[right].Whole)
	})
}
