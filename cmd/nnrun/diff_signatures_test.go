package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestDiffOfSignatures(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join(tc.Root(t), "testdata", "signatures.zip"))
	require.NoError(t, err)
	defer archive.Close()
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, archive))
	model := filepath.Join(folder, "autoencoder")
	with := func(target string, keys ...string) string {
		options := tf2nnpkg.Options{SavedModel: model, Signatures: keys, Output: t.TempDir(), Target: target}
		options.PlaceAll = target != "cpu"
		summary, err := tf2nnpkg.Compile(t.Context(), options)
		require.NoError(t, err)
		return summary.Package
	}
	two := with("z16", "encode", "decode")
	three := with("z16", "encode", "decode", "serving_default")
	require.Contains(t, succeeds(t, "diff", two, three), `signature "serving_default" is new`)
	fails(t, cli.GateShut, `signature "serving_default" is gone`, "diff", three, two)
	fails(t, cli.GateShut, `signature "decode" is gone`, "diff", two, with("z16", "encode"))
	fails(t, cli.GateShut, `"encode" was the default`, "diff", two, with("z16", "decode", "encode"))
	fails(t, cli.GateShut, `signature "decode": the share on NNPA fell`,
		"diff", two, with("cpu", "encode", "decode"), "--max-nnpa-drop", "0.1")
	succeeds(t, "diff", three, two, "--signature", "decode")
	succeeds(t, "diff", three, model, "--signature", "decode")
}
