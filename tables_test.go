package tf2nnpkg_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The models here are those of tools/cases/tables_saved.py.

func compileTables(t *testing.T, dir string, outputs ...string) (*tf2nnpkg.Summary, error) {
	return tf2nnpkg.Compile(t.Context(), tf2nnpkg.Options{SavedModel: dir, Outputs: outputs, Output: t.TempDir()})
}

func TestTablesOfSavedModels(t *testing.T) {
	const names = "assets old_assets checkpoint saved_again filled_on_loading control_flow frozen tabular " +
		"shared_embeddings"
	for _, name := range strings.Fields(names) {
		t.Run(name, func(t *testing.T) {
			dir, c := testcase.Tables(t, name)
			summary, err := compileTables(t, dir)
			require.NoError(t, err)
			require.NoError(t, os.RemoveAll(dir)) // the package holds all that it needs
			run(t, startSystem(t, infer.CPU), summary.Package, c)
		})
	}
}

func TestTablesOfAFrozenGraphAreFilled(t *testing.T) {
	dir, c := testcase.Tables(t, "frozen")
	summary, err := tf2nnpkg.Compile(t.Context(), tf2nnpkg.Options{
		GraphDef: filepath.Join(dir, "frozen.pb"),
		Inputs:   []string{"Placeholder"},
		Outputs:  []string{"y"},
		Output:   t.TempDir(),
	})
	require.NoError(t, err)
	run(t, startSystem(t, infer.CPU), summary.Package, c)
}

func TestTablesThatAreRefused(t *testing.T) {
	for name, message := range map[string]string{
		"never_filled": "(LookupTableFindV2): its table is never initialised",
		"duplicates":   "its table has the key 7 twice, with different values",
		"changed":      "(LookupTableInsertV2): it changes a table that the outputs read",
	} {
		dir, _ := testcase.Tables(t, name)
		_, err := compileTables(t, dir)
		require.ErrorContains(t, err, message)
	}
}

func TestAChangedTableThatNoOutputReads(t *testing.T) {
	dir, c := testcase.Tables(t, "changed")
	summary, err := compileTables(t, dir, "y1")
	require.NoError(t, err)
	c.Expected = c.Expected[1:]
	run(t, startSystem(t, infer.CPU), summary.Package, c)
}

func TestAssetsStayInsideTheModel(t *testing.T) {
	dir, _ := testcase.Tables(t, "assets")
	inside, outside := filepath.Join(dir, "assets", "words.txt"), filepath.Join(dir, "..", "abc")
	require.NoError(t, os.Rename(inside, outside))
	_, err := compileTables(t, dir)
	require.ErrorIs(t, err, fault.ErrDamaged)
	require.ErrorContains(t, err, `its file "assets/words.txt"`)

	require.NoError(t, os.Symlink(outside, inside))
	_, err = compileTables(t, dir)
	require.ErrorContains(t, err, `"assets/words.txt" is a link`)

	graph := filepath.Join(dir, "saved_model.pb")
	data, err := os.ReadFile(graph)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(graph, bytes.ReplaceAll(data, []byte("words.txt"), []byte("../../abc")), 0o600))
	_, err = compileTables(t, dir)
	require.ErrorContains(t, err, "it lies outside the model's folder assets")
}

func TestATabularModelIsBatchedAndUsesNNPA(t *testing.T) {
	dir, c := testcase.Tables(t, "tabular")
	options := tf2nnpkg.Options{SavedModel: dir, Output: t.TempDir(), PlaceAll: true}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	system := startSystem(t, infer.Emulator)
	_, report := run(t, system, summary.Package, c)
	require.Positive(t, report.NNPAMACs)
	require.Zero(t, report.CPUMACs)

	batching, err := tableSession(t, system, summary.Package).Batching(t.Context())
	require.NoError(t, err)
	require.Equal(t, []int{0}, batching.Inputs)
}

func tableSession(t *testing.T, system *infer.System, dir string) *infer.Session {
	model, err := system.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	session, err := model.NewSession()
	require.NoError(t, err)
	return session
}

func TestAWarmLookupAllocatesNothingForARow(t *testing.T) {
	const rows = 1000
	dir, _ := testcase.Tables(t, "assets")
	summary, err := compileTables(t, dir, "y0")
	require.NoError(t, err)
	session := tableSession(t, startSystem(t, infer.CPU), summary.Package)
	x := tensors.FromStrings(tensor.Shape{rows, 1}, slices.Repeat([]string{"Oslo"}, rows)...)
	allocations := testing.AllocsPerRun(5, func() {
		_, err = session.Run(t.Context(), x)
	})
	require.NoError(t, err)
	require.Less(t, allocations, 10.0)
}
