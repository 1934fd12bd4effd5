package passes_test

import (
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase/reference"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/passes"
)

func imported(t *testing.T, c testcase.Case) *ir.Graph {
	info, _, err := frontend.ParseInfo(c.Info)
	require.NoError(t, err)
	files := fstest.MapFS{"graph": {Data: c.GraphDef}}
	model, err := frontend.Open(frontend.Location{FS: files, Path: "graph", Formats: frontend.GraphDef})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	result, err := model.Import(t.Context(), frontend.Options{Info: info})
	require.NoError(t, err)
	return result.Graph
}

func optimised(t *testing.T, name string) *ir.Graph {
	g, err := passes.Optimize(t.Context(), imported(t, testcase.Named(t, name)))
	require.NoError(t, err)
	return g
}

func TestEveryPassKeepsTensorFlowsResults(t *testing.T) {
	if testing.Short() {
		t.Skip("the reference evaluation is slow")
	}
	for _, c := range testcase.All(t) {
		t.Run(c.Name, func(t *testing.T) {
			g, pool := imported(t, c), build.NewPool()
			require.NoError(t, g.Verify())
			for name, run := range passes.EachPass() {
				var err error
				g, err = run(pool, g)
				require.NoError(t, err, name)
				c.Check(t, reference.Run(t, g, c.Inputs), false)
			}
		})
	}
}

func TestWhatIsLeftOfEachGraph(t *testing.T) {
	for name, want := range map[string]string{
		"conv_bias_relu6":                "Conv",
		"dense":                          "Dense",
		"trap_scale_after_dense":         "Dense",
		"conv_atrous":                    "Conv",
		"conv_atrous_depthwise":          "Depthwise Conv",
		"nchw_block":                     "Transpose Conv MaxPool AvgPool Transpose",
		"depthwise_padded_beyond_kernel": "Depthwise",
		"trap_pad_before_pools":          "Pad MaxPool AvgPool",
		"fusedbatchnormv3":               "ScaleShift",
		"block_inverted_residual":        "Conv Depthwise Conv Add",
		"gelu_exact":                     "Gelu",
		"gelu_by_erf":                    "Gelu",
		"gelu_tanh":                      "GeluTanh",
		"mish":                           "Mish",
		"swish":                          "Swish",
		"relu6_by_clamping":              "Relu6",
		"layer_norm":                     "LayerNorm",
		"layer_norm_as_batch_norm":       "Reshape LayerNorm Reshape",
		"keras_gru":                      "Transpose GRU Slice Reshape",
		"byte_weights_min_first":         "Dense",
		"learning_phase_default":         "Dense",
		"pass_through_nodes":             "Less Check Dense Check",
	} {
		var names []string
		ops.Walk(optimised(t, name), func(node *ir.Node) { names = append(names, node.Op.Name()) })
		require.Equal(t, want, strings.Join(names, " "), name)
	}
}

func TestFusedOpsKeepTheNamesOfTheirNodes(t *testing.T) {
	require.Equal(t, []string{"Conv2D", "BiasAdd", "Relu6"}, optimised(t, "conv_bias_relu6").Nodes[0].Sources)
}

func TestALabelKeepsItsOpOnTheCPU(t *testing.T) {
	for pattern, want := range map[string]ir.Device{"^label$": ir.CPU, "^other$": ir.NNPA} {
		g := optimised(t, "conv_many_channels")
		g.Nodes[0].Outputs[0].Names = []string{"label"}
		placement := passes.Placement{Everywhere: true, KeepOnCPU: regexp.MustCompile(pattern)}
		require.NoError(t, passes.Place(t.Context(), g, placement))
		require.Equal(t, want, g.Nodes[0].Device)
	}
}

func TestPlacementGivesItsReason(t *testing.T) {
	all := passes.Placement{Everywhere: true}
	allButBias := passes.Placement{Everywhere: true, KeepOnCPU: regexp.MustCompile("^Bias")}
	for _, test := range []struct {
		name      string
		placement passes.Placement
		device    ir.Device
		reason    string
	}{
		{"conv_many_channels", passes.Placement{}, ir.NNPA, "faster on NNPA"},
		{"add", passes.Placement{}, ir.CPU, "faster on the CPU"},
		{"add", all, ir.NNPA, "can run it"},
		{"conv_stride16", all, ir.CPU, "stride [16 16] is past NNPA's limit of 13"},
		{"conv_kernel_over_64", all, ir.CPU, "limit of 64"},
		{"conv_dilated", all, ir.NNPA, "can run it"},
		{"conv_grouped", all, ir.NNPA, "can run it"},
		{"depthwise", passes.Placement{}, ir.CPU, "faster on the CPU"},
		{"depthwise_dilated", all, ir.CPU, "no dilated convolution that is depthwise"},
		{"int32_arithmetic", all, ir.CPU, "int32"},
		{"concat", all, ir.CPU, "not in sticks"},
		{"max_pool_explicit", all, ir.CPU, "does not pad with a constant 0"},
		{"fake_quant", all, ir.CPU, "rounded to whole numbers"},
		{"conv_bias_relu6", allButBias, ir.CPU, "--keep-on-cpu"},
	} {
		g := optimised(t, test.name)
		require.NoError(t, passes.Place(t.Context(), g, test.placement))
		require.Equal(t, test.device, g.Nodes[0].Device, test.name)
		require.Contains(t, g.Nodes[0].Reason, test.reason)
	}
	require.ErrorContains(t, passes.Place(t.Context(), &ir.Graph{}, passes.Placement{Target: "z15"}), "z16")
}

func TestMasksBeyondTheRangeStayOnTheCPU(t *testing.T) {
	for name, want := range map[string]ir.Device{"softmax_masked": ir.NNPA, "softmax_masked_float_min": ir.CPU} {
		g := optimised(t, name)
		require.NoError(t, passes.Place(t.Context(), g, passes.Placement{Everywhere: true}))
		require.Equal(t, want, g.Outputs[0].Node.Device, name)
	}
}

func TestCheapOpsBetweenProductsStayInSticks(t *testing.T) {
	b := build.New(build.NewPool())
	x := &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{256, 256}}}
	weights := b.Zeros(tensor.Float32, 256, 256)
	first := b.Dense(x, weights)
	outputs := []*ir.Value{b.Dense(b.Add(first, first), weights), b.Mul(x, b.Unary("Sin", x))}
	g := b.Graph([]*ir.Value{x}, outputs)
	require.NoError(t, passes.Place(t.Context(), g, passes.Placement{}))
	var devices []ir.Device
	ops.Walk(g, func(node *ir.Node) { devices = append(devices, node.Device) })
	require.Equal(t, []ir.Device{ir.NNPA, ir.NNPA, ir.NNPA, ir.CPU, ir.CPU}, devices)
}
