package keras

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// unpacked gives the files of a case's archive, for a test to edit.
func unpacked(t testing.TB, c testcase.Keras) fstest.MapFS {
	archive, err := zip.NewReader(bytes.NewReader(c.File), int64(len(c.File)))
	require.NoError(t, err)
	contents := fstest.MapFS{}
	for _, name := range []string{ConfigFile, WeightsFile, metadataFile} {
		data, err := fs.ReadFile(archive, name)
		require.NoError(t, err)
		contents[name] = &fstest.MapFile{Data: data}
	}
	return contents
}

// importWith imports a whole model, with another configuration.
func importWith(ctx context.Context, contents fstest.MapFS, config string) (*ir.Graph, error) {
	contents = maps.Clone(contents)
	contents[ConfigFile] = &fstest.MapFile{Data: []byte(config)}
	m, err := OpenArchive(contents, "model.keras")
	if err != nil {
		return nil, err
	}
	defer m.Close()
	names, outputs := m.Names()
	inputs, err := m.Inputs(names)
	if err != nil {
		return nil, err
	}
	return m.Import(ctx, Request{Inputs: inputs, Outputs: outputs, ResetState: true})
}

func TestEditedConfigurations(t *testing.T) {
	contents := unpacked(t, testcase.KerasNamed(t, "dense_keras3_zip"))
	config := string(contents[ConfigFile].Data)
	edited := func(old, edit string) string { return strings.Replace(config, old, edit, 1) }
	const opening = `{"class_name": "Sequential", "config": {"layers": [`
	deep := strings.Repeat(opening, limits.Nesting+1) + strings.Repeat("]}}", limits.Nesting+1)
	refusals := []struct {
		config, message string
		kind            error
	}{
		{edited(`"units": 8`, `"units": 8, "twist": NaN`), `(Dense): its argument "twist"`, fault.ErrUnsupported},
		{edited(`"units": 8`, `"units": 7`), "its kernel has the shape [4, 8]", fault.ErrUnsupported},
		{edited(`"units": 8`, `"units": "8"`), `its argument "units" is "8"`, fault.ErrDamaged},
		{edited(`"relu"`, `"mine"`), `its activation "mine"`, fault.ErrUnsupported},
		{config[:len(config)/2], "not valid JSON", fault.ErrDamaged},
		{deep, "layers within one another", fault.ErrLimit},
	}
	for _, refusal := range refusals {
		_, err := importWith(t.Context(), contents, refusal.config)
		require.ErrorContains(t, err, refusal.message)
		require.ErrorIs(t, err, refusal.kind)
	}
}

func TestDoubtfulArithmeticIsRefused(t *testing.T) {
	refusals := map[string]string{
		"stray_bias":   "(Conv1D): adding [3, 1] to [-1, 3, 3]",
		"stray_einsum": "(EinsumDense): adding [3, 1] to [-1, 3, 3]",
		"stray_addend": "(Add): adding [3, 1] to [-1, 3, 3]",
		"wide_number":  "a constant that does not fit uint8",
		"wide_array":   `a mix of uint8 and an array of "int32"`,
	}
	for name, message := range refusals {
		contents := unpacked(t, testcase.KerasNamed(t, name+"_keras3_zip"))
		_, err := importWith(t.Context(), contents, string(contents[ConfigFile].Data))
		require.ErrorContains(t, err, message)
		require.ErrorIs(t, err, fault.ErrUnsupported)
	}
}

func TestWhatKerasComputesOtherwiseIsRefused(t *testing.T) {
	refusals := map[string]string{
		"release_3_10_masked_values_keras3_zip": "save it again with Keras 3.12 or later",
		"ragged_output_keras2_zip":              "is ragged; if you trust the file",
		"ragged_backwards_keras2_zip":           "(GRU): a ragged input is not supported",
		"sparse_ids_keras2_h5":                  "(CategoryEncoding): a sparse input is not supported",
	}
	for name, message := range refusals {
		m := openCase(t, testcase.KerasNamed(t, name))
		names, outputs := m.Names()
		inputs, err := m.Inputs(names)
		require.NoError(t, err)
		_, err = m.Import(t.Context(), Request{Inputs: inputs, Outputs: outputs})
		require.ErrorContains(t, err, message)
		require.ErrorIs(t, err, fault.ErrUnsupported)
	}
}

func TestNodesBearThePathsOfTheirLayers(t *testing.T) {
	contents := unpacked(t, testcase.KerasNamed(t, "usual_cells_keras3_zip"))
	g, err := importWith(t.Context(), contents, string(contents[ConfigFile].Data))
	require.NoError(t, err)
	var recurrent []string
	for _, node := range g.Nodes {
		if _, isRecurrent := node.Op.(ops.Recurrent); isRecurrent {
			recurrent = append(recurrent, node.Sources...)
		}
	}
	require.Equal(t, []string{"lstm", "lstm_1", "bidirectional/forward_gru", "bidirectional/backward_gru"}, recurrent)
}

func TestAnArchiveThatUnpacksToTooMuchIsRefused(t *testing.T) {
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	_, err := writer.CreateRaw(&zip.FileHeader{Name: WeightsFile, Method: zip.Deflate, UncompressedSize64: 1 << 30})
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	_, err = OpenZip(file.Bytes(), "model.keras")
	require.ErrorIs(t, err, fault.ErrLimit)
}

// FuzzConfiguration reads any configuration against the weights of one of the cases.
func FuzzConfiguration(f *testing.F) {
	var archives []fstest.MapFS
	for _, c := range testcase.KerasCases(f) {
		if path.Ext(c.FileName) == ".keras" {
			contents := unpacked(f, c)
			f.Add(uint(len(archives)), string(contents[ConfigFile].Data))
			archives = append(archives, contents)
		}
	}
	f.Fuzz(func(t *testing.T, index uint, config string) {
		_, err := importWith(t.Context(), archives[index%uint(len(archives))], config)
		if err != nil {
			require.Error(t, fault.KindOf(err), "an error has no kind: %v", err)
		}
	})
}
