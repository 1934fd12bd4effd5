package tf2nnpkg_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// arithmeticOnNNPA gives that of each kind of op that a package has there.
func arithmeticOnNNPA(t *testing.T, dir, target string) map[string]string {
	opened, err := nnpkg.Open(dir)
	require.NoError(t, err)
	defer opened.Close()
	found := map[string]string{}
	ops.Walk(opened.Graph, func(node *ir.Node) {
		if node.Device == ir.NNPA {
			found[node.Op.Name()] = quantize.Arithmetic(node, target)
		}
	})
	return found
}

// requireCloseOnNNPA holds a package against TensorFlow. It allows a quantised output a step, and gives the report.
func requireCloseOnNNPA(t *testing.T, dir string, c testcase.Case) infer.Report {
	model, err := startSystem(t, infer.Emulator).Open(t.Context(), dir)
	require.NoError(t, err)
	defer model.Close()
	session, err := model.NewSession()
	require.NoError(t, err)
	outputs, err := session.Run(t.Context(), c.Inputs...)
	require.NoError(t, err)
	for i, want := range c.Expected {
		if model.Outputs()[i].Scale != 0 {
			assert.InDeltaSlice(t, tensors.Floats(want), tensors.Floats(outputs[i]), 1, "output %d", i)
			continue
		}
		difference := accuracy.Compare(outputs[i], want)
		assert.True(t, difference.Within(accuracy.DLFloat16), "output %d: %v", i, difference)
	}
	require.Empty(t, session.Report().Fallbacks)
	return session.Report()
}

func TestQuantizedFilesOnNNPA(t *testing.T) {
	const in16Bits, fromInt8, fromUint8 = "dlfloat16", "dlfloat16, int8 weights", "dlfloat16, uint8 weights"
	for _, test := range []struct {
		name, target string
		want         map[string]string
	}{
		{"layers", "z17", map[string]string{"Dense": inInt8, "Conv": fromInt8, "AvgPool": in16Bits}},
		{"layers", "z16", map[string]string{"Dense": fromInt8, "Conv": fromInt8, "Mean": in16Bits}},
		{"layers_one_scale", "z17", map[string]string{"Dense": inInt8, "MaxPool": in16Bits}},
		{"layers_uint8", "z17", map[string]string{"Conv": fromUint8, "Depthwise": fromUint8}},
		{"layers_int16", "z17", map[string]string{"Dense": "", "Conv": ""}},
		{"arithmetic", "z17", map[string]string{"Add": in16Bits, "MatMul": in16Bits}},
		{"functions", "z17", map[string]string{"Add": in16Bits}},
		{"float_ends", "z16", map[string]string{"AvgPool": in16Bits}},
		{"uint8_ends", "z16", map[string]string{"Conv": fromInt8}},
	} {
		t.Run(test.name+" on "+test.target, func(t *testing.T) {
			dir, c := testcase.Quantized(t, test.name)
			options := tf2nnpkg.Options{Model: filepath.Join(dir, "model.tflite"), Output: t.TempDir(), PlaceAll: true}
			options.Target = test.target
			summary, err := tf2nnpkg.Compile(t.Context(), options)
			require.NoError(t, err)
			found := arithmeticOnNNPA(t, summary.Package, test.target)
			for op, want := range test.want {
				assert.Equal(t, want, found["Quantized"+op], op)
			}
			assert.Equal(t, found["QuantizedDense"] == inInt8, summary.Estimate.AssumesInt8)
			report := requireCloseOnNNPA(t, summary.Package, c)
			assert.Equal(t, len(found) > 0, report.Instructions > 0)
		})
	}
}

func TestQuantizingForAZ17(t *testing.T) {
	c := testcase.Named(t, "attention")
	options := tf2nnpkg.Options{Target: "z17", PlaceAll: true, Quantize: tf2nnpkg.QuantizeInt8, Calibrate: on(c.Inputs)}
	options.Calibrate.MinAgreement = new(0.0)
	summary, err := compile(t, c, options)
	require.NoError(t, err)
	found := arithmeticOnNNPA(t, summary.Package, "z17")
	require.Equal(t, inInt8, found["QuantizedDense"], found)
	require.Equal(t, "dlfloat16", found["Dequantize"], "the region goes on after the product")
	require.True(t, summary.Estimate.AssumesInt8)
	require.Zero(t, requireCloseOnNNPA(t, summary.Package, c).CPUMACs)
}
