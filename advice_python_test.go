package tf2nnpkg_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// The advice here is a step in Python, which tools/cases/advice.py has taken.

// followAdvice holds a case's mended model against TensorFlow. It enters the case's folder,
// and gives the error of the model as it was.
func followAdvice(t *testing.T, name string) error {
	dir, c := tc.Mended(t, name)
	t.Chdir(dir)
	model := func(stem string) tf2nnpkg.Options {
		paths, err := filepath.Glob(stem + "*")
		require.NoError(t, err)
		require.Len(t, paths, 1)
		return tf2nnpkg.Options{Model: paths[0]}
	}
	require.Empty(t, requireResults(t, model("mended"), c).Warnings)
	refused := model("refused")
	if refused.Model == "refused.pb" { // a frozen graph has no signature
		refused.Inputs = []string{"x"}
		refused.Outputs = []string{"y"}
	}
	return refusalOf(t, refused)
}

func TestTheLineThatExportsAKerasFileWorks(t *testing.T) {
	for _, name := range []string{"lambda_in_h5", "own_layer", "integer_lookup", "idle_augmentation", "ragged_output"} {
		for _, version := range []string{"_keras2", "_keras3"} {
			t.Run(name+version, func(t *testing.T) {
				err := followAdvice(t, name+version)
				_, line, _ := strings.Cut(err.Error(), ": import ")
				require.Equal(t, string(contentsOf(t, "line.txt")), "import "+line)
			})
		}
	}
}

func TestTheAdviceToSaveAModelAgainWorks(t *testing.T) {
	for name, advice := range map[string]string{
		"live_augmentation_keras2": "export a function that calls the model with training=False",
		"live_augmentation_keras3": "export a function that calls the model with training=False",
		"called_for_training":      "remove that argument, and save the model again",
		"only_weights":             "load these weights, and save it whole",
		"only_a_layer":             "put the layer in a keras.Sequential",
		"not_adapted":              "call its adapt method",
		"vocabulary_in_a_file":     "pass the list of tokens as its argument vocabulary",
		"feature_space":            "keras.Model(space.get_inputs(), space.get_encoded_features())",
		"no_function":              "tf.saved_model.save(model, folder, signatures=function)",
		"several_traces":           "tf.saved_model.save(model, folder, signatures=function)",
		"table_from_a_dataset":     "of its export() to a KeyValueTensorInitializer",
		"frozen_mutable_table":     "does not keep the entries of one; export a SavedModel",
		"frozen_text_file":         "export a SavedModel, which keeps the file in its folder assets",
		"keys_that_are_vectors":    "export the model with a table of scalar keys",
	} {
		t.Run(name, func(t *testing.T) { require.ErrorContains(t, followAdvice(t, name), advice) })
	}
}
