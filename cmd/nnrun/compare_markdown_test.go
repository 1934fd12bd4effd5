package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

func TestCompareReportsEachGate(t *testing.T) {
	junit := filepath.Join(t.TempDir(), "report.xml")
	written := func() string {
		text, err := os.ReadFile(junit)
		require.NoError(t, err)
		return string(text)
	}
	input := floatColumn(nearTheThreshold, clearlyAbove)
	flags := []string{"--min-agreement", "1", "--max-error", "0.1", "--markdown", "--junit", junit}
	code, stdout, stderr := call(t, comparing(t, scorer(t, 2), input, flags...)...)
	require.Equal(t, cli.GateShut, code, stderr)
	require.Contains(t, stdout, "**Failed:** `1 of 2 decisions changed")
	require.Contains(t, stdout, "| `y` | `Tanh` |")
	require.Contains(t, stdout, "--calibrate FILE")
	require.Contains(t, written(), `<testsuite name="nnrun compare" tests="2" failures="1" errors="0">`)
	require.Regexp(t, `name="--min-agreement">\s+<failure message="1 of 2 decisions changed`, written())
	require.Contains(t, written(), `name="--max-error"></testcase>`)

	fails(t, cli.WrongCall, "absent", comparing(t, "absent", input, flags...)...)
	require.Contains(t, written(), `tests="1" failures="0" errors="1"`)

	rows := saved(t, input)
	fails(t, cli.WrongCall, "may not replace a source", "compare", scorer(t, 2), "-i", rows, "--junit", rows)
}
