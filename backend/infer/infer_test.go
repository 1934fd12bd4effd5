package infer

import (
	"context"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/testcase"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// small makes the emulator a machine with a lower limit on each size.
func small(target machine.Target, limit int) func(*System) {
	target.MaxSize = machine.Dims{limit, limit, limit, limit}
	return func(s *System) {
		s.config.Emulate = target.Name
		s.capabilities = isa.Of(target)
	}
}

// withSession runs f on a system of its own, whose machine tune may change.
// The accuracy check is off, since it would hide a wrong result of NNPA.
func withSession(t *testing.T, config Config, tune func(*System), dir string, f func(*Session)) {
	config.NoAccuracyCheck = true
	system, err := Init(config)
	require.NoError(t, err)
	defer func() { require.NoError(t, system.Shutdown(context.Background())) }()
	if tune != nil {
		tune(system)
	}
	model, err := system.Open(t.Context(), dir)
	require.NoError(t, err)
	session, err := model.NewSession()
	require.NoError(t, err)
	f(session)
}

func TestWhatExceedsALimitIsSplit(t *testing.T) {
	large := []string{"dense", "matmul_wide", "matmul_tall", "batch_matmul_adjoint", "conv_large_image", "leaky_relu"}
	fitting := []string{"swish", "conv_bias_relu6"}
	for _, c := range testcase.All(t, slices.Concat(large, fitting)...) {
		var reports []Report
		for _, limit := range []int{32768, 64} {
			withSession(t, Config{Device: Emulator}, small(machine.Z16, limit), compiled(t, c), func(s *Session) {
				outputs, err := s.Run(t.Context(), c.Inputs...)
				require.NoError(t, err)
				c.Check(t, outputs, true)
				reports = append(reports, s.Report())
			})
		}
		require.Empty(t, reports[1].Fallbacks, c.Name)
		require.Equal(t, reports[0].Conversions, reports[1].Conversions, c.Name)
		wasSplit := reports[1].Instructions > reports[0].Instructions
		require.Equal(t, slices.Contains(large, c.Name), wasSplit, c.Name)
	}
}

func TestEveryCaseOnASmallMachine(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs every case once more")
	}
	for _, target := range []machine.Target{machine.Z16, machine.Z17} {
		for _, c := range testcase.All(t) {
			dir := compiledWith(t, c, compilation{Target: target.Name})
			withSession(t, Config{Device: Emulator}, small(target, 64), dir, func(s *Session) {
				outputs, err := s.Run(t.Context(), c.Inputs...)
				require.NoError(t, err, c.Name)
				c.Check(t, outputs, true)
				for _, fallback := range s.Report().Fallbacks {
					require.NotRegexp(t, "refused|do not fit", fallback.Reason, c.Name)
				}
			})
		}
	}
}

func TestFaintInputsFallBack(t *testing.T) {
	c := testcase.Named(t, "dlfloat16_fingerprint")
	for _, array := range slices.Concat(c.Inputs, c.Expected) { // the graph is linear
		for i := range tensors.F32(array) {
			tensors.F32(array)[i] *= 0x1p-40
		}
	}
	withSession(t, Config{Device: Emulator}, nil, compiled(t, c), func(s *Session) {
		outputs, err := s.Run(t.Context(), c.Inputs...)
		require.NoError(t, err)
		require.Equal(t, c.Expected[0].Bytes(), outputs[0].Bytes())
		require.Contains(t, s.Report().Fallbacks[0].Reason, "below the range")
	})
}

var models = []string{
	"block_dense", "block_residuals", "block_inverted_residual", "block_branches",
	"attention_masked", "keras_stack", "embedding", "layer_norm",
}

func TestWarmRunsAllocateNothing(t *testing.T) {
	for _, c := range testcase.All(t, models...) {
		for _, device := range []Device{CPU, Emulator} {
			withSession(t, Config{Device: device, Threads: 1}, nil, compiled(t, c), func(s *Session) {
				require.Zero(t, testing.AllocsPerRun(3, func() {
					if _, err := s.Run(t.Context(), c.Inputs...); err != nil {
						t.Fatal(err)
					}
				}), "%s on %s", c.Name, device)
			})
		}
	}
}

// batchOf repeats the first image of a case, whose results are then the first repeated.
func batchOf(c testcase.Case, count int) testcase.Case {
	repeat := func(t *tensor.Tensor) []*tensor.Tensor {
		shape := append(tensor.Shape{count}, t.Shape()[1:]...)
		return []*tensor.Tensor{tensors.Wrap(t.DType(), shape, slices.Repeat(t.Bytes(), count))}
	}
	c.Inputs, c.Expected = repeat(c.Inputs[0]), repeat(c.Expected[0])
	return c
}

func TestResultsDoNotDependOnTheThreads(t *testing.T) {
	for _, c := range append(testcase.All(t, models...), batchOf(testcase.Digits(t), 5)) {
		dir := compiled(t, c)
		for _, device := range []Device{CPU, Emulator} {
			var first []byte
			for _, threads := range []int{1, 2, 7} {
				withSession(t, Config{Device: device, Threads: threads}, nil, dir, func(s *Session) {
					outputs, err := s.Run(t.Context(), c.Inputs...)
					require.NoError(t, err)
					if first == nil {
						first = slices.Clone(outputs[0].Bytes())
					}
					require.Equal(t, first, outputs[0].Bytes(), "%s on %s", c.Name, device)
				})
			}
		}
	}
}

func TestManyGoroutinesAndShapesShareAModel(t *testing.T) {
	digits := testcase.Digits(t)
	goroutines := runtime.NumGoroutine()
	model, err := OpenFS(t.Context(), os.DirFS(compiled(t, digits)))
	require.NoError(t, err)
	image := Info{Name: "image", DType: tensor.Float32, Shape: tensor.Shape{-1, 28, 28, 1}}
	require.Equal(t, []Info{image}, model.Inputs())
	var callers sync.WaitGroup
	results := make([][]*tensor.Tensor, 4*2*keptPrograms)
	for caller := range 4 {
		callers.Go(func() {
			for i := caller; i < len(results); i += 4 {
				var err error
				results[i], err = model.Run(t.Context(), batchOf(digits, i%7).Inputs...)
				assert.NoError(t, err)
			}
		})
	}
	callers.Wait()
	require.NoError(t, model.Close())
	for i, outputs := range results {
		batchOf(digits, i%7).Check(t, outputs, false)
	}
	_, err = model.Run(t.Context(), digits.Inputs...)
	require.ErrorIs(t, err, ErrClosed)
	require.NoError(t, model.Close())
	require.Nil(t, process.system)
	require.LessOrEqual(t, runtime.NumGoroutine(), goroutines+1) // the one that shut it down may not have returned yet
}

func TestOneSystemForTheProcess(t *testing.T) {
	first, err := Init(Config{Device: CPU, Threads: 2})
	require.NoError(t, err)
	second, err := Init(Config{Device: CPU, Threads: 2})
	require.NoError(t, err)
	require.Same(t, first, second)
	_, err = Init(Config{Device: Emulator, Threads: 2})
	require.ErrorContains(t, err, "until it is shut down")

	c := testcase.Named(t, "relu")
	model, err := first.Open(t.Context(), compiled(t, c))
	require.NoError(t, err)
	require.NoError(t, first.Shutdown(t.Context()))
	_, err = model.Run(t.Context(), c.Inputs...)
	require.NoError(t, err)
	require.NoError(t, second.Shutdown(t.Context()))
	_, err = model.Run(t.Context(), c.Inputs...)
	require.ErrorIs(t, err, ErrClosed)
	require.ErrorIs(t, second.Shutdown(t.Context()), ErrClosed)
}

func TestSoftSuppressionEndsOnBoxesThatAreNotNumbers(t *testing.T) {
	c := testcase.Named(t, "nms_soft")
	tensors.F32(c.Inputs[0])[5] = float32(math.NaN())
	withSession(t, Config{Device: CPU}, nil, compiled(t, c), func(s *Session) {
		outputs, err := s.Run(t.Context(), c.Inputs...)
		require.NoError(t, err)
		require.NotEmpty(t, outputs[0].Bytes())
	})
}

func TestASystemOfOnesOwnIsIndependent(t *testing.T) {
	c := testcase.Named(t, "dense")
	dir := compiled(t, c)
	shared := started(t, Config{Device: CPU, Threads: 1})
	own, err := NewSystem(Config{Device: Emulator, Threads: 2})
	require.NoError(t, err)
	require.NotSame(t, shared.pool, own.pool)

	onOwn := opened(t, own, dir)
	require.Positive(t, checked(t, onOwn, c).Instructions)
	require.Zero(t, shared.Stats())
	onShared := opened(t, shared, dir)
	require.Zero(t, checked(t, onShared, c).Instructions)

	require.NoError(t, own.Shutdown(t.Context()))
	_, err = onOwn.Run(t.Context(), c.Inputs...)
	require.ErrorIs(t, err, ErrClosed)
	checked(t, onShared, c)
	require.Same(t, shared, started(t, Config{Device: CPU, Threads: 1}), "the process keeps its own")
}
