package tf2nnpkg_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func contentsOf(t *testing.T, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

func sha256Of(t *testing.T, path ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(contentsOf(t, path...)))
}

// provenanceOf compiles a model, and reads the provenance back from the package.
func provenanceOf(t *testing.T, options tf2nnpkg.Options) *tf2nnpkg.Provenance {
	options.Output, options.Name, options.Digest = t.TempDir(), "m", true
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	system, err := infer.NewSystem(infer.Config{Device: infer.CPU})
	require.NoError(t, err)
	defer func() { require.NoError(t, system.Shutdown(t.Context())) }()
	model, err := system.Open(t.Context(), summary.Package)
	require.NoError(t, err)
	require.Equal(t, sha256Of(t, summary.Package, "m.circle"), model.SHA256())
	require.Equal(t, summary.SHA256, model.SHA256())
	require.Equal(t, summary.Provenance.Sources, model.Provenance().Sources)
	return model.Provenance()
}

func TestProvenanceHasEachFileThatWasRead(t *testing.T) {
	for _, path := range []string{"testdata/models/fraud.keras", "testdata/models/risk.tflite"} {
		want := []tf2nnpkg.Source{{Role: "model", SHA256: sha256Of(t, path)}}
		require.Equal(t, want, provenanceOf(t, tf2nnpkg.Options{Model: path}).Sources)
	}

	folder, _ := tc.Tables(t, "assets")
	sources := provenanceOf(t, tf2nnpkg.Options{Model: folder}).Sources
	for _, name := range []string{"saved_model.pb", "assets/words.txt"} {
		require.Contains(t, sources, tf2nnpkg.Source{Role: "model", File: name, SHA256: sha256Of(t, folder, name)})
	}

	const churn = "testdata/models/churn"
	var want []tf2nnpkg.Source
	for _, name := range []string{
		"saved_model.pb", "variables/variables.data-00000-of-00001", "variables/variables.index",
	} {
		want = append(want, tf2nnpkg.Source{Role: "model", File: name, SHA256: sha256Of(t, churn, name)})
	}
	require.Equal(t, want, provenanceOf(t, tf2nnpkg.Options{Model: churn}).Sources)
}

func TestProvenanceHasTheCalibrationAndTheOptions(t *testing.T) {
	c := tc.Digits(t)
	graph, info := c.Files(t)
	rows := tc.WriteFile(t, "rows.npy", npy.Encode(c.Inputs[0]))
	options := tf2nnpkg.Options{Model: graph, Info: info, Target: tf2nnpkg.Z17}
	options.KeepOnCPU = regexp.MustCompile("Softmax")
	options.Calibrate = tf2nnpkg.CalibrationOptions{Files: []string{rows}, MaxError: new(0.5)}
	got := provenanceOf(t, options)
	require.Equal(t, []tf2nnpkg.Source{
		{Role: "model", SHA256: sha256Of(t, graph)},
		{Role: "info", SHA256: sha256Of(t, info)},
		{Role: "calibration", SHA256: sha256Of(t, rows)},
	}, got.Sources)
	require.Equal(t, map[string]any{"target": "z17", "keep_on_cpu": []any{"Softmax"}, "max_error": 0.5}, got.Options)
	require.NotEmpty(t, got.Compiler)

	const count = 17
	lines := ""
	options.Calibrate.Files = nil
	for range count {
		options.Calibrate.Files = append(options.Calibrate.Files, rows)
		lines += sha256Of(t, rows) + "\n"
	}
	want := tf2nnpkg.Source{Role: "calibration", Count: count, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(lines)))}
	require.Equal(t, []tf2nnpkg.Source{want}, provenanceOf(t, options).Sources[2:])
}

func circleBytes(t *testing.T, options tf2nnpkg.Options) []byte {
	options.Name = "m"
	pkg, _, err := tf2nnpkg.CompileToFS(t.Context(), options)
	require.NoError(t, err)
	data, err := fs.ReadFile(pkg, "m.circle")
	require.NoError(t, err)
	return data
}

func TestCallsThatMeanTheSameGiveTheSameBytes(t *testing.T) {
	c := tc.Digits(t)
	graph, info := c.Files(t)
	first, second := regexp.MustCompile("Softmax"), regexp.MustCompile("MatMul")
	require.Equal(t, circleBytes(t, tf2nnpkg.Options{
		GraphDef:  graph,
		Info:      info,
		Shapes:    map[string]tensor.Shape{"image": {2, 28, 28, 1}},
		KeepOnCPU: tf2nnpkg.AnyOf{first, second},
	}), circleBytes(t, tf2nnpkg.Options{
		Model:        tc.WriteFile(t, "renamed.pb", c.GraphDef),
		Info:         tc.WriteFile(t, "renamed.info", c.Info),
		Shapes:       map[string]tensor.Shape{"image:0": {2, 28, 28, 1}},
		KeepOnCPU:    tf2nnpkg.AnyOf{second, first, second},
		Target:       tf2nnpkg.Z16,
		Set:          map[string]string{},
		MinNNPAShare: 1e-9,
		RequireONE:   true,
	}))

	const churn = "testdata/models/churn"
	elsewhere := t.TempDir()
	require.NoError(t, os.CopyFS(elsewhere, os.DirFS(churn)))
	require.Equal(t, circleBytes(t, tf2nnpkg.Options{Model: churn}),
		circleBytes(t, tf2nnpkg.Options{SavedModel: elsewhere, Signature: "serving_default", Tags: []string{"serve"}}))
}

func TestAPinnedValueHasOneSpelling(t *testing.T) {
	for _, test := range []struct {
		dtype, want string
		spellings   []string
	}{
		{"FLOAT", "1", []string{"1", "1.0", " 1e0"}},
		{"FLOAT", "[0.5,2]", []string{"[.5, 2.0]", "0.50 2"}},
		{"INT64", "9007199254740993", []string{"9007199254740993", "+09007199254740993"}},
		{"BOOL", "true", []string{"1", "True"}},
		{"STRING", " 1.0", []string{" 1.0"}},
	} {
		graph := tc.Placeholder("x", "FLOAT") + tc.Placeholder("p", test.dtype) + tc.Op("y", "Neg", "x")
		options := tf2nnpkg.Options{
			Model: tc.WriteFile(t, "graph.pb", tc.Binary(t, graph)),
			Info:  tc.WriteFile(t, "graph.info", []byte("input, x, TF_FLOAT, [2]\noutput, y, TF_FLOAT, [2]\n")),
			Set:   map[string]string{"p": test.want},
		}
		want := circleBytes(t, options)
		require.Equal(t, map[string]any{"p": test.want}, provenanceOf(t, options).Options["set"])
		for _, text := range test.spellings {
			options.Set = map[string]string{"p:0": text}
			require.Equal(t, want, circleBytes(t, options), text)
		}
	}
}

func TestOnlyAShapeThatChangesAnInputIsRecorded(t *testing.T) {
	dir, _ := tc.Signatures(t, "translator")
	for recorded, keys := range map[string][]string{"memory": {"decode"}, "decode:memory": {"encode", "decode"}} {
		options := tf2nnpkg.Options{Model: dir, Signatures: keys}
		plain := circleBytes(t, options)
		options.Shapes = map[string]tensor.Shape{"memory": {-1, 32}}
		require.Equal(t, plain, circleBytes(t, options))

		options.Shapes = map[string]tensor.Shape{"memory": {2, 32}}
		require.Equal(t, map[string]any{recorded: []any{2.0, 32.0}}, provenanceOf(t, options).Options["shape"])
	}
}
