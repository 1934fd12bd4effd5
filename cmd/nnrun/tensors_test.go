package main

import (
	"archive/zip"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

type namedArrays = map[string]*tensor.Tensor

// inTensorCases moves to a folder with the files of tools/cases/tensors.py, and the package "graph".
func inTensorCases(t *testing.T) {
	archive, err := zip.OpenReader("../../testdata/tensors.zip")
	require.NoError(t, err)
	defer archive.Close()
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", archive))
	options := tf2nnpkg.Options{Output: ".", GraphDef: "graph.pb", Info: "graph.info", PlaceAll: true}
	_, err = tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
}

func arraysIn(t *testing.T, path string) namedArrays {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	names, arrays, err := npy.DecodeArchive(data)
	require.NoError(t, err)
	named := namedArrays{}
	for i, name := range names {
		require.NotContains(t, named, plainName(name))
		named[plainName(name)] = arrays[i]
	}
	return named
}

func savedArrays(t *testing.T, named namedArrays) string {
	names := slices.Sorted(maps.Keys(named))
	var arrays []*tensor.Tensor
	for _, name := range names {
		arrays = append(arrays, named[name])
	}
	data, err := npy.EncodeArchive(names, arrays)
	require.NoError(t, err)
	return tc.WriteFile(t, "tensors.npz", data)
}

func TestDumpedTensorsEqualThoseOfTheirNames(t *testing.T) {
	inTensorCases(t)
	for _, c := range []struct {
		model, reference string
		has              []string
	}{
		{"graph", "graph.npz", []string{"relu", "pixels", "halves:1", "softsign", "loop/Exit_1", "out"}},
		{"saved", "saved.npz", []string{"relu", "pixels", "halves:1", "softsign", "y"}},
		{"model.keras", "keras.npz", []string{"relu", "shared", "shared@1", "y"}},
		{"model.tflite", "lite.npz", []string{"model_1/shared_1/Tanh"}},
	} {
		want := arraysIn(t, c.reference)
		for device, tolerance := range map[string]float64{"cpu": accuracy.Float32, "emulator": accuracy.DLFloat16} {
			r := reportOf(t, cli.Success, c.model, "-i", "x.npy", "--device", device,
				"--dump-tensors", "dump.npz", "--expect", c.reference)
			if c.model == "graph" {
				require.Equal(t, device == "emulator", r.MACs.NNPA > 0)
			}
			got := arraysIn(t, "dump.npz")
			require.Subset(t, slices.Collect(maps.Keys(got)), c.has, c.model)
			require.GreaterOrEqual(t, r.Tensors.Compared, len(c.has))
			for name, array := range got {
				// The SavedModel's functions pass their result on under names of their own.
				if c.model == "saved" && (name == "Identity" || name == "PartitionedCall") {
					name = "y"
				}
				if isSourceName(name) {
					require.Contains(t, want, name, c.model)
					require.True(t, accuracy.Compare(array, want[name]).Within(tolerance), "%s of %s", name, c.model)
				}
			}
		}
	}
}

func TestExpectNamesTheFirstTensorThatDiffers(t *testing.T) {
	inTensorCases(t)
	want := arraysIn(t, "graph.npz")
	for _, name := range []string{"relu", "gap", "out"} {
		want[name] = tensors.Zeros(tensor.Float32, want[name].Shape())
	}
	args := []string{"graph", "-i", "x.npy", "--device", "emulator", "--expect", savedArrays(t, want)}
	r := reportOf(t, cli.GateShut, args...)
	first := r.Tensors.First
	require.Equal(t, []any{"relu", "Conv", "NNPA", 3}, []any{first.Name, first.Op, first.Device, r.Tensors.Differing})

	args[len(args)-1] = savedArrays(t, namedArrays{"gap:0": want["gap"]})
	require.False(t, reportOf(t, cli.GateShut, args...).Passed)
	_, _, stderr := call(t, args...)
	require.Regexp(t, `the first tensor that differs from .* is "gap" \(Sub on`, stderr)

	args[len(args)-1] = savedArrays(t, namedArrays{"one": want["gap"], "other": want["gap"]})
	code, _, stderr := call(t, args...)
	require.Equal(t, cli.Failure, code)
	require.Contains(t, stderr, "no name in common")
}

func TestExpectTakesOurOwnDumpWhole(t *testing.T) {
	inTensorCases(t)
	succeeds(t, "graph", "-i", "x.npy", "--device", "cpu", "--dump-tensors", "dump.npz")
	r := reportOf(t, cli.Success, "graph", "-i", "x.npy", "--device", "emulator", "--expect", "dump.npz")
	require.Len(t, arraysIn(t, "dump.npz"), r.Tensors.Compared)

	code, _, _ := call(t, "graph", "-i", "x.npy", "--expect", "dump.npz", "--dump-tensors", "dump.npz")
	require.NotEqual(t, cli.Success, code, "it would overwrite what it reads")
}

func TestOtherRandomNumbersAreNotTheWrongLayer(t *testing.T) {
	c := tc.Named(t, "dropout_keep_prob")
	dump := filepath.Join(t.TempDir(), "dump.npz")
	args := []string{compiled(t, c), "--device", "cpu"}
	for _, input := range c.Inputs {
		args = append(args, "-i", saved(t, input))
	}
	succeeds(t, append(args, "--dump-tensors", dump)...)
	want := arraysIn(t, dump)
	const drawn = "random_uniform/RandomUniform"
	want[drawn] = tensors.Zeros(tensor.Float32, want[drawn].Shape())
	r := reportOf(t, cli.Success, append(args, "--expect", savedArrays(t, want))...)
	require.Positive(t, r.Tensors.Random)
	require.Positive(t, r.Tensors.Compared)
}

func TestAFusedOpGoesByTheTensorThatItHolds(t *testing.T) {
	inTensorCases(t)
	require.Regexp(t, `NNPA +Conv +relu `, succeeds(t, "inspect", "graph"))
	require.Regexp(t, `Conv +relu\n`, succeeds(t, "compare", "graph", "-i", "x.npy"))
}

func TestAnEarlierReleasesPackageNamesOnlyItsOutputs(t *testing.T) {
	dump := filepath.Join(t.TempDir(), "dump.npz")
	old := "../../testdata/packages/v1/inception_2015"
	code, _, stderr := call(t, old, "--device", "cpu", "--dump-tensors", dump)
	require.Equal(t, cli.Success, code, stderr)
	require.Contains(t, stderr, "compile it again")
	names := slices.Collect(maps.Keys(arraysIn(t, dump)))
	outputs := reportOf(t, cli.Success, old, "--device", "cpu").Outputs
	require.Greater(t, len(names), len(outputs))
	require.Len(t, slices.DeleteFunc(names, func(name string) bool { return !isSourceName(name) }), len(outputs))
}
