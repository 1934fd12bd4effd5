package infer

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

func storedIn(dtype tensor.DType, shape tensor.Shape, low, high int) *tensor.Tensor {
	random := rand.New(rand.NewPCG(1, uint64(shape.Elements())))
	values := make([]int, shape.Elements())
	for i := range values {
		values[i] = low + random.IntN(high-low+1)
	}
	return tensors.FromInts(dtype, shape, values...)
}

func inInt8(scale float32, zeroPoint int) ops.Encoding {
	return ops.Encoding{DType: tensor.Int8, Scale: scale, ZeroPoint: zeroPoint}
}

// quantizedDense adds a layer whose columns have three different scales.
func quantizedDense(b *build.Builder, x *ir.Value, columns int, act ops.Activation, out ops.Encoding) *ir.Value {
	scales := &ir.Quantization{ZeroPoints: make([]int, columns)}
	for column := range columns {
		scales.Scales = append(scales.Scales, 0.0007*float32(1+column%3))
	}
	weights := ir.QuantizedConstant(storedIn(tensor.Int8, tensor.Shape{columns, x.Shape[1]}, -127, 127), scales)
	bias := ir.QuantizedConstant(storedIn(tensor.Int32, tensor.Shape{columns}, -9000, 9000), ir.PerTensor(1, 0))
	return b.Quantized(ops.Dense{}, act, out, x, weights, bias)
}

// quantizedGraph places all that it can on NNPA.
func quantizedGraph(t *testing.T, input ir.Type, compute func(*build.Builder, *ir.Value) *ir.Value) *ir.Graph {
	b, x := build.New(build.NewPool()), &ir.Value{Type: input}
	g := b.Graph([]*ir.Value{x}, []*ir.Value{compute(b, x)})
	g.InputNames, g.OutputNames = []string{"x"}, []string{"y"}
	require.NoError(t, passes.Place(t.Context(), g, passes.Placement{Target: "z17", Everywhere: true}))
	return g
}

func ownSystem(t *testing.T, config Config) *System {
	system, err := NewSystem(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, system.Shutdown(context.Background())) })
	return system
}

// unchecked turns the accuracy check off, since it would hide a wrong result of NNPA.
func unchecked(t *testing.T, config Config) *System {
	config.NoAccuracyCheck = true
	return ownSystem(t, config)
}

// runGraph gives the result as numbers, with the report.
func runGraph(t *testing.T, system *System, g *ir.Graph, target string, x *tensor.Tensor) ([]float64, Report) {
	model, err := system.OpenGraph(t.Context(), g, target)
	require.NoError(t, err)
	session, err := model.NewSession()
	require.NoError(t, err)
	outputs, err := session.Run(t.Context(), x)
	require.NoError(t, err)
	return tensors.Floats(outputs[0]), session.Report()
}

func twoLayers(t *testing.T) (*ir.Graph, *tensor.Tensor) {
	input := inInt8(0.02, -30).Type(tensor.Shape{tensor.Unknown, 131})
	g := quantizedGraph(t, input, func(b *build.Builder, x *ir.Value) *ir.Value {
		hidden := quantizedDense(b, x, 67, ops.ActRelu, inInt8(0.01, -128)) // many of its values saturate
		return quantizedDense(b, hidden, 5, ops.Linear, inInt8(0.03, 4))
	})
	return g, storedIn(tensor.Int8, tensor.Shape{40, 131}, -128, 127)
}

func TestInt8ProductsStayInSticks(t *testing.T) {
	g, x := twoLayers(t)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z17", x)
	m := installImpostor(t)
	system := unchecked(t, m.config())
	runGraph(t, system, g, "z17", x) // with the probes
	products := 0
	clear(m.issued)
	m.flaw = func(f isa.Function, o isa.Operands, _ *uint64) {
		if o.MultipliesInt8(f) {
			products++
		}
	}
	got, report := runGraph(t, system, g, "z17", x)
	require.InDeltaSlice(t, want, got, 1)
	require.Equal(t, map[isa.Function]int{isa.MatMul: 2, isa.BatchNorm: 2}, m.issued)
	require.Equal(t, 2, products)
	require.EqualValues(t, 2, report.Conversions)
	require.Zero(t, report.CPUMACs)
}

func TestAZ16MultipliesQuantizedLayersIn16Bits(t *testing.T) {
	g, x := twoLayers(t)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z16", x)
	got, report := runGraph(t, unchecked(t, Config{Device: Emulator}), g, "z16", x)
	require.InDeltaSlice(t, want, got, 1)
	require.EqualValues(t, 5, report.Instructions, "two products, a RELU that clamps, and two BATCHNORMs that round")
	require.Zero(t, report.CPUMACs)
}

func TestWrongInt8ProductsLeaveTheCPUsIntegers(t *testing.T) {
	g, x := twoLayers(t)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z17", x)
	m := installImpostor(t)
	m.flaw = func(f isa.Function, o isa.Operands, _ *uint64) {
		if o.MultipliesInt8(f) {
			changeCodes(o.Out[0], func(code uint16) uint16 { return code ^ 0x8000 })
		}
	}
	system := unchecked(t, m.config())
	got, report := runGraph(t, system, g, "z17", x)
	require.Equal(t, want, got)
	require.Zero(t, report.NNPAMACs)
	require.Contains(t, report.Fallbacks[0].Reason, "MATMUL-OP failed its probe (int8: both operands)")
	require.Contains(t, system.Topology()[1].Withheld, "MATMUL-OP in int8")
	require.Contains(t, system.Topology()[1].Functions, "MATMUL-OP")
}

func TestAQuantizedRegionThatFallsBackGivesTheCPUsIntegers(t *testing.T) {
	input := inInt8(0.02, -30).Type(tensor.Shape{1, 131})
	g := quantizedGraph(t, input, func(b *build.Builder, x *ir.Value) *ir.Value {
		vast := b.Dequantize(quantizedDense(b, x, 67, ops.Linear, inInt8(0.03, 0)))
		for range 3 {
			vast = b.One(ops.Unary{Kind: ops.Exp}, vast)
		}
		return quantizedDense(b, b.Quantize(vast, inInt8(0.1, -128)), 5, ops.Linear, inInt8(0.3, 4))
	})
	for _, node := range g.Nodes {
		node.Device = ir.NNPA
	}
	x := storedIn(tensor.Int8, input.Shape, -128, 127)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z17", x)
	got, report := runGraph(t, unchecked(t, Config{Device: Emulator}), g, "z17", x)
	require.Equal(t, want, got)
	require.Contains(t, report.Fallbacks[0].Reason, "range violation in EXP")
}

// The zero point's term is 128 * 999 * 127, where the numbers of DLFLOAT16 are 16,384 apart.
func TestTheAddendsRoundingKeepsTheBias(t *testing.T) {
	const depth, bias = 999, 37
	input := inInt8(1, -128).Type(tensor.Shape{1, depth})
	g := quantizedGraph(t, input, func(b *build.Builder, x *ir.Value) *ir.Value {
		weights := ir.QuantizedConstant(storedIn(tensor.Int8, input.Shape, 127, 127), ir.PerTensor(1, 0))
		biases := ir.QuantizedConstant(storedIn(tensor.Int32, tensor.Shape{1}, 64*bias, 64*bias), ir.PerTensor(1, 0))
		return b.Quantized(ops.Dense{}, ops.Linear, inInt8(64, 0), x, weights, biases)
	})
	zeros := storedIn(tensor.Int8, input.Shape, -128, -128)
	got, report := runGraph(t, unchecked(t, Config{Device: Emulator}), g, "z17", zeros)
	require.Equal(t, []float64{bias}, got)
	require.EqualValues(t, 2, report.Instructions)
}

func TestQuantizedValuesWhoseShapesTheDataDecides(t *testing.T) {
	input := ir.Type{DType: tensor.Float32, Shape: tensor.Shape{6, 20}}
	g := quantizedGraph(t, input, func(b *build.Builder, x *ir.Value) *ir.Value {
		places := b.One(ops.Where{}, b.One(ops.Cast{To: tensor.Bool}, x))
		rows := b.Quantize(b.One(ops.Cast{To: tensor.Float32}, places), inInt8(1, -20))
		return quantizedDense(b, rows, 5, ops.Linear, inInt8(0.2, 4))
	})
	x := tensors.FromFloats(tensor.Float32, input.Shape, tensors.Floats(storedIn(tensor.Int8, input.Shape, 0, 1))...)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z17", x)
	got, report := runGraph(t, unchecked(t, Config{Device: Emulator}), g, "z17", x)
	require.InDeltaSlice(t, want, got, 1)
	require.Empty(t, report.Fallbacks)
	require.EqualValues(t, 2, report.Instructions)
}

func TestUint8ProductsByConstantsAndPadding(t *testing.T) {
	encoding := ops.Encoding{DType: tensor.Uint8, Scale: 0.02, ZeroPoint: 100}
	input := encoding.Type(tensor.Shape{2, 3, 9})
	g := quantizedGraph(t, input, func(b *build.Builder, x *ir.Value) *ir.Value {
		times := func(x *ir.Value, op ops.MatMul, shape ...int) *ir.Value {
			weights := ir.QuantizedConstant(storedIn(tensor.Uint8, shape, 0, 255), ir.PerTensor(0.004, 128))
			return b.Quantized(op, ops.Linear, encoding, x, weights)
		}
		zero := ir.QuantizedConstant(storedIn(tensor.Uint8, nil, 100, 100), x.Quant)
		margins := ir.Constant(tensors.FromInts(tensor.Int32, tensor.Shape{3, 2}, 0, 0, 0, 0, 1, 2))
		padded := b.One(ops.Pad{}, times(x, ops.MatMul{}, 9, 4), margins, zero)
		return times(padded, ops.MatMul{TransposeB: true}, 5, 7)
	})
	x := storedIn(tensor.Uint8, input.Shape, 0, 255)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z17", x)
	for target, instructions := range map[string]int{"z16": 7, "z17": 9} {
		got, report := runGraph(t, unchecked(t, Config{Device: Emulator}), g, target, x)
		require.InDeltaSlice(t, want, got, 1, target)
		require.EqualValues(t, 2, report.Conversions, target)
		require.EqualValues(t, instructions, report.Instructions, target)
	}
}

// A tenth of a step is rounded away before it is multiplied by 100, and six tenths become a whole one.
func TestNNPARoundsToWholeStepsWithinARegion(t *testing.T) {
	for zeroPoint, want := range map[int][]float64{-128: {0, 0, 100, 0}, 0: {0, 0, 100, -100}} {
		input := inInt8(0.1, 0).Type(tensor.Shape{4})
		g := quantizedGraph(t, input, func(b *build.Builder, x *ir.Value) *ir.Value {
			times := func(x *ir.Value, factor int, out ops.Encoding) *ir.Value {
				constant := ir.QuantizedConstant(storedIn(tensor.Int8, nil, factor, factor), ir.PerTensor(1, 0))
				return b.Quantized(ops.Binary{Kind: ops.Mul}, ops.Linear, out, x, constant)
			}
			return times(times(x, 1, inInt8(1, zeroPoint)), 100, inInt8(1, 0))
		})
		x := tensors.FromInts(tensor.Int8, input.Shape, 1, 4, 6, -6)
		got, report := runGraph(t, unchecked(t, Config{Device: Emulator}), g, "z16", x)
		require.Equal(t, want, got)
		require.EqualValues(t, 2, report.Conversions)
	}
}

func TestTheAccuracyCheckTakesQuantizedOutputsAsNumbers(t *testing.T) {
	g, x := twoLayers(t)
	want, _ := runGraph(t, unchecked(t, Config{Device: CPU}), g, "z16", x)
	got, report := runGraph(t, ownSystem(t, Config{Device: Emulator}), g, "z16", x)
	require.NotEqual(t, want, got)
	require.Empty(t, report.Fallbacks)
}
