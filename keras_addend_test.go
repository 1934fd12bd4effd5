package tf2nnpkg_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The model adds a column to rows of 3. Keras adds it as a row if there are 3 of those.
func TestKerasSumAlongAWrongAxisFailsInTheRun(t *testing.T) {
	summary, err := compileKeras(t, testcase.KerasNamed(t, "open_addend_keras3_zip"), tf2nnpkg.Options{})
	require.NoError(t, err)
	model, err := startSystem(t, infer.CPU).Open(t.Context(), summary.Package)
	require.NoError(t, err)
	defer model.Close()
	session, err := model.NewSession()
	require.NoError(t, err)
	add := func(rows int) error {
		x, column := tensor.Shape{rows, 3}, tensor.Shape{rows, 1}
		_, err := session.Run(t.Context(), tensors.Zeros(tensor.Float32, x), tensors.Zeros(tensor.Float32, column))
		return err
	}
	require.NoError(t, add(1))
	require.ErrorContains(t, add(3), "along another axis")
	require.NoError(t, add(4))
}
