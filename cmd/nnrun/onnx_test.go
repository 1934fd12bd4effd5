package main

import (
	"testing"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestONNXIsRefusedWithAdvice(t *testing.T) {
	const advice = "model.bin: it is an ONNX model, and ONNX is not supported. If it was made from a TensorFlow"
	model := tc.WriteFile(t, "model.bin", []byte("\x08\x08\x12\x07pytorch\x3a\x03\x12\x01g"))
	for _, args := range [][]string{
		{model},
		{"inspect", model},
		{"compare", model},
		{"test", model},
		{"diff", model, model},
	} {
		fails(t, cli.Failure, advice, args...)
	}
}
