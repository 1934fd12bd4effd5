package circle

import (
	"bytes"
	"maps"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// handMade is one operator as another tool might write it. An input that is nil is left out.
type handMade struct {
	code    schema.Builtin
	options map[schema.Slot]int64
	inputs  []*ir.Value
}

// file gives a model of the operator alone. Its inputs are those that are not constant, and it declares no shape for
// its result.
func (h handMade) file(t *testing.T) []byte {
	m := newModel(t.Context(), "")
	s := &subgraph{Model: m, index: map[*ir.Value]int32{}}
	m.subgraphs = append(m.subgraphs, s)
	o := operator{opcode: intern(&m.opcodes, opcode{builtin: h.code}), optionsTag: h.code.OptionsTag()}
	for slot, value := range h.options {
		o.options = append(o.options, option{slot: slot, value: value})
	}
	for _, v := range h.inputs {
		if v == nil {
			o.inputs = append(o.inputs, -1)
			continue
		}
		o.inputs = append(o.inputs, s.tensor(v))
		if !v.IsConstant() {
			s.inputs = append(s.inputs, s.tensor(v))
		}
	}
	o.outputs = []int32{s.tensor(&ir.Value{Type: ir.Type{DType: f32}})}
	s.operators = []operator{o}
	s.outputs = o.outputs
	s.name(&ir.Graph{OutputNames: []string{"layer;fused:0"}})
	return finished(t, m).file
}

func inputFor(f feed) *ir.Value { return &ir.Value{Type: ir.TypeOf(f.data)} }

func constantOf(f feed) *ir.Value { return ir.Constant(f.data) }

func bitsOf(value float32) int64 { return int64(math.Float32bits(value)) }

// importAsForeign reads a file without its notes, if it has any.
func importAsForeign(t *testing.T, file []byte, flex FlexImporter) (*ir.Graph, []string, error) {
	model, err := OpenForeign(file)
	if err != nil {
		return nil, nil, err
	}
	options := ImportOptions{Flex: flex}
	for _, port := range model.Inputs {
		options.Inputs = append(options.Inputs, port.Type)
	}
	return model.Import(t.Context(), options)
}

func TestOperatorsAsOtherToolsWriteThem(t *testing.T) {
	image := floats(tensor.Shape{1, 2, 2, 1}, 1, -3, 5, 1)
	x := inputFor(image)
	vector := func(values ...float64) *ir.Value { return constantOf(floats(tensor.Shape{len(values)}, values...)) }
	convolution, pooling := &schema.Conv2DOptions, &schema.Pool2DOptions
	wholeImage := map[schema.Slot]int64{
		pooling.Padding:      schema.PaddingVALID,
		pooling.StrideH:      1,
		pooling.StrideW:      1,
		pooling.FilterHeight: 2,
		pooling.FilterWidth:  2,
	}
	withTanh := maps.Clone(wholeImage)
	withTanh[pooling.FusedActivationFunction] = schema.ActivationTANH

	for name, test := range map[string]struct {
		operator handMade
		want     []float64
	}{
		"a convolution with no bias, and an activation that we never fuse": {
			operator: handMade{
				code: schema.CONV_2D,
				options: map[schema.Slot]int64{
					convolution.StrideH:                 1,
					convolution.StrideW:                 1,
					convolution.FusedActivationFunction: schema.ActivationRELU_N1_TO_1,
				},
				inputs: []*ir.Value{x, constantOf(floats(tensor.Shape{1, 1, 1, 1}, 0.5)), nil},
			},
			want: []float64{0.5, -1, 1, 0.5},
		},
		"a pool with an activation": {
			operator: handMade{code: schema.AVERAGE_POOL_2D, options: withTanh, inputs: []*ir.Value{x}},
			want:     []float64{math.Tanh(1)},
		},
		"a pool of squares": {
			operator: handMade{code: schema.L2_POOL_2D, options: wholeImage, inputs: []*ir.Value{x}},
			want:     []float64{3},
		},
		"a dense layer that flattens its input": {
			operator: handMade{
				code:   schema.FULLY_CONNECTED,
				inputs: []*ir.Value{x, constantOf(floats(tensor.Shape{1, 2}, 2, 1)), vector(10)},
			},
			want: []float64{9, 21},
		},
		"a reduction that lists an axis twice": {
			operator: handMade{code: schema.SUM, inputs: []*ir.Value{x, constantOf(ints(i32, []int{2}, 2, -2))}},
			want:     []float64{-2, 6},
		},
		"a slice whose end is past int32": {
			operator: handMade{code: schema.STRIDED_SLICE, inputs: []*ir.Value{
				x,
				constantOf(ints(i64, []int{2}, 0, 1)),
				constantOf(ints(i64, []int{2}, 1<<32, 1<<32)),
				constantOf(ints(i64, []int{2}, 1, 1)),
			}},
			want: []float64{5, 1},
		},
		"an instance norm": { // the mean is 1, and the variance 8
			operator: handMade{
				code:    schema.INSTANCE_NORM,
				options: map[schema.Slot]int64{schema.InstanceNormOptions.Epsilon: bitsOf(8)},
				inputs:  []*ir.Value{x, vector(3), vector(10)},
			},
			want: []float64{10, 7, 13, 10},
		},
		"a norm by the root mean square": {
			operator: handMade{code: schema.RMS_NORM, inputs: []*ir.Value{x, vector(2)}},
			want:     []float64{2, -2, 2, 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, _, err := importAsForeign(t, test.operator.file(t), nil)
			require.NoError(t, err)
			require.NoError(t, g.Verify())
			assert.InDeltaSlice(t, test.want, tensors.Floats(evaluate(t, g, []feed{image})[0]), 1e-6)
			assert.Equal(t, []string{"layer"}, g.Nodes[0].Sources)
		})
	}
}

func TestRefusalsOfOtherToolsModels(t *testing.T) {
	x := inputFor(varied(f32, 2, 3))
	signBit := map[schema.Slot]int64{schema.AddOptions.FusedActivationFunction: 5}
	for _, test := range []struct {
		operator handMade
		want     string
	}{
		{
			operator: handMade{code: schema.QUANTIZE, inputs: []*ir.Value{x}},
			want:     `operator 0 (QUANTIZE), for "layer": its result has no scale`,
		},
		{
			operator: handMade{code: schema.ADD, inputs: []*ir.Value{x}},
			want:     `operator 0 (ADD), for "layer": it lacks input 1`,
		},
		{
			operator: handMade{code: schema.ADD, options: signBit, inputs: []*ir.Value{x, inputFor(varied(f32, 3))}},
			want:     "the value 5 of its option 0 is not supported",
		},
	} {
		_, _, err := importAsForeign(t, test.operator.file(t), nil)
		assert.ErrorContains(t, err, test.want)
		assert.ErrorIs(t, err, fault.ErrUnsupported)
	}
}

func TestAnotherToolsWeightsAreNotCopied(t *testing.T) {
	x, filter := inputFor(varied(f32, 1, 4, 4, 16)), varied(f32, 8, 3, 3, 16)
	strides := map[schema.Slot]int64{schema.Conv2DOptions.StrideH: 1, schema.Conv2DOptions.StrideW: 1}
	file := handMade{code: schema.CONV_2D, options: strides, inputs: []*ir.Value{x, constantOf(filter)}}.file(t)
	g, _, err := importAsForeign(t, file, nil)
	require.NoError(t, err)
	weights := g.Nodes[0].Inputs[layerWeights].Tensor().Bytes()
	assert.Equal(t, filter.data.Bytes(), weights)
	stored := bytes.Index(file, tensors.LittleEndian(f32, weights))
	isShared := &file[stored] == &weights[0]
	assert.Equal(t, !cpu.IsBigEndian, isShared, "only a big-endian machine needs a copy")
}

func TestEachTurnOfAnotherToolsLoopDrawsOtherNumbers(t *testing.T) {
	const turns = 2
	random := ops.Random{Seed: 1, Seed2: 2}
	// The state is a counter, the draw before the last, and the last.
	state := []feed{ints(i32, nil, 0), floats(tensor.Shape{1}, 0), floats(tensor.Shape{1}, 0)}
	condition := graphOf(func(b *build.Builder, in []*ir.Value) []*ir.Value {
		return single(b.With(ops.Less, in[0], turns))
	}, state...)
	body := graphOf(func(b *build.Builder, in []*ir.Value) []*ir.Value {
		return []*ir.Value{b.With(ops.Add, in[0], 1), in[2], b.One(random, b.Ints(1))}
	}, state...)
	loop := graphOf(func(b *build.Builder, in []*ir.Value) []*ir.Value {
		return b.Op(ops.While{Cond: condition, Body: body}, b.Scalar(i32, 0), in[0], in[0])[1:]
	}, state[1])

	g, _, err := importAsForeign(t, write(t, loop).file, nil)
	require.NoError(t, err)
	draws := evaluate(t, g, state[1:])
	first := evaluate(t, graphOf(withInts(random, []int{1})), nil)[0]
	assert.Equal(t, tensors.Floats(first), tensors.Floats(draws[0]))
	assert.NotEqual(t, tensors.Floats(first), tensors.Floats(draws[1]))
}

func TestFlexOpsGoToTheFrontendAndKeepItsWarnings(t *testing.T) {
	file := write(t, graphOf(eachElement(ops.Erf), varied(f32, 2))).file
	flex := func(b compose.Builder, op FlexOp) ([]compose.Result, []string, error) {
		assert.Equal(t, "Erf", op.Def.Op)
		assert.Equal(t, []ir.Type{{DType: f32, Shape: tensor.Shape{2}}}, op.Declared)
		return compose.Results(b.Unary(ops.Neg, op.Inputs[0].Must())), []string{"take care"}, nil
	}
	g, warnings, err := importAsForeign(t, file, flex)
	require.NoError(t, err)
	assert.Equal(t, "Neg", g.Nodes[0].Op.Name())
	assert.Equal(t, []string{"take care"}, warnings)
}

func TestABugWhileBuildingIsNotCalledDamage(t *testing.T) {
	file := write(t, graphOf(eachElement(ops.Erf), varied(f32, 2))).file
	buggy := func(_ compose.Builder, op FlexOp) ([]compose.Result, []string, error) {
		return op.Inputs[cap(op.Inputs)+1:], nil, nil
	}
	assert.Panics(t, func() { _, _, _ = importAsForeign(t, file, buggy) })
}

func TestAnyDamageToAnotherToolsModelIsAnErrorWithAKind(t *testing.T) {
	x := inputFor(varied(f32, 2, 3))
	axis := map[schema.Slot]int64{schema.ConcatenationOptions.Axis: 1}
	inputs := []*ir.Value{x, constantOf(varied(f32, 2, 1))}
	whole := handMade{code: schema.CONCATENATION, options: axis, inputs: inputs}.file(t)
	for at := range whole {
		_, _, err := importAsForeign(t, whole[:at], nil)
		require.ErrorIs(t, err, fault.ErrDamaged, "cut at byte %d", at)
		for _, flip := range []byte{1, 0x80} {
			damaged := bytes.Clone(whole)
			damaged[at] ^= flip
			g, _, err := importAsForeign(t, damaged, nil)
			if err == nil {
				require.NoError(t, g.Verify(), "byte %d", at)
			} else {
				require.Error(t, fault.KindOf(err), "byte %d: %v", at, err)
			}
		}
	}
}
