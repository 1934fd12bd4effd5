package nnpa

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Probe is the result of one instruction on known inputs.
type Probe struct {
	Function, Form string
	Error          float64
	Passed         bool
	Fault          string
}

// probeTolerance leaves room for the hardware's GELU, whose error can pass 1%, and for sums in 16 bits.
const probeTolerance = 0.03

// sample is a tensor both in sticks and as plain numbers.
type sample struct {
	sticks
	values []float32
}

func (s sample) get(i4, i3, i2, i1 int) float64 {
	d := s.dims
	return float64(s.values[((i4*d[1]+i3)*d[2]+i2)*d[3]+i1])
}

// reference gives one element of a result.
type reference func(i4, i3, i2, i1 int) float64

type prober struct {
	*Driver
	random *rand.Rand
	only   []isa.Function
	probes []Probe
}

// SelfTest probes each function that the machine has, or only some. The sizes cross the edges of sticks and pages.
func (d *Driver) SelfTest(only ...isa.Function) []Probe {
	p := &prober{Driver: d, random: rand.New(rand.NewPCG(1, 2)), only: only}
	families := []func(){p.products, p.elementwise, p.rows, p.windows, p.cells, p.transforms}
	if slices.Equal(only, []isa.Function{isa.MatMul}) {
		families = families[:1]
	}
	for _, family := range families {
		if err := build.Try(family); err != nil {
			p.probes = append(p.probes, Probe{Fault: err.Error()})
		}
	}
	return p.probes
}

func (p *prober) blank(dims machine.Dims) sticks {
	pages, err := p.weights.Pages(2 * dims.Bytes()) // with room for the same elements in float32
	build.Check(err)
	return sticks{buffer: &buffer{constant: pages}, dims: dims}
}

// draw makes numbers from low to 2 that DLFLOAT16 holds exactly.
func (p *prober) draw(dims machine.Dims, low float32, layout isa.Layout) sample {
	s := sample{p.blank(dims), make([]float32, dims.Elements())}
	for i := range s.values {
		s.values[i] = kernel.FromDLFloat(kernel.ToDLFloat(low + (2-low)*p.random.Float32()))
	}
	s.layout = layout
	(&conversion{sticks: s.sticks, strides: denseStrides(dims)}).run(p.team, nil, s.values)
	return s
}

func (p *prober) signed(dims ...int) sample { return p.draw(machine.Dims(dims), -2, isa.Feature) }

func (p *prober) decode(s sticks) []float32 {
	values := make([]float32, s.dims.Elements())
	switch (&conversion{sticks: s, strides: denseStrides(s.dims), back: true}).run(p.team, nil, values); s.dataType {
	case isa.Int32:
		for i := range values {
			values[i] = float32(binary.BigEndian.Uint32(s.constant[s.position(s.index(i)):]))
		}
	case isa.Float32:
		_, _ = binary.Decode(s.constant, binary.BigEndian, values) // blank left room
	}
	return values
}

// check issues a call, if the machine has it, and holds each output against its reference.
func (p *prober) check(form string, c call, references ...reference) {
	if !p.capabilities.Has(c.function) || !p.capabilities.HasVersion(c.version) || len(p.only) > 0 && !slices.Contains(p.only, c.function) {
		return
	}
	probe := Probe{Function: c.function.String(), Form: form}
	if !c.consistent() {
		probe.Fault = "its operands do not fit each other"
	} else if response, violated := p.issue(&c); response != 0 || violated {
		probe.Fault = fmt.Sprintf("response %04X, range violation %v", uint16(response), violated)
	}
	for k := 0; probe.Fault == "" && k < len(references); k++ {
		var difference, norm float64
		for i, got := range p.decode(c.out[k]) {
			at := c.out[k].index(i)
			want := references[k](at[0], at[1], at[2], at[3])
			difference, norm = math.Hypot(difference, float64(got)-want), math.Hypot(norm, want)
		}
		if probe.Error = max(probe.Error, difference/norm); math.IsNaN(probe.Error) {
			probe.Error, probe.Fault = 0, "its result is not a number"
		}
	}
	probe.Passed = probe.Fault == "" && probe.Error <= probeTolerance
	p.probes = append(p.probes, probe)
}
