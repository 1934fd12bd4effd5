package tf2nnpkg_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// requireResults compiles a model, and runs it on the CPU.
func requireResults(t *testing.T, options tf2nnpkg.Options, c testcase.Case) *tf2nnpkg.Summary {
	options.Output = t.TempDir()
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	run(t, startSystem(t, infer.CPU), summary.Package, c)
	return summary
}

func refusalOf(t *testing.T, options tf2nnpkg.Options) error {
	options.Check = true
	_, err := tf2nnpkg.Compile(t.Context(), options)
	require.Error(t, err)
	return err
}

// endsOf spells the names of a package's inputs and outputs.
func endsOf(summary *tf2nnpkg.Summary) string {
	var names []string
	for _, input := range summary.Inputs {
		names = append(names, input.Name)
	}
	names = append(names, "->")
	for _, output := range summary.Outputs {
		names = append(names, output.Name)
	}
	return strings.Join(names, " ")
}

// between gives a case with other arrays.
func between(c testcase.Case, input, expected *tensor.Tensor) testcase.Case {
	c.Inputs = []*tensor.Tensor{input}
	c.Expected = []*tensor.Tensor{expected}
	return c
}

func TestSavedModelsThatAreStoredOrCalledUnusually(t *testing.T) {
	for name, ends := range map[string]string{
		"partitioned":       "x -> y",
		"sliced":            "x -> y",
		"saved_strings":     "x -> y",
		"keras3_in_module":  "x -> y",
		"only_signature":    "x -> y",
		"callable":          "x -> rows y",
		"sparse_input":      "x/indices x/values x/dense_shape -> y",
		"composite_outputs": "x -> r/flat_values r/row_splits_0 s/indices s/values s/dense_shape",
	} {
		t.Run(name, func(t *testing.T) {
			dir, c := testcase.Loading(t, name)
			summary := requireResults(t, tf2nnpkg.Options{Model: dir}, c)
			require.Equal(t, ends, endsOf(summary))
			require.Equal(t, name, filepath.Base(summary.Package))
		})
	}
}

func TestDamagedStringsOfACheckpointAreRefused(t *testing.T) {
	dir, _ := testcase.Loading(t, "saved_strings")
	shard := filepath.Join(dir, "variables/variables.data-00000-of-00001")
	changed := strings.Replace(string(fileOf(t, shard, "")), "longlong", "longlang", 1)
	require.NoError(t, os.WriteFile(shard, []byte(changed), 0o666))
	require.ErrorIs(t, refusalOf(t, tf2nnpkg.Options{Model: dir}), tf2nnpkg.ErrDamaged)
}

func TestASavedModelIsCutInsideItsFunctions(t *testing.T) {
	dir, c := testcase.Loading(t, "nested")
	x, y, product := c.Inputs[0], c.Expected[0], c.Expected[1]
	cut := func(input, output string) tf2nnpkg.Options {
		info := "input, " + input + ", TF_FLOAT, [2, 3]\noutput, " + output + ", TF_FLOAT, [2, 3]\n"
		return tf2nnpkg.Options{Model: dir, Info: testcase.WriteFile(t, "cut.info", []byte(info))}
	}
	requireResults(t, cut("x", "block/product:0"), between(c, x, product))
	requireResults(t, cut("block/product", "block/same@1"), between(c, product, c.Expected[3]))

	named := tf2nnpkg.Options{Model: dir, Inputs: []string{"block/product"}, Outputs: []string{"block/same@2"}}
	requireResults(t, named, between(c, product, c.Expected[2]))

	// The check of x lies before the cut, and goes with it.
	rest := cut("block/product", "y")
	rest.ResetState = true
	requireResults(t, rest, between(c, product, y))

	testcase.Advised(t, refusalOf(t, cut("x", "counted")), fault.ExposeState)
	require.ErrorContains(t, refusalOf(t, cut("x", "block/same")), `name one of these: "block/same@1", the Mul`)
	require.ErrorContains(t, refusalOf(t, cut("x", "while/step")), `lies inside node "while"`)
	require.ErrorContains(t, refusalOf(t, cut("x", "block/produkt")), `"block/product"`)
}

func TestAModelThatAugmentsIsToldToExportForInference(t *testing.T) {
	dir, _ := testcase.Loading(t, "augmenting")
	require.ErrorContains(t, refusalOf(t, tf2nnpkg.Options{Model: dir}), "calls the model with training=False")
	dir, c := testcase.Loading(t, "not_augmenting")
	require.Empty(t, requireResults(t, tf2nnpkg.Options{Model: dir}, c).Warnings)
}

func TestTensorFlowLiteFilesCompile(t *testing.T) {
	for _, name := range []string{"lite_cnn", "lite_decoder", "lite_lstm"} {
		dir, c := testcase.Export(t, name)
		requireResults(t, tf2nnpkg.Options{Model: dir + "/model.tflite"}, c)
	}
	dir, c := testcase.Loading(t, "lite_sparse")
	options := tf2nnpkg.Options{Model: testcase.WriteFile(t, "misnamed.pb", fileOf(t, dir, "model.tflite"))}
	requireResults(t, options, c)

	model, err := frontend.Open(frontend.Location{Path: options.Model, Formats: frontend.Source})
	require.NoError(t, err)
	defer model.Close()
	lines, err := frontend.Draft(t.Context(), model)
	require.NoError(t, err)
	options.Info = testcase.WriteFile(t, "draft.info", []byte(lines[0].Text+"\n"+lines[1].Text))
	requireResults(t, options, c)

	options.Signature = "predict"
	require.ErrorIs(t, refusalOf(t, options), tf2nnpkg.ErrOption)

	dir, c = testcase.Loading(t, "lite_quantised")
	requireResults(t, tf2nnpkg.Options{Model: dir + "/model.tflite"}, c)
}

func TestATensorFlowLiteFileIsCutAndReshaped(t *testing.T) {
	dir, c := testcase.Loading(t, "lite_sparse")
	first := tf2nnpkg.Options{Model: dir + "/model.tflite", Outputs: []string{"Reshape"}, Output: t.TempDir()}
	summary, err := tf2nnpkg.Compile(t.Context(), first)
	require.NoError(t, err)
	model, err := startSystem(t, infer.CPU).Open(t.Context(), summary.Package)
	require.NoError(t, err)
	defer model.Close()
	middle, err := model.Run(t.Context(), c.Inputs...)
	require.NoError(t, err)

	second := tf2nnpkg.Options{Model: first.Model, Inputs: first.Outputs}
	second.Shapes = map[string]tensor.Shape{"Reshape": {-1, 32}}
	summary = requireResults(t, second, between(c, middle[0], c.Expected[0]))
	require.EqualValues(t, []int{-1, 12}, summary.Outputs[0].Shape)
}

func TestTheStateOfATensorFlowLiteFile(t *testing.T) {
	dir, c := testcase.Loading(t, "lite_state")
	path, x := dir+"/model.tflite", c.Inputs[0]
	testcase.Advised(t, refusalOf(t, tf2nnpkg.Options{Model: path}), fault.ResetState)
	requireResults(t, tf2nnpkg.Options{Model: path, ResetState: true}, between(c, x, c.Expected[0]))

	summary, err := tf2nnpkg.Compile(t.Context(), tf2nnpkg.Options{Model: path, ExposeState: true, Output: t.TempDir()})
	require.NoError(t, err)
	require.Regexp(t, `^\S+ step total -> \S+ step_next total_next$`, endsOf(summary))
	model, err := startSystem(t, infer.CPU).Open(t.Context(), summary.Package)
	require.NoError(t, err)
	defer model.Close()
	state := c.Inputs[1:]
	for _, expected := range c.Expected {
		outputs, err := model.Run(t.Context(), x, state[0], state[1])
		require.NoError(t, err)
		between(c, x, expected).Check(t, outputs[:1], false)
		state = outputs[1:]
	}
}
