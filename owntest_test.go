package tf2nnpkg_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hdf5"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func npyFiles(t *testing.T, arrays ...*tensor.Tensor) (paths []string) {
	for _, array := range arrays {
		paths = append(paths, tc.WriteFile(t, "array.npy", npy.Encode(array)))
	}
	return paths
}

// withOwnTest gives the options that write the package m, with a case's inputs as its test.
func withOwnTest(t *testing.T, c tc.Case) tf2nnpkg.Options {
	options := tf2nnpkg.Options{Output: t.TempDir(), Name: "m"}
	options.GraphDef, options.Info = c.Files(t)
	options.Test.Inputs = npyFiles(t, c.Inputs...)
	return options
}

func storedArrays(t *testing.T, options tf2nnpkg.Options, name string) []*tensor.Tensor {
	arrays, err := hdf5.Decode(contentsOf(t, options.Output, "m", name))
	require.NoError(t, err)
	return arrays
}

func TestOwnTestExpectsWhatTensorFlowGives(t *testing.T) {
	for _, c := range []tc.Case{tc.Digits(t), tc.Named(t, "dense")} {
		options := withOwnTest(t, c)
		_, err := tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
		require.Equal(t, c.Inputs[0].Bytes(), storedArrays(t, options, packtest.InputPath)[0].Bytes())
		c.Check(t, storedArrays(t, options, packtest.ExpectedPath), false)

		options.Test.Expected = npyFiles(t, c.Expected...)
		_, err = tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
		require.Equal(t, c.Expected[0].Bytes(), storedArrays(t, options, packtest.ExpectedPath)[0].Bytes())
	}
}

func TestOwnTestLooksUpWords(t *testing.T) {
	folder, c := tc.Tables(t, "assets")
	options := tf2nnpkg.Options{Model: folder, Output: t.TempDir(), Name: "m"}
	options.Test.Inputs = npyFiles(t, c.Inputs...)
	_, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	c.Check(t, storedArrays(t, options, packtest.ExpectedPath), false)
}

func TestOwnTestHoldsStrings(t *testing.T) {
	words := tensors.FromStrings(tensor.Shape{3}, "", "a\x00b", "größe")
	options := withOwnTest(t, tc.Case{
		Name:     "echo",
		GraphDef: []byte(tc.Placeholder("x", "STRING") + tc.Op("y", "Identity", "x")),
		Info:     []byte("input, x:0, TF_STRING, [-1]\noutput, y:0, TF_STRING, [-1]\n"),
		Inputs:   []*tensor.Tensor{words},
	})
	_, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, tensors.Quoted(words), tensors.Quoted(storedArrays(t, options, packtest.ExpectedPath)[0]))

	_, err = hdf5.Encode([]*tensor.Tensor{tensors.FromStrings(tensor.Shape{1}, "a\x00")})
	require.ErrorContains(t, err, "ends in a zero byte")

	options.Output = filepath.Join(t.TempDir(), "m.zip")
	options.RequireONE = true
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.ErrorIs(t, err, tf2nnpkg.ErrBeyondONE)
	require.NotEmpty(t, summary.OpsBeyondONE)
	require.NoFileExists(t, options.Output)
}

func TestUnmetExpectationWritesNothing(t *testing.T) {
	c := tc.Digits(t)
	options := withOwnTest(t, c)
	for _, wrong := range []*tensor.Tensor{
		tensors.Zeros(tensor.Float32, c.Expected[0].Shape()),
		tensors.Zeros(tensor.Float32, tensor.Shape{3}),
	} {
		options.Test.Expected = npyFiles(t, wrong)
		summary, err := tf2nnpkg.Compile(t.Context(), options)
		require.ErrorIs(t, err, tf2nnpkg.ErrTestFailed)
		require.ErrorContains(t, err, summary.Outputs[0].Name)
		require.NoDirExists(t, summary.Package)
	}
}

func TestRecompileRemovesOnlyOurTest(t *testing.T) {
	tested := withOwnTest(t, tc.Digits(t))
	plain := tested
	plain.Test = tf2nnpkg.TestOptions{}
	in := func(name string) string { return filepath.Join(tested.Output, "m", name) }
	compileEach := func(all ...tf2nnpkg.Options) {
		for _, options := range all {
			_, err := tf2nnpkg.Compile(t.Context(), options)
			require.NoError(t, err)
		}
	}
	compileEach(tested, plain)
	require.NoDirExists(t, in(packtest.Folder))

	compileEach(tested)
	require.NoError(t, os.WriteFile(in("metadata/tc/notes.txt"), nil, 0o600))
	compileEach(plain)
	require.NoFileExists(t, in(packtest.InputPath))
	require.FileExists(t, in("metadata/tc/notes.txt"))

	compileEach(tested)
	edited := contentsOf(t, in(packtest.ExpectedPath))
	edited[100]++
	require.NoError(t, os.WriteFile(in(packtest.ExpectedPath), edited, 0o600))
	compileEach(plain)
	_, err := tf2nnpkg.Compile(t.Context(), tested)
	require.ErrorContains(t, err, "metadata/tc/expected.h5 is your own")
	require.Equal(t, edited, contentsOf(t, in(packtest.ExpectedPath)))
	require.FileExists(t, in(packtest.InputPath))
}

func TestArchiveHoldsThePackagesFolder(t *testing.T) {
	options := withOwnTest(t, tc.Digits(t))
	folder := options.Output
	first, second := filepath.Join(t.TempDir(), "new", "a.zip"), filepath.Join(t.TempDir(), "b.ZIP")
	for _, options.Output = range []string{folder, first, second} {
		_, err := tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
	}
	require.Equal(t, contentsOf(t, first), contentsOf(t, second))
	archive, err := zip.OpenReader(first)
	require.NoError(t, err)
	defer archive.Close()
	require.Len(t, archive.File, 4)
	for _, entry := range archive.File {
		data, err := fs.ReadFile(archive, entry.Name)
		require.NoError(t, err)
		require.Equal(t, contentsOf(t, folder, entry.Name), data)
		require.Equal(t, 1980, entry.Modified.Year())
	}
}
