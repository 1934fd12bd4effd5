package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const customersTable = "id,in1,in0\n1,0.5,DE\n2,1.25,Côte d'Ivoire\n3,-1,US\n4,2,\n5,0,=1+1\n6,-3,DE\n"

// customers is a model with dense layers between strings. in0 is a country, and in1 an amount.
func customers(t *testing.T) tc.Case {
	edges := tc.Edges(t)
	edge := edges[slices.IndexFunc(edges, func(e tc.Edge) bool { return e.Name == "strings/customers" })]
	const info = "input, in0, TF_STRING, [-1]\ninput, in1, TF_FLOAT, [-1]\n" +
		"output, %s, TF_FLOAT, [-1, 2]\noutput, %s, TF_STRING, [-1]\n"
	return tc.Case{
		Name:     "customers",
		GraphDef: edge.GraphDef,
		Info:     fmt.Appendf(nil, info, edge.OutputNames[0], edge.OutputNames[1]),
		Inputs:   edge.Inputs,
		Expected: edge.Expected,
	}
}

func TestATableFeedsStringsAndTheLayersBehindThemRunOnNNPA(t *testing.T) {
	c := customers(t)
	dir := compiled(t, c)
	table := tc.WriteFile(t, "customers.csv", []byte(customersTable))
	scores := saved(t, c.Expected[0])
	r := reportOf(t, cli.Success, dir, "-i", table, "--expect", scores, "--expect", saved(t, c.Expected[1]))
	require.Len(t, r.Comparisons, 2)
	require.Positive(t, r.MACs.NNPA)
	require.Zero(t, r.MACs.CPU)
	require.Equal(t, "string", r.Outputs[1].DType)

	wrong := tc.WriteFile(t, "wrong.txt", []byte("a\nb\nc\nd\ne\nf\n"))
	r = reportOf(t, cli.GateShut, dir, "-i", table, "--expect", scores, "--expect", wrong)
	require.False(t, r.Passed)

	for _, args := range [][]string{
		{dir},
		{dir, "-i", table, "--profile"},
		{"inspect", dir},
		{"compare", dir, "-i", table, "--min-agreement", "1"},
	} {
		code, _, stderr := call(t, args...)
		require.Equal(t, cli.Success, code, stderr)
	}
}

func TestStringsAreSavedAndReadBack(t *testing.T) {
	c := customers(t)
	dir := compiled(t, c)
	run := []string{dir, "-i", tc.WriteFile(t, "customers.csv", []byte(customersTable))}
	out := t.TempDir()
	for _, format := range []string{"npy", "csv"} {
		reportOf(t, cli.Success, append(run, "-o", out, "--format", format)...)
		written := filepath.Join(out, "output_1."+format)
		reportOf(t, cli.Success, append(run, "--expect", saved(t, c.Expected[0]), "--expect", written)...)
	}
	words, err := npy.ReadFile(filepath.Join(out, "output_1.npy"))
	require.NoError(t, err)
	require.Equal(t, tensors.Quoted(c.Expected[1]), tensors.Quoted(words))

	archive := filepath.Join(out, "all.npz")
	reportOf(t, cli.Success, append(run, "-o", archive)...)
	reportOf(t, cli.Success, append(run, "--expect", archive)...)

	code, _, stderr := call(t, append(run, "-o", out, "--format", "raw")...)
	require.Equal(t, cli.Failure, code)
	require.Contains(t, stderr, "do not say where strings end")
	_, err = os.Stat(filepath.Join(out, "output_1.raw"))
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestPrintedStringsCannotSteerATerminal(t *testing.T) {
	words := tensors.FromStrings(tensor.Shape{3}, "\x1b[2J\u202e", "\xffé", "left out")
	require.Equal(t, `"\x1b[2J\u202e", "\xffé", ...`, output{}.spellLargest(words, 2))
}

func TestARowThatFallsBackKeepsTheStringsOfAllRows(t *testing.T) {
	c := customers(t)
	dir := compiled(t, c)
	table := tc.WriteFile(t, "customers.csv", []byte(customersTable+"7,1e30,FR\n"))
	out := t.TempDir()
	r := reportOf(t, cli.Success, dir, "-i", table, "-o", out)
	require.Contains(t, r.Fallbacks[0].Reason, "for 1 of 7 rows")
	words, err := npy.ReadFile(filepath.Join(out, "output_1.npy"))
	require.NoError(t, err)
	require.Equal(t, tensors.Quoted(c.Expected[1]), tensors.Quoted(words)[:6])

	code, _, stderr := call(t, "compare", dir, "-i", table)
	require.Equal(t, cli.Success, code, stderr)
}

func TestAModelOfStringsIsCalibratedOnATable(t *testing.T) {
	options := tf2nnpkg.Options{Output: t.TempDir(), PlaceAll: true}
	options.GraphDef, options.Info = customers(t).Files(t)
	options.Calibrate.Files = []string{tc.WriteFile(t, "customers.csv", []byte(customersTable))}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, int64(6), summary.Calibration.Rows)
	require.Positive(t, summary.Calibration.Error)
}
