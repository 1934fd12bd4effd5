package tf2nnpkg_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// untunedOps gives the ops of a case that ran their reference evaluation.
func untunedOps(t *testing.T, system *infer.System, c testcase.Case) map[string]bool {
	summary, err := compile(t, c, tf2nnpkg.Options{})
	require.NoError(t, err)
	model, err := system.Open(t.Context(), summary.Package)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	session, err := model.NewSession()
	require.NoError(t, err)
	untuned := map[string]bool{}
	session.Observe(func(step infer.Step) {
		if step.Reference {
			untuned[step.Op] = true
		}
	})
	_, err = session.Run(t.Context(), c.Inputs...)
	require.NoError(t, err)
	return untuned
}

func TestOtherPeoplesGraphsRunOnKernels(t *testing.T) {
	if testing.Short() {
		t.Skip("the trained graphs are large")
	}
	// Such ops handle only sizes, checks, ranges in float64 and short lists of boxes.
	everywhere := []string{"Shape", "Check"}
	light := map[string][]string{
		"mnist_eightbit": {"Abs", "Floor", "Less", "Neg"},
		"mtcnn":          {"NonMaxSuppression", "Pad", "Prod", "Range", "Tile", "Where"},
	}
	system := startSystem(t, infer.CPU)
	found := 0
	for _, c := range testcase.In(t, os.DirFS(testcase.Acceptance(t, "public/wild"))) {
		for op := range untunedOps(t, system, c) {
			assert.Contains(t, slices.Concat(everywhere, light[c.Name]), op, "%s has no kernel for %s", c.Name, op)
			found++
		}
	}
	require.Positive(t, found, "no step says that it has no kernel")
}
