package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// randomBytes gives a matrix with gaps between its rows, and nothing after the last.
func randomBytes(r *rand.Rand, rows, columns, gap int) Bytes {
	data := make([]byte, extent(rows, columns+gap, columns))
	for i := range data {
		data[i] = byte(r.Int())
	}
	return Bytes{data, columns + gap}
}

func randomCoding(r *rand.Rand, signed bool) Coding {
	return Coding{signed, int(valueOf(byte(r.Int()), signed))}
}

func randomStoring(r *rand.Rand, signed bool) Storing {
	ends := []int{randomCoding(r, signed).ZeroPoint, randomCoding(r, signed).ZeroPoint}
	return Storing{randomCoding(r, signed).ZeroPoint, slices.Min(ends), slices.Max(ends)}
}

func randomIntWeights(r *rand.Rand, columns, depth int) *IntWeights {
	return &IntWeights{
		Data:       randomBytes(r, columns, depth, 0).Data,
		Signed:     true,
		Columns:    columns,
		ColumnStep: depth,
		DepthStep:  1,
		ZeroPoints: []int{pick(r, 0, 0, -128)},
		Scales:     []float32{pick[float32](r, 0x1p-9, 0.0007, 1e-7, 1e9)},
		Bias:       []int32{pick(r, 77, r.Int32())},
	}
}

func filled(f *IntFilter, weights *IntWeights) *IntFilter {
	f.Place(make([]float32, f.Size()))
	for panel := range f.Panels() {
		f.Fill(panel, weights)
	}
	return f
}

func TestIntegerMapsMatchTheirTwins(t *testing.T) {
	eachSet(t, 200, func(t *testing.T, team *Team, r *rand.Rand) {
		signed := pick(r, false, true)
		area := Area{Rows: pick(r, 1, 3), Columns: pick(r, 1, 15, 32, 64, 65, 150), Column: r.IntN(3)}
		in, out := randomCoding(r, signed), randomStoring(r, signed)
		m := pick(r, flipMap, &IntMap{kind: intWiden, signed: signed},
			QuantizeMap(50, out),
			DequantizeMap(in, 0.3),
			AddMap(signed, [2]int{r.IntN(1 << 21), -r.IntN(1 << 21)}, r.IntN(1<<24), 20, out),
			MulMap(in, randomCoding(r, signed), 0x1p-7, out),
			AffineMap(in, randomIntWeights(r, area.Column+area.Columns, 1), out),
			TableMap([256]byte(randomBytes(r, 1, 256, 0).Data)))
		sizes := elementSizes[m.kind]
		gap := pick(r, 0, 8)
		var operands []Bytes
		for _, size := range sizes[1 : len(sizes)-len(m.columns)] {
			operands = append(operands, randomBytes(r, area.Rows, size*area.Columns, gap))
		}
		if m.kind == intQuantize { // half are ordinary numbers, and half any bits
			numbers := tensors.Cast[float32](operands[0].Data)
			copy(numbers, random(r, len(numbers)/2))
		}
		want := randomBytes(r, area.Rows+1, sizes[0]*area.Columns, gap)
		got := Bytes{slices.Clone(want.Data), want.Stride}
		(&Worker{Set: Portable}).MapIntegers(m, area, want, operands...)
		team.Caller().MapIntegers(m, area, got, operands...)
		require.Equal(t, want, got, "kind %d on %v", m.kind, area)
	})
}

func TestIntegerLayersMatchTheirTwins(t *testing.T) {
	portable := newTeam(t, Portable, 1)
	eachSet(t, 100, func(t *testing.T, team *Team, r *rand.Rand) {
		side := pick(r, 1, 3)
		g := Geometry{[2]int{side, side}, [2]int{pick(r, 1, 2), 1}, [2]int{1, pick(r, 1, 2)}, [2]int{side / 2, 1}}
		kind := pick(r, intPairs, intPairs, intWeighted, intSummed, intGreatest)
		in := IntImage{Count: pick(r, 1, 2), Height: pick(r, 1, 9), Width: pick(r, 1, 11), Channels: 1 + r.IntN(90)}
		out := in
		weights := randomIntWeights(r, in.Channels, side*side)
		if kind.isProduct() {
			out.Channels = 1 + r.IntN(90)
			weights = randomIntWeights(r, out.Channels, side*side*in.Channels)
		}
		in.Bytes = randomBytes(r, in.pixels(), in.Channels, pick(r, 0, 5))
		before := randomBytes(r, out.pixels()+1, out.Channels, pick(r, 0, 5))
		coding := randomCoding(r, pick(r, false, true))
		storing := randomStoring(r, coding.Signed)
		run := func(team *Team) []byte {
			l := IntLayer{Geometry: g, In: in, Out: out, Storing: storing}
			l.Out.Bytes = Bytes{slices.Clone(before.Data), before.Stride}
			switch kind {
			case intWeighted:
				l.Filter = filled(team.NewDepthwiseFilter(g, coding, weights), weights)
			case intSummed:
				l.Filter = team.NewAverageFilter(g, coding.Signed, in.Channels)
			case intGreatest:
				l.Filter = team.NewPeakFilter(g, coding.Signed, in.Channels, coding.ZeroPoint)
			default:
				l.Filter = filled(team.NewProductFilter(g, coding, in.Channels, weights), weights)
			}
			l.Plan(team)
			l.Run(team)
			return l.Out.Data
		}
		require.True(t, slices.Equal(run(portable), run(team)), "kind %d, %v", kind, g)
	})
}

func TestCentredWeightsUseTheDotProductOfBytes(t *testing.T) {
	for _, set := range Available() {
		hasQuads := set.integers.tiles[intQuads] != nil
		if set.name == "avxvnni" || set.name == "neondot" {
			require.True(t, hasQuads, set.name)
		}
		for zeroPoint, fits := range map[int]bool{0: true, 1: false} {
			weights := &IntWeights{Signed: true, Columns: 1, ZeroPoints: []int{zeroPoint}}
			f := set.NewProductFilter(Pointwise, Coding{}, 1, weights)
			require.Equal(t, hasQuads && fits, f.kind == intQuads, set.name)
		}
	}
}

func TestAveragesRoundHalvesAwayFromZero(t *testing.T) {
	clamp := Storing{Low: -128, High: 255}.args()
	g := Geometry{Kernel: [2]int{1, MostAverageTaps}}
	for taps, scales := range Portable.NewAverageFilter(g, false, 1).averages {
		for _, mean := range []int{0, 1, 100, 127, 254} {
			for sum := mean*taps + (taps-1)/2; sum <= mean*taps+taps/2 && taps > 0; sum++ {
				if got := clamp.round(float32(sum) * scales[0]); int(got) != (sum+taps/2)/taps {
					require.Fail(t, "a wrong average", "%d / %d gives %d", sum, taps, got)
				}
			}
		}
	}
}

func BenchmarkIntegers(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	// A layer without outputs is depthwise.
	for _, size := range [][4]int{
		{224, 3, 3, 32}, {56, 1, 64, 256}, {56, 3, 64, 64}, {28, 3, 128, 32}, {14, 1, 1024, 256}, {7, 3, 512, 512},
		{112, 1, 16, 96}, {112, 3, 32, 0}, {56, 3, 144, 0}, {19, 3, 728, 0},
	} {
		side, taps := size[0], size[1]
		inputs, outputs := size[2], size[3]
		l := IntLayer{Geometry: Pointwise, Storing: Storing{Low: -128, High: 127}}
		l.Kernel, l.Pad = [2]int{taps, taps}, [2]int{taps / 2, taps / 2}
		depth, columns := taps*taps*inputs, outputs
		if outputs == 0 {
			depth, columns = taps*taps, inputs
		}
		l.In = IntImage{randomBytes(r, side*side, inputs, 0), 1, side, side, inputs}
		l.Out = IntImage{randomBytes(r, side*side, columns, 0), 1, side, side, columns}
		weights := randomIntWeights(r, columns, depth)
		weights.ZeroPoints = []int{0}
		measure(b, fmt.Sprint(size), side*side*depth*columns, 0, func(team *Team) func() {
			l.Filter = team.NewProductFilter(l.Geometry, Coding{Signed: true}, inputs, weights)
			if outputs == 0 {
				l.Filter = team.NewDepthwiseFilter(l.Geometry, Coding{Signed: true}, weights)
			}
			filled(l.Filter, weights)
			l.Plan(team)
			return func() { l.Run(team) }
		})
	}
}
