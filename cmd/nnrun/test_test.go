package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/v1"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/hdf5"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// digitsWithTest compiles into a new folder, or into an archive if name is that of one.
func digitsWithTest(t *testing.T, name string) *tf2nnpkg.Summary {
	c := tc.Digits(t)
	options := tf2nnpkg.Options{Output: filepath.Join(t.TempDir(), name), Digest: true}
	options.GraphDef, options.Info = c.Files(t)
	options.Test.Inputs = []string{saved(t, c.Inputs[0])}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	return summary
}

func TestTestGoesOnAfterAFailure(t *testing.T) {
	good, bad := digitsWithTest(t, "good.zip").Package, digitsWithTest(t, "bad").Package
	zeros, err := hdf5.Encode([]*tensor.Tensor{tensors.Zeros(tensor.Float32, tensor.Shape{1, 10})})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(bad, packtest.ExpectedPath), zeros, 0o600))

	junit := filepath.Join(t.TempDir(), "tests.xml")
	code, stdout, stderr := call(t, "test", bad, good, "--device", "emulator", "--markdown", "--junit", junit)
	require.Equal(t, cli.GateShut, code, stderr)
	require.Contains(t, stdout, "| FAILED | NNPA, emulated |")
	require.Contains(t, stdout, "| passed | NNPA, emulated |")
	cases, err := os.ReadFile(junit)
	require.NoError(t, err)
	require.Contains(t, string(cases), `tests="2" failures="1"`)

	code, stdout, _ = call(t, "test", bad, good+".missing", good, "--json")
	require.Equal(t, cli.WrongCall, code)
	type entry struct {
		Package string `json:"package"`
		Passed  bool   `json:"passed"`
	}
	var got struct {
		Packages []entry `json:"packages"`
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	require.Equal(t, []entry{{bad, false}, {good + ".missing", false}, {good, true}}, got.Packages)
}

func TestTestsAdviceWorks(t *testing.T) {
	fails(t, cli.WrongCall, "tf2nnpkg --test-input FILE", "test", compiled(t, tc.Digits(t)))
	model, _ := tc.Loading(t, "only_signature")
	fails(t, cli.WrongCall, "is not compiled, so it holds no test", "test", model)
	dir := digitsWithTest(t, "out").Package
	expected := filepath.Join(dir, packtest.ExpectedPath)
	require.NoError(t, os.Remove(expected))
	fails(t, cli.WrongCall, "--device cpu --load INPUTS.h5 --dump FILE", "test", dir)
	succeeds(t, dir, "--device", "cpu", "--load", filepath.Join(dir, packtest.InputPath), "--dump", expected)
	succeeds(t, "test", dir)
}

func TestReportsSayWhatMadeThePackage(t *testing.T) {
	summary := digitsWithTest(t, "digits.zip")
	for _, args := range [][]string{{"test"}, {"inspect"}, {}} {
		var got struct {
			SHA256     string               `json:"sha256"`
			Provenance *tf2nnpkg.Provenance `json:"provenance"`
		}
		text := succeeds(t, append(args, summary.Package, "--json")...)
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		require.Equal(t, summary.SHA256, got.SHA256)
		require.Equal(t, summary.Provenance, got.Provenance)
	}
	require.Contains(t, succeeds(t, "inspect", summary.Package), summary.Provenance.Sources[0].SHA256+"  model")
}
