package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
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
		require.Equal(t, 1, code, stderr)
		require.Contains(t, stderr, `it has no signature "store"`)
	}
}
