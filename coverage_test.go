package tf2nnpkg_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// sameRowAs lists the ops that no case has,
// since TensorFlow 2 does not make them or a sibling's case runs the same row.
var sameRowAs = strings.Fields(`
	AccumulateNV2 BatchMatMul BatchMatMulV3 BiasAddV1 CheckNumericsV2 ControlTrigger DebugGradientIdentity DeepCopy
	EnsureShape FusedBatchNormV2 GuaranteeConst HostConst IFFT IFFT3D FFT2D IRFFT3D MatrixDiag MatrixDiagPart
	MatrixDiagPartV2 MatrixDiagV2 MatrixSetDiag MatrixSetDiagV2 ParallelDynamicStitch PlaceholderV2 PreventGradient
	Print QuantizeAndDequantizeV2 RefExit RefIdentity RefMerge RefNextIteration TensorArrayCloseV3 TensorListConcat
	TensorListScatter TensorListScatterV2 TopK XlaDynamicUpdateSlice
	AnonymousMutableDenseHashTable AnonymousMutableHashTable AnonymousMutableHashTableOfTensors MutableDenseHashTable
`)

func TestEveryTensorFlowOpHasACase(t *testing.T) {
	seen := map[string]bool{}
	graphs := append(savedGraphs(t, "testdata/restored.zip"), savedGraphs(t, "testdata/tables.zip")...)
	for _, c := range testcase.All(t) {
		graph := &tfproto.GraphDef{}
		require.NoError(t, proto.Unmarshal(c.GraphDef, graph))
		graphs = append(graphs, graph)
	}
	for _, graph := range graphs {
		nodes := graph.GetNode()
		for _, function := range graph.GetLibrary().GetFunction() {
			nodes = append(nodes, function.GetNodeDef()...)
		}
		for _, node := range nodes {
			seen[node.GetOp()] = true
		}
	}
	isCovered := func(op string) bool { return seen[op] || slices.Contains(sameRowAs, op) }
	require.Empty(t, slices.DeleteFunc(frontend.Ops(), isCovered))
}

// irOps finds the types of the package ops that have a method Infer.
func irOps(t *testing.T) (names []string) {
	paths, err := filepath.Glob("internal/ops/*.go")
	require.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Recv != nil && method.Name.Name == "Infer" {
				names = append(names, method.Recv.List[0].Type.(*ast.Ident).Name)
			}
		}
	}
	return names
}

func TestEveryOpOfTheIRSurvivesAPackage(t *testing.T) {
	seen := map[string]bool{
		"SpaceToBatch": true, // the passes always remove it
		"Custom":       true, // it has tests of its own
		"Table":        true, // only the runtime makes it
		"Quantize":     true, // these three have the tests of quantised files
		"Dequantize":   true,
		"Quantized":    true,
	}
	for _, c := range testcase.All(t) {
		summary, err := compile(t, c, tf2nnpkg.Options{})
		require.NoError(t, err)
		opened, err := nnpkg.Open(summary.Package)
		require.NoError(t, err)
		require.NoError(t, opened.Graph.Verify(), c.Name)
		count := 0
		ops.Walk(opened.Graph, func(node *ir.Node) {
			seen[reflect.TypeOf(node.Op).Name()] = true
			count++
			require.NotEmpty(t, node.Reason, c.Name)
		})
		require.Equal(t, summary.Ops, count, c.Name)
		require.NoError(t, opened.Close())
	}
	require.Greater(t, len(irOps(t)), 40)
	require.Empty(t, slices.DeleteFunc(irOps(t), func(name string) bool { return seen[name] }))
}
