package engine

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A plan that loses a fusion, a scheme or the reuse of memory still gives the right values. Only these tests notice.

var update = flag.Bool("update", false, "write the snapshots of plans anew")

func requireSnapshot(t *testing.T, name string, g *ir.Graph) {
	path := filepath.Join("testdata", name+".plan")
	got := describePlan(t, g)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o666))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	if memory.Line != snapshotLine {
		want = paddedSizes.ReplaceAll(want, nil)
		got = paddedSizes.ReplaceAllString(got, "")
	}
	require.Equal(t, string(want), got, "if the change is meant, run: go test ./backend/internal/engine -update")
}

// The snapshots' sizes are padded to cache lines of snapshotLine bytes, and IBM Z's lines are longer.
const snapshotLine = 64

var paddedSizes = regexp.MustCompile(`(arena|prepared weights): \d+ bytes`)

// fusedLayers has each kind of work that a convolution takes over.
func fusedLayers(s *sketch) []*ir.Value {
	x := s.input(tensor.Float32, 1, 8, 8, 4)
	x = s.Unary(ops.Relu, s.Add(s.conv(x, 3, 3, 4), x))
	x = s.Add(s.One(ops.LeakyRelu{Alpha: 0.1}, s.conv(x, 3, 3, 4)), x)
	x = s.Unary(ops.Swish, s.conv(s.depthwise(x, 1), 1, 1, 8))
	x = s.conv(s.scaleShift(x), 1, 1, 4)
	return []*ir.Value{s.Unary(ops.Tanh, s.Dense(x, s.filter(2, 4)))}
}

// sharedResults has values with two readers. To fuse one into either reader would compute it twice.
func sharedResults(s *sketch) []*ir.Value {
	x := s.input(tensor.Float32, 1, 8, 8, 4)
	convolved := s.conv(x, 3, 3, 4)
	filtered := s.depthwise(x, 1)
	turned := s.Transpose(x, 0, 2, 1, 3)
	shares := func(v *ir.Value) *ir.Value {
		return s.One(ops.Softmax{}, s.One(ops.MatMul{TransposeB: true}, v, v))
	}
	shown := shares(x)
	attended := s.One(ops.MatMul{}, shares(turned), turned)
	return []*ir.Value{
		s.Unary(ops.Relu, convolved), s.Add(convolved, x),
		s.conv(filtered, 1, 1, 4), filtered,
		s.One(ops.MatMul{}, shown, x), shown,
		s.Transpose(attended, 0, 2, 1, 3), attended,
	}
}

// schemes has a convolution for each of Winograd's schemes, and those for which none pays.
func schemes(s *sketch) []*ir.Value {
	large := s.input(tensor.Float32, 1, 28, 28, 64)
	small := s.input(tensor.Float32, 1, 7, 7, 128)
	colours := s.input(tensor.Float32, 1, 28, 28, 3)
	return []*ir.Value{
		s.conv(large, 3, 3, 64),
		s.conv(large, 5, 5, 64),
		s.conv(large, 1, 7, 64),
		s.conv(large, 3, 1, 64),
		s.conv(large, 2, 4, 64),
		s.conv(large, 10, 4, 64),
		s.conv(small, 3, 3, 128),
		s.conv(large, 1, 1, 64),
		s.conv(colours, 3, 3, 64),
	}
}

// volumes has convolutions of volumes, each of which runs as one step with its bias and its activation.
func volumes(s *sketch) []*ir.Value {
	x := s.input(tensor.Float32, 1, 4, 16, 16, 2)
	window := compose.Window{Strides: []int{1, 1, 1}, Same: true}
	for _, outputs := range []int{32, 32} {
		x = compose.Builder{Builder: s.Builder}.Convolve(x, s.filter(3, 3, 3, x.Shape[4], outputs), window)
		x = s.Unary(ops.Relu, s.Add(x, s.filter(outputs)))
	}
	return []*ir.Value{x}
}

// reusedMemory is a chain of values of 1 KiB, of which no more than three are alive at once.
func reusedMemory(s *sketch) []*ir.Value {
	x := s.input(tensor.Float32, 16, 16)
	for range 4 {
		x = s.Unary(ops.Tanh, s.Transpose(x, 1, 0))
	}
	x = s.Mul(x, x)
	x = s.Sub(x, s.Narrow(x, 0, 0, 1))
	return []*ir.Value{s.Unary(ops.Neg, s.Reshape(x, -1))}
}

func TestPlansOfSketches(t *testing.T) {
	for name, draw := range map[string]func(*sketch) []*ir.Value{
		"fused_layers":   fusedLayers,
		"shared_results": sharedResults,
		"volumes":        volumes,
		"schemes":        schemes,
		"reused_memory":  reusedMemory,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch(0)
			outputs := draw(s)
			requireSnapshot(t, name, s.Graph(s.inputs, outputs))
		})
	}
}

// TestPlansOfCases notices too if the compiler comes to spell a usual layer in a way that the engine does not fuse.
func TestPlansOfCases(t *testing.T) {
	cases := testcase.All(t, "attention_masked", "block_branches", "block_dense", "keras_lstm")
	for _, c := range append(cases, testcase.Digits(t)) {
		t.Run(c.Name, func(t *testing.T) {
			info, _, err := frontend.ParseInfo(c.Info)
			require.NoError(t, err)
			g := placed(t, c.GraphDef, "cpu", func(frontend.Model) frontend.Info { return info })
			fixed, err := Specialise(t.Context(), g, build.Types(ops.Constants(c.Inputs)))
			require.NoError(t, err)
			requireSnapshot(t, c.Name, fixed)
		})
	}
}
