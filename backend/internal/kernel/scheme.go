package kernel

import (
	"math"
	"slices"
)

// scheme is Winograd's F(outputs, taps) along one axis: it takes outputs + taps - 1 products, and not outputs * taps.
type scheme struct {
	outputs, taps int
	// These are the matrices that the generated transforms multiply by.
	input, filter, output [][]float64
	// index is the scheme's place among a Set's transforms.
	index int
}

// points are where the polynomials are evaluated, besides infinity. Small ones keep the rounding error small.
var points = []float64{0, 1, -1, 2, -2, 0.5, -0.5, 0.75, -0.75, 1.5, -1.5}

var (
	schemes = []*scheme{
		newScheme(0, 2, 3), newScheme(1, 4, 3), newScheme(2, 4, 5), newScheme(3, 2, 7),
		newScheme(4, 3, 2), newScheme(5, 3, 4), newScheme(6, 6, 7),
	}
	// noScheme is for an axis along which the kernel has one tap.
	noScheme = newScheme(-1, 1, 1)
)

func (s *scheme) size() int { return s.outputs + s.taps - 1 }

// newScheme builds the three matrices from Lagrange's polynomials for the points. The last point is infinity.
func newScheme(index, outputs, taps int) *scheme {
	s := &scheme{outputs: outputs, taps: taps, index: index, output: make([][]float64, outputs)}
	finite := points[:s.size()-1]
	addPoint := func(input, filter, output []float64) {
		s.input = append(s.input, input)
		s.filter = append(s.filter, filter)
		for k, x := range output {
			s.output[k] = append(s.output[k], x)
		}
	}
	for i, p := range finite {
		others := slices.Concat(finite[:i], finite[i+1:])
		divisor := 1.0
		for _, q := range others {
			divisor *= p - q
		}
		addPoint(withRoots(others, s.size()), powers(p, taps, divisor), powers(p, outputs, 1))
	}
	addPoint(withRoots(finite, s.size()), highestPower(taps), highestPower(outputs))
	return s
}

// withRoots gives count coefficients of the product of (x - q) over the roots q, from the lowest power up.
func withRoots(roots []float64, count int) []float64 {
	product := make([]float64, count)
	product[0] = 1
	for _, q := range roots {
		for k := count - 1; k > 0; k-- {
			product[k] = product[k-1] - q*product[k]
		}
		product[0] *= -q
	}
	return product
}

// powers gives the first count powers of x, each over a divisor.
func powers(x float64, count int, divisor float64) []float64 {
	row := make([]float64, count)
	for k := range row {
		row[k] = math.Pow(x, float64(k)) / divisor
	}
	return row
}

// highestPower is powers at infinity, where only the highest counts.
func highestPower(count int) []float64 {
	row := make([]float64, count)
	row[count-1] = 1
	return row
}

// lattice is planes of lines of points, each a run of channels.
type lattice struct {
	data                           []float32
	pointStep, lineStep, planeStep int
	// The first and the last points of each line may be zeros that are not in data.
	zerosBefore, zerosAfter int
}

// mostLinePoints is the size of the largest scheme.
const mostLinePoints = 12

// transformArgs describes a lattice and its transform. Distances are in bytes.
// The skips lead from the end of one line's channels to the next line, and from the end of a plane to the next.
type transformArgs struct {
	in, out uintptr
	// inSteps lead to each point from the one before.
	inSteps                   [mostLinePoints]int
	outStep, inSkip, outSkip  int
	inPlaneSkip, outPlaneSkip int
	planes, lines, vectors    int
	counters                  [1]int //nolint:unused // the assembly's own
}

// The three transforms of a scheme.
const (
	inward = iota
	outward
	ofFilter
)

// transform multiplies each line by one of the scheme's matrices. It may read and write the channels of whole vectors.
func (w *Worker) transform(s *scheme, side int, to, from *lattice, planes, lines, channels int) {
	matrix := s.input
	switch side {
	case outward:
		matrix = s.output
	case ofFilter:
		matrix = s.filter
	}
	count := len(matrix[0])
	if w.isPortable() {
		for plane := range planes {
			transformPortably(matrix, to, from, plane, lines, channels)
		}
		return
	}
	a := &w.transformArgs
	a.planes, a.lines, a.vectors = planes, lines, ceilDiv(channels, w.lanes)
	channels = a.vectors * w.lanes
	w.operands[0].Data = to.data // this keeps both off the stack
	w.operands[1].Data = from.data
	span := (planes-1)*from.planeStep + extent(lines, from.lineStep, channels)
	present := count - from.zerosBefore - from.zerosAfter
	a.in = address(from.data, (present-1)*from.pointStep+span)
	a.out = address(to.data, (planes-1)*to.planeStep+(lines-1)*to.lineStep+extent(len(matrix), to.pointStep, channels))
	var toZeros int
	if present < count {
		toZeros = int(address(w.padding.Floats(span), span) - a.in)
	}
	before := 0
	for point := range count {
		offset := toZeros
		if i := point - from.zerosBefore; i >= 0 && i < present {
			offset = floatBytes * i * from.pointStep
		}
		a.inSteps[point] = offset - before
		before = offset
	}
	a.inSkip = floatBytes * (from.lineStep - channels)
	a.inPlaneSkip = floatBytes * (from.planeStep - lines*from.lineStep)
	a.outStep = floatBytes * to.pointStep
	a.outSkip = floatBytes * (to.lineStep - channels)
	a.outPlaneSkip = floatBytes * (to.planeStep - lines*to.lineStep)
	w.transforms[s.index][side](a)
}

func transformPortably(matrix [][]float64, to, from *lattice, plane, lines, channels int) {
	for line := range lines {
		in := from.data[plane*from.planeStep+line*from.lineStep:]
		for i, row := range matrix {
			sums := to.data[plane*to.planeStep+line*to.lineStep+i*to.pointStep:][:channels]
			clear(sums)
			for j, coefficient := range row[from.zerosBefore : len(row)-from.zerosAfter] {
				if coefficient == 0 {
					continue
				}
				for c, x := range in[j*from.pointStep:][:channels] {
					sums[c] += float32(coefficient) * x
				}
			}
		}
	}
}
