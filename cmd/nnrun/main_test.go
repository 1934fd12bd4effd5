package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func call(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, messages strings.Builder
	code = cli.Run(t.Context(), newCommand(), args, &out, &messages)
	return code, out.String(), messages.String()
}

func compiled(t *testing.T, c tc.Case) string {
	options := tf2nnpkg.Options{Output: t.TempDir(), PlaceAll: true}
	options.GraphDef, options.Info = c.Files(t)
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	return summary.Package
}

func saved(t *testing.T, array *tensor.Tensor) string {
	return tc.WriteFile(t, "array.npy", npy.Encode(array))
}

func reportOf(t *testing.T, wantCode int, args ...string) (r report) {
	code, stdout, stderr := call(t, append(args, "--json")...)
	require.Equal(t, wantCode, code, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &r))
	return r
}

func TestRunsAndSaysWhere(t *testing.T) {
	c := tc.Digits(t)
	dir, input, out := compiled(t, c), saved(t, c.Inputs[0]), filepath.Join(t.TempDir(), "results")
	code, stdout, stderr := call(t, dir, "", "-i", input, "--device", "emulator")
	require.Equal(t, cli.Success, code, stderr)
	require.Contains(t, stdout, "float32[1, 10]  largest: [7] ")
	require.Contains(t, stderr, "emulated")

	r := reportOf(t, cli.Success, dir, "-i", "image:0="+input, "-o", out, "--device", "cpu", "--threads", "3",
		"--runs", "3", "--warmup", "1")
	require.Equal(t, []any{"CPU:0", false, 3, int64(0)}, []any{r.Device, r.Emulated, r.Threads, r.Instructions})
	require.True(t, 0 < r.LatencyMS.Min && r.LatencyMS.Min <= r.LatencyMS.Median)
	require.LessOrEqual(t, r.LatencyMS.Median, r.LatencyMS.P99)
	written, err := npy.ReadFile(filepath.Join(out, "output_0.npy"))
	require.NoError(t, err)
	c.Check(t, []*tensor.Tensor{written}, false)

	r = reportOf(t, cli.Success, dir, "--device", "emulator", "--shape", "image=3,28,28,1")
	require.Equal(t, "NNPA:0", r.Device)
	require.Equal(t, tensor.Shape{3, 10}, r.Outputs[0].Shape)
	require.Greater(t, r.MACs.NNPA, r.MACs.CPU)
}

func TestGates(t *testing.T) {
	c := tc.Named(t, "dense")
	args := []string{compiled(t, c), "-i", saved(t, c.Inputs[0]), "--device", "emulator", "--expect"}
	r := reportOf(t, cli.Success, append(args, saved(t, c.Expected[0]))...)
	require.Equal(t, 3e-2, r.Comparisons[0].Tolerance)
	require.False(t, reportOf(t, cli.GateShut, append(args, saved(t, c.Expected[0]),
		"--tolerance", "1e-5")...).Comparisons[0].Passed)
	require.Contains(t, reportOf(t, cli.GateShut, append(args, saved(t, c.Inputs[0]))...).Comparisons[0].Detail,
		"was expected")

	c = tc.Named(t, "matmul_beyond_16_bit_range")
	r = reportOf(t, cli.GateShut, compiled(t, c), "-i", saved(t, c.Inputs[0]), "--device", "emulator",
		"--max-fallbacks", "0")
	require.Equal(t, "matmul", r.Fallbacks[0].Node)
}

func TestFloat64InputsAreNarrowed(t *testing.T) {
	c := tc.Named(t, "dense")
	wide := tensors.FromFloats(tensor.Float64, c.Inputs[0].Shape(), tensors.Floats(c.Inputs[0])...)
	r := reportOf(t, cli.Success, compiled(t, c), "-i", saved(t, wide), "--device", "cpu",
		"--expect", saved(t, c.Expected[0]))
	require.Equal(t, 1e-4, r.Comparisons[0].Tolerance)
}

func TestWrongCalls(t *testing.T) {
	c := tc.Named(t, "gather_axis")
	dir, image, indices := compiled(t, c), saved(t, c.Inputs[0]), saved(t, c.Inputs[1])
	huge := saved(t, tensors.FromInts(tensor.Int64, tensor.Shape{2, 3}, 1<<40))
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{nil, 2, "give one package"},
		{[]string{"gone"}, 2, "gone: no such file"},
		{[]string{t.TempDir()}, 2, "metadata/MANIFEST"},
		{[]string{dir, "-i", "gone.npy"}, 2, "gone.npy"},
		{[]string{dir, "-i", image}, 2, `input "in1" (int32[2, 3]) has no file`},
		{[]string{dir, "-i", image, "-i", indices, "-i", indices}, 2, "takes 2 inputs"},
		{[]string{dir, "-i", "in_0=" + image}, 2, `did you mean "in0"`},
		{[]string{dir, "-i", indices, "-i", image}, 1,
			`input "in0" takes float32[2, 11, 13, 6], and the file holds int32[2, 3]`},
		{[]string{dir, "-i", image, "-i", huge}, 1, "do not fit"},
		{[]string{dir, "--expect", image}, 2, "needs real inputs"},
		{[]string{dir, "--device", "tpu"}, 2, "--device"},
		{[]string{dir, "--threads", "0"}, 2, "--threads"},
		{[]string{dir, "--runs", "0"}, 2, "--runs"},
		{[]string{dir, "--timeout", "0s"}, 2, "--timeout"},
		{[]string{dir, "--max-memory", "1KiB"}, 1, "--max-memory"},
	} {
		code, stdout, stderr := call(t, test.args...)
		require.Equal(t, test.code, code, stderr)
		require.Contains(t, stderr, test.want)
		require.Empty(t, stdout)
	}
	if runtime.GOARCH != "s390x" {
		code, _, stderr := call(t, dir, "--device", "hardware")
		require.Equal(t, cli.Failure, code)
		require.Contains(t, stderr, "no NNPA accelerator")
	}
}

func TestTimeoutEndsALoopThatDoesNot(t *testing.T) {
	graph := tc.Placeholder("x", "FLOAT") + tc.Const("limit", "FLOAT", "float_val: 9") +
		tc.Loop("y", "x", "limit", tc.Op("y/next", "Neg", "y/value"))
	dir := compiled(t, tc.Case{Name: "m", GraphDef: []byte(graph),
		Info: []byte("input, x, TF_FLOAT, []\noutput, y, TF_FLOAT, []")})
	code, _, stderr := call(t, dir, "--timeout", "50ms")
	require.Equal(t, cli.Failure, code)
	require.Contains(t, stderr, "timed out")
}

func TestProfileAndTrace(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace.json")
	args := []string{compiled(t, tc.Digits(t)), "--device", "emulator", "--profile", "--trace", trace, "--runs", "2"}
	_, stdout, _ := call(t, args...)
	require.Regexp(t, `NNPA +Depthwise +digits/depthwise/depthwise\n.*emulated NNPA +Conv +digits/wide/Conv2D\n`,
		stdout)

	r, macs := reportOf(t, cli.Success, args...), int64(0)
	for _, row := range r.Profile {
		macs += row.MACs
	}
	require.Equal(t, r.MACs.CPU+r.MACs.NNPA, macs)
	text, err := os.ReadFile(trace)
	require.NoError(t, err)
	var events struct{ TraceEvents []struct{ Ph, Name string } }
	require.NoError(t, json.Unmarshal(text, &events))
	opRows, conversions := r.Profile[:len(r.Profile)-1], r.Profile[len(r.Profile)-1]
	require.Len(t, events.TraceEvents, 2+len(opRows))
	require.Equal(t, []string{"Conversions", "CPU"}, []string{conversions.Op, conversions.Device})
	require.Positive(t, conversions.Milliseconds)
	require.Positive(t, conversions.EstimateMS)
}
