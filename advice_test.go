package tf2nnpkg_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	tc "github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
)

func requireCompiles(t *testing.T, options tf2nnpkg.Options) {
	options.Check = true
	_, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
}

func TestTheAdviceForATensorInsideALoopWorks(t *testing.T) {
	dir, _ := tc.Loading(t, "nested")
	options := tf2nnpkg.Options{Model: dir, Outputs: []string{"while/step"}, ResetState: true}
	err := refusalOf(t, options)
	require.ErrorContains(t, err, "once for each turn")
	for _, name := range []string{"while:0", "while:1", "block/same@1"} {
		require.ErrorContains(t, err, `"`+name+`"`)
		options.Outputs = []string{name}
		requireCompiles(t, options)
	}
}

func TestCustomOpsAreAdvisedOnlyWhereTheyMayBeKept(t *testing.T) {
	graph := tc.Placeholder("x", "FLOAT") +
		tc.Node("gamma", "Digamma", []string{"x"}, tc.Attr("T", "type: DT_FLOAT")) +
		tc.Node("text", "SerializeTensor", []string{"x"}, tc.Attr("T", "type: DT_FLOAT")) +
		tc.Op("before", "Neg", "x")
	path := tc.WriteFile(t, "graph.pb", tc.Binary(t, graph))
	ending := func(output string) tf2nnpkg.Options {
		info := "input, x, TF_FLOAT, [2]\noutput, " + output + "\n"
		return tf2nnpkg.Options{Model: path, Info: tc.WriteFile(t, "graph.info", []byte(info))}
	}
	kept := ending("gamma, TF_FLOAT, [2]")
	tc.Advised(t, refusalOf(t, kept), fault.AllowCustomOps)
	kept.AllowCustomOps = true
	requireCompiles(t, kept)

	err := refusalOf(t, ending("text, TF_STRING, []"))
	require.Empty(t, fault.AdviceOf(err))
	require.ErrorContains(t, err, "name inputs and outputs that leave them out")
	requireCompiles(t, ending("before, TF_FLOAT, [2]"))
}

func TestTheAdviceForAModelOfAnotherKindWorks(t *testing.T) {
	dir, c := tc.Loading(t, "only_signature")
	tc.Advised(t, refusalOf(t, tf2nnpkg.Options{GraphDef: dir, Outputs: []string{"y"}}), fault.SavedModel)
	requireResults(t, tf2nnpkg.Options{SavedModel: dir}, c)

	digits := tc.Digits(t)
	graph, info := digits.Files(t)
	tc.Advised(t, refusalOf(t, tf2nnpkg.Options{SavedModel: graph}), fault.GraphDef)
	tc.Advised(t, refusalOf(t, tf2nnpkg.Options{GraphDef: graph}), fault.Info)
	requireResults(t, tf2nnpkg.Options{GraphDef: graph, Info: info}, digits)
}
