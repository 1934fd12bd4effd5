package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
)

func TestDiffGivesAPipeToBothSides(t *testing.T) {
	diff := diffing(applying(t, "Identity", "-1, 1"), applying(t, "Square", "-1, 1"))
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	_, err = writer.Write(npy.Encode(floatColumn(0.1, 0.6)))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	o := diffOf(t, cli.Success, diff("-i", fmt.Sprint("x=/dev/fd/", reader.Fd()))...).Outputs[0]
	require.Equal(t, []int{2, 1}, []int{o.Decisions, o.Changed})
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
}
