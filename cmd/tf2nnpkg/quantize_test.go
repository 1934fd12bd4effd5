package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestQuantizeFlags(t *testing.T) {
	graph, info := tc.Digits(t).Files(t)
	model := []string{"--graphdef", graph, "--info", info, "--check"}
	inInt8 := []string{"--quantize", "int8", "--calibrate", tc.Root(t) + "/testdata/digits/seven.png"}

	for want, flags := range map[string][]string{
		`with int8 weights: 3 ops`:                 {"--quantize", "weights"},
		`"mode": "weights",\s+"int8_ops": 0`:       {"--quantize", "Weights", "--json"},
		`compile with --target cpu`:                slices.Concat(inInt8, []string{"--placement", "all"}),
		`in int8: 5 ops, 99.8% .*\n.*at most 0.05`: slices.Concat(inInt8, []string{"--target", "cpu"}),
	} {
		code, stdout, stderr := call(t, slices.Concat(model, flags)...)
		require.Equal(t, cli.Success, code, stderr)
		require.Regexp(t, want, stdout)
	}
	for want, flags := range map[string][]string{
		"must be weights or int8":              {"--quantize", "int4"},
		"--calibrate FILE.*--quantize weights": {"--quantize", "int8"},
		"--max-error is for calibration":       {"--quantize", "weights", "--max-error", "0.1"},
	} {
		code, _, stderr := call(t, slices.Concat(model, flags)...)
		require.Equal(t, 2, code, stderr)
		require.Regexp(t, want, stderr)
	}
}
