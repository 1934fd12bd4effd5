package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// storeTest gives a package a test that counts as the compiler's.
func storeTest(t *testing.T, dir string, input, expected *tensor.Tensor) {
	require.NoError(t, os.MkdirAll(filepath.Join(dir, packtest.Folder), 0o700))
	for path, array := range map[string]*tensor.Tensor{packtest.InputPath: input, packtest.ExpectedPath: expected} {
		data, err := packtest.Encode([]*tensor.Tensor{array})
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), data, 0o600))
	}
}

func TestALargeValueWidensOnlyItsOwnBound(t *testing.T) {
	dir := passing(t, [3]string{"x", "FLOAT", "-1, 1"})
	for _, c := range []struct {
		got, want []float64
		code      int
	}{
		{[]float64{50002, 0.9}, []float64{50000, 0.9}, cli.Success},
		{[]float64{50008, 0.9}, []float64{50000, 0.9}, cli.GateShut},
		{[]float64{50000, 0.1}, []float64{50000, 0.9}, cli.GateShut},
		{[]float64{50000, -40000, 3.01}, []float64{50000, -40000, 3}, cli.Success},
	} {
		got, want := floatColumn(c.got...), floatColumn(c.want...)
		storeTest(t, dir, got, want)
		reportCode, _, stderr := call(t, "test", dir, "--device", "cpu")
		require.Equal(t, c.code, reportCode, stderr)
		require.Equal(t, c.code == cli.Success, packtest.Passes(got, want, false), "the compiler has the same rule")
	}
}

func TestFloat32DoesNotStandInForNNPAInATest(t *testing.T) {
	graph := tc.Placeholder("x", "FLOAT") + tc.Const("w", "FLOAT", "float_val: [1, -1]", 2, 1) +
		tc.Op("y", "MatMul", "x", "w")
	info := "input, x, TF_FLOAT, [1, 2]\noutput, y, TF_FLOAT, [1, 1]"
	dir := compiled(t, tc.Case{Name: "g", GraphDef: tc.Binary(t, graph), Info: []byte(info)})
	// NNPA's 16 bits cannot tell the two apart.
	storeTest(t, dir, tensors.FromFloats(tensor.Float32, tensor.Shape{1, 2}, 4096.25, 4096), floatColumn(0.25))
	succeeds(t, "test", dir, "--device", "cpu")
	fails(t, cli.GateShut, "NNPA fails a test that its emulation passed", "test", dir, "--device", "emulator")
}
