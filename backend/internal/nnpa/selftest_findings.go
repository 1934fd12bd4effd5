package nnpa

import (
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// IBM's sources leave some things about int8 open. These probes find out what a machine does. No answer is wrong,
// so none of them fails.

// Int8Findings asks a machine that has the int8 products.
func (d *Driver) Int8Findings() []Probe {
	return d.probe(isa.MatMul, func(p *prober) {
		p.findRounding()
		p.findPrecision()
		p.findResponses()
		p.findPartnerRow()
		p.findTransposition()
		p.found("a scale of 0 or NINF, a zero point of NINF, or bounds in the wrong order",
			"not tried, since that presumably ends the process; the driver never issues it")
	})
}

func (p *prober) found(question, finding string) {
	p.record(Probe{Function: p.function.String(), Form: int8Form + question, Passed: true, Finding: finding})
}

// answer is what results would mean.
type answer struct {
	results []float32
	meaning string
}

// ask issues a call, and records how it ended, or the meaning of its results.
func (p *prober) ask(question string, c call, answers ...answer) {
	if p.err != nil {
		return
	}
	outcome := p.execute(&c)
	if failure := outcome.Failure(); failure != "" {
		p.found(question, failure)
		return
	}
	results := p.decode(c.out[0])
	finding := fmt.Sprintf("it gives %v", results)
	for _, known := range answers {
		if slices.Equal(known.results, results) {
			finding = known.meaning
		}
	}
	if outcome.RangeViolation() {
		finding += ", and reports a range violation"
	}
	p.found(question, finding)
}

// column gives a matrix of DLFLOAT16 with one column.
func (p *prober) column(values ...float32) sticks {
	return p.onesBut(machine.Dims{1, 1, len(values), 1}, isa.Feature, values...).sticks
}

// identity gives that matrix, in DLFLOAT16.
func (p *prober) identity(size int) sample {
	return p.sampleOf(machine.Dims{1, 1, size, size}, isa.Feature, func(i int) float32 {
		if i/size == i%size {
			return 1
		}
		return 0
	})
}

// byColumn is a product, without its scales, whose weights are one column of equal numbers.
func (p *prober) byColumn(a sticks, weight, addend float32) call {
	weights := p.integers(machine.Dims{1, 1, a.dims[3], 1}, isa.Weights, func(int) float32 { return weight })
	return matMulCall(p.blank(machine.Dims{1, 1, a.dims[2], 1}), a, weights.sticks, p.column(addend), isa.MatMulAdd)
}

func (p *prober) findRounding() {
	p.ask("how ties round", p.byColumn(p.column(0.5, 1.5, 2.5, -0.5, -1.5), 1, 0).quantized(plainQuantizer, 1, 1),
		answer{[]float32{1, 2, 3, -1, -2}, "away from zero"},
		answer{[]float32{0, 2, 2, 0, -2}, "to even"},
		answer{[]float32{1, 2, 3, 0, -1}, "upwards"})

	// 100 + 31/64 is below the tie, and in 16 bits is the tie. So is 101 + 31/64, for ties to even.
	q := plainQuantizer
	q.zeroPoint = 100
	p.ask("the precision of input * scale + zero point",
		p.byColumn(p.column(31.0/64, 1+31.0/64), 1, 0).quantized(q, 1, 1),
		answer{[]float32{100, 101}, "more than 16 bits"},
		answer{[]float32{101, 102}, "16 bits"},
		answer{[]float32{100, 102}, "16 bits"})

	p.ask("NINF in the input", p.byColumn(p.column(float32(math.NaN())), 1, 0).quantized(plainQuantizer, 1, 1))
}

func (p *prober) findPrecision() {
	// A third of 96 is 32, but a third in 16 bits is 683/2048.
	thirds := p.byColumn(p.column(96), 1, -32).quantized(plainQuantizer, 3, 1)
	p.ask("the precision of the factor of the sums", thirds,
		answer{[]float32{0}, "more than 16 bits, or its product is rounded to 16 before the addend"},
		answer{[]float32{1.0 / 64}, "16 bits"})

	row := func(depth int, value float32) sticks {
		return p.integers(machine.Dims{1, 1, 1, depth}, isa.Feature, func(int) float32 { return value }).sticks
	}
	// 127 * 127 is 16129, and the nearest number in 16 bits is 16128.
	p.ask("the precision of a sum", p.byColumn(row(1, 127), 127, -16128).quantized(plainQuantizer, 1, 1),
		answer{[]float32{1}, "more than 16 bits"},
		answer{[]float32{0}, "16 bits"})

	const depth, sum = 3 << 16, 3 << 30
	if p.capabilities.MaxSize()[2] >= depth {
		vast := p.byColumn(row(depth, math.MinInt8), math.MinInt8, 0).quantized(plainQuantizer, 1, 1)
		p.ask("a sum beyond 32 bits", vast,
			answer{[]float32{sum}, "it is right"},
			answer{[]float32{sum - 1<<32}, "it wraps around"},
			answer{[]float32{1 << 31}, "it saturates"})
	}

	// The addend has lost the bias of 1 beside 4096, and BATCHNORM brings it back with the column's own scale.
	product := p.byColumn(row(1, -64), 64, 4096+1).quantized(plainQuantizer, 1, 1)
	p.ask("a bias of 1 in an addend of 4096", product, answer{[]float32{0}, "it is lost"})
	scaled := plainCall(isa.BatchNorm, p.column(0), product.out[0], p.column(0.5), p.column(1))
	p.ask("that bias, and a scale, in a following BATCHNORM", scaled, answer{[]float32{1}, "it is kept"})
}

func (p *prober) findResponses() {
	p.ask("a factor of 0", p.byColumn(p.column(1), 1, 0).quantized(plainQuantizer, 1, 0))
}

func (p *prober) findPartnerRow() {
	c := p.byColumn(p.column(2), 3, 0).quantized(plainQuantizer, 1, 1)
	fillPadding(c.in[0], junkCells)
	fillPadding(c.in[1], junkCells)
	p.ask("the missing partner of an odd last row of weights", c, answer{[]float32{6}, "it is ignored"})
}

// findTransposition uses square matrices, whose shapes fit whether or not the machine transposes them.
func (p *prober) findTransposition() {
	square := machine.Dims{1, 1, 2, 2}
	weights := p.integers(square, isa.Weights, func(i int) float32 { return float32(i) })
	addend := p.blank(machine.Dims{1, 1, 1, 2})
	c := matMulCall(p.blank(square), p.identity(2).sticks, weights.sticks, addend, isa.MatMulAdd)
	p.ask("transposed weights", c.quantized(plainQuantizer, 1, 1).transposing(false, true),
		answer{[]float32{0, 2, 1, 3}, "it transposes them"},
		answer{[]float32{0, 1, 2, 3}, "it ignores the request"})
}
