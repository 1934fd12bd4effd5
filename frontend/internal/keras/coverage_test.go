package keras

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// openCase reads the model of one of the cases that Keras made.
func openCase(t testing.TB, c testcase.Keras) *Model {
	open := OpenHDF5
	if path.Ext(c.FileName) == ".keras" {
		open = OpenZip
	}
	m, err := open(c.File, c.FileName)
	require.NoError(t, err, c.Name)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func TestEachLayerHasACase(t *testing.T) {
	covered := map[string]bool{}
	for _, c := range testcase.KerasCases(t) {
		if len(c.Expected) == 0 {
			continue
		}
		root := openCase(t, c).root
		covered[root.class] = true
		eachPart(root, "", map[*layer]bool{}, func(inner *layer, _ string) { covered[inner.class] = true })
	}
	var lacking []string
	for _, class := range slices.Sorted(maps.Keys(constructors)) {
		if !covered[class] && !slices.Contains(formerNames, class) {
			lacking = append(lacking, class)
		}
	}
	require.Empty(t, lacking, "add cases to tools/cases/keras_layers_*.py")
}

func TestEachLayerAndActivationOfKerasIsBuiltOrRefusedOnPurpose(t *testing.T) {
	listed, err := os.ReadFile(filepath.Join(testcase.Root(t), "testdata/keras/builtins.txt"))
	require.NoError(t, err)
	var lacking []string
	for name := range strings.FieldsSeq(string(listed)) {
		if constructors[name] == nil && activations[name] == nil {
			lacking = append(lacking, name)
		}
	}
	abstract := []string{"AbstractRNNCell", "Layer", "Wrapper"}
	foreignCode := []string{"FlaxLayer", "JaxLayer", "Lambda", "TFSMLayer", "TorchModuleWrapper"}
	unbuilt := []string{"DenseFeatures", "DynamicEmbedding", "DynamicLookup"}
	needsArguments := []string{"threshold"}
	require.ElementsMatch(t, slices.Concat(abstract, foreignCode, unbuilt, needsArguments), lacking)
}

// formerNames are those that only older versions of Keras write, for a layer that has a case under today's name.
var formerNames = []string{"Model", "SyncBatchNormalization", "GroupQueryAttention"}
