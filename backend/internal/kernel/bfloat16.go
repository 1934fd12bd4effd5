package kernel

import (
	"math"
	"os"
	"slices"
	"sync"
)

// A bfloat16 is the upper half of a float32. A word holds two, the earlier one in its lower half.
const (
	pair     = 2
	halfBits = 16
)

// narrowArgs describes rows to narrow. Each gives some whole vectors of words, and a rest. Strides are in bytes.
type narrowArgs struct {
	rows, vectors        int
	from, to             uintptr
	fromStride, toStride int
	// These have a bit for each float and each word of the rest.
	restFloats, restWords int
}

// BFloat16 gives the host's fastest way to multiply in bfloat16 beside a set, or nil if it has no instructions for
// that. AMX is above every set that CapVariable can name.
func (s *Set) BFloat16() *Narrow {
	vectors, tiles := hostBFloat16(s)
	if tiles != nil && os.Getenv(CapVariable) == "" && tilesWork(tiles) {
		return tiles
	}
	return vectors
}

// tilesState is what the one trial of AMX showed.
var tilesState struct {
	sync.Once
	work bool
}

func tilesWork(tiles *Narrow) bool {
	tilesState.Do(func() { tilesState.work = permitTiles() && tiles.agreesWithTwin() })
	return tilesState.work
}

// PortableBFloat16 gives the twin of the instructions, with the panels of a set. It is slow, and meant for tests.
func (s *Set) PortableBFloat16() *Narrow {
	return &Narrow{
		name: "portable", set: s, perWord: pair, speedup: pair, depthUnit: 1,
		narrow: roundPortably, multiply: multiplyEachInPairs,
	}
}

// toBFloat16 rounds to nearest, and a tie to even. As the instruction does, it takes a subnormal number for zero.
func toBFloat16(x float32) uint32 {
	const quiet, underHalf = 1 << 6, 1<<(halfBits-1) - 1
	bits := math.Float32bits(flushed(x))
	if math.IsNaN(float64(x)) {
		return bits>>halfBits | quiet
	}
	return (bits + underHalf + bits>>halfBits&1) >> halfBits
}

func flushed(x float32) float32 {
	const leastNormal = 0x1p-126
	if x > -leastNormal && x < leastNormal {
		return x * 0
	}
	return x
}

func roundPortably(_ *Worker, to, from Operand, rows, columns int) {
	for row := range rows {
		for column := 0; column < columns; column += pair {
			word := toBFloat16(*from.at(row, column))
			if column+1 < columns {
				word |= toBFloat16(*from.at(row, column+1)) << halfBits
			}
			*to.at(row, column/pair) = math.Float32frombits(word)
		}
	}
}

// addPair adds the two products of two words to a sum, the later one first, as VDPBF16PS does.
func addPair(sum, a, b float32) float32 {
	for _, shift := range [pair]int{halfBits, 0} {
		x := math.Float32frombits(math.Float32bits(a) >> shift << halfBits)
		y := math.Float32frombits(math.Float32bits(b) >> shift << halfBits)
		sum = flushed(float32(float64(flushed(sum)) + float64(x)*float64(y)))
	}
	return sum
}

func multiplyEachInPairs(w *Worker, p *Product, s series) {
	size := roundUp(p.Weights.Columns, p.Weights.lanes) * p.Weights.Depth
	for i := range s.count {
		one := *p
		one.A.Data = p.A.Data[i*s.aStep:]
		one.Out.Data = p.Out.Data[i*s.outStep:]
		one.Weights.Data = p.Weights.Data[i*size:]
		multiplyInPairs(w, &one)
	}
}

func multiplyInPairs(w *Worker, p *Product) {
	weights, runs := &p.Weights, p.Runs
	if runs == nil {
		w.wholeRow[0] = Run{0, weights.Depth}
		runs = w.wholeRow[:]
	}
	for column := range weights.Columns {
		first := column - column%weights.width
		stride := weights.stride(first)
		for row := range p.Rows {
			sum := p.Start.orZero(row, column)
			at := first*weights.Depth + column - first
			for _, r := range runs {
				for _, word := range p.A.Data[p.rowStart(row)+r.Offset:][:r.Length] {
					sum = addPair(sum, word, weights.Data[at])
					at += stride
				}
			}
			*p.Out.at(row, column) = p.Finish.apply(sum, row, column)
		}
	}
}

// agreesWithTwin computes a product that fills no tile evenly, both ways. Its operands are small whole numbers,
// so every sum is exact, in whatever order its terms are added.
func (n *Narrow) agreesWithTwin() bool {
	const rows, depth, columns = 37, 75, 107
	numbers := func(count, period int) []float32 {
		values := make([]float32, count)
		for i := range values {
			values[i] = float32(i*i%period - period/2)
		}
		return values
	}
	a, weights, start := numbers(rows*depth, 61), numbers(columns*depth, 53), numbers(rows*columns, 47)
	w := &Worker{Set: n.set}
	product := func(way *Narrow) []float32 {
		packed := way.NewPacked(make([]float32, way.PackedSize(depth, columns)), depth, columns)
		for panel := range packed.Panels() {
			w.FillNarrow(&packed, panel, weights)
		}
		out := make([]float32, rows*columns)
		w.Multiply(&Product{
			A: Matrix(a, depth), Rows: rows, Weights: packed,
			Start: Matrix(start, columns), Out: Matrix(out, columns), Finish: Plain,
		})
		return out
	}
	return slices.Equal(product(n), product(n.set.PortableBFloat16()))
}
