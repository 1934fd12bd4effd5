package onnx

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestModelsAreToldByTheirStart(t *testing.T) {
	const version, producer, cutGraph = "\x08\x08", "\x12\x07pytorch", "\x3a\xff\x7f\x0a"
	require.True(t, IsModel([]byte(version+producer+cutGraph)))
	require.True(t, IsModel([]byte(version+cutGraph)))
	for name, head := range map[string]string{
		"nothing":                "",
		"a SavedModel":           "\x08\x01\x12\x03\x3a\x01\x00",
		"a GraphDef":             "\x0a\x03\x0a\x01x" + cutGraph,
		"a number in that field": version + "\x38\x01",
	} {
		require.False(t, IsModel([]byte(head)), name)
	}
}
