package main

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func TestMetricsEqualScikitLearns(t *testing.T) {
	var cases []struct {
		Name      string
		Scores    [][]float64
		Truth     []float64
		Threshold *float64
		Metrics   map[string]float64
	}
	data, err := os.ReadFile(sample(t, "metrics.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &cases))
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			shape := tensor.Shape{len(c.Scores), len(c.Scores[0])}
			scores := tensors.FromFloats(tensor.Float32, shape, slices.Concat(c.Scores...)...)
			dir := applying(t, "Identity", fmt.Sprint("-1, ", shape[1]))
			args := diffing(dir, dir)("-i", saved(t, scores), "--truth", saved(t, floatRow(c.Truth...)))
			if c.Threshold != nil {
				args = append(args, "--threshold", fmt.Sprint(*c.Threshold))
			}
			o := diffOf(t, cli.Success, args...).Outputs[0]
			require.Equal(t, o.Old, o.New)
			text, err := json.Marshal(o.New.Metrics)
			require.NoError(t, err)
			var got map[string]float64
			require.NoError(t, json.Unmarshal(text, &got))
			require.InDeltaMapValues(t, c.Metrics, got, 1e-12)
		})
	}
}

// judging gives a call of two sides that pass some scores through, up to the file of --truth.
func judging(t *testing.T, dtype, sizes string, scores *tensor.Tensor) func(words ...string) []string {
	dir := passing(t, [3]string{"x", dtype, sizes})
	return diffing(dir, dir, "-i", saved(t, scores), "--truth")
}

func accuracyOf(t *testing.T, args []string) float64 {
	t.Helper()
	return *diffOf(t, cli.Success, args...).Outputs[0].New.Accuracy
}

func TestFormsOfATruthOfClasses(t *testing.T) {
	judge := judging(t, "FLOAT", "-1, 3", twoRows)
	labels := tc.WriteFile(t, "labels.txt", []byte("cat\ndog\nsea lion\n"))
	for _, words := range [][]string{
		{csvFile(t, "2\n1\n")},
		{csvFile(t, "label\r\n2.0\r\n1.0\r\n")},
		{csvFile(t, ",label\n0,2\n1,1\n")},
		{csvFile(t, "a,b,c\n0,0,1\n0,1,0\n")},
		{csvFile(t, "id,x_out\n7,2\n8,1\n")},
		{csvFile(t, "id,kind\n7,sea lion\n8,dog\n"), "--truth-column", "kind", "--labels", labels},
		{csvFile(t, "animal\nsea lion\ndog\n"), "--labels", labels},
		{tc.WriteFile(t, "truth.txt", []byte("sea lion\ndog\n")), "--labels", labels},
		{saved(t, tensors.FromStrings(tensor.Shape{2}, "sea lion", "dog")), "--labels", labels},
		{"x_out=" + saved(t, tensors.FromInts(tensor.Uint8, tensor.Shape{2, 1}, 2, 1))},
		{saved(t, tensors.FromInts(tensor.Bool, tensor.Shape{2, 3}, 0, 0, 1, 0, 1, 0))},
	} {
		require.Equal(t, 0.5, accuracyOf(t, judge(words...)), words)
	}
	require.Equal(t, 5.0/6, accuracyOf(t, judge(csvFile(t, "0,1,1\n1,0,0\n"))), "a yes or no for each score")
	for text, want := range map[string]string{
		"2\n1\n0\n":  "has 3 rows, and the inputs have 2",
		"2\n":        "has 1 row, and the inputs have 2",
		"3\n1\n":     "has the class 3, and the classes of output \"x_out\" are 0 to 2",
		"1\n-1\n":    "row 1 (from 0) has the class -1",
		"1\nnan\n":   "row 1 (from 0) is NaN",
		"1,0\n0,1\n": "has 2 values in a row",
		"cat\ndog\n": "give --labels",
	} {
		fails(t, cli.Failure, want, judge(csvFile(t, text))...)
	}
	fails(t, cli.Failure, `"dgo", which --labels lacks`, judge(csvFile(t, "cat\ndgo\n"), "--labels", labels)...)
	fails(t, cli.Failure, "has 3 rows", judge(csvFile(t, "cat\ncat\ndog\n"), "--labels", labels)...)
	fails(t, cli.GateShut, "only one class", judge(csvFile(t, "2\n2\n"), "--max-accuracy-drop", "0")...)
}

func TestTruthsOfOtherOutputs(t *testing.T) {
	judge := judging(t, "FLOAT", "-1", floatRow(0.9, 0.2, 0.6, 0.7))
	require.Equal(t, 0.75, accuracyOf(t, judge(csvFile(t, "fraud\nTrue\nFALSE\nfalse\ntrue\n"))))
	fails(t, cli.Failure, "give --task regression", judge(csvFile(t, "1\n2\n2\n1\n"))...)
	fails(t, cli.WrongCall, "0 for logits", judging(t, "FLOAT", "-1", floatRow(3, 0.2))(csvFile(t, "1\n0\n"))...)

	judge = judging(t, "INT32", "-1", tensors.FromInts(tensor.Int32, tensor.Shape{4}, 5, 1, 2, 3))
	require.Equal(t, 0.75, accuracyOf(t, judge(csvFile(t, "5\n1\n2\n2\n"))))

	judge = judging(t, "STRING", "-1", tensors.FromStrings(tensor.Shape{2}, "ham", "spam"))
	require.Equal(t, 0.5, accuracyOf(t, judge(csvFile(t, "label\nham\nham\n"))))
	require.Equal(t, 0.5, accuracyOf(t, judge(csvFile(t, "spam\nspam\n"))))
}

func TestDiffFailsAWorseModel(t *testing.T) {
	// Squares take 0.625 below the threshold, and keep the order.
	better := applying(t, "Identity", "-1, 1")
	worse := applying(t, "Square", "-1, 1")
	rows := saved(t, floatColumn(0.125, 0.25, 0.625, 0.875))
	truth := csvFile(t, "0\n0\n1\n1\n")
	diff := diffing(better, worse, "-i", rows, "--truth", truth)
	fails(t, cli.GateShut, "accuracy fell from 1 to 0.75", diff("--max-accuracy-drop", "0.24")...)
	require.Regexp(t, `(?s)accuracy +1 +0.75\n.*\n2 +0.625 +0.390625 +1\n`,
		succeeds(t, diff("--max-accuracy-drop", "0.25", "--max-auc-drop", "0")...))
	succeeds(t, diffing(worse, better)("-i", rows, "--truth", truth, "--max-accuracy-drop", "0")...)
	fails(t, cli.GateShut, "AUC fell from 1 to 0", diffing(better, applying(t, "Cos", "-1, 1"))(
		"-i", rows, "--truth", truth, "--max-auc-drop", "0.5")...)

	// The errors are 1 and 1, and then 1 and 5.
	rows = saved(t, floatColumn(1, 3))
	diff = diffing(better, worse, "-i", rows, "--truth", csvFile(t, "2\n4\n"), "--task", "regression")
	fails(t, cli.GateShut, "mean absolute error grew from 1 to 3", diff("--max-accuracy-drop", "1.9")...)
	fails(t, cli.GateShut, "root mean squared error grew from 1 to 3.60555", diff("--max-accuracy-drop", "2")...)
	succeeds(t, diff("--max-accuracy-drop", "2.7")...)
	fails(t, cli.GateShut, "no output has an AUC", diff("--max-auc-drop", "0.1")...)
}

func TestTruthsOfSeveralOutputs(t *testing.T) {
	dir := passing(t, [3]string{"a", "FLOAT", "-1, 1"}, [3]string{"b", "FLOAT", "-1, 1"})
	diff := diffing(dir, dir, "-i", saved(t, floatColumn(0.1, 0.9)), "-i", saved(t, floatColumn(10, 20)))
	truth := csvFile(t, "b_out,a_out\n11,0\n23,1\n")
	fails(t, cli.WrongCall, "give NAME=FILE", diff("--truth", truth)...)
	args := diff("--truth", "a_out="+truth, "--truth", "b_out="+truth, "--task", "b_out=regression")
	r := diffOf(t, cli.Success, args...)
	require.Equal(t, []float64{1, 2}, []float64{*r.Outputs[0].New.Accuracy, *r.Outputs[1].New.MAE})
}
