package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestDiffCompilesAModelForTheOtherSidesTarget(t *testing.T) {
	for _, name := range []string{"fraud.keras", "risk.tflite"} {
		model := filepath.Join(tc.Root(t), "testdata", "models", name)
		options := tf2nnpkg.Options{Model: model, Target: tf2nnpkg.Z17, Output: t.TempDir()}
		summary, err := tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
		require.Equal(t, "z17", diffOf(t, cli.Success, "diff", summary.Package, model).New.Target)
		require.Equal(t, "z17", diffOf(t, cli.Success, "diff", model, summary.Package).Old.Target)
	}
}

func TestDiffSaysWhichSignaturesItLeftOut(t *testing.T) {
	dir, _ := tc.Signatures(t, "autoencoder")
	options := tf2nnpkg.Options{Model: dir, Signatures: []string{"encode", "decode"}, Output: t.TempDir()}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	diff := diffing(summary.Package, summary.Package, "-i", dir+"/encode/input_0.npy")
	require.Contains(t, succeeds(t, diff()...), "only the first ran on the inputs")
	require.Empty(t, diffOf(t, cli.Success, diff("--signature", "encode")...).Warnings)
	require.Contains(t, succeeds(t, "diff", dir, dir), "only its default was compared")
}

func TestDiffCountsNoFallbacksWithoutNNPA(t *testing.T) {
	dir := scorer(t, 1)
	args := []string{"diff", dir, dir, "-i", saved(t, floatColumn(0.25)), "--max-fallbacks", "0", "--device"}
	succeeds(t, append(args, "emulator")...)
	fails(t, cli.GateShut, "--max-fallbacks tested nothing", append(args, "cpu")...)
}

func TestNoReportReplacesAFileOfASavedModel(t *testing.T) {
	dir, _ := tc.Signatures(t, "autoencoder")
	for _, name := range []string{"saved_model.pb", "variables/variables.index"} {
		for _, args := range [][]string{
			{"diff", dir, dir, "--junit"}, {"compare", dir, "--junit"}, {"inspect", dir, "--html"}, {dir, "--dump"},
		} {
			fails(t, cli.WrongCall, "would overwrite", append(args, filepath.Join(dir, name))...)
		}
	}
}

func TestOneTableFeedsSeveralInputsOfNumbers(t *testing.T) {
	dir := passing(t, [3]string{"age", "FLOAT", "-1, 1"}, [3]string{"amount", "FLOAT", "-1, 1"})
	rows := tc.WriteFile(t, "rows.csv", []byte("id,amount,age\nA,0.25,30\nB,0.75,40\n"))
	ages := saved(t, floatColumn(30, 40))
	amounts := saved(t, floatColumn(0.25, 0.75))
	succeeds(t, dir, "--device", "cpu", "-i", rows, "--expect", ages, "--expect", amounts)
	r := diffOf(t, cli.Success, diffing(dir, dir)("-i", rows, "--task", "regression", "--truth", "age_out="+ages)...)
	require.Equal(t, 2, r.Rows)
	require.Zero(t, *r.Outputs[0].New.MAE)

	lacking := tc.WriteFile(t, "lacking.csv", []byte("amount,years\n0.25,30\n"))
	code, _, _ := call(t, dir, "-i", lacking)
	require.NotZero(t, code)
}
