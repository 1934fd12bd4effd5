package tf2nnpkg_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

// fuzzedBytes keeps the fuzzer on the readers, and away from arithmetic on large tensors.
const fuzzedBytes = 1 << 20

func draft(ctx context.Context, graphDef, infoText []byte) (*nnpkg.Draft, error) {
	info, _, err := frontend.ParseInfo(infoText)
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{"graph": {Data: graphDef}}
	model, err := frontend.Open(frontend.Location{FS: files, Path: "graph", Formats: frontend.GraphDef})
	if err != nil {
		return nil, err
	}
	// The model stays open, since the draft reads its constants. One this small holds only memory of Go's heap.
	placed, err := frontend.Place(ctx, model, frontend.Options{Info: info}, passes.Placement{Everywhere: true})
	if err != nil {
		return nil, err
	}
	return nnpkg.NewDraft(ctx, placed.Graph, placed.Record)
}

func smallCases(f *testing.F) (cases []testcase.Case) {
	for _, c := range testcase.All(f) {
		if len(c.GraphDef) < 8<<10 {
			cases = append(cases, c)
		}
	}
	return cases
}

// FuzzGraphDef takes binary and text graphs through the whole compiler.
func FuzzGraphDef(f *testing.F) {
	const textSeedEvery = 8
	for i, c := range smallCases(f) {
		f.Add(c.GraphDef, c.Info)
		if i%textSeedEvery == 0 {
			var graph tfproto.GraphDef
			require.NoError(f, proto.Unmarshal(c.GraphDef, &graph))
			f.Add([]byte(prototext.Format(&graph)), c.Info)
		}
	}
	f.Fuzz(func(t *testing.T, graphDef, info []byte) {
		d, err := draft(t.Context(), graphDef, info)
		if err == nil && d.Size() < fuzzedBytes {
			require.NoError(t, d.WriteCircle(t.Context(), io.Discard))
		}
	})
}

const manifest = `{"models": ["m.circle"], "model-types": ["circle"]}`

// openAndRun may fail, but never because of a panic.
func openAndRun(t *testing.T, system *infer.System, manifest, circle []byte, inputs ...*tensor.Tensor) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	model, err := system.OpenFS(ctx, fstest.MapFS{"metadata/MANIFEST": {Data: manifest}, "m.circle": {Data: circle}})
	if err == nil {
		defer model.Close()
		_, err = model.Run(ctx, withZeros(model, inputs)...)
	}
	require.NotErrorIs(t, err, infer.ErrInternal)
}

// withZeros adds zeros for the inputs of a model that are not given, and are small.
func withZeros(model *infer.Model, inputs []*tensor.Tensor) []*tensor.Tensor {
	given := min(len(inputs), len(model.Inputs()))
	for _, input := range model.Inputs()[given:] {
		shape := ops.Nominal(input.Shape)
		if shape.Elements() < fuzzedBytes {
			inputs = append(inputs, tensors.Zeros(input.DType, shape))
		}
	}
	return inputs
}

func fuzzedSystem(f *testing.F) *infer.System {
	system, err := infer.Init(infer.Config{Device: infer.Emulator, Threads: 1, MaxMemory: 8 * fuzzedBytes})
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, system.Shutdown(context.Background())) })
	return system
}

func circleOf(f *testing.F, c testcase.Case) []byte {
	d, err := draft(f.Context(), c.GraphDef, c.Info)
	require.NoError(f, err)
	var circle bytes.Buffer
	require.NoError(f, d.WriteCircle(f.Context(), &circle))
	return circle.Bytes()
}

// FuzzCircle opens and runs damaged models, whose checksums are right.
func FuzzCircle(f *testing.F) {
	for _, c := range smallCases(f) {
		f.Add(circleOf(f, c))
	}
	system := fuzzedSystem(f)
	f.Fuzz(func(t *testing.T, circle []byte) { openAndRun(t, system, []byte(manifest), testcase.Reseal(circle)) })
}

func fileOf(t testing.TB, dir, name string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return data
}

// FuzzForeignModel is FuzzCircle for the models of other tools.
func FuzzForeignModel(f *testing.F) {
	for _, name := range []string{"lite_cnn", "lite_decoder", "lite_lstm"} {
		dir, _ := testcase.Export(f, name)
		f.Add(fileOf(f, dir, "model.tflite"))
	}
	for _, name := range []string{"lite_sparse", "lite_state"} {
		dir, _ := testcase.Loading(f, name)
		f.Add(fileOf(f, dir, "model.tflite"))
	}
	for _, c := range smallCases(f) {
		f.Add(disowned(circleOf(f, c)))
	}
	system := fuzzedSystem(f)
	f.Fuzz(func(t *testing.T, model []byte) { openAndRun(t, system, []byte(manifest), model) })
}

// FuzzSavedModel freezes and drafts damaged SavedModels.
// FuzzSavedModel changes the graph and the checkpoint's index of one of several models, whose other files stay.
func FuzzSavedModel(f *testing.F) {
	const graph, index = "saved_model.pb", "variables/variables.index"
	var dirs []string
	seed := func(dir string, _ testcase.Case) {
		f.Add(uint8(len(dirs)), fileOf(f, dir, graph), fileOf(f, dir, index))
		dirs = append(dirs, dir)
	}
	seed(testcase.Export(f, "tf1_resources"))
	for _, name := range []string{"sliced", "partitioned", "callable", "saved_strings"} {
		seed(testcase.Loading(f, name))
	}
	for _, name := range []string{"assets", "checkpoint"} {
		seed(testcase.Tables(f, name))
	}
	f.Fuzz(func(t *testing.T, chosen uint8, saved, table []byte) {
		dir := dirs[int(chosen)%len(dirs)]
		require.NoError(t, os.WriteFile(filepath.Join(dir, graph), saved, 0o666))
		require.NoError(t, os.WriteFile(filepath.Join(dir, index), table, 0o666))
		model, err := frontend.Open(frontend.Location{Path: dir, Formats: frontend.SavedModel})
		if err != nil {
			return
		}
		lines, err := frontend.Draft(t.Context(), model)
		require.True(t, err != nil || len(lines) > 0)
		require.NoError(t, model.Close())
	})
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(manifest))
	const byteOrderMark = "\ufeff"
	f.Add([]byte(byteOrderMark +
		`{"major-version": "1", "models": ["./x/../m.circle", "../m.circle"], "configs": [""]}`))
	f.Add([]byte(`{"models": ["m.circle", "m.circle"], "pkg-inputs": ["0:0:0"], "pkg-outputs": ["1:0:0"],
		"model-connect": [{"from": "0:0:0", "to": ["1:0:0"]}]}`))
	circle, system := circleOf(f, testcase.Named(f, "relu")), fuzzedSystem(f)
	f.Fuzz(func(t *testing.T, manifest []byte) { openAndRun(t, system, manifest, circle) })
}
