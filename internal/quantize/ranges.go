package quantize

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	// steps is the count of the gaps between the levels of int8.
	steps = math.MaxInt8 - math.MinInt8
	// Each end of a range is tried at so many sizes, each smaller than the last by a factor.
	endsTried = 128
	shrinking = 0.98
	// clippingWeight counts the error of clipping more than that of rounding. It always has the same sign, so it does
	// not average out in a sum, and rows that were not seen will have more of it.
	clippingWeight = 4
	// leastScale is far from the numbers that float32 cannot hold, even in a product of two scales.
	leastScale = 1e-15
)

// sensitivity has, for the functions that level off, the sizes beyond which they change by less than a fifth of
// one of their own steps. It has the positive side first.
var sensitivity = map[ops.UnaryKind][2]float64{
	ops.Relu:     {math.MaxFloat32, 0},
	ops.Relu6:    {6, 0},
	ops.Tanh:     {4.5, 4.5},
	ops.Gelu:     {math.MaxFloat32, 4},
	ops.GeluTanh: {math.MaxFloat32, 4},
	ops.Swish:    {math.MaxFloat32, 10},
}

// member is one of the values that share an encoding.
type member struct {
	*histogram
	// reach has the largest size that matters on each side.
	reach [2]float64
}

func (q *Quantizer) memberOf(v *ir.Value, s *statistics) member {
	m := member{histogram: s.histogram(), reach: [2]float64{s.extent(positive), s.extent(negative)}}
	reader := q.onlyReader(v)
	if reader == nil {
		return m
	}
	function, _ := reader.Op.(ops.Unary)
	if limits, levelsOff := sensitivity[function.Kind]; levelsOff {
		for side, limit := range limits {
			m.reach[side] = min(m.reach[side], limit)
		}
	}
	return m
}

// clippingError is the squared error of ending one side of the range at a size, as a share of the value's energy.
func (m member) clippingError(side int, end float64) (sum float64) {
	for _, b := range m.sides[side] {
		beyond := min(b.size, m.reach[side]) - end
		if beyond <= 0 {
			break
		}
		sum += float64(b.count * beyond * beyond)
	}
	return sum / m.energy
}

// encodingFor gives one encoding for some values. It is false if nothing is known of their range.
func (q *Quantizer) encodingFor(values []*ir.Value) (ops.Encoding, bool) {
	var members []member
	for _, v := range values {
		if given, isGiven := q.given[v]; isGiven {
			return given, true
		}
		if s := q.seen[v]; s != nil && s.histogram().energy > 0 {
			members = append(members, q.memberOf(v, s))
		}
	}
	above, below := leastErrorRange(members)
	scale := (above + below) / steps
	if scale < leastScale {
		return ops.Encoding{}, false
	}
	zeroPoint := math.MinInt8 + int(math.Round(below/scale))
	return ops.Encoding{DType: tensor.Int8, Scale: float32(scale), ZeroPoint: zeroPoint}, true
}

// end is a size at which one side of a range could end, and the error of clipping there.
type end struct{ size, clipping float64 }

func endsOf(members []member, side int) []end {
	size := 0.0
	for _, m := range members {
		size = max(size, m.reach[side])
	}
	ends := make([]end, endsTried)
	for i := range ends {
		ends[i].size = size
		for _, m := range members {
			ends[i].clipping += float64(clippingWeight * m.clippingError(side, size))
		}
		size *= shrinking
	}
	return ends
}

// leastErrorRange weighs clipping the few large numbers against rounding all of them more coarsely.
// It gives how far the range goes above 0, and how far below.
func leastErrorRange(members []member) (above, below float64) {
	// Rounding to a step has a mean squared error of a twelfth of the step's square.
	const perSquaredWidth = 1.0 / (12 * steps * steps)
	rounding := 0.0
	for _, m := range members {
		rounding += perSquaredWidth * m.count / m.energy
	}
	lowEnds := endsOf(members, negative)
	least := math.Inf(1)
	for _, high := range endsOf(members, positive) {
		for _, low := range lowEnds {
			width := high.size + low.size
			total := float64(rounding*width*width) + high.clipping + low.clipping
			if total < least {
				least, above, below = total, high.size, low.size
			}
		}
	}
	return above, below
}
