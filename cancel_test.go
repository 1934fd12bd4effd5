package tf2nnpkg_test

import (
	"context"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

// endingWithin is a context that is cancelled when some function first looks at it.
type endingWithin struct {
	context.Context
	cancel   context.CancelFunc
	function string
}

func cancelWithin(t *testing.T, function string) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	return endingWithin{ctx, cancel, function}
}

func (c endingWithin) Err() error {
	if strings.Contains(string(debug.Stack()), c.function+"(") {
		c.cancel()
	}
	return c.Context.Err()
}

func TestCompileHeedsItsContextInEachPhase(t *testing.T) {
	phases := []string{"(*walker).walk", "build.Rewrite", "(*placer).offer", "passes.weigh", "circle.LowerAll"}
	for _, phase := range phases {
		options := tf2nnpkg.Options{Output: t.TempDir()}
		options.GraphDef, options.Info = testcase.Digits(t).Files(t)
		_, err := tf2nnpkg.Compile(cancelWithin(t, phase), options)
		require.ErrorIs(t, err, context.Canceled, phase)
		written, err := os.ReadDir(options.Output)
		require.NoError(t, err)
		require.Empty(t, written, phase)
	}
}

func TestARunThatIsCancelledAsItPlansLeavesTheModelWorking(t *testing.T) {
	digits := testcase.Digits(t)
	options := tf2nnpkg.Options{Output: t.TempDir()}
	options.GraphDef, options.Info = digits.Files(t)
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	system := startSystem(t, infer.CPU)
	model, err := system.Open(t.Context(), summary.Package)
	require.NoError(t, err)
	for _, phase := range []string{"engine.NewPlan", "(*Machine).Load"} {
		_, err = model.Run(cancelWithin(t, phase), digits.Inputs...)
		require.ErrorIs(t, err, context.Canceled, phase)
	}
	run(t, system, summary.Package, digits)
	require.NoError(t, model.Close())
}
