package cpu

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// trial holds kernels against the ops' reference evaluations, which TensorFlow's cases test.
type trial struct {
	*testing.T
	*rand.Rand
	// devices have one thread, and three.
	devices []*Device
}

func onEachSet(t *testing.T, test func(t trial)) {
	for _, set := range kernel.Available() {
		t.Run(set.Name(), func(t *testing.T) {
			one := trial{T: t, Rand: rand.New(rand.NewPCG(1, 2))}
			for _, threads := range []int{1, 3} {
				pool := kernel.NewPool(threads)
				t.Cleanup(pool.Close)
				d := &Device{Team: kernel.NewTeam(pool, set), Weights: device.NewWeights(1 << 30)}
				one.devices = append(one.devices, d)
			}
			test(one)
		})
	}
}

// awkward are the numbers at which comparisons, roundings and casts go wrong.
var awkward = []float64{
	math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1e-45, -1e-45, 0.5, -0.5, 1.5, 2.5, -2.5,
	0.49999997, 1, -1, 0x1p23 - 0.5, 0.5 - 0x1p23, 0x1p23 + 1, 0x1p31, -0x1p31, 0x1p63, 300.7, -300.7, 3e38, -3e38,
}

// noise gives numbers from -4 to 4, or bools.
func (t trial) noise(dtype tensor.DType, shape ...int) *tensor.Tensor {
	values := make([]float64, tensor.Shape(shape).Elements())
	for i := range values {
		values[i] = 8*t.Float64() - 4
		if dtype == tensor.Bool {
			values[i] = max(values[i], 0)
		}
	}
	return tensors.FromFloats(dtype, shape, values...)
}

func (t trial) floats(shape ...int) *tensor.Tensor { return t.noise(tensor.Float32, shape...) }

func int32s(values ...int) *tensor.Tensor {
	return tensors.FromInts(tensor.Int32, tensor.Shape{len(values)}, values...)
}

func resultsFor(types []ir.Type) (results []*tensor.Tensor) {
	for _, t := range types {
		results = append(results, tensors.Zeros(t.DType, t.Shape))
	}
	return results
}

func (t trial) reference(op ir.Op, in ...*tensor.Tensor) []*tensor.Tensor {
	types, err := op.Infer(ops.Constants(in))
	require.NoError(t, err)
	results := resultsFor(types)
	require.NoError(t, ops.Eval(op, in, results))
	return results
}

// run fails if the device has no kernel for the op.
func (t trial) run(d *Device, op ir.Op, in, like []*tensor.Tensor) []*tensor.Tensor {
	node := &ir.Node{Op: op, Inputs: ops.Constants(in)}
	var results []*tensor.Tensor
	var inputs, outputs []device.Argument
	for _, x := range in {
		inputs = append(inputs, device.Argument{Tensor: x})
	}
	for _, x := range like {
		result := tensors.Zeros(x.DType(), x.Shape())
		copy(result.Bytes(), bytes.Repeat([]byte{0x55}, len(x.Bytes()))) // an arena may hold anything
		results = append(results, result)
		outputs = append(outputs, device.Argument{Tensor: result})
		node.Outputs = append(node.Outputs, &ir.Value{Type: ir.TypeOf(x)})
	}
	k, err := d.Prepare(node, inputs, outputs)
	require.NoError(t, err, "%s of %v", op.Name(), in)
	require.NoError(t, k())
	return results
}

func (t trial) requireResults(want []*tensor.Tensor, tolerance float64, op ir.Op, in ...*tensor.Tensor) {
	what := fmt.Sprintf("%s %+v of %v", op.Name(), op, in)
	alone := t.run(t.devices[0], op, in, want)
	shared := t.run(t.devices[1], op, in, want)
	for i := range want {
		require.True(t, slices.Equal(alone[i].Bytes(), shared[i].Bytes()), "threads change %s", what)
		got := tensors.Floats(alone[i])
		for k, x := range tensors.Floats(want[i]) {
			isSame := x == got[k] || math.IsNaN(x) && math.IsNaN(got[k])
			isNear := !math.IsInf(x, 0) && math.Abs(x-got[k]) <= tolerance*max(1, math.Abs(x))
			if !isSame && !isNear {
				require.Fail(t, "the kernel differs", "%s: element %d is %v, and not %v", what, k, got[k], x)
			}
		}
	}
}

func (t trial) near(tolerance float64, op ir.Op, in ...*tensor.Tensor) {
	t.requireResults(t.reference(op, in...), tolerance, op, in...)
}

func (t trial) exact(op ir.Op, in ...*tensor.Tensor) { t.near(0, op, in...) }

func TestComparisonsRoundingsAndCastsAreExact(t *testing.T) {
	row := tensors.FromFloats(tensor.Float32, tensor.Shape{len(awkward)}, awkward...)
	column := tensors.FromFloats(tensor.Float32, tensor.Shape{len(awkward), 1}, awkward...)
	wide := tensors.FromFloats(tensor.Float64, tensor.Shape{len(awkward)}, awkward...)
	comparisons := []ops.BinaryKind{ops.Less, ops.LessEqual, ops.Greater, ops.GreaterEqual, ops.Equal, ops.NotEqual}
	onEachSet(t, func(t trial) {
		for _, kind := range comparisons {
			t.exact(ops.Binary{Kind: kind}, row, column)
			t.exact(ops.Binary{Kind: kind}, t.noise(tensor.Int64, 9, 5), t.noise(tensor.Int64, 5))
		}
		for _, kind := range []ops.UnaryKind{ops.Floor, ops.Ceil, ops.Round} {
			t.exact(ops.Unary{Kind: kind}, row)
		}
		for _, kind := range []ops.UnaryKind{ops.Log, ops.Softplus, "Elu", "Sin", "Cos", "Log1p", "Expm1"} {
			t.near(1e-6, ops.Unary{Kind: kind}, row)
			t.near(1e-6, ops.Unary{Kind: kind}, t.floats(500))
		}
		for _, bound := range awkward {
			t.exact(ops.Binary{Kind: ops.Maximum}, row, tensors.FromFloats(tensor.Float32, nil, bound))
		}
		for op := range wideArithmetic {
			t.exact(op, wide, t.noise(tensor.Float64, 3, 1))
		}
		t.exact(ops.Cast{To: tensor.Float32}, wide)
		t.exact(ops.Binary{Kind: ops.Pow}, row, column)
		t.exact(ops.Unary{Kind: ops.LogicalNot}, t.noise(tensor.Bool, 30))
		t.exact(ops.Select{}, t.noise(tensor.Bool, len(awkward), len(awkward)), row, column)
		for _, to := range []tensor.DType{tensor.Int8, tensor.Uint8, tensor.Int32, tensor.Int64} {
			t.exact(ops.Cast{To: to}, row)
			t.exact(ops.Cast{To: to}, wide)
			t.exact(ops.Cast{To: tensor.Float64}, t.noise(to, 30))
			t.exact(ops.Cast{To: to}, t.noise(tensor.Int8, 30))
			t.exact(ops.Cast{To: to}, t.noise(tensor.Bool, 30))
			t.exact(ops.Cast{To: tensor.Float32}, t.noise(to, 30))
		}
		t.exact(ops.Cast{To: tensor.Float32}, t.noise(tensor.Bool, 30))
		for _, x := range []*tensor.Tensor{row, wide, t.noise(tensor.Int8, 30), t.noise(tensor.Int64, 30)} {
			t.exact(ops.Cast{To: tensor.Bool}, x)
		}
	})
}

func TestOperandsBroadcastInEveryWay(t *testing.T) {
	onEachSet(t, func(t trial) {
		for _, shape := range []tensor.Shape{{2, 37, 3}, {2, 70, 50}, {2, 3, 5, 16}, {17001}, {33, 130}, {}} {
			operand := func(dtype tensor.DType) *tensor.Tensor {
				own := slices.Clone(shape)
				for axis := range own {
					if t.IntN(3) == 0 {
						own[axis] = 1
					}
				}
				return t.noise(dtype, own...)
			}
			for range 3 {
				t.exact(ops.Binary{Kind: ops.Mul, Act: ops.ActRelu}, t.floats(shape...), operand(tensor.Float32))
				t.exact(ops.Binary{Kind: ops.Less}, operand(tensor.Float32), operand(tensor.Float32))
				t.exact(ops.Binary{Kind: ops.LogicalOr}, operand(tensor.Bool), operand(tensor.Bool))
				t.exact(ops.Binary{Kind: ops.Sub}, operand(tensor.Int32), operand(tensor.Int32))
				t.exact(ops.Select{}, operand(tensor.Bool), operand(tensor.Float32), operand(tensor.Float32))
				t.exact(ops.Select{}, operand(tensor.Bool), operand(tensor.Int64), operand(tensor.Int64))
			}
		}
	})
}

func TestIntegersWrapAndShiftsSaturate(t *testing.T) {
	values := []int{math.MinInt32, -129, -1, 0, 1, 7, 31, 32, 255, math.MaxInt32}
	kinds := []ops.BinaryKind{
		ops.Add, ops.Sub, ops.Mul, ops.Maximum, ops.Minimum,
		"BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift",
	}
	onEachSet(t, func(t trial) {
		for _, dtype := range []tensor.DType{tensor.Int8, tensor.Uint8, tensor.Int32, tensor.Int64} {
			row := tensors.FromInts(dtype, tensor.Shape{len(values)}, values...)
			column := tensors.FromInts(dtype, tensor.Shape{len(values), 1}, values...)
			for _, kind := range kinds {
				t.exact(ops.Binary{Kind: kind}, row, column)
			}
			for _, kind := range []ops.ReduceKind{ops.Sum, ops.Max, ops.Min} {
				t.exact(ops.Reduce{Kind: kind, Axes: []int{1, 2}}, t.noise(dtype, 2, 3, 4, 5))
			}
			t.exact(ops.MatMul{}, t.noise(dtype, 2, 7), t.noise(dtype, 7, 3))
			t.exact(ops.MatMul{TransposeA: true, TransposeB: true}, t.noise(dtype, 7, 2), t.noise(dtype, 3, 7))
		}
	})
}

func TestReductionsTakeAnyAxes(t *testing.T) {
	onEachSet(t, func(t trial) {
		for _, shape := range []tensor.Shape{{2, 23, 29, 3}, {1, 2, 150, 35}, {2, 3, 2, 300}} {
			x := t.floats(shape...)
			spoilt := tensors.Clone(x)
			tensors.F32(spoilt)[t.IntN(shape.Elements())] = float32(math.NaN())
			for _, axes := range [][]int{{3}, {1, 2}, {0, 1, 2}, {0, 2}, {0, 2, 3}, {0, 1, 2, 3}} {
				t.near(1e-4, ops.Reduce{Kind: ops.Sum, Axes: axes}, x)
				t.near(1e-6, ops.Reduce{Kind: ops.Mean, Axes: axes}, spoilt)
				t.exact(ops.Reduce{Kind: ops.Max, Axes: axes}, spoilt)
				t.exact(ops.Reduce{Kind: ops.Min, Axes: axes}, spoilt)
				t.exact(ops.Reduce{Kind: ops.Min, Axes: axes}, x)
			}
		}
	})
}

func TestAColumnsSumDoesNotDependOnItsNeighbours(t *testing.T) {
	onEachSet(t, func(t trial) {
		sum := ops.Reduce{Kind: ops.Sum, Axes: []int{0}}
		wide := t.floats(700, 35)
		narrow := t.reference(ops.Slice{}, wide, int32s(0, 33), int32s(700, 2))
		ofWide := t.run(t.devices[0], sum, []*tensor.Tensor{wide}, t.reference(sum, wide))
		ofNarrow := t.run(t.devices[0], sum, narrow, t.reference(sum, narrow...))
		require.Equal(t, tensors.F32(ofWide[0])[33:], tensors.F32(ofNarrow[0]))
	})
}

func TestRowsAreRankedAndNormalised(t *testing.T) {
	onEachSet(t, func(t trial) {
		for _, shape := range []tensor.Shape{{3, 700, 2}, {2, 9, 21}, {1, 2, 100}} {
			x := t.floats(shape...)
			tied := t.reference(ops.Unary{Kind: ops.Round}, x)[0]
			tensors.F32(tied)[1] = float32(math.NaN())
			t.near(1e-6, ops.Softmax{}, tied)
			t.near(2e-6, ops.LRN{Radius: 3, Bias: 2, Alpha: 0.1, Beta: 0.75}, x)
			for axis := range shape {
				t.exact(ops.ArgMax{Axis: axis, Index: tensor.Int64}, tied)
				t.exact(ops.ArgMax{Axis: axis, Index: tensor.Int32, Smallest: true}, tied)
			}
			for _, k := range []int{1, 2, shape[2]} {
				t.exact(ops.TopK{}, tied, tensors.FromInts(tensor.Int32, nil, k))
			}
		}
	})
}

func TestImagesAreResizedAndMoved(t *testing.T) {
	boxes := tensors.FromFloats(tensor.Float32, tensor.Shape{2, 4}, 0, 0.1, 0.9, 1.2, 0.8, 0.7, -0.1, 0)
	margins := tensors.FromInts(tensor.Int32, tensor.Shape{4, 2}, 0, 0, 1, 2, 3, 1, 0, 1)
	onEachSet(t, func(t trial) {
		for _, channels := range []int{1, 3, 6, 50} {
			x := t.floats(2, 19, 15, channels)
			for _, op := range []ops.ResizeBilinear{{}, {AlignCorners: true}, {HalfPixel: true}} {
				t.exact(op, x, int32s(41, 22))
				t.exact(op, x, int32s(4, 7))
				t.exact(op, x, int32s(5, 30))
			}
			t.exact(ops.CropAndResize{Outside: 9}, x, boxes, int32s(1, 0), int32s(20, 24))
			t.exact(ops.Pad{}, x, margins, t.floats())
			t.exact(ops.Concat{Axis: 3}, x, t.floats(2, 19, 15, 2))
			t.exact(ops.Gather{Axis: 2}, x, int32s(14, 0, 3, 3))
			for range 6 {
				t.exact(ops.Transpose{Perm: t.Perm(4)}, x)
			}
		}
	})
}

func TestSoundIsAnalysed(t *testing.T) {
	onEachSet(t, func(t trial) {
		audio := t.floats(2000, 2)
		squared := ops.Spectrogram{Window: 200, Stride: 90, Squared: true}
		t.near(1e-6, squared, audio)
		t.near(1e-6, ops.Spectrogram{Window: 64, Stride: 64}, audio)
		mfcc := ops.MFCC{Lower: 20, Upper: 4000, Channels: 40, Coefficients: 13}
		t.near(1e-6, mfcc, t.reference(squared, audio)[0], tensors.FromInts(tensor.Int32, nil, 16000))
		signal := t.reference(ops.Bitcast{To: tensor.Complex64}, t.floats(5, 60, 2))[0]
		t.near(1e-6, ops.FFT{}, signal)
		t.near(1e-6, ops.FFT{Inverse: true}, signal)
	})
}

func TestUnseededValuesAreUniformAndNew(t *testing.T) {
	const count, buckets = 40001, 8
	onEachSet(t, func(t trial) {
		in, like := []*tensor.Tensor{int32s(count)}, []*tensor.Tensor{t.floats(count)}
		values := tensors.F32(t.run(t.devices[1], ops.Random{}, in, like)[0])
		require.NotEqual(t, values, tensors.F32(t.run(t.devices[1], ops.Random{}, in, like)[0]))
		require.GreaterOrEqual(t, slices.Min(values), float32(0))
		require.Less(t, 1+slices.Max(values), float32(2))
		var pairs [buckets][buckets]int
		for i, x := range values[1:] {
			pairs[int(buckets*values[i])][int(buckets*x)]++
		}
		for _, row := range pairs {
			for _, found := range row {
				require.InEpsilon(t, count/buckets/buckets, found, 0.4) // ten standard deviations
			}
		}
	})
}

func TestThreadsShareALongLookup(t *testing.T) {
	words := make([]string, 900)
	for i := range words {
		words[i] = fmt.Sprint("word ", i*i%50)
	}
	query := tensors.FromStrings(tensor.Shape{450, 2}, words...)
	keys := tensors.FromStrings(tensor.Shape{3}, "word 1", "word 49", "word 16")
	onEachSet(t, func(t trial) {
		t.exact(ops.Lookup{}, query, keys, t.floats(3, 2), t.floats(2))
		t.exact(ops.Lookup{}, query, keys, t.floats(3), t.floats(450, 2))
		t.exact(ops.Lookup{}, t.noise(tensor.Int32, 900), int32s(3, -1), int32s(7, 8), t.noise(tensor.Int32))
	})
}

func TestEachBatchOfAGatherHasItsOwnIndices(t *testing.T) {
	onEachSet(t, func(t trial) {
		indices := tensors.FromInts(tensor.Int32, tensor.Shape{3, 2}, 4, 0, 1, 1, 2, 3)
		t.exact(ops.Gather{Axis: 1, BatchDims: 1}, t.floats(3, 5, 2), indices)
		t.exact(ops.Gather{Axis: 2, BatchDims: 1}, t.floats(3, 1001, 5, 7), indices)
		t.exact(ops.Gather{Axis: 2, BatchDims: 2}, t.floats(3, 2, 5), indices)
	})
}
