package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// applying gives a package whose output y is an op of its input x.
func applying(t *testing.T, op, sizes string) string {
	graph := tc.Placeholder("x", "FLOAT") + tc.Op("y", op, "x")
	info := fmt.Sprintf("input, x, TF_FLOAT, [%s]\noutput, y, TF_FLOAT, []", sizes)
	return compiled(t, tc.Case{Name: "g", GraphDef: tc.Binary(t, graph), Info: []byte(info)})
}

// diffing gives a call on the CPU, up to its last flags.
func diffing(words ...string) func(flags ...string) []string {
	return func(flags ...string) []string {
		return slices.Concat([]string{"diff", "--device", "cpu"}, words, flags)
	}
}

func diffOf(t *testing.T, wantCode int, args ...string) (r diffReport) {
	t.Helper()
	code, stdout, stderr := call(t, append(args, "--json")...)
	require.Equal(t, wantCode, code, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &r))
	require.Equal(t, wantCode == cli.Success, r.Passed)
	return r
}

func TestDiffOfInterfaces(t *testing.T) {
	type inputs = [][3]string
	a := [3]string{"a", "FLOAT", "4, 2"}
	b := [3]string{"b", "FLOAT", "-1, 2"}
	old := passing(t, a, b)
	for _, test := range []struct {
		inputs inputs
		code   int
		want   []string
	}{
		{inputs{a, b}, cli.Success, nil},
		{inputs{{"a", "FLOAT", "-1, 2"}, b}, cli.Success, []string{"a shape false", "a_out shape false"}},
		{inputs{a, {"b", "FLOAT", "4, 2"}}, cli.GateShut, []string{"b shape true", "b_out shape true"}},
		{inputs{{"a", "FLOAT", "-1, 3"}, b}, cli.GateShut, []string{"a shape true", "a_out shape true"}},
		{inputs{{"a", "INT32", "4, 2"}, b}, cli.GateShut, []string{"a type true", "a_out type true"}},
		{inputs{{"c", "FLOAT", "4, 2"}, b}, cli.GateShut, []string{"a renamed true", "a_out renamed true"}},
		{inputs{a}, cli.GateShut, []string{"b removed true", "b_out removed true"}},
		{inputs{a, b, {"c", "FLOAT", "1"}}, cli.GateShut, []string{"c added true", "c_out added false"}},
		{inputs{b, a}, cli.GateShut, []string{"a moved true", "b moved true", "a_out moved true", "b_out moved true"}},
	} {
		var got []string
		for _, c := range diffOf(t, test.code, "diff", old, passing(t, test.inputs...)).Changes {
			got = append(got, fmt.Sprint(c.Name, " ", c.Kind, " ", c.Breaks))
		}
		require.Equal(t, test.want, got)
	}
}

func TestDiffMatchesInputsAndOutputsByName(t *testing.T) {
	a := [3]string{"a", "FLOAT", "-1, 1"}
	b := [3]string{"b", "FLOAT", "-1, 1"}
	low := saved(t, floatColumn(0.1, 0.2))
	high := saved(t, floatColumn(0.8, 0.9))
	old := passing(t, a, b)
	for _, changed := range []string{passing(t, b, a), passing(t, [3]string{"c", "FLOAT", "-1, 1"}, b)} {
		for _, files := range [][]string{{"-i", low, "-i", high}, {"-i", "b=" + high, "-i", "a=" + low}} {
			r := diffOf(t, cli.GateShut, diffing(old, changed)(files...)...)
			require.Len(t, r.Outputs, 2)
			for _, o := range r.Outputs {
				require.Equal(t, []any{2, 0, 0.0}, []any{o.Decisions, o.Changed, o.Error})
			}
		}
	}
}

func TestDiffAlignsRowsOfUnlikeBatches(t *testing.T) {
	const rows = 2500 // more than one run, and no multiple of the fixed batch
	values := slices.Repeat([]float64{0.25}, rows)
	values[7] = 0.625
	values[2499] = 0.6875
	input := saved(t, floatColumn(values...))
	diff := diffing(applying(t, "Identity", "7, 1"), applying(t, "Square", "-1, 1"), "-i", input)
	r := diffOf(t, cli.Success, diff("--worst", "3")...)
	o := r.Outputs[0]
	require.Equal(t, []int{rows, rows, 2}, []int{r.Rows, o.Decisions, o.Changed})
	require.Equal(t, rowDiff{Row: 7, Changed: 1, Difference: 0.234375, Old: "0.625", New: "0.390625"}, o.Worst[0])
	require.Equal(t, []int{3, 2499, 0}, []int{len(o.Worst), o.Worst[1].Row, o.Worst[2].Row})
	succeeds(t, diff("--min-agreement", "0.9992")...)
	fails(t, cli.GateShut, "2 of 2500 decisions changed", diff("--min-agreement", "0.9993")...)
	fails(t, cli.GateShut, "2498 of 2500", diff("--min-agreement", "0.5", "--threshold", "0.1")...)
}

func TestDiffNoticesLogitsAndNaN(t *testing.T) {
	rows := saved(t, tensors.FromFloats(tensor.Float32, tensor.Shape{2, 2}, 3, -1, 0, 2))
	softmax := applying(t, "Softmax", "-1, 2")
	logits := applying(t, "Identity", "-1, 2")
	require.Zero(t, diffOf(t, cli.GateShut, diffing(softmax, logits)("-i", rows)...).Outputs[0].Changed)
	fails(t, cli.GateShut, "was from 0 to 1, and has values such as 3", diffing(softmax, logits)("-i", rows)...)
	fails(t, cli.GateShut, "had values such as 3", diffing(logits, softmax)("-i", rows)...)
	fails(t, cli.GateShut, "adds up to 1", diffing(softmax, applying(t, "Sigmoid", "-1, 2"))("-i", rows)...)
	succeeds(t, diffing(softmax, logits)("-i", rows, "--task", "regression")...)
	fails(t, cli.GateShut, "NaN or an infinity in 1 row", diffing(logits, applying(t, "Sqrt", "-1, 2"))("-i", rows)...)

	same := applying(t, "Identity", "-1, 1")
	diff := diffing(same, same, "-i", saved(t, floatColumn(30, 2)), "--min-agreement", "1")
	fails(t, cli.GateShut, "give --threshold", diff()...)
	fails(t, cli.GateShut, "a regression has no decisions", diff("--task", "regression")...)
	succeeds(t, diff("--threshold", "0")...)

	diff = diffing(same, same, "-i", saved(t, floatColumn(0.9, math.NaN())), "--truth", csvFile(t, "1\n0\n"))
	side := diffOf(t, cli.Success, diff()...).Outputs[0].New
	require.Equal(t, []any{0.5, 1, (*float64)(nil)}, []any{*side.Accuracy, side.NaNRows, side.AUC})
	fails(t, cli.GateShut, "not finite", diff("--max-accuracy-drop", "0.1")...)
}

func TestDiffOfAModelThatLeftNNPA(t *testing.T) {
	c := tc.Digits(t)
	placed := compiled(t, c)
	options := tf2nnpkg.Options{Output: t.TempDir(), Target: "cpu"}
	options.GraphDef, options.Info = c.Files(t)
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	r := diffOf(t, cli.Success, "diff", placed, summary.Package, "-i", saved(t, c.Inputs[0]), "--device", "emulator")
	require.Greater(t, r.Old.NNPAShare, 0.9)
	require.Zero(t, r.New.NNPAShare)
	require.Positive(t, r.Outputs[0].Error)
	fails(t, cli.GateShut, "to 0.0%", "diff", placed, summary.Package, "--max-nnpa-drop", "0.5")
	succeeds(t, "diff", summary.Package, placed, "--max-nnpa-drop", "0")

	r = diffOf(t, cli.Success, "diff", placed, options.GraphDef, "--info", options.Info)
	require.InEpsilon(t, r.Old.Bytes, r.New.Bytes, 0.1)

	c = tc.Named(t, "matmul_beyond_16_bit_range")
	dir := compiled(t, c)
	fails(t, cli.GateShut, "1 region fell back",
		"diff", dir, dir, "-i", saved(t, c.Inputs[0]), "--device", "emulator", "--max-fallbacks", "0")
}

func TestDiffReportsForCI(t *testing.T) {
	old := passing(t, [3]string{"a", "FLOAT", "-1, 1"})
	junit := filepath.Join(t.TempDir(), "diff.xml")
	diff := diffing(old, passing(t, [3]string{"b", "FLOAT", "-1, 1"}), "-i", saved(t, floatColumn(0.1, 0.9)))
	code, page, _ := call(t, diff("--truth", csvFile(t, "0\n1\n"), "--markdown", "--junit", junit)...)
	require.Equal(t, cli.GateShut, code)
	require.Contains(t, page, "**Failed:** `a caller would break: input \"a\" is renamed to \"b\"")
	require.Contains(t, page, "| accuracy | 1 | 1 |")
	written, err := os.ReadFile(junit)
	require.NoError(t, err)
	require.Regexp(t, `(?s)name="interface".*<failure.*name="finite results"`, string(written))
}

func TestWrongCallsOfDiff(t *testing.T) {
	dir := applying(t, "Identity", "-1, 1")
	rows := saved(t, floatColumn(0.1, 0.9))
	truth := csvFile(t, "0\n1\n")
	for want, flags := range map[string][]string{
		"give two packages":                 {dir},
		"--max-accuracy-drop needs --truth": {"-i", rows, "--max-accuracy-drop", "0"},
		"--truth needs -i":                  {"--truth", truth},
		"--min-agreement needs -i":          {"--min-agreement", "1"},
		"--max-nnpa-drop is NaN":            {"--max-nnpa-drop", "nan"},
		"an accuracy is at most 1":          {"-i", rows, "--truth", truth, "--max-accuracy-drop", "2"},
		"does not name an output":           {"-i", rows, "--truth", "z=" + truth},
		"classification or regression":      {"-i", rows, "--task", "ranking"},
		`no input "z"`:                      {"-i", "z=" + rows},
		"gone.csv":                          {"-i", rows, "--truth", "gone.csv"},
		filepath.Base(truth):                {"-i", rows, "--truth", truth, "--junit", truth},
	} {
		fails(t, cli.WrongCall, want, diffing(dir, dir)(flags...)...)
	}
}

func TestDiffTakesAVectorOfClassesForOneRow(t *testing.T) {
	dir := applying(t, "Softmax", "3")
	rows := saved(t, twoRows)
	r := diffOf(t, cli.Success, diffing(dir, dir)("-i", rows, "--truth", csvFile(t, "2\n1\n"))...)
	require.Equal(t, []any{2, 2, 0.5}, []any{r.Rows, r.Outputs[0].Decisions, *r.Outputs[0].New.Accuracy})
}
