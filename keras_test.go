package tf2nnpkg_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func compileKeras(t *testing.T, c testcase.Keras, options tf2nnpkg.Options) (*tf2nnpkg.Summary, error) {
	options.Model = c.Path(t)
	options.Output = t.TempDir()
	return tf2nnpkg.Compile(t.Context(), options)
}

func TestKerasCasesOnCPU(t *testing.T) {
	system := startSystem(t, infer.CPU)
	for _, c := range testcase.KerasCases(t) {
		if len(c.Expected) == 0 {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			summary, err := compileKeras(t, c, tf2nnpkg.Options{ResetState: true})
			require.NoError(t, err)
			_, report := run(t, system, summary.Package, c.Case)
			require.Zero(t, report.Instructions)
		})
	}
}

func TestKerasProductsRunOnNNPA(t *testing.T) {
	system := startSystem(t, infer.Emulator)
	for _, name := range []string{"dense_keras3_zip", "usual_cells_keras2_h5", "usual_cells_keras3_zip"} {
		c := testcase.KerasNamed(t, name)
		summary, err := compileKeras(t, c, tf2nnpkg.Options{PlaceAll: true})
		require.NoError(t, err)
		_, report := run(t, system, summary.Package, c.Case)
		require.Positive(t, report.NNPAMACs, name)
		require.Zero(t, report.CPUMACs, name)
	}
}

func TestKerasRefusesPythonByName(t *testing.T) {
	refusals := map[string][]string{
		"lambda_keras2_h5":     {`layer "squash" (Lambda)`, "tf_keras.models.load_model"},
		"lambda_keras3_zip":    {`layer "squash" (Lambda)`, " keras.models.load_model"},
		"own_dense_keras3_zip": {`layer "mine" (Dense)`, "custom_objects"},
	}
	for name, words := range refusals {
		_, err := compileKeras(t, testcase.KerasNamed(t, name), tf2nnpkg.Options{})
		require.ErrorIs(t, err, tf2nnpkg.ErrUnsupported)
		for _, word := range words {
			require.ErrorContains(t, err, word)
		}
	}
	cut := tf2nnpkg.Options{Outputs: []string{"before"}}
	_, err := compileKeras(t, testcase.KerasNamed(t, "lambda_keras3_zip"), cut)
	require.NoError(t, err, "the part before a Lambda needs no Python")
}

func TestKerasStateNeedsAChoice(t *testing.T) {
	c := testcase.KerasNamed(t, "stateful_keras3_zip")
	_, err := compileKeras(t, c, tf2nnpkg.Options{})
	testcase.Advised(t, err, fault.ExposeState)

	summary, err := compileKeras(t, c, tf2nnpkg.Options{ExposeState: true})
	require.NoError(t, err)
	model, err := startSystem(t, infer.CPU).Open(t.Context(), summary.Package)
	require.NoError(t, err)
	defer model.Close()
	session, err := model.NewSession()
	require.NoError(t, err)
	zeros := tensors.Zeros(c.Expected[0].DType(), c.Expected[0].Shape())
	outputs, err := session.Run(t.Context(), c.Inputs[0], zeros, zeros)
	require.NoError(t, err)
	require.Len(t, outputs, 3)
	c.Check(t, outputs[:1], false)
	c.Check(t, outputs[1:2], false) // an LSTM's first state is its result
}
