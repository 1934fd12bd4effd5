package tf2nnpkg_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The models here are those of tools/cases/signatures.py.

func compileSignatures(t *testing.T, model string, keys ...string) *tf2nnpkg.Summary {
	options := tf2nnpkg.Options{Model: model, Signatures: keys, Output: t.TempDir(), PlaceAll: true}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	return summary
}

func openSignature(t *testing.T, system *infer.System, dir, key string) *infer.Model {
	first, err := system.Open(t.Context(), dir)
	require.NoError(t, err)
	model, err := first.OpenSignature(key)
	require.NoError(t, err)
	require.NoError(t, first.Close())
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	require.Equal(t, key, model.Signature())
	return model
}

// checkSignature holds a run against TensorFlow's, and reports whether NNPA took part.
func checkSignature(t *testing.T, model *infer.Model, c testcase.Case) (onNNPA bool) {
	session, err := model.NewSession()
	require.NoError(t, err)
	inputs := c.Inputs
	if model.Inputs()[0].DType != inputs[0].DType() { // a TensorFlow Lite file has its own order
		inputs = []*tensor.Tensor{inputs[1], inputs[0]}
	}
	outputs, err := session.Run(t.Context(), inputs...)
	require.NoError(t, err)
	onNNPA = session.Report().Instructions > 0
	c.Check(t, outputs, onNNPA)
	return onNNPA
}

func TestSignaturesShareTheirWeightsAndMatchTensorFlow(t *testing.T) {
	const matrixBytes = 1024 * 32 * 4
	for _, path := range []string{"translator/", "translator/model.tflite", "autoencoder/"} {
		name, file := filepath.Split(path)
		dir, caseOf := testcase.Signatures(t, filepath.Clean(name))
		source := filepath.Join(dir, file)
		larger := max(compileSignatures(t, source, "encode").Bytes, compileSignatures(t, source, "decode").Bytes)
		for _, keys := range [][]string{{"encode", "decode"}, {"decode", "encode"}} {
			summary := compileSignatures(t, source, keys...)
			require.LessOrEqual(t, float64(summary.Bytes), 1.1*float64(larger), path)
			if file == "" { // TensorFlow Lite's converter has folded a scale into a second matrix
				require.Less(t, summary.Bytes, int64(matrixBytes*3/2), "%s has its matrix twice", path)
			}
			for _, device := range []infer.Device{infer.CPU, infer.Emulator} {
				t.Run(filepath.Join(path, keys[0], string(device)), func(t *testing.T) {
					system := startSystem(t, device)
					for _, key := range keys {
						model := openSignature(t, system, summary.Package, key)
						require.Equal(t, keys, model.Signatures())
						require.Equal(t, device == infer.Emulator, checkSignature(t, model, caseOf(key)))
					}
				})
			}
		}
	}
}

func TestAllSignaturesKeepTheirLoopsAndChecks(t *testing.T) {
	dir, caseOf := testcase.Signatures(t, "autoencoder")
	options := tf2nnpkg.Options{Model: dir, AllSignatures: true, Output: t.TempDir()}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	system := startSystem(t, infer.CPU)
	run(t, system, summary.Package, caseOf("serving_default"))
	checkSignature(t, openSignature(t, system, summary.Package, "encode"), caseOf("encode"))

	// Here the check follows an operator that transposes the encoder's weights.
	decoder := openSignature(t, system, compileSignatures(t, dir, "encode", "decode").Package, "decode")
	code := make([]float32, 32)
	code[3] = 200
	x, err := tensor.New(code, 1, 32)
	require.NoError(t, err)
	_, err = decoder.Run(t.Context(), x)
	require.ErrorContains(t, err, "the code is too large")
	_, err = decoder.OpenSignature("encoder")
	require.ErrorIs(t, err, infer.ErrOption)
	require.ErrorContains(t, err, `choose one of ["encode" "decode"]`)
}

func TestSignaturesPrepareTheirWeightsOnce(t *testing.T) {
	const matrixBytes = 1024 * 32 * 4
	dir, caseOf := testcase.Signatures(t, "autoencoder")
	pkg := compileSignatures(t, dir, "serving_default", "encode").Package
	system := startSystem(t, infer.CPU)
	checkSignature(t, openSignature(t, system, pkg, "serving_default"), caseOf("serving_default"))
	before := system.Stats().CacheBytes
	require.Greater(t, before, int64(matrixBytes))
	checkSignature(t, openSignature(t, system, pkg, "encode"), caseOf("encode"))
	require.Less(t, system.Stats().CacheBytes-before, int64(matrixBytes/2))
	require.Equal(t, 1, system.Stats().Packages)
}

func TestOptionsGoToTheirSignatures(t *testing.T) {
	dir, _ := testcase.Signatures(t, "translator")
	options := tf2nnpkg.Options{Model: dir, Signatures: []string{"encode", "decode"}, Check: true}
	options.Shapes = map[string]tensor.Shape{"words": {2, 5}, "encode:words": {3, 5}, "memory:0": {2, 32}}
	options.Calibrate.Files = []string{
		"decode:" + dir + "/decode/input_0.npy",
		"decode:words=" + dir + "/decode/input_1.npy",
	}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	encoder, decoder := summary.Signatures[0], summary.Signatures[1]
	require.Equal(t, tensor.Shape{3, 32}, encoder.Outputs[0].Shape)
	require.Equal(t, tensor.Shape{2, 1024}, decoder.Outputs[0].Shape)
	require.Equal(t, encoder.Inputs, summary.Inputs)
	require.Nil(t, encoder.Calibration)
	require.EqualValues(t, 2, decoder.Calibration.Rows)

	options.Signatures = []string{"decode", "encode"}
	options.Calibrate.Std = []float64{2}
	summary, err = tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	require.EqualValues(t, 2, summary.Calibration.Rows)
}

func TestWhatSeveralSignaturesRefuse(t *testing.T) {
	dir, _ := testcase.Signatures(t, "translator")
	for message, change := range map[string]func(*tf2nnpkg.Options){
		"is given twice":            func(o *tf2nnpkg.Options) { o.Signatures[1] = "encode" },
		`has no signature "decod"`:  func(o *tf2nnpkg.Options) { o.Signatures[1] = "decod" },
		"some are named too":        func(o *tf2nnpkg.Options) { o.AllSignatures = true },
		"give no .info file":        func(o *tf2nnpkg.Options) { o.Info = "model.info" },
		"which signature it is for": func(o *tf2nnpkg.Options) { o.Calibrate.Files = []string{"rows.npy"} },
		`"word", which is not an input`: func(o *tf2nnpkg.Options) {
			o.Shapes = map[string]tensor.Shape{"word": {1, 5}}
		},
		`signature "decode": ` + tf2nnpkg.ErrNNPAShare.Error(): func(o *tf2nnpkg.Options) {
			o.PlaceAll = true
			o.KeepOnCPU = regexp.MustCompile("MatMul_1")
			o.MinNNPAShare = 0.9
		},
	} {
		options := tf2nnpkg.Options{Model: dir, Signatures: []string{"encode", "decode"}, Check: true}
		change(&options)
		_, err := tf2nnpkg.Compile(t.Context(), options)
		require.ErrorContains(t, err, message)
	}
}

func TestSignaturesThatShareAStateAreRefused(t *testing.T) {
	dir, caseOf := testcase.Signatures(t, "setting")
	system := startSystem(t, infer.CPU)
	for _, source := range []string{dir, filepath.Join(dir, "model.tflite")} {
		options := tf2nnpkg.Options{Model: source, AllSignatures: true, Output: t.TempDir()}
		_, err := tf2nnpkg.Compile(t.Context(), options)
		require.ErrorContains(t, err, `the signature "store" changes "factor", which "scale" reads`)
		testcase.Advised(t, err, fault.ResetState)

		options.ResetState = true
		summary, err := tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
		for _, key := range []string{"store", "scale", "negate"} {
			checkSignature(t, openSignature(t, system, summary.Package, key), caseOf(key))
		}
		compileSignatures(t, source, "scale", "negate")
		compileSignatures(t, source, "store", "negate")
	}
}

func TestALiteFileWhoseSignaturesHaveVariablesAsksForOne(t *testing.T) {
	dir, caseOf := testcase.Signatures(t, "setting")
	options := tf2nnpkg.Options{Model: filepath.Join(dir, "model.tflite")}
	_, loadErr := startSystem(t, infer.CPU).Open(t.Context(), options.Model)
	for _, err := range []error{refusalOf(t, options), loadErr} {
		require.ErrorContains(t, err, `such as its first, "negate"`)
		testcase.Advised(t, err, fault.Signature)
	}
	for _, key := range []string{"negate", "scale"} {
		options.Signature = key
		requireResults(t, options, caseOf(key))
	}
}

func TestAFunctionThatChangesASignaturesStateIsRefused(t *testing.T) {
	dir, _ := testcase.Signatures(t, "setting")
	options := tf2nnpkg.Options{Model: dir, Signatures: []string{"scale", "store_function"}, Check: true}
	_, err := tf2nnpkg.Compile(t.Context(), options)
	require.ErrorContains(t, err, `"store_function" changes "factor"`)
}

func TestOneSignatureHasNoKey(t *testing.T) {
	dir, _ := testcase.Signatures(t, "setting")
	summary := compileSignatures(t, dir, "scale")
	require.Empty(t, summary.Signatures)
	data, err := os.ReadFile(filepath.Join(summary.Package, "setting.circle"))
	require.NoError(t, err)
	require.NotContains(t, string(data), `"signatures"`, "earlier releases would refuse it")
}

func TestEarlierPackagesKeepTheirSignatures(t *testing.T) {
	_, caseOf := testcase.Signatures(t, "autoencoder")
	system := startSystem(t, infer.Emulator)
	for _, key := range []string{"encode", "decode"} {
		model := openSignature(t, system, "testdata/packages/v2-signatures/autoencoder.zip", key)
		require.True(t, checkSignature(t, model, caseOf(key)))
	}
}

func TestEarlierPackagesKeepTheirStringsAndTables(t *testing.T) {
	_, c := testcase.Tables(t, "assets")
	run(t, startSystem(t, infer.CPU), "testdata/packages/v2-tables/assets", c)
}
