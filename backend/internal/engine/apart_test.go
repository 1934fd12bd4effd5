package engine

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// weaveWide makes a graph whose images are large enough for bands, folds, tiles and threads.
// The reference would take too long over those.
func weaveWide(s *sketch) *ir.Graph {
	w := &weaver{sketch: s}
	shape := tensor.Shape{w.from(1, 3), w.from(9, 40), w.from(9, 40), pick(w, 1, 3, 7, 16, 21)}
	w.images = []*ir.Value{w.input(tensor.Float32, shape...), w.input(tensor.Float32, shape...)}
	layers := []layer{
		w.convolution, w.oddConvolution, w.branches, w.expansion, w.sumOfConvolutions, w.endOfStage, w.arithmetic,
	}
	for range w.from(2, 4) {
		w.images = append(w.images, pick(w, layers...)(w.latest()))
	}
	return w.Graph(w.inputs, []*ir.Value{w.latest(), pick(w, w.images...)})
}

// oddWindow may have strides or dilation, and uneven padding that is enough for a kernel of a size.
func (w *weaver) oddWindow(size int) ops.Window {
	window := ops.UnitWindow
	switch w.from(0, 3) {
	case 0:
		window.Stride = [2]int{w.from(1, 2), w.from(1, 2)}
	case 1:
		window.Dilation = [2]int{w.from(1, 2), w.from(1, 2)}
	}
	for axis, dilation := range window.Dilation {
		margin := (size - 1) * dilation
		before := w.from(0, margin)
		window.Pad[axis] = [2]int{before, margin - before + w.from(0, 1)}
	}
	return window
}

func (w *weaver) oddConvolution(x *ir.Value) *ir.Value {
	size, outputs := pick(w, 2, 3, 5, 6), pick(w, 1, 3, 8, 19)
	filter := w.filter(outputs, size, size, x.Shape[channelAxis])
	return w.activation(w.One(ops.Conv{Window: w.oddWindow(size)}, x, filter, w.constant(outputs)))
}

// expansion is an inverted residual.
func (w *weaver) expansion(x *ir.Value) *ir.Value {
	size, wide := pick(w, 3, 5), pick(w, 9, 16, 43)
	y := w.leak(w.activation(w.conv(x, 1, 1, wide)))
	y = w.One(ops.Depthwise{Window: w.oddWindow(size)}, y, w.filter(1, size, size, wide), w.constant(wide))
	y = w.conv(w.leak(y), 1, 1, x.Shape[channelAxis])
	return w.combine(ops.Add, y, w.like(y))
}

// sumOfConvolutions is how a convolution of volumes is spelt.
func (w *weaver) sumOfConvolutions(x *ir.Value) *ir.Value {
	const size = 3
	op, outputs := ops.Conv{Window: w.oddWindow(size)}, pick(w, 4, 17)
	noBias := w.Constant(tensors.Zeros(tensor.Float32, tensor.Shape{outputs}))
	term := func() *ir.Value {
		return w.leak(w.One(op, w.like(x), w.filter(outputs, size, size, x.Shape[channelAxis]), noBias))
	}
	return w.combine(ops.Add, term(), term())
}

// endOfStage shrinks the result of a convolution, as a ResNet or a DenseNet does.
func (w *weaver) endOfStage(x *ir.Value) *ir.Value {
	y := w.conv(x, 1, 1, x.Shape[channelAxis])
	if w.oneIn(2) {
		residual := w.input(tensor.Float32, y.Shape...) // an earlier image would give y its NaN too
		return w.stridedConv(w.leak(w.combine(ops.Add, y, residual)), 1, 2, w.from(1, 3))
	}
	window := ops.Window{Stride: [2]int{2, 2}, Dilation: [2]int{1, 1}, Same: true}
	return w.One(ops.Pool{Average: true, Size: [2]int{2, 3}, Window: window}, w.leak(y))
}

// apart gives a graph with the result of every node as a further output, so that no two nodes can be fused.
func apart(s *sketch, g *ir.Graph) *ir.Graph {
	outputs := slices.Clone(g.Outputs)
	for _, node := range g.Nodes {
		outputs = append(outputs, node.Outputs...)
	}
	return s.Graph(s.inputs, outputs)
}

// spoiltInputs gives noise, which may have NaN or infinities at a few places.
func spoiltInputs(s *sketch) (inputs []*tensor.Tensor) {
	spoilers := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}
	for _, v := range s.inputs {
		input := s.noise(1, v.Shape)
		values := tensors.F32(input)
		for range s.random.IntN(5) {
			values[s.random.IntN(len(values))] = float32(spoilers[s.random.IntN(len(spoilers))])
		}
		inputs = append(inputs, input)
	}
	return inputs
}

func TestWideGraphsGiveWhatTheirNodesGiveApartOnAnyThreads(t *testing.T) {
	count := *graphs / 3
	if testing.Short() {
		count /= 10
	}
	sets := kernel.Available()
	for seed := range count {
		set := sets[len(sets)-1-seed%min(len(sets), 2)]
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newSketch(seed)
			g := weaveWide(s)
			inputs := spoiltInputs(s)
			want, steps := runOnThreads(t, set, 1, apart(s, g), inputs)
			require.Equal(t, len(g.Nodes), steps)
			alone, _ := runOnThreads(t, set, 1, g, inputs)
			shared, _ := runOnThreads(t, set, 3, g, inputs)
			for i, got := range alone {
				requireAlike(t, want[i], got)
				require.Equal(t, bitsOfNumbers(got), bitsOfNumbers(shared[i]))
			}
		})
	}
}

// bitsOfNumbers gives the bits of each element, with one pattern for every NaN.
func bitsOfNumbers(t *tensor.Tensor) (bits []uint32) {
	for _, x := range tensors.F32(t) {
		if x != x {
			x = float32(math.NaN())
		}
		bits = append(bits, math.Float32bits(x))
	}
	return bits
}
