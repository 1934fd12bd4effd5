package main

import (
	"regexp"
	"runtime"
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	code, stdout, stderr := call(t, args...)
	require.Equal(t, cli.Success, code, stderr)
	return stdout
}

func fails(t *testing.T, wantCode int, message string, args ...string) {
	t.Helper()
	code, _, stderr := call(t, args...)
	require.Equal(t, wantCode, code, stderr)
	require.Contains(t, stderr, message)
}

func TestDevicesAndSelfTest(t *testing.T) {
	require.Regexp(t, `(?s)^/physical_device:CPU:0 .*/physical_device:NNPA:0  z17, emulated.*2097152.* GELU `,
		succeeds(t, "devices", "--device", "emulator"))
	require.NotContains(t, succeeds(t, "devices", "--device", "emulator", "--emulate", "z16"), "GELU")
	require.NotContains(t, succeeds(t, "devices", "--device", "cpu"), "NNPA")
	require.Regexp(t, `ok +LSTMACT(?s).*probes passed, on the emulator`,
		succeeds(t, "selftest", "--device", "emulator", "--emulate", "z16", "--startup-timeout", "5m"))
	fails(t, cli.WrongCall, "must be positive", "selftest", "--startup-timeout", "0s")
	fails(t, cli.Failure, "nothing to test", "selftest", "--device", "cpu")
	if runtime.GOARCH != "s390x" {
		fails(t, cli.Failure, "choose the device emulator or cpu", "selftest", "--device", "hardware")
	}
}

func TestInspectGivesReasons(t *testing.T) {
	dir := compiled(t, tc.Named(t, "conv_atrous_depthwise"))
	const reason = "NNPA has no dilated convolution that is depthwise or grouped"
	require.Regexp(t, `(?s)input +in0 .*\nCPU +Depthwise .*\(`+reason+`\)\nNNPA +Conv `,
		succeeds(t, "inspect", dir))
	require.Contains(t, succeeds(t, "inspect", dir, "--json"), `"reason": "`+reason+`"`)
}

func TestCompareFindsTheLayerAndItsCure(t *testing.T) {
	// Adding 300 leaves DLFLOAT16 steps of a half, and taking it away again shows them.
	c := tc.Case{Name: "g",
		Info: []byte("input, x, TF_FLOAT, [4, 1]\ninput, big, TF_FLOAT, []\noutput, y, TF_FLOAT, [4, 1]"),
		GraphDef: tc.Binary(t,
			tc.Placeholder("x", "FLOAT")+tc.Placeholder("big", "FLOAT")+tc.Op("a", "Tanh", "x")+
				tc.Op("up", "Add", "a", "big")+tc.Op("down", "Sub", "up", "big")+tc.Op("y", "Sigmoid", "down"))}
	inputs := []string{"--device", "emulator",
		"-i", saved(t, tensors.FromFloats(tensor.Float32, tensor.Shape{4, 1}, 0.1, 0.2, -0.7, 2)),
		"-i", saved(t, tensors.FromFloats(tensor.Float32, nil, 300)),
	}
	compare := func(dir string, wantCode int) (d difference) {
		code, stdout, stderr := call(t, append([]string{"compare", dir, "--json", "--min-agreement", "1"},
			inputs...)...)
		require.Equal(t, wantCode, code, stderr)
		require.NoError(t, json.Unmarshal([]byte(stdout), &d))
		return d
	}
	dir := compiled(t, c)
	d := compare(dir, cli.GateShut)
	require.Len(t, d.Layers, 4)
	require.Greater(t, d.Layers[2].Added, 0.1)
	require.Equal(t, []any{4, 0.5, "^(down|up)$"}, []any{d.Decisions, d.Agreement, d.KeepOnCPU})
	require.Regexp(t, `--keep-on-cpu '\^\(down\|up\)\$'\n$`, succeeds(t, append([]string{"compare", dir,
		"--threshold", "0.6", "--min-agreement", "1"}, inputs...)...))

	options := tf2nnpkg.Options{Output: t.TempDir(), PlaceAll: true, KeepOnCPU: regexp.MustCompile(d.KeepOnCPU)}
	options.GraphDef, options.Info = c.Files(t)
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	require.Equal(t, d.Cured, compare(summary.Package, cli.Success).Error)
	require.Less(t, d.Cured, d.Error/10)
}
