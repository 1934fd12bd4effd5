package testcase

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// Advised gives the value that an error advises for a setting, and fails the test if it does not advise that setting.
func Advised(t testing.TB, err error, setting fault.Setting) string {
	t.Helper()
	all := fault.AdviceOf(err)
	i := slices.IndexFunc(all, func(advice fault.Advice) bool { return advice.Setting == setting })
	require.GreaterOrEqual(t, i, 0, "%s is not among the advice %v of the error: %v", setting, all, err)
	return all[i].Value
}

// Mended unpacks a refused model of testdata/advice.zip, and the mended one. It gives their folder, and the results.
func Mended(t testing.TB, name string) (string, Case) { return unpack(t, "testdata/advice.zip", name) }
