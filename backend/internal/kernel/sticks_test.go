package kernel

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// The sticks of these tests begin at the last row but one of a plane, and have junk between their planes.
const (
	testPlaneRows = 3
	testPlaneStep = 5 * stickBytes
	testStickRows = 7
)

var testStickColumns = []int{1, 16, 31, 32, 33, 50, 64}

func stickCell(row, column int) int {
	row++
	return row/testPlaneRows*testPlaneStep + (row%testPlaneRows-1)*stickBytes + column*halfBytes
}

// testSticks ends with its last code, and has NINF wherever there is none.
func testSticks(columns int, code func(row, column int) uint16) *Sticks {
	data := bytes.Repeat([]byte{0xFF}, stickCell(testStickRows-1, columns))
	for i := range testStickRows * columns {
		binary.BigEndian.PutUint16(data[stickCell(i/columns, i%columns):], code(i/columns, i%columns))
	}
	return &Sticks{Data: data, Row: 1, PlaneRows: testPlaneRows, PlaneStep: testPlaneStep}
}

func (s *Sticks) number(row, column int) float32 {
	return FromDLFloat(binary.BigEndian.Uint16(s.Data[stickCell(row, column):]))
}

func TestSticksConvertAcrossPlanesAndLeaveTheRestAlone(t *testing.T) {
	const stride, untouched = 70, 5
	for _, set := range Available() {
		w := NewTeam(NewPool(1), set).Caller()
		random := rand.New(rand.NewPCG(1, 2))
		for _, columns := range testStickColumns {
			floats := make([]float32, testStickRows*stride)
			for i := range floats {
				floats[i] = float32(math.Ldexp(random.NormFloat64(), random.IntN(70)-45))
			}
			rounded := func(row, column int) uint16 { return ToDLFloat(floats[row*stride+column]) }
			sticks := testSticks(columns, func(int, int) uint16 { return 1 })
			require.False(t, w.EncodeSticks(sticks, floats, stride, testStickRows, columns))
			require.Equal(t, testSticks(columns, rounded).Data, sticks.Data, "%s, %d", set.name, columns)

			back := make([]float32, len(floats))
			fill(back, untouched)
			require.False(t, w.DecodeSticks(back, stride, sticks, testStickRows, columns))
			for i, got := range back {
				want := float32(untouched)
				if i%stride < columns {
					want = sticks.number(i/stride, i%stride)
				}
				require.Equal(t, math.Float32bits(want), math.Float32bits(got), "%s, %d, at %d", set.name, columns, i)
			}

			last := (testStickRows-1)*stride + columns - 1
			floats[last] = -1e10
			require.True(t, w.EncodeSticks(sticks, floats, stride, testStickRows, columns))
			require.Equal(t, testSticks(columns, rounded).Data, sticks.Data)
			require.True(t, w.DecodeSticks(back, stride, sticks, testStickRows, columns))
			require.True(t, math.IsNaN(float64(back[last])))
		}
	}
}

func TestMapSticksAgreesWithItsTwinAndGivesUpAtNINF(t *testing.T) {
	for _, set := range Available() {
		for _, f := range []Function{Add, Sub, Mul, Maximum, Minimum, Clamp, MulAdd} {
			require.Equal(t, set.name == "avx512", set.MapsSticks(f))
			for _, columns := range testStickColumns {
				if set.MapsSticks(f) {
					checkMapSticks(t, NewTeam(NewPool(1), set).Caller(), f, columns)
				}
			}
		}
	}
}

func checkMapSticks(t *testing.T, w *Worker, f Function, columns int) {
	random := rand.New(rand.NewPCG(3, 4))
	anyCode := func(int, int) uint16 { return ToDLFloat(float32(random.NormFloat64())) }
	x, y, z := testSticks(columns, anyCode), testSticks(columns, anyCode), testSticks(columns, anyCode)
	out := testSticks(columns, anyCode)
	p := Unbounded
	if f == Clamp {
		p.Low, p.High = 0, 1
	}
	want := testSticks(columns, func(row, column int) uint16 {
		in := elements{float64(x.number(row, column)), float64(y.number(row, column))}
		if f == MulAdd {
			in[1], in[2] = float64(y.number(0, column)), float64(z.number(0, column))
		}
		return ToDLFloat(f.twin(p, in)[0])
	})
	in := &[3][]byte{x.Data, y.Data, z.Data}
	require.True(t, w.MapSticks(f, p, out, in, testStickRows, columns))
	require.Equal(t, want.Data, out.Data, "function %d, %d columns", f, columns)

	last := stickCell(testStickRows-1, columns-1)
	binary.BigEndian.PutUint16(x.Data[last:], signBit|NINF)
	require.False(t, w.MapSticks(f, p, out, in, testStickRows, columns), "NINF was read")
	binary.BigEndian.PutUint16(x.Data[last:], NINF-1)
	binary.BigEndian.PutUint16(y.Data[last:], NINF-1)
	if f == Add || f == Mul {
		require.False(t, w.MapSticks(f, p, out, in, testStickRows, columns), "NINF was written")
	}
}
