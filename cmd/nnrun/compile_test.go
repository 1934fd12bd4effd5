package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func TestAModelIsCompiledInMemory(t *testing.T) {
	savedModel, _ := tc.Loading(t, "only_signature")
	stateful, _ := tc.Loading(t, "lite_state")
	for dir, model := range map[string][]string{
		savedModel: {savedModel},
		stateful:   {stateful + "/model.tflite", "--reset-state"},
	} {
		gate := []string{"--device", "cpu", "-i", dir + "/input_0.npy", "--expect", dir + "/expected_0.npy"}
		code, _, stderr := call(t, append(gate, model...)...)
		require.Equal(t, 0, code, stderr)
		require.Contains(t, stderr, "compiling "+model[0]+" in memory")

		code, stdout, stderr := call(t, append([]string{"inspect"}, model...)...)
		require.Equal(t, 0, code, stderr)
		require.Contains(t, stdout, "float32")
	}
}

func TestServingAModelThatIsNotCompiledSaysWhatToDo(t *testing.T) {
	savedModel, _ := tc.Loading(t, "only_signature")
	code, _, stderr := call(t, "serve", "--listen", "127.0.0.1:0", savedModel)
	require.Equal(t, 1, code, stderr)
	require.Contains(t, stderr, "make a package with `tf2nnpkg "+savedModel+" -o .`")
	require.NotContains(t, stderr, "listening")
}
