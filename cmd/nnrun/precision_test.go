package main

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func TestPrecisionIsUsedWhereTheCPUHasIt(t *testing.T) {
	const width = 32
	graph := tc.Placeholder("x", "FLOAT") + tc.Const("w", "FLOAT", "float_val: 0.1", width, width) +
		tc.Op("y", "MatMul", "x", "w")
	c := tc.Case{
		Name: "g", GraphDef: tc.Binary(t, graph),
		Info: []byte("input, x, TF_FLOAT, [1, 32]\noutput, y, TF_FLOAT, [1, 32]"),
	}
	row := func(value float64) string {
		values := slices.Repeat([]float64{value}, width)
		return saved(t, tensors.FromFloats(tensor.Float32, tensor.Shape{1, width}, values...))
	}
	dir, input := compiled(t, c), row(1)
	flags := []string{"-i", input, "--expect", row(3.2), "--device", "cpu", "--precision", "bfloat16"}
	run := append([]string{dir}, flags...)
	compare := []string{"compare", dir, "-i", input, "--precision", "bfloat16"}

	code, _, stderr := call(t, dir, "--precision", "float16")
	require.Equal(t, 2, code)
	require.Contains(t, stderr, "must be float32 or bfloat16")

	r := reportOf(t, cli.Success, run...)
	_, _, stderr = call(t, run...)
	if r.Precision == infer.Float32 {
		require.Contains(t, stderr, "has no instructions for bfloat16")
		require.InDelta(t, 1e-4, r.Comparisons[0].Tolerance, 0)
		code, _, stderr = call(t, compare...)
		require.Equal(t, 1, code)
		require.Contains(t, stderr, "nothing to compare")
		return
	}
	const relative = 0x1p-10 // 0.1 becomes 205/2048
	require.Contains(t, stderr, "has instructions for bfloat16")
	require.InDelta(t, 3e-2, r.Comparisons[0].Tolerance, 0)
	require.InEpsilon(t, relative, r.Comparisons[0].Error, 1e-2)
	require.InEpsilon(t, relative, differenceOf(t, cli.Success, compare...).Layers[0].Added, 1e-2)

	for _, target := range []string{"z16", "cpu"} { // as compare advises
		options := tf2nnpkg.Options{Output: t.TempDir(), Target: target, KeepOnCPU: regexp.MustCompile("^y$")}
		options.GraphDef, options.Info = c.Files(t)
		kept, err := tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
		r = reportOf(t, cli.Success, append([]string{kept.Package}, flags...)...)
		require.Less(t, r.Comparisons[0].Error, 1e-6, target)
	}
}
