package tf2nnpkg_test

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func digitsArray(t *testing.T, name string) *tensor.Tensor {
	array, err := npy.ReadFile("testdata/digits/" + name)
	require.NoError(t, err)
	return array
}

// sevens gives the digit of testdata, moved about and with noise.
func sevens(t *testing.T, seed uint64, rows int) []*tensor.Tensor {
	const side, furthest = 28, 3
	random := rand.New(rand.NewPCG(seed, 0))
	seven := tensors.Floats(digitsArray(t, "input_0.npy"))
	var pixels []float64
	for range rows {
		shift := len(seven) + (random.IntN(2*furthest)-furthest)*side + random.IntN(2*furthest) - furthest
		for i := range seven {
			pixels = append(pixels, seven[(i+shift)%len(seven)]+0.1*random.Float64())
		}
	}
	return []*tensor.Tensor{tensors.FromFloats(tensor.Float32, tensor.Shape{rows, side, side, 1}, pixels...)}
}

func quantizeDigits(t *testing.T, options tf2nnpkg.Options) (fs.FS, *tf2nnpkg.Summary) {
	options.GraphDef, options.Info = "digits.pb", "digits.info"
	pkg, summary, err := tf2nnpkg.CompileFS(t.Context(), os.DirFS("testdata/digits"), options)
	require.NoError(t, err)
	return pkg, summary
}

func sessionOf(t *testing.T, pkg fs.FS) *infer.Session {
	model, err := startSystem(t, infer.Emulator).OpenFS(t.Context(), pkg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	session, err := model.NewSession()
	require.NoError(t, err)
	return session
}

func resultOf(t *testing.T, pkg fs.FS, inputs ...*tensor.Tensor) *tensor.Tensor {
	outputs, err := sessionOf(t, pkg).Run(t.Context(), inputs...)
	require.NoError(t, err)
	return outputs[0]
}

// productsOf gives the arithmetic of each product of a package, as it is read back.
func productsOf(t *testing.T, pkg fs.FS) (arithmetic []string) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, pkg))
	placed, err := frontend.Load(t.Context(), frontend.Location{Path: dir, Formats: frontend.Package})
	require.NoError(t, err)
	defer placed.Close()
	ops.Walk(placed.Graph, func(node *ir.Node) {
		if ops.MACs(node) > 0 {
			arithmetic = append(arithmetic, quantize.Arithmetic(node, placed.Target))
		}
	})
	return arithmetic
}

const (
	inFloat32 = "float32"
	inInt8    = "int8"
	stored    = "float32, int8 weights"
)

func TestQuantizingATrainedModel(t *testing.T) {
	const onNNPA = "dlfloat16, int8 weights"
	calibration := on(sevens(t, 1, 8))
	calibration.MinAgreement = new(0.0)
	oneRow := map[string]tensor.Shape{"image": {1, 28, 28, 1}}
	_, plain := quantizeDigits(t, tf2nnpkg.Options{Shapes: oneRow})
	for name, test := range map[string]struct {
		options  tf2nnpkg.Options
		products []string
		size     float64
	}{
		"weights": {
			tf2nnpkg.Options{Target: tf2nnpkg.CPU, Quantize: tf2nnpkg.QuantizeWeights},
			[]string{inFloat32, inFloat32, stored, stored, stored}, 0.32,
		},
		"int8": {
			tf2nnpkg.Options{Target: tf2nnpkg.CPU, Quantize: tf2nnpkg.QuantizeInt8, Calibrate: calibration},
			[]string{inInt8, inInt8, inInt8, inInt8, stored}, 0.38,
		},
		"a named node": {
			tf2nnpkg.Options{
				Target: tf2nnpkg.CPU, Quantize: tf2nnpkg.QuantizeInt8, Calibrate: calibration,
				KeepOnCPU: regexp.MustCompile("wide"),
			},
			[]string{inInt8, inInt8, inFloat32, inInt8, stored}, 0.7,
		},
		"z16": {
			tf2nnpkg.Options{PlaceAll: true, Quantize: tf2nnpkg.QuantizeInt8, Calibrate: calibration},
			[]string{"dlfloat16", "dlfloat16", onNNPA, onNNPA, onNNPA}, 0.35,
		},
		"convolutions on a z17": {
			tf2nnpkg.Options{Target: "z17", PlaceAll: true, Quantize: tf2nnpkg.QuantizeInt8, Calibrate: calibration},
			[]string{"dlfloat16", "dlfloat16", onNNPA, onNNPA, onNNPA}, 0.35,
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.options.Shapes = oneRow
			pkg, summary := quantizeDigits(t, test.options)
			require.Equal(t, test.products, productsOf(t, pkg))
			require.Less(t, float64(summary.Bytes), test.size*float64(plain.Bytes))
			require.Equal(t, plain.Inputs, summary.Inputs)
			require.Equal(t, plain.Outputs, summary.Outputs)
			require.Empty(t, summary.OpsBeyondONE)
			require.Equal(t, test.options.Quantize, summary.Provenance.Options["quantize"])
			got := resultOf(t, pkg, digitsArray(t, "input_0.npy"))
			require.Less(t, accuracy.Compare(got, digitsArray(t, "expected_0.npy")).Error, 1e-2)
		})
	}
}

func TestQuantizingMeetsItsBounds(t *testing.T) {
	seen, unseen := sevens(t, 1, 8), sevens(t, 2, 8)
	plain, _ := quantizeDigits(t, tf2nnpkg.Options{Target: tf2nnpkg.CPU})
	for _, mode := range []tf2nnpkg.QuantizeMode{tf2nnpkg.QuantizeWeights, tf2nnpkg.QuantizeInt8} {
		options := tf2nnpkg.Options{Target: tf2nnpkg.CPU, Quantize: mode, Calibrate: on(seen)}
		options.Calibrate.MinAgreement = new(0.0)
		loose, summary := quantizeDigits(t, options)
		require.Equal(t, 5e-2, summary.Calibration.MaxError)
		require.Empty(t, summary.Calibration.KeptInFloat32)
		measured := accuracy.CompareAtAnyScale(resultOf(t, loose, seen...), resultOf(t, plain, seen...)).Error
		require.InEpsilon(t, measured, summary.Calibration.Error, 0.05, "what was measured is what was written")

		options.Calibrate.MaxError = &measured
		tight, summary := quantizeDigits(t, options)
		require.NotEmpty(t, summary.Calibration.KeptInFloat32)
		require.Positive(t, summary.Quantization.Int8Ops+summary.Quantization.WeightOps)
		require.Less(t, summary.Calibration.Error, measured)
		require.Less(t, accuracy.Compare(resultOf(t, tight, unseen...), resultOf(t, plain, unseen...)).Error, 5e-2)
	}
}

func TestComparingAQuantizedPackage(t *testing.T) {
	rows := sevens(t, 1, 2)
	options := tf2nnpkg.Options{Target: tf2nnpkg.CPU, Quantize: tf2nnpkg.QuantizeInt8, Calibrate: on(rows)}
	options.Calibrate.MaxError, options.Calibrate.MinAgreement = new(1.0), new(0.0)
	pkg, _ := quantizeDigits(t, options)
	comparison, err := sessionOf(t, pkg).Compare(t.Context(), rows...)
	require.NoError(t, err)
	require.True(t, comparison.Quantized)
	require.Equal(t, 2, comparison.Rows)
	require.Positive(t, comparison.Error)
	require.Len(t, comparison.Layers, 6) // the input's conversion, four products and a pool
	for _, layer := range comparison.Layers {
		require.Equal(t, inInt8, layer.Arithmetic)
		require.Greater(t, layer.Error, 1e-4)
		require.Less(t, layer.Error, 5e-2)
	}
}

func TestAQuantizedTensorIsShownAsItsSourceHasIt(t *testing.T) {
	rows := sevens(t, 1, 1)
	shown := func(options tf2nnpkg.Options) (held *tensor.Tensor) {
		options.Target = tf2nnpkg.CPU
		pkg, _ := quantizeDigits(t, options)
		require.NoError(t, sessionOf(t, pkg).WatchTensors(t.Context(), func(result infer.Result) error {
			if slices.Contains(result.Names, "digits/re_lu/Relu") {
				held = tensors.Clone(result.Tensor)
			}
			return nil
		}, rows...))
		return held
	}
	got := shown(tf2nnpkg.Options{Quantize: tf2nnpkg.QuantizeInt8, Calibrate: on(rows)})
	relative := accuracy.Compare(got, shown(tf2nnpkg.Options{})).Error
	require.Positive(t, relative)
	require.Less(t, relative, 5e-2)
}

func TestTheRangesOfFakeQuantNeedNoData(t *testing.T) {
	fake := func(name, x, low, high string) string {
		return tc.Node(name, "FakeQuantWithMinMaxArgs", []string{x},
			tc.Attr("min", "f: "+low), tc.Attr("max", "f: "+high))
	}
	product := tc.Const("w", "FLOAT", "float_val: [0.5, -0.25, 1, 0.75]", 2, 2) + tc.Op("sum", "MatMul", "levels", "w")
	compile := func(nodes string) (fs.FS, *tf2nnpkg.Summary, error) {
		files := fstest.MapFS{
			"m.pbtxt": {Data: []byte(tc.Placeholder("x", "FLOAT") + nodes + product)},
			"m.info":  {Data: []byte("input, x, TF_FLOAT, [1, 2]\noutput, y, TF_FLOAT, [1, 2]\n")},
		}
		return tf2nnpkg.CompileFS(t.Context(), files, tf2nnpkg.Options{
			GraphDef: "m.pbtxt", Info: "m.info", Target: tf2nnpkg.CPU, Quantize: tf2nnpkg.QuantizeInt8,
		})
	}
	// The steps are 0.125 and 0.5. So x becomes [1, 3.125], the sums [3.625, 2.09375], and y [3.5, 2].
	pkg, summary, err := compile(fake("levels", "x", "0", "31.875") + fake("y", "sum", "-64", "63.5"))
	require.NoError(t, err)
	require.Equal(t, 3, summary.Ops)
	require.Equal(t, []string{inInt8}, productsOf(t, pkg))
	got := resultOf(t, pkg, tensors.FromFloats(tensor.Float32, tensor.Shape{1, 2}, 1.05, 3.1))
	require.Equal(t, []float32{3.5, 2}, tensors.F32(got))

	_, summary, err = compile(tc.Op("levels", "Identity", "x") + fake("y", "sum", "-64", "63.5"))
	require.NoError(t, err)
	require.Contains(t, summary.Warnings[0], `node "sum" (Dense) computes in floats`)

	_, _, err = compile(tc.Op("levels", "Identity", "x") + tc.Op("y", "Identity", "sum"))
	require.ErrorIs(t, err, tf2nnpkg.ErrOption)
	require.Contains(t, fault.AdviceOf(err), fault.Calibrate.To("FILE"))
}

func TestAnUnknownWayToQuantizeIsRefused(t *testing.T) {
	_, _, err := tf2nnpkg.CompileToFS(t.Context(), tf2nnpkg.Options{Model: "absent", Quantize: "int4"})
	require.ErrorIs(t, err, tf2nnpkg.ErrOption)
	require.ErrorContains(t, err, `"int4"`)
}

func TestInputsThatInt8WouldHideAreRefusedOrWarnedOf(t *testing.T) {
	rows := tf2nnpkg.CalibrationOptions{Batches: [][]*tensor.Tensor{{digitsArray(t, "input_0.npy")}}}
	packages := map[string]fs.FS{}
	for _, mode := range []string{tf2nnpkg.QuantizeWeights, tf2nnpkg.QuantizeInt8} {
		packages[mode], _ = quantizeDigits(t, tf2nnpkg.Options{Target: tf2nnpkg.CPU, Quantize: mode, Calibrate: rows})
	}
	run := func(mode string, pixel float64) (warnings []string, err error) {
		model, err := startSystem(t, infer.CPU).OpenFS(t.Context(), packages[mode])
		require.NoError(t, err)
		defer model.Close()
		before := len(model.Warnings())
		image := tensors.Clone(digitsArray(t, "input_0.npy"))
		tensors.F32(image)[100] = float32(pixel)
		_, err = model.Run(t.Context(), image)
		return model.Warnings()[before:], err
	}
	warningsFor := func(mode string, pixel float64) []string {
		warnings, err := run(mode, pixel)
		require.NoError(t, err)
		return warnings
	}
	require.Empty(t, warningsFor(tf2nnpkg.QuantizeInt8, 1.2)) // the image's own pixels reach 1.09
	require.Empty(t, warningsFor(tf2nnpkg.QuantizeWeights, 2))
	warnings := warningsFor(tf2nnpkg.QuantizeInt8, 2)
	require.Len(t, warnings, 1)
	require.Contains(t, warnings[0], `input "image" has the value 2, far outside`)

	for _, pixel := range []float64{math.NaN(), math.Inf(-1)} {
		_, err := run(tf2nnpkg.QuantizeInt8, pixel)
		require.ErrorIs(t, err, infer.ErrInput)
		require.ErrorContains(t, err, `input "image" has a NaN or an infinity`)
		require.Empty(t, warningsFor(tf2nnpkg.QuantizeWeights, pixel))
	}
}

func TestAQuantizedPackagesTestAllowsForItsSteps(t *testing.T) {
	seven := digitsArray(t, "input_0.npy")
	exact, _ := quantizeDigits(t, tf2nnpkg.Options{Target: tf2nnpkg.CPU})
	compile := func(mode string, offBy float32) error {
		want := tensors.Clone(resultOf(t, exact, seven))
		tensors.F32(want)[0] += offBy
		_, err := tf2nnpkg.Compile(t.Context(), tf2nnpkg.Options{
			GraphDef:  "testdata/digits/digits.pb",
			Info:      "testdata/digits/digits.info",
			Output:    t.TempDir(),
			Target:    tf2nnpkg.CPU,
			Quantize:  mode,
			Calibrate: tf2nnpkg.CalibrationOptions{Batches: [][]*tensor.Tensor{{seven}}},
			Test: tf2nnpkg.TestOptions{
				Inputs:   []string{"testdata/digits/input_0.npy"},
				Expected: []string{tc.WriteFile(t, "want.npy", npy.Encode(want))},
			},
		})
		return err
	}
	require.NoError(t, compile(tf2nnpkg.QuantizeInt8, 0.01))
	require.ErrorIs(t, compile(tf2nnpkg.QuantizeInt8, 0.1), tf2nnpkg.ErrTestFailed)
	require.ErrorContains(t, compile(tf2nnpkg.QuantizeWeights, 0.01), "leave out the expected results")
}
