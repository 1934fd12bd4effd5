package quantize

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hazard"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const width = 32

// net builds a small model of images with seeded weights.
type net struct {
	*build.Builder
	random *rand.Rand
	input  *ir.Value
}

func newNet() net {
	input := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{1, 8, 8, width}}}
	return net{Builder: build.New(build.NewPool()), random: rand.New(rand.NewPCG(1, 2)), input: input}
}

func (n net) normal(mean, deviation float64, shape ...int) *tensor.Tensor {
	values := make([]float64, tensor.Shape(shape).Elements())
	for i := range values {
		values[i] = mean + deviation*n.random.NormFloat64()
	}
	return tensors.FromFloats(tensor.Float32, shape, values...)
}

func (n net) vector(mean float64, size int) *ir.Value { return ir.Constant(n.normal(mean, 0.1, size)) }

func (n net) conv(x *ir.Value, act ops.Activation) *ir.Value {
	filter := n.normal(0, 1/math.Sqrt(float64(x.Shape[3])), width, 1, 1, x.Shape[3])
	return n.One(ops.Conv{Window: ops.UnitWindow, Act: act}, x, ir.Constant(filter), n.vector(0, width))
}

// finish ends the model in a last layer.
func (n net) finish(x *ir.Value) *ir.Graph {
	return n.Graph([]*ir.Value{n.input}, []*ir.Value{n.conv(x, ops.Linear)})
}

// evaluate runs a graph with the ops' own evaluations, and shows each value.
func evaluate(t *testing.T, g *ir.Graph, input *tensor.Tensor, show func(*ir.Value, *tensor.Tensor)) *tensor.Tensor {
	require.NoError(t, g.Verify())
	held := map[*ir.Value]*tensor.Tensor{g.Inputs[0]: input}
	show(g.Inputs[0], input)
	for _, node := range g.Nodes {
		var in []*tensor.Tensor
		for _, v := range node.Inputs {
			if v.IsConstant() {
				held[v] = v.Tensor()
			}
			in = append(in, held[v])
		}
		var out []*tensor.Tensor
		for _, v := range node.Outputs {
			held[v] = tensors.Zeros(v.DType, v.Shape)
			out = append(out, held[v])
		}
		require.NoError(t, ops.Eval(node.Op, in, out))
		show(node.Outputs[0], out[0])
	}
	return held[g.Outputs[0]]
}

func ignore(*ir.Value, *tensor.Tensor) {}

// quantised calibrates on an input, and gives the graph with its error on that input.
func quantised(t *testing.T, g *ir.Graph, input *tensor.Tensor) (*ir.Graph, float64) {
	q := New(g, "cpu", true)
	want := evaluate(t, g, input, q.Observe)
	result, err := q.Apply(t.Context(), nil)
	require.NoError(t, err)
	return result.Graph, accuracy.CompareAtAnyScale(evaluate(t, result.Graph, input, ignore), want).Error
}

func opsOf(g *ir.Graph) string {
	var names []string
	for _, node := range g.Nodes {
		names = append(names, strings.Replace(node.Op.Name(), "Quantized", "8", 1))
	}
	return strings.Join(names, " ")
}

func TestChainsStayInEightBits(t *testing.T) {
	pool := ops.Pool{Size: [2]int{2, 2}, Window: ops.UnitWindow}
	for name, test := range map[string]struct {
		between func(n net, x *ir.Value) *ir.Value
		want    string
	}{
		"a residual": {
			func(n net, x *ir.Value) *ir.Value { return n.Add(x, n.conv(x, ops.Linear)) },
			"8Conv 8Add",
		},
		"moves": {
			func(n net, x *ir.Value) *ir.Value {
				return n.PadImage(n.Concat(3, n.One(pool, x), n.One(pool, n.conv(x, ops.Linear))), 0, [2][2]int{{1, 1}})
			},
			"8MaxPool 8Conv 8MaxPool Concat Pad",
		},
		"a batch norm": {
			func(n net, x *ir.Value) *ir.Value {
				return n.Unary(ops.Relu, n.One(ops.ScaleShift{}, x, n.vector(1, width), n.vector(0, width)))
			},
			"8Depthwise",
		},
		"a table": {
			func(n net, x *ir.Value) *ir.Value { return n.Unary(ops.Swish, x) },
			"Dequantize Swish Quantize",
		},
		"a sum that a layer norm reads": {
			func(n net, x *ir.Value) *ir.Value {
				return n.One(ops.LayerNorm{}, n.Add(x, n.conv(x, ops.Linear)), n.vector(1, width), n.vector(0, width))
			},
			"8Conv Dequantize Dequantize Add LayerNorm Quantize",
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNet()
			g := n.finish(n.conv(test.between(n, n.conv(n.input, ops.ActRelu)), ops.ActRelu))
			got, relative := quantised(t, g, n.normal(0, 1, n.input.Shape...))
			require.Equal(t, "Quantize 8Conv "+test.want+" 8Conv Dequantize Conv", opsOf(got))
			require.Equal(t, "float32, int8 weights", Arithmetic(got.Nodes[len(got.Nodes)-1], "cpu"))
			require.Less(t, relative, 0.04)
		})
	}
}

func TestWhatIsKeptOrOnNNPAComputesInFloats(t *testing.T) {
	n := newNet()
	g := n.finish(n.conv(n.conv(n.conv(n.input, ops.ActRelu), ops.ActRelu), ops.ActRelu))
	g.Nodes[0].Reason = hazard.Named
	g.Nodes[1].Device = ir.NNPA
	got, _ := quantised(t, g, n.normal(0, 1, n.input.Shape...))
	var arithmetic []string
	for _, node := range got.Nodes {
		arithmetic = append(arithmetic, Arithmetic(node, "cpu"))
	}
	want := []string{"float32", "dlfloat16, int8 weights", "int8", "int8", "float32", "float32, int8 weights"}
	require.Equal(t, want, arithmetic)
}

func TestARangeLeavesOutARareOutlier(t *testing.T) {
	encodingOf := func(values ...float64) ops.Encoding {
		n := newNet()
		q := New(n.finish(n.input), "cpu", true)
		q.Observe(n.input, tensors.FromFloats(tensor.Float32, tensor.Shape{len(values)}, values...))
		encoding, ok := q.encodingFor([]*ir.Value{n.input})
		require.True(t, ok)
		return encoding
	}
	const count = 1 << 22
	even := make([]float64, count)
	for i := range even {
		even[i] = 4*float64(i)/count - 1
	}
	plain := encodingOf(append(even, math.NaN(), math.Inf(1))...)
	require.InEpsilon(t, 4.0/steps, plain.Scale, 1e-3)
	require.Equal(t, -64, plain.ZeroPoint)

	// With an end at h, the error is count (h+1)² / (12 · 255²) + 4 (20-h)², which is least at h = 7.96.
	require.InEpsilon(t, 8.96/steps, encodingOf(append(even, 20)...).Scale, 0.02)
}

func TestABiasMakesUpForRoundedWeights(t *testing.T) {
	n := newNet()
	g := n.finish(n.input)
	input := n.normal(2, 1e-3, n.input.Shape...) // all but constant, so that the drift is all of the error
	_, corrected := quantised(t, g, input)

	blind, err := New(g, "cpu", false).Apply(t.Context(), nil)
	require.NoError(t, err)
	uncorrected := accuracy.Compare(evaluate(t, blind.Graph, input, ignore), evaluate(t, g, input, ignore)).Error
	require.Greater(t, uncorrected, 1e-3)
	require.Less(t, corrected, uncorrected/100)
}

func TestWeightsHaveOneScaleWhereThatCostsNothing(t *testing.T) {
	scalesOf := func(values ...float32) []float32 {
		return channels{values: values, shape: tensor.Shape{2, 2}}.scales(oneScaleSlack)
	}
	require.Equal(t, []float32{1}, scalesOf(127, 0.3, -125, 7))
	require.Equal(t, []float32{1, 0.5}, scalesOf(127, 0.3, -63.5, 7))
	require.Equal(t, []float32{0.25}, scalesOf(10, 0.25, -1, 0), "they lie on a grid")
	require.Nil(t, scalesOf(1, 2, float32(math.NaN()), 3))
}

func TestADeadChannelKeepsItsBias(t *testing.T) {
	n := newNet()
	hidden := n.conv(n.input, ops.Linear)
	filter := tensors.F32(hidden.Node.Inputs[1].Tensor())
	for i := range width {
		filter[i] *= 1e-12
	}
	tensors.F32(hidden.Node.Inputs[2].Tensor())[0] = 3
	got, relative := quantised(t, n.finish(hidden), n.normal(0, 1, n.input.Shape...))
	require.Equal(t, "Quantize 8Conv Dequantize Conv", opsOf(got))
	require.Less(t, relative, 0.02)
}

func TestOnlyATrainedTableIsRounded(t *testing.T) {
	n := newNet()
	indices := &ir.Value{Type: ir.Type{DType: tensor.Int32, Shape: tensor.Shape{4}}}
	trained := n.normal(0, 1, 64, width)
	codes := tensors.FromInts(tensor.Float32, trained.Shape(), ops.Axes(tensors.Len(trained))...)
	looked := []*ir.Value{n.Gather(ir.Constant(trained), 0, indices), n.Gather(ir.Constant(codes), 0, indices)}
	result, err := New(n.Graph([]*ir.Value{indices}, looked), "cpu", false).Apply(t.Context(), nil)
	require.NoError(t, err)
	require.True(t, HasStoredWeights(result.Graph.Outputs[0].Node))
	require.False(t, HasStoredWeights(result.Graph.Outputs[1].Node))
}

func TestACellKeepsItsResults(t *testing.T) {
	for _, cell := range []ops.Cell{ops.LSTM, ops.GRU} {
		n := newNet()
		x := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{3, 2, width}}}
		gates, state := cell.Gates()*width, n.Zeros(tensor.Float32, 2, width)
		matrix := func() *ir.Value { return ir.Constant(n.normal(0, 0.2, gates, width)) }
		in := []*ir.Value{x, matrix(), n.vector(1, gates), matrix(), n.vector(-0.5, gates), state}
		if cell == ops.LSTM {
			in = append(in, state)
		}
		g := n.Graph([]*ir.Value{x}, n.Op(ops.Recurrent{Cell: cell}, in...)[:1])
		got, relative := quantised(t, g, n.normal(0, 1, x.Shape...))
		require.NotNil(t, got.Nodes[0].Inputs[ops.RecurrentWeights].Stored)
		require.NotNil(t, got.Nodes[0].Inputs[ops.RecurrentHiddenWeights].Stored)
		require.Less(t, relative, 0.02) // steps of 4/127 deviations give each matrix an error of 0.009
	}
}

func TestUnroundedKeepsTheWeightsAndTheRanges(t *testing.T) {
	n := newNet()
	in, out := ops.Encoding{DType: tensor.Int8, Scale: 1}, ops.Encoding{DType: tensor.Int8, Scale: 0.5, ZeroPoint: 107}
	x := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{3, 1}}}
	weight := ir.QuantizedConstant(tensors.FromInts(tensor.Int8, tensor.Shape{1, 1}, 4), ir.PerTensor(0.5, 0))
	bias := ir.QuantizedConstant(tensors.FromInts(tensor.Int32, tensor.Shape{1}, 2), ir.PerTensor(0.5, 0))
	y := n.Dequantize(n.Quantized(ops.Dense{}, ops.ActRelu, out, n.Quantize(x, in), weight, bias))
	result, err := Unrounded(t.Context(), n.Graph([]*ir.Value{x}, []*ir.Value{y}))
	require.NoError(t, err)
	require.False(t, slices.ContainsFunc(result.Graph.Nodes, Rounds))

	// It is 2x + 1, from 0 to 10.
	got := evaluate(t, result.Graph, tensors.FromFloats(tensor.Float32, x.Shape, 0.125, -3, 7), ignore)
	require.Equal(t, []float32{1.25, 0, 10}, tensors.F32(got))
}
