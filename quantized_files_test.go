package tf2nnpkg_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

const integerLayers = "AvgPool Conv Dense Depthwise MaxPool Mean"

// quantizedFiles has, for each case of testdata/quantized.zip, the ops that must be computed in integers.
var quantizedFiles = map[string]string{
	"layers":             integerLayers,
	"layers_one_scale":   "Add " + integerLayers,
	"layers_int16":       integerLayers,
	"layers_uint8":       "AvgPool Conv Dense Depthwise",
	"layers_float16":     "",
	"arithmetic":         "Add MatMul Mul Sub",
	"arithmetic_int16":   "Add Mul Sub",
	"functions":          "Add Mul",
	"moves":              "",
	"float_ends":         "AvgPool",
	"uint8_ends":         "Conv",
	"hybrid":             "",
	"hybrid_one_scale":   "",
	"hybrid_lstm":        "",
	"lstm":               "",
	"detection":          "",
	"detection_by_class": "",
}

// requireLiteResults allows a quantised output one step, as TensorFlow Lite's own kernels differ by that.
func requireLiteResults(t *testing.T, system *infer.System, path string, c testcase.Case) []*tensor.Tensor {
	model, err := system.Open(t.Context(), path)
	require.NoError(t, err)
	defer model.Close()
	outputs, err := model.Run(t.Context(), c.Inputs...)
	require.NoError(t, err)
	require.Len(t, outputs, len(c.Expected))
	for i, want := range c.Expected {
		require.Equal(t, want.String(), outputs[i].String(), "output %d", i)
		if model.Outputs()[i].Scale != 0 {
			assert.InDeltaSlice(t, tensors.Floats(want), tensors.Floats(outputs[i]), 1, "output %d", i)
			continue
		}
		difference := accuracy.Compare(outputs[i], want)
		assert.True(t, difference.Within(c.Tolerance.FP32), "output %d: %v", i, difference)
	}
	return outputs
}

// compileQuantized gives the summary of a case's package, and how often the package has each op.
func compileQuantized(t *testing.T, dir string) (*tf2nnpkg.Summary, map[string]int) {
	options := tf2nnpkg.Options{Model: filepath.Join(dir, "model.tflite"), Output: t.TempDir()}
	summary, err := tf2nnpkg.Compile(t.Context(), options)
	require.NoError(t, err)
	opened, err := nnpkg.Open(summary.Package)
	require.NoError(t, err)
	defer opened.Close()
	require.NoError(t, opened.Graph.Verify())
	counts, all := map[string]int{}, 0
	ops.Walk(opened.Graph, func(node *ir.Node) {
		counts[node.Op.Name()]++
		all++
	})
	require.Equal(t, summary.Ops, all, "the reader undoes each spelling")
	return summary, counts
}

func TestQuantizedFilesRunAsTheyAreAndAsPackages(t *testing.T) {
	system := startSystem(t, infer.CPU)
	for name, integerOps := range quantizedFiles {
		t.Run(name, func(t *testing.T) {
			dir, c := testcase.Quantized(t, name)
			requireLiteResults(t, system, filepath.Join(dir, "model.tflite"), c)
			summary, counts := compileQuantized(t, dir)
			requireLiteResults(t, system, summary.Package, c)

			found := ""
			for _, op := range slices.Sorted(maps.Keys(counts)) {
				if floatOp, ok := strings.CutPrefix(op, "Quantized"); ok {
					found += " " + floatOp
				}
			}
			assert.Equal(t, integerOps, strings.TrimSpace(found))
		})
	}
}

func TestQuantizedPackagesSuitONE(t *testing.T) {
	for name, want := range map[string][]string{
		"layers":           {},
		"layers_int16":     {},
		"layers_uint8":     {},
		"arithmetic":       {},
		"moves":            {},
		"hybrid":           {},
		"layers_one_scale": {"Conv of int8 with an open size"},
	} {
		dir, _ := testcase.Quantized(t, name)
		summary, _ := compileQuantized(t, dir)
		assert.ElementsMatch(t, want, summary.OpsBeyondONE, name)
	}
}

func TestWeightsStayInEightBitsInAPackage(t *testing.T) {
	dir, _ := testcase.Quantized(t, "hybrid")
	summary, _ := compileQuantized(t, dir)
	opened, err := nnpkg.Open(summary.Package)
	require.NoError(t, err)
	defer opened.Close()
	var stored []string
	ops.Walk(opened.Graph, func(node *ir.Node) {
		for _, v := range node.Inputs {
			if v.Stored != nil {
				stored = append(stored, fmt.Sprint(node.Op.Name(), " ", v.Stored.DType))
			}
		}
	})
	require.ElementsMatch(t, []string{"Conv int8", "Depthwise int8", "Dense int8"}, stored)
}

func TestAQuantizedPackageTellsItsScalesAndItsVersion(t *testing.T) {
	dir, _ := testcase.Quantized(t, "layers_uint8")
	summary, _ := compileQuantized(t, dir)
	require.Equal(t, float32(1.0/64), summary.Inputs[0].Scale)
	require.Equal(t, 120, summary.Inputs[0].ZeroPoint)
	model, err := startSystem(t, infer.CPU).Open(t.Context(), summary.Package)
	require.NoError(t, err)
	defer model.Close()
	want := infer.Info{Name: "x", DType: tensor.Uint8, Shape: tensor.Shape{2, 4, 4, 4}, Scale: 1.0 / 64, ZeroPoint: 120}
	require.Equal(t, want, model.Inputs()[0])

	file, err := os.ReadFile(filepath.Join(summary.Package, "model.circle"))
	require.NoError(t, err)
	require.Contains(t, string(file), `{"version":3,`, "an earlier release must ask for an upgrade")
}

// The packages of this folder are never written again.
func TestQuantizedPackagesOfEarlierReleasesRun(t *testing.T) {
	packages, err := filepath.Glob("testdata/packages/v3-quantized/*")
	require.NoError(t, err)
	require.NotEmpty(t, packages)
	system := startSystem(t, infer.CPU)
	for _, dir := range packages {
		_, c := testcase.Quantized(t, filepath.Base(dir))
		requireLiteResults(t, system, dir, c)
	}
}

func TestFloatsAreQuantizedOnTheirWayToAJoinedModel(t *testing.T) {
	source, c := testcase.Quantized(t, "layers_uint8")
	negation := stage{graph: testcase.Op("y", "Neg", "x"), shape: "2,4,4,4"}
	dir := chained(t, negation, negation)
	require.NoError(t, os.Rename(filepath.Join(source, "model.tflite"), filepath.Join(dir, "second.circle")))
	negated := tensors.Floats(c.Inputs[0])
	for i, stored := range negated {
		negated[i] = (120 - stored) / 64
	}
	c.Inputs = []*tensor.Tensor{tensors.FromFloats(tensor.Float32, c.Inputs[0].Shape(), negated...)}
	c.Expected = c.Expected[:1]
	requireLiteResults(t, startSystem(t, infer.CPU), dir, c)
}
