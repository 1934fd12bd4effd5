package quantize

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A value's bin is the first bits of its float32: the sign, the exponent and the start of the fraction.
// So each bin is at most 2% wide, and one pass fills them without knowing the range.
const (
	fractionBits = 23
	binBits      = 6
	binsInOctave = 1 << binBits
	// octaves counts the exponents of one sign. The last is that of NaN and the infinities.
	octaves = 256
	signBit = 1 << 31
)

// statistics sums up the finite numbers that one value has held.
type statistics struct {
	// counts has the positive octaves, and then the negative ones. It leaves out 0, which is always stored exactly.
	counts [2 * octaves]*[binsInOctave]int64
	// least and most include 0.
	least, most float32
	// sums has an entry for each index of the last axis, if a product reads the value.
	sums []float64
	rows int
	// summary is nil until it is asked for.
	summary *histogram
}

// Observe takes note of what a value of the graph held in a run.
func (q *Quantizer) Observe(v *ir.Value, t *tensor.Tensor) {
	if v.DType != tensor.Float32 || tensors.Len(t) == 0 {
		return
	}
	s := q.seen[v]
	if s == nil {
		s = &statistics{}
		if q.needsMeans(v) {
			s.sums = make([]float64, v.Shape[len(v.Shape)-1])
		}
		q.seen[v] = s
	}
	if q.activations {
		s.count(tensors.F32(t))
	}
	s.sum(tensors.F32(t))
}

// needsMeans reports whether weights multiply a value, so that its means tell how to correct a bias.
func (q *Quantizer) needsMeans(v *ir.Value) bool {
	if len(v.Shape) == 0 || v.Shape[len(v.Shape)-1] < 1 {
		return false
	}
	for _, reader := range q.readers[v] {
		if reader != nil && len(weightsOf(reader)) > 0 {
			return true
		}
	}
	return v.Node != nil && isA[ops.Recurrent](v.Node)
}

func (s *statistics) count(values []float32) {
	s.summary = nil
	for _, x := range values {
		if x == 0 || x-x != 0 {
			continue
		}
		bits := math.Float32bits(x)
		octave := s.counts[bits>>fractionBits]
		if octave == nil {
			octave = new([binsInOctave]int64)
			s.counts[bits>>fractionBits] = octave
		}
		octave[bits>>(fractionBits-binBits)%binsInOctave]++
		if x < s.least {
			s.least = x
		}
		if x > s.most {
			s.most = x
		}
	}
}

func (s *statistics) sum(values []float32) {
	width := len(s.sums)
	for ; width > 0 && len(values) >= width; values = values[width:] {
		row := values[:width]
		if !ops.AllFinite(row) {
			continue
		}
		s.rows++
		for channel, x := range row {
			s.sums[channel] += float64(x)
		}
	}
}

// means gives the mean of each channel of a value, or nil if they are not known.
func (q *Quantizer) means(v *ir.Value) []float64 {
	s := q.seen[v]
	if s == nil || s.rows == 0 {
		return nil
	}
	means := make([]float64, len(s.sums))
	for channel, sum := range s.sums {
		means[channel] = sum / float64(s.rows)
	}
	return means
}

// histogram has the bins that are not empty.
type histogram struct {
	// sides has the positive bins and the negative ones, each from the largest size down.
	sides [2][]bin
	// count is that of all bins, and energy the sum of their squares.
	count, energy float64
}

const (
	positive = iota
	negative
)

type bin struct{ size, count float64 }

// extent gives the largest size on a side.
func (s *statistics) extent(side int) float64 {
	if side == negative {
		return float64(-s.least)
	}
	return float64(s.most)
}

func (s *statistics) histogram() *histogram {
	if s.summary != nil {
		return s.summary
	}
	const shift = fractionBits - binBits
	h := &histogram{}
	for index := len(s.counts)*binsInOctave - 1; index >= 0; index-- {
		octave := s.counts[index/binsInOctave]
		if octave == nil || octave[index%binsInOctave] == 0 {
			continue
		}
		side := index / binsInOctave / octaves
		middle := math.Float32frombits((uint32(index)<<shift | 1<<(shift-1)) &^ signBit)
		b := bin{size: min(float64(middle), s.extent(side)), count: float64(octave[index%binsInOctave])}
		h.sides[side] = append(h.sides[side], b)
		h.count += b.count
		h.energy += float64(b.count * b.size * b.size)
	}
	s.summary = h
	return h
}
