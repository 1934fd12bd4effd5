package kernel

import "math"

// scheme is Winograd's F(outputs, taps) along one axis: it takes outputs + taps - 1 products, and not outputs * taps.
type scheme struct {
	outputs, taps int
	// input and output are the matrices that the generated transforms multiply by, and filter the one for weights.
	input, filter, output [][]float64
	// index is the scheme's place among a Set's transforms.
	index int
}

// points are where the polynomials are evaluated, besides infinity. Small ones keep the rounding error small.
var points = []float64{0, 1, -1, 2, -2, 0.5, -0.5}

var (
	schemes = []*scheme{newScheme(0, 2, 3), newScheme(1, 4, 3), newScheme(2, 4, 5), newScheme(3, 2, 7)}
	// noScheme is for an axis along which the kernel has one tap.
	noScheme = newScheme(-1, 1, 1)
)

func (s *scheme) size() int { return s.outputs + s.taps - 1 }

func newScheme(index, outputs, taps int) *scheme {
	s := &scheme{outputs: outputs, taps: taps, index: index, output: make([][]float64, outputs)}
	finite := points[:s.size()-1]
	for i := range s.size() {
		// The product of (x - q) over the other finite points, and its value at this one.
		product, value := append([]float64{1}, make([]float64, len(finite))...), 1.0
		for j, q := range finite {
			for k := len(finite); j != i && k >= 0; k-- {
				if product[k] *= -q; k > 0 {
					product[k] += product[k-1]
				}
			}
			if j != i && i < len(finite) {
				value *= finite[i] - q
			}
		}
		power := func(k, highest int) float64 {
			if i == len(finite) {
				return float64(flag(k == highest))
			}
			return math.Pow(finite[i], float64(k))
		}
		row := make([]float64, taps)
		for k := range row {
			row[k] = power(k, taps-1) / value
		}
		for k := range outputs {
			s.output[k] = append(s.output[k], power(k, outputs-1))
		}
		s.input, s.filter = append(s.input, product), append(s.filter, row)
	}
	return s
}

// lattice is lines of points, each a run of channels.
type lattice struct {
	data                []float32
	pointStep, lineStep int
}

// transformArgs describes lines of points. Distances are in bytes, and the skips lead from the end of one line's channels to the next.
type transformArgs struct {
	in, out                          uintptr
	inStep, outStep, inSkip, outSkip int
	lines, vectors                   int
	counters                         [1]int //nolint:unused // the assembly's own
}

// The two transforms of a scheme.
const (
	inward = iota
	outward
)

// transform multiplies each line by one of the scheme's matrices. The channels fill whole vectors.
func (w *Worker) transform(s *scheme, side int, to, from lattice, lines, channels int) {
	matrix := s.input
	if side == outward {
		matrix = s.output
	}
	if w.isPortable() {
		transformPortably(matrix, to, from, lines, channels)
		return
	}
	a := &w.transformArgs
	w.operands[0].Data, w.operands[1].Data = to.data, from.data // keeps them off the stack
	a.in = address(from.data, (lines-1)*from.lineStep+extent(s.size(), from.pointStep, channels))
	a.out = address(to.data, (lines-1)*to.lineStep+extent(len(matrix), to.pointStep, channels))
	a.inStep, a.inSkip, a.outStep, a.outSkip = 4*from.pointStep, 4*(from.lineStep-channels), 4*to.pointStep, 4*(to.lineStep-channels)
	a.lines, a.vectors = lines, channels/w.lanes
	w.transforms[s.index][side](a)
}

func transformPortably(matrix [][]float64, to, from lattice, lines, channels int) {
	for line := range lines {
		for i, row := range matrix {
			sums := to.data[line*to.lineStep+i*to.pointStep:][:channels]
			clear(sums)
			for j, coefficient := range row {
				if coefficient == 0 {
					continue
				}
				for c, x := range from.data[line*from.lineStep+j*from.pointStep:][:channels] {
					sums[c] += float32(coefficient) * x
				}
			}
		}
	}
}
