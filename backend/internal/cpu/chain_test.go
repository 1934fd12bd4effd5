package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// activation builds some elementwise nodes, with a constant for each channel.
type activation func(b *build.Builder, x, slopes *ir.Value) *ir.Value

var activations = map[string]activation{
	"PReLU by magnitudes": func(b *build.Builder, x, slopes *ir.Value) *ir.Value {
		negative := b.Mul(slopes, b.Sub(x, b.Unary(ops.Abs, x)))
		return b.Add(b.Unary(ops.Relu, x), b.With(ops.Mul, negative, 0.5))
	},
	"PReLU by a choice": func(b *build.Builder, x, slopes *ir.Value) *ir.Value {
		return b.Select(b.With(ops.Greater, x, 0), x, b.Mul(x, slopes))
	},
	"hard swish": func(b *build.Builder, x, _ *ir.Value) *ir.Value {
		return b.With(ops.Div, b.Mul(x, b.Unary(ops.Relu6, b.With(ops.Add, x, 3))), 6)
	},
	"fake quantisation": func(b *build.Builder, x, steps *ir.Value) *ir.Value {
		levels := b.Div(b.With(ops.Maximum, b.With(ops.Minimum, x, 3), -1), steps)
		return b.Mul(b.Unary(ops.Floor, b.With(ops.Add, levels, 0.5)), steps)
	},
	"bounds that cross": func(b *build.Builder, x, slopes *ir.Value) *ir.Value {
		return b.Add(b.With(ops.Maximum, b.With(ops.Minimum, b.Mul(x, slopes), -1), 2), x)
	},
	"a value that is read twice": func(b *build.Builder, x, slopes *ir.Value) *ir.Value {
		y := b.Sub(x, slopes)
		return b.Sub(b.Mul(b.Unary(ops.Abs, y), b.Unary(ops.Round, y)), y)
	},
}

// fusedAsOne fuses a graph of one input. It gives the reference's result, and the operands of the one node left.
func (t trial) fusedAsOne(g *ir.Graph, x *tensor.Tensor) (want, operands []*tensor.Tensor) {
	known := map[*ir.Value]*tensor.Tensor{g.Inputs[0]: x}
	operandsOf := func(node *ir.Node) (in []*tensor.Tensor) {
		for _, v := range node.Inputs {
			if v.IsConstant() {
				known[v] = v.Tensor()
			}
			in = append(in, known[v])
		}
		return in
	}
	for _, node := range g.Nodes {
		want = t.reference(node.Op, operandsOf(node)...)
		known[node.Outputs[0]] = want[0]
	}
	t.devices[0].Fuse(g)
	require.Len(t, g.Nodes, 1)
	return want, operandsOf(g.Nodes[0])
}

func openImage(channels int) *ir.Value {
	return &ir.Value{Type: ir.Type{DType: tensor.Float32, Shape: tensor.Shape{1, -1, -1, channels}}}
}

func TestElementwiseNodesRunAsOneWithTheSameBits(t *testing.T) {
	onEachSet(t, func(t trial) {
		for _, apply := range activations {
			for _, shape := range []tensor.Shape{{1, 41, 37, 3}, {1, 9, 20, 50}, {1, 1, 2, 2500}, {1, 0, 2, 4}} {
				b := build.New(build.NewPool())
				x := openImage(shape[3])
				g := b.Graph([]*ir.Value{x}, []*ir.Value{apply(b, x, b.Constant(t.floats(shape[3])))})
				want, operands := t.fusedAsOne(g, t.floats(shape...))
				types, err := g.Nodes[0].Op.Infer(ops.Constants(operands))
				require.NoError(t, err)
				require.Equal(t, []ir.Type{ir.TypeOf(want[0])}, types)
				t.requireResults(want, 0, g.Nodes[0].Op, operands...)
			}
		}
	})
}

func TestAConvolutionAppliesTheChainAfterIt(t *testing.T) {
	const channels = 150
	onEachSet(t, func(t trial) {
		// Sums of whole numbers are exact, and so leave no doubt of how they round.
		whole := func(shape ...int) *tensor.Tensor {
			return t.reference(ops.Unary{Kind: ops.Round}, t.floats(shape...))[0]
		}
		for _, apply := range activations {
			b := build.New(build.NewPool())
			image := whole(1, 5, 5, 40)
			x := &ir.Value{Type: ir.TypeOf(image)}
			filter, bias := b.Constant(whole(channels, 1, 1, 40)), b.Constant(whole(channels))
			y := b.One(ops.Conv{Window: ops.UnitWindow}, x, filter, bias)
			g := b.Graph([]*ir.Value{x}, []*ir.Value{apply(b, y, b.Constant(t.floats(channels)))})
			want, operands := t.fusedAsOne(g, image)
			t.requireResults(want, 0, g.Nodes[0].Op, operands...)
		}
	})
}

func TestAChainNamesTheNodeWhoseOperandsDoNotFit(t *testing.T) {
	onEachSet(t, func(t trial) {
		b := build.New(build.NewPool())
		x, y := openImage(2), openImage(2)
		sum := b.Add(x, y)
		sum.Node.Sources = []string{"sum"}
		g := b.Graph([]*ir.Value{x, y}, []*ir.Value{b.Unary(ops.Tanh, sum)})
		t.devices[0].Fuse(g)
		require.Len(t, g.Nodes, 1)
		_, err := g.Nodes[0].Op.Infer(ops.Constants([]*tensor.Tensor{t.floats(1, 2, 2, 2), t.floats(1, 3, 2, 2)}))
		require.ErrorContains(t, err, `node "sum" (Add)`)
	})
}

func TestAQuantisationTakesThreePasses(t *testing.T) {
	b := build.New(build.NewPool())
	x := openImage(1)
	steps := b.Scalar(tensor.Float32, 0.3)
	g := b.Graph([]*ir.Value{x}, []*ir.Value{activations["fake quantisation"](b, x, steps)})
	var functions []kernel.Function
	for _, link := range newChain(g.Nodes).links.Links {
		functions = append(functions, link.Function)
	}
	require.Equal(t, []kernel.Function{kernel.Clamp, kernel.Div, kernel.Level}, functions)
}

func TestAPReLUIsOnePassThatRoundsAsItsOpsDo(t *testing.T) {
	spellings := map[kernel.Function]func(b *build.Builder, x, slopes *ir.Value) *ir.Value{
		kernel.Sloped: func(b *build.Builder, x, slopes *ir.Value) *ir.Value {
			isPositive := b.One(ops.Binary{Kind: ops.Greater}, x, b.Scalar(tensor.Float32, 0))
			return b.One(ops.Select{}, isPositive, x, b.Mul(slopes, x))
		},
		kernel.SlopedByAbs: func(b *build.Builder, x, slopes *ir.Value) *ir.Value {
			below := b.Mul(slopes, b.Sub(x, b.Unary(ops.Abs, x)))
			return b.Add(b.Unary(ops.Relu, x), b.Mul(below, b.Scalar(tensor.Float32, 0.3)))
		},
	}
	onEachSet(t, func(t trial) {
		for function, spell := range spellings {
			const channels = 12
			b := build.New(build.NewPool())
			image := t.floats(1, 9, 7, channels)
			for i, number := range awkward {
				tensors.F32(image)[i] = float32(number)
			}
			x := &ir.Value{Type: ir.TypeOf(image)}
			g := b.Graph([]*ir.Value{x}, []*ir.Value{spell(b, x, b.Constant(t.floats(channels)))})
			links := newChain(g.Nodes).links.Links
			require.Len(t, links, 1)
			require.Equal(t, function, links[0].Function)
			want, operands := t.fusedAsOne(g, image)
			t.requireResults(want, 0, g.Nodes[0].Op, operands...)
		}
	})
}

func TestAReductionComputesItsInput(t *testing.T) {
	onEachSet(t, func(t trial) {
		for _, axes := range [][]int{{1, 2}, {3}, {0, 2, 3}} {
			b := build.New(build.NewPool())
			images := t.floats(2, 23, 21, 19)
			x := &ir.Value{Type: ir.TypeOf(images)}
			squares := b.Unary(ops.Square, b.Sub(x, b.Constant(t.floats(2, 1, 1, 19))))
			g := b.Graph([]*ir.Value{x}, []*ir.Value{b.Reduce(ops.Mean, squares, true, axes...)})
			want, operands := t.fusedAsOne(g, images)
			t.requireResults(want, 2e-6, g.Nodes[0].Op, operands...)
		}
	})
}
