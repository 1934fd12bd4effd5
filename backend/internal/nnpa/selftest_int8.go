package nnpa

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// These probes are of what the driver relies on in z17's int8. They have a verdict of their own, so that a machine
// which fails them still multiplies in 16 bits.

// plainQuantizer leaves whole numbers as they are.
var plainQuantizer = quantizer{reciprocal: 1, lowest: math.MinInt8, highest: math.MaxInt8}

// HasInt8Form reports whether the machine takes int8 in a function.
func HasInt8Form(c *isa.Capabilities, f isa.Function) bool {
	return c.HasInt8() && c.Has(f) && (f.IsProduct() || f == isa.Transform)
}

// SelfTestInt8 probes a function that has an int8 form.
func (d *Driver) SelfTestInt8(f isa.Function) []Probe {
	probes := d.probe(f, func(p *prober) {
		if f == isa.Transform {
			p.int8Transform()
		} else {
			p.int8Products()
		}
		p.reportJunk()
	})
	for i := range probes {
		probes[i].Form = int8Form + probes[i].Form
	}
	return probes
}

const int8Form = "int8: "

func (p *prober) blankInt8(dims machine.Dims, layout isa.Layout) sticks {
	s := int8Sticks(dims, layout)
	s.buffer = p.blank(dims).buffer
	return s
}

// integers makes a sample in int8 of the value at each row-major position.
func (p *prober) integers(dims machine.Dims, layout isa.Layout, value func(i int) float32) sample {
	s := sample{p.blankInt8(dims, layout), make([]float32, dims.Elements())}
	for i := range s.values {
		s.values[i] = value(i)
	}
	s.fillInt8(func(at machine.Dims) int8 { return int8(s.get(at[0], at[1], at[2], at[3])) })
	return s
}

func (p *prober) drawIntegers(dims machine.Dims, layout isa.Layout, low, high int) sample {
	return p.integers(dims, layout, func(int) float32 { return float32(low + p.random.IntN(high-low+1)) })
}

// fillInt8Padding is fillPadding for int8.
func fillInt8Padding(s sticks, filler []byte) {
	elements := make([]byte, s.dims.Elements())
	for i := range elements {
		elements[i] = cell(s, i)[0]
	}
	fill(s.constant[:s.int8Bytes()], filler)
	for i, element := range elements {
		cell(s, i)[0] = element
	}
}

// stored is the definition of a quantizer, for a reciprocal and a zero point that DLFLOAT16 holds.
func (q quantizer) stored(x float64) float64 {
	steps := math.Round(x*float64(q.reciprocal) + float64(q.zeroPoint))
	return min(max(steps, float64(q.lowest)), float64(q.highest))
}

// nearSteps draws numbers that are a quarter of a step off a whole one, and so no ties. A fifth are out of bounds.
// They use few steps, so that a machine which truncates is far off.
func (p *prober) nearSteps(dims machine.Dims) (sample, quantizer) {
	const steps = 20
	q := quantizer{reciprocal: 4, zeroPoint: 3, lowest: -5, highest: 10}
	return p.sampleOf(dims, isa.Feature, func(int) float32 {
		off := float32(p.random.IntN(2))/2 - 0.25
		return (float32(p.random.IntN(steps)-steps/2) + off) / q.reciprocal
	}), q
}

func (p *prober) int8Transform() {
	x, q := p.nearSteps(machine.Dims{2, 2, probeRows, stickBytes + 3})
	c := toInt8Call(p.blankInt8(x.dims, isa.Feature), p.dense(x), q)
	p.check("from float32", c, func(n, h, w, k int) float64 { return q.stored(x.get(n, h, w, k)) })
}

func (p *prober) int8Products() {
	// The depth is odd, so that the last row of weights has no partner, and is more than a stick of int8.
	const rows, depth, columns = probeRows, stickBytes + 3, 67
	left, right := p.stacks()
	first, second := machine.Dims{left, 1, rows, depth}, machine.Dims{right, 1, depth, columns}
	weights := p.drawIntegers(second, isa.Weights, math.MinInt8, math.MaxInt8)
	addend := p.draw(machine.Dims{right, 1, 1, columns}, -2, 2)

	integers := p.drawIntegers(first, isa.Feature, math.MinInt8, math.MaxInt8)
	p.int8Product("both operands", integers, plainQuantizer, weights, addend)
	numbers, q := p.nearSteps(first)
	p.int8Product("quantising its input", numbers, q, weights, addend)

	// Junk in int8 is no larger than the elements, so only a short sum of small ones shows a term too many.
	integers = p.drawIntegers(machine.Dims{left, 1, rows, 1}, isa.Feature, 1, 3)
	weights = p.drawIntegers(machine.Dims{right, 1, 1, columns}, isa.Weights, 1, 3)
	p.int8Product("one term", integers, plainQuantizer, weights, p.draw(addend.dims, 0, 0))

	long := p.draw(machine.Dims{left, 1, 1, longSum}, 100, math.MaxInt8)
	weights = p.drawIntegers(machine.Dims{right, 1, longSum, 2}, isa.Weights, 100, math.MaxInt8)
	p.int8Product(longSumForm, long, plainQuantizer, weights, p.signed(machine.Dims{right, 1, 1, 2}))
	p.cancellingAddend()
}

// cancellingAddend has the addend take nearly all of a sum away, as it does for a zero point.
// A machine that rounds the sum to 16 bits first loses the rest.
func (p *prober) cancellingAddend() {
	const depth, weight = 256, 64
	left, right := p.stacks()
	q := plainQuantizer
	q.zeroPoint = math.MinInt8
	x := p.sampleOf(machine.Dims{left, 1, 1, depth}, isa.Feature, func(i int) float32 {
		if i%depth == 0 {
			return 3
		}
		return 0
	})
	weights := p.integers(machine.Dims{right, 1, depth, 1}, isa.Weights, func(int) float32 { return weight })
	addend := p.sampleOf(machine.Dims{right, 1, 1, 1}, isa.Feature, func(int) float32 {
		return -q.zeroPoint * depth * weight / sumDivisor
	})
	p.int8Product("an addend that cancels the sum", x, q, weights, addend)
}

// int8Product probes a product with the parameters that the driver gives it.
func (p *prober) int8Product(form string, a sample, q quantizer, b, addend sample) {
	out := p.blank(machine.Dims{2, 1, a.dims[2], b.dims[3]})
	c := int8ProductCall(out, a.sticks, b.sticks, addend.sticks, q)
	stored := sample{a.sticks, make([]float32, len(a.values))}
	for i, x := range a.values {
		stored.values[i] = float32(q.stored(float64(x)))
	}
	p.check(form, c, func(s, _, i, j int) float64 {
		term := func(k int) float64 { return stored.get(s%a.dims[0], 0, i, k) * b.get(s%b.dims[0], 0, k, j) }
		return total(a.dims[3], term)/sumDivisor + addend.get(s%b.dims[0], 0, 0, j)
	})
}
