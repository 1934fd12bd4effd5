package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

func newTeam(t testing.TB, set *Set, threads int) *Team {
	pool := NewPool(threads)
	t.Cleanup(pool.Close)
	return NewTeam(pool, set)
}

// eachSet runs a seeded test many times on each set that the host has.
func eachSet(t *testing.T, rounds int, test func(t *testing.T, team *Team, r *rand.Rand)) {
	for _, set := range Available() {
		t.Run(set.name, func(t *testing.T) {
			team, r := newTeam(t, set, 3), rand.New(rand.NewPCG(1, 2))
			for range rounds {
				test(t, team, r)
			}
		})
	}
}

func random(r *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = 4*r.Float32() - 2
	}
	return values
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// requireClose holds every element, those between the rows of a result too, against its twin's.
func requireClose(t *testing.T, want, got []float32, tolerance float64, what any) {
	t.Helper()
	for i, x := range want {
		y := got[i]
		bothNaN := x != x && y != y
		isNear := math.Abs(float64(x-y)) <= tolerance*max(1, math.Abs(float64(x)))
		if x != y && !bothNaN && !isNear {
			require.Fail(t, "the twins differ", "%+v: element %d is %v, and not %v", what, i, y, x)
		}
	}
}

// inputCounts has the functions that take more than one input.
var inputCounts = map[Function]int{
	Add: 2, Sub: 2, Mul: 2, Div: 2, Maximum: 2, Minimum: 2, SquaredDifference: 2, ExpOfDifference: 2,
	Greater: 2, GreaterEqual: 2, Equal: 2, NotEqual: 2, Select: 3, Lerp: 3, Level: 3, Pow: 2,
	Sloped: 2, SlopedByAbs: 3,
	MulAdd: 3, Normalize: 5, LSTMCell: 5, GRUCell: 5,
}

func TestMapsMatchTheirTwins(t *testing.T) {
	twin := &Worker{Set: Portable}
	eachSet(t, 12, func(t *testing.T, team *Team, r *rand.Rand) {
		for f := range functionCount {
			rows := 1 + r.IntN(70)
			columns := pick(r, 1, 3, 16, 17+r.IntN(40))
			p := pick(r, Unbounded, Params{-0.5, 1.5, 0.2})
			var want, got, in []Operand
			for range f.outputs() {
				data := random(r, rows*(columns+2))
				want = append(want, Matrix(data, columns+2))
				got = append(got, Matrix(slices.Clone(data), columns+2))
			}
			for range max(inputCounts[f], 1) {
				in = append(in, Operand{
					Data:   random(r, rows*(columns+1)),
					Stride: pick(r, 0, columns+1, columns+1),
					Splat:  r.IntN(5) == 0,
				})
			}
			if f == Select {
				for i, x := range in[0].Data {
					in[0].Data[i] = float32(choose(x > 0, 1, 0))
				}
			}
			twin.Map(f, p, rows, columns, append(want, in...)...)
			team.Caller().Map(f, p, rows, columns, append(got, in...)...)
			for i := range want {
				requireClose(t, want[i].Data, got[i].Data, 2e-6, f)
			}
		}
	})
}

func TestMapsAtTheEndsOfTheRange(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	x := []float32{nan, inf, 0, 1e-30, -1e-30, 88.7, 88.8, -87, -104, 1e30, -1e30, 9, -9, 20, -20, 5}
	eachSet(t, 1, func(t *testing.T, team *Team, _ *rand.Rand) {
		for f := range functionCount {
			if inputCounts[f] > 2 {
				continue
			}
			compute := func(w *Worker) []float32 {
				out := make([]float32, len(x))
				operands := []Operand{Matrix(out, 0), Matrix(x, 0)}
				if inputCounts[f] == 2 {
					operands = append(operands, Matrix(slices.Concat(x[1:], x[:1]), 0))
				}
				w.Map(f, Params{-inf, inf, 0.1}, 1, len(x), operands...)
				return out
			}
			requireClose(t, compute(&Worker{Set: Portable}), compute(team.Caller()), 4e-6, f)
		}
	})
}

func TestRowsMatchTheirTwins(t *testing.T) {
	twin := &Worker{Set: Portable}
	eachSet(t, 40, func(t *testing.T, team *Team, r *rand.Rand) {
		count := 1 + r.IntN(200)
		x, scale, shift := random(r, count), random(r, count), random(r, count)
		for name, normalize := range map[string]func(w *Worker, out []float32){
			"softmax":     func(w *Worker, out []float32) { w.Softmax(out, x, false) },
			"log softmax": func(w *Worker, out []float32) { w.Softmax(out, x, true) },
			"layer norm":  func(w *Worker, out []float32) { w.LayerNorm(out, x, scale, shift, 1e-3) },
			"largest":     func(w *Worker, out []float32) { out[0] = w.Fold(Largest, x, 0) },
		} {
			want, got := make([]float32, count), make([]float32, count)
			normalize(twin, want)
			normalize(team.Caller(), got)
			requireClose(t, want, got, 1e-5, name)
		}
	})
}

func TestConversionsMatchTheirTwins(t *testing.T) {
	eachSet(t, 60, func(t *testing.T, team *Team, r *rand.Rand) {
		rows, columns := 1+r.IntN(5), 1+r.IntN(64)
		floats := make([]float32, rows*70)
		for i := range floats {
			floats[i] = math.Float32frombits(r.Uint32()&^(1<<30) + pick[uint32](r, 0, 1<<28))
		}
		var halves [2][]byte
		var back [2][]float32
		var largest [2][2]any
		for i, w := range []*Worker{{Set: Portable}, team.Caller()} {
			halves[i], back[i] = make([]byte, rows*128), make([]float32, rows*70)
			largest[i][0] = math.Float32bits(w.Encode(Halves{halves[i], 128}, Matrix(floats, 70), rows, columns))
			largest[i][1] = w.Decode(Matrix(back[i], 70), Halves{halves[i], 128}, rows, columns)
		}
		require.Equal(t, halves[0], halves[1])
		require.Equal(t, largest[0], largest[1])
		requireClose(t, back[0], back[1], 0, "decoded")
	})
}

func TestAssemblyIsNotCalledOutOfBounds(t *testing.T) {
	eachSet(t, 1, func(t *testing.T, team *Team, _ *rand.Rand) {
		w := team.Caller()
		enough := make([]float32, 64*64)
		short := make([]float32, 64*64)[:63]
		require.Panics(t, func() { w.Map(Abs, Unbounded, 1, 64, Matrix(short, 0), Matrix(enough, 0)) })
		require.Panics(t, func() { w.Decode(Matrix(enough, 64), Halves{make([]byte, 128), 128}, 2, 64) })
		product := Product{
			A:       Matrix(enough, 64),
			Rows:    1,
			Weights: w.NewPacked(enough, 64, 64),
			Out:     Matrix(short, 64),
			Finish:  Plain,
		}
		require.Panics(t, func() { w.Multiply(&product) })
	})
}

func TestChoosingASet(t *testing.T) {
	best, err := Choose("")
	require.NoError(t, err)
	require.Same(t, Available()[len(Available())-1], best)
	capped, err := Choose("Portable")
	require.NoError(t, err)
	require.Same(t, Portable, capped)
	capped, err = Choose("avx2")
	require.NoError(t, err)
	require.NotEqual(t, "avx512", capped.Name())
	_, err = Choose("sse9")
	require.ErrorContains(t, err, CapVariable)
	require.ErrorIs(t, err, fault.ErrOption)
}

func TestPoolRunsEveryTaskOnceAndPassesPanicsOn(t *testing.T) {
	team := newTeam(t, Portable, 4)
	for tasks := range 200 {
		done := make([]int, tasks)
		team.Run(tasks, JobFunc(func(_ *Worker, task int) { done[task]++ }))
		require.Equal(t, slices.Repeat([]int{1}, tasks), done)
	}
	require.PanicsWithValue(t, "task", func() { team.Run(9, JobFunc(func(*Worker, int) { panic("task") })) })
	require.NotPanics(t, func() { team.Run(9, JobFunc(func(*Worker, int) {})) })
}

func TestHelpersStayOutOfAFullPoolAndReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := &Pool{threads: 2, born: time.Now()}
		pool.Enter()
		pool.Leave()
		require.False(t, pool.isCrowded(), "one caller keeps its helper")
		pool.Enter()
		pool.Enter()
		require.True(t, pool.isCrowded())
		pool.Leave()
		require.True(t, pool.isCrowded(), "the other may come back")
		time.Sleep(absenceTime)
		require.False(t, pool.isCrowded())
	})
}
