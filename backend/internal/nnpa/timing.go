package nnpa

import (
	"fmt"
	"math"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Timing is the time of one piece of work, beside what the cost model expects. That is 0 if it has no price.
type Timing struct {
	Work, Size         string
	Device             ir.Device
	Measured, Expected time.Duration
	Fault              string
}

// timedSize is the size of a matrix, and for windows the side of an image.
type timedSize struct{ rows, columns, side int }

// timedSizes go from what shows an instruction's fixed time to what shows its rate.
var timedSizes = []timedSize{{1, 64, 3}, {32, 128, 8}, {64, 256, 14}, {512, 1024, 56}}

func (s timedSize) matrix() machine.Dims { return machine.Dims{1, 1, s.rows, s.columns} }

func (s timedSize) image() machine.Dims { return machine.Dims{1, s.side, s.side, stickWidth} }

// fastest gives the least time of a few runs. The first run warms up, and is not counted.
func fastest(run func()) time.Duration {
	const mostRuns, enough = 50, 2 * time.Millisecond
	run()
	least := time.Duration(math.MaxInt64)
	var spent time.Duration
	for runs := 0; runs < mostRuns && spent < enough; runs++ {
		start := time.Now()
		run()
		took := time.Since(start)
		least = min(least, took)
		spent += took
	}
	return least
}

// Timings times some functions, the conversions and the CPU's matrix product. Quick leaves out the largest size.
// The cost model is for one core, so the Driver should have one thread.
func (d *Driver) Timings(functions []isa.Function, quick bool) ([]Timing, error) {
	sizes := timedSizes
	if quick {
		sizes = sizes[:len(sizes)-1]
	}
	var all []Timing
	each := func(f isa.Function, measure func(*prober, timedSize) []Timing) error {
		p := d.newProber(f)
		defer p.free()
		for _, size := range sizes {
			all = append(all, measure(p, size)...)
		}
		return p.err
	}
	for _, f := range functions {
		if err := each(f, (*prober).timeFunction); err != nil {
			return nil, err
		}
	}
	err := each(isa.Query, (*prober).timeCPU)
	return all, err
}

func (p *prober) timeFunction(size timedSize) []Timing {
	c, expected := p.timedCall(size)
	t := Timing{Work: p.function.String(), Device: ir.NNPA, Expected: expected.Duration()}
	t.Size = fmt.Sprint(c.in[0].dims)
	if c.function.Signature().Inputs > 1 && c.in[1].dims != c.in[0].dims {
		t.Size += fmt.Sprint(" with ", c.in[1].dims)
	}
	t.Fault = p.faultOf(&c, false)
	if t.Fault == "" {
		t.Measured = fastest(func() { p.execute(&c) })
	}
	return []Timing{t}
}

func (p *prober) timeCPU(size timedSize) []Timing {
	target, dims := Target(p.capabilities), size.matrix()
	x := p.positive(dims)
	timed := func(work, size string, expected machine.Picoseconds, run func()) Timing {
		return Timing{Work: work, Size: size, Device: ir.CPU, Measured: fastest(run), Expected: expected.Duration()}
	}
	converting := func(work string, from, to ir.Device) Timing {
		c := conversion{sticks: x.sticks, strides: denseStrides(dims), back: to == ir.CPU}
		return timed(work, fmt.Sprint(dims), target.Border(dims[:], from, to), func() { c.run(p.team, nil, x.values) })
	}

	width := size.columns
	square := p.positive(machine.Dims{1, 1, width, width})
	product := kernel.Product{
		A:       kernel.Matrix(x.values, width),
		Rows:    size.rows,
		Weights: p.team.NewPacked(memory.Floats(p.team.PackedSize(width, width)), width, width),
		Out:     kernel.Matrix(memory.Floats(dims.Elements()), width),
		Finish:  kernel.Plain,
	}
	for panel := range product.Weights.Panels() {
		product.Weights.Fill(panel, square.values, width, 1)
	}
	onCPU, _ := target.ProductTime(1, size.rows, width, width)
	return []Timing{
		converting("to sticks", ir.CPU, ir.NNPA),
		converting("from sticks", ir.NNPA, ir.CPU),
		timed("GEMM", fmt.Sprint(dims, " with ", square.dims), onCPU, func() { p.team.Caller().Multiply(&product) }),
	}
}
