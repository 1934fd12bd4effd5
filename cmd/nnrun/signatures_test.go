package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestTheFlagChoosesASignature(t *testing.T) {
	dir, _ := tc.Signatures(t, "setting")
	options := tf2nnpkg.Options{Model: dir, Signatures: []string{"scale", "negate"}, Output: t.TempDir()}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	negated := []string{"-i", dir + "/negate/input_0.npy", "--expect", dir + "/negate/expected_0.npy"}
	reportOf(t, 3, append([]string{summary.Package}, negated...)...)
	for _, path := range []string{summary.Package, dir, filepath.Join(dir, "model.tflite")} {
		reportOf(t, 0, append([]string{path, "--signature", "negate"}, negated...)...)
	}

	_, stdout, _ := call(t, "inspect", summary.Package, "--signature", "negate")
	require.Contains(t, stdout, `this is the signature "negate" of ["scale" "negate"]`)
	for _, command := range []string{"", "inspect", "compare"} {
		code, _, stderr := call(t, command, summary.Package, "--signature", "store")
		require.Equal(t, cli.WrongCall, code, stderr)
		require.Contains(t, stderr, `it has no signature "store"`)
	}
}

func TestEachSignatureHasItsOwnTest(t *testing.T) {
	dir, _ := tc.Signatures(t, "setting")
	options := tf2nnpkg.Options{Model: dir, Signatures: []string{"scale", "negate"}, Output: t.TempDir()}
	options.Test.Inputs = []string{dir + "/scale/input_0.npy", "negate:" + dir + "/negate/input_0.npy"}
	options.Test.Expected = []string{"negate:" + dir + "/scale/expected_0.npy"}
	_, err := tf2nnpkg.Compile(t.Context(), options)
	require.ErrorIs(t, err, tf2nnpkg.ErrTestFailed)
	require.ErrorContains(t, err, `signature "negate"`)

	options.Test.Expected = []string{"negate:" + dir + "/negate/expected_0.npy"}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	code, stdout, stderr := call(t, "test", summary.Package)
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, `signature "scale": passed`)
	require.Contains(t, stdout, `signature "negate": passed`)
	code, _, stderr = call(t, "test", summary.Package, "--signature", "negate")
	require.Zero(t, code, stderr)

	options.Test = tf2nnpkg.TestOptions{Inputs: options.Test.Inputs[:1]}
	_, err = tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	code, _, stderr = call(t, "test", summary.Package, "--signature", "negate")
	require.NotZero(t, code, "the earlier compile's test is gone")
	require.Contains(t, stderr, "metadata/tc/input.1.h5")
}
