package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestWhatIsSaidOfAPackageThatWeQuantised(t *testing.T) {
	image := tc.Root(t) + "/testdata/digits/seven.png"
	compile := func(mode tf2nnpkg.QuantizeMode) string {
		graph, info := tc.Digits(t).Files(t)
		summary, err := tf2nnpkg.Compile(t.Context(), tf2nnpkg.Options{
			GraphDef: graph, Info: info, Output: t.TempDir(), Target: tf2nnpkg.CPU,
			Quantize: mode, Calibrate: tf2nnpkg.CalibrationOptions{Files: []string{image}},
		})
		require.NoError(t, err)
		return summary.Package
	}
	says := func(want string, args ...string) {
		code, stdout, stderr := call(t, args...)
		require.Equal(t, cli.Success, code, stderr)
		require.Regexp(t, want, stdout)
	}
	inInt8, weights := compile(tf2nnpkg.QuantizeInt8), compile(tf2nnpkg.QuantizeWeights)

	says(`99.8% of the MACs are in int8`, "inspect", inInt8)
	says(`QuantizedConv .* int8\[.* error \d`, "inspect", inInt8)
	says(`Dense .* in float32, int8 weights .* error \d`, "inspect", weights)
	says(`"arithmetic": "int8"`, "inspect", inInt8, "--json")
	says(`(?s)the ranges cost is left out.*QuantizedConv [^\n]* error \d`, "inspect", inInt8, "-i", image)
	says(`(?s)QuantizedConv +int8 .*same rounded weights.*nnrun diff`, "compare", inInt8, "-i", image)
	says(`"quantized": true`, "compare", inInt8, "-i", image, "--device", "cpu", "--json")

	code, _, stderr := call(t, "compare", weights, "-i", image, "--max-error", "0.1")
	require.Equal(t, 3, code)
	require.Regexp(t, "the gate tested nothing.*nnrun diff", stderr)
}
