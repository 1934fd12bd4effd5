package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestTheSummaryHasEachSignature(t *testing.T) {
	dir, _ := tc.Signatures(t, "translator")
	for _, flags := range [][]string{
		{"--signature", "decode", "--signature", "encode"},
		{"--signature", "decode,encode"},
		{"--all-signatures"},
	} {
		code, stdout, stderr := call(t, append(flags, dir, "--check")...)
		require.Zero(t, code, stderr)
		require.Regexp(t, `(?s)signature "decode", the default:.*output  logits.*signature "encode":.*output  memory`,
			stdout)
	}
}
