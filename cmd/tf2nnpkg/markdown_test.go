package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestMarkdownAndJSONOutliveAShutGate(t *testing.T) {
	graph := tc.Placeholder("@x|<b>", "FLOAT") + tc.Op("y", "Relu", "@x|<b>")
	model := tc.WriteFile(t, "g.pb", tc.Binary(t, graph))
	report := filepath.Join(t.TempDir(), "report.json")
	code, stdout, stderr := call(t, model, "-I", "@x|<b>", "-s", "2,3", "-O", "y", "-o", t.TempDir(),
		"--keep-on-cpu", "absent", "--min-nnpa-share", "0.5", "--markdown", "--json-file", report)
	require.Equal(t, cli.GateShut, code, stderr)
	require.Regexp(t, "\n\\*\\*Failed:\\*\\* `.*50.*`\n\nThe package was checked, and not written.\n", stdout)
	require.Contains(t, stdout, "| input | `@x\\|<b>` | `float32` | `[2, 3]` |\n")
	require.Contains(t, stdout, "On NNPA: 0 of 1 ops")
	require.Regexp(t, "- \\*\\*Warning:\\*\\* `.*absent", stdout)
	text, err := os.ReadFile(report)
	require.NoError(t, err)
	require.Regexp(t, `"sha256": "\w{64}"`, string(text))
}

func TestAReportReplacesNoSource(t *testing.T) {
	folder, _ := tc.Batched(t, "mlp")
	code, _, stderr := call(t, folder, "--check", "--json-file", filepath.Join(folder, "saved_model.pb"))
	require.Equal(t, cli.WrongCall, code)
	require.Contains(t, stderr, "may not replace a source")
}

func TestONNXIsRefusedWithAdvice(t *testing.T) {
	model := tc.WriteFile(t, "model.bin", []byte("\x08\x08\x12\x07pytorch\x3a\x03\x12\x01g"))
	for _, args := range [][]string{
		{model, "--check"},
		{model, "--check", "--markdown"},
		{"--saved-model", model, "--check"},
		{"info", model},
	} {
		code, _, stderr := call(t, args...)
		require.Equal(t, cli.Failure, code, args)
		require.Regexp(t, "model.bin: it is an ONNX model.*give that model.*onnx2tf.*zDLC", stderr)
	}
}
