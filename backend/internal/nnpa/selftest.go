package nnpa

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Probe is the result of one instruction on known inputs.
type Probe struct {
	Function, Form string
	Error          float64
	Passed         bool
	Fault          string
	// Finding is what the machine does, where no answer is wrong.
	Finding string
}

// probeTolerance leaves room for the hardware's GELU, whose error can pass 1%, and for sums in 16 bits.
const probeTolerance = accuracy.DLFloat16

// The forms that several functions are probed in.
const (
	junkForm       = "junk in padding"
	longSumForm    = "long sum"
	violationForm  = "range violation"
	conversionForm = "every exponent and fraction"
)

// reference gives one element of a result. The references are the definitions in docs/nnpa.md, in float64.
// They share nothing with the emulator.
type reference func(i4, i3, i2, i1 int) float64

// prober probes one function.
type prober struct {
	*Driver
	function isa.Function
	random   *rand.Rand
	pages    []memory.Pages
	probes   []Probe
	// withJunk has the probes that passed, as they fared with junk in their padding.
	withJunk []Probe
	// err is the first failure of the prober itself, such as a lack of memory. From then on it issues no
	// instruction and records no probe.
	err error
}

// SelfTest probes a function that the machine has. The sizes cross the edges of sticks and pages.
func (d *Driver) SelfTest(f isa.Function) []Probe {
	return d.probe(f, func(p *prober) {
		p.values()
		p.reportJunk()
		p.rangeViolations()
		if slices.Contains(doublers, f) {
			p.conversions()
		}
	})
}

func (d *Driver) newProber(f isa.Function) *prober {
	return &prober{Driver: d, function: f, random: rand.New(rand.NewPCG(1, uint64(f)))}
}

func (d *Driver) probe(f isa.Function, ask func(*prober)) []Probe {
	p := d.newProber(f)
	defer p.free()
	ask(p)
	if p.err != nil {
		return append(p.probes, Probe{Function: f.String(), Fault: p.err.Error()})
	}
	return p.probes
}

// note keeps the first error.
func (p *prober) note(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *prober) record(probe Probe) {
	if p.err == nil {
		p.probes = append(p.probes, probe)
	}
}

// values probes what the function computes.
func (p *prober) values() {
	switch p.function {
	case isa.Add, isa.Sub, isa.Mul, isa.Div, isa.Min, isa.Max:
		p.binary()
	case isa.Relu:
		p.relu()
	case isa.BatchNorm:
		p.batchNorm()
	case isa.LSTMAct:
		p.lstm()
	case isa.GRUAct:
		p.gru()
	case isa.Transform:
		p.transforms()
	case isa.MatMul, isa.MatMulBroadcast23, isa.MatMulBroadcast1:
		p.products()
	case isa.Softmax:
		p.softmax()
	case isa.Norm:
		p.norms()
	case isa.Reduce:
		p.reductions()
	case isa.Moments:
		p.moments()
	case isa.LayerNorm:
		p.layerNorm()
	case isa.MaxPool, isa.AvgPool:
		p.pools()
	case isa.Convolution:
		p.convolutions()
	default:
		p.unary()
	}
}

// check holds each output of a call against its reference: with zeros in all padding, and then with junk.
// It skips a form that the machine lacks.
func (p *prober) check(form string, c call, references ...reference) {
	if !p.capabilities.HasVersion(c.version) {
		return
	}
	var wanted []*tensor.Tensor
	for k, want := range references {
		wanted = append(wanted, tabulate(c.out[k], want))
	}
	probe := p.try(form, &c, zeroCells, wanted)
	p.record(probe)
	if probe.Passed {
		p.withJunk = append(p.withJunk, p.try(junkForm, &c, junkCells, wanted))
	}
}

func tabulate(out sticks, want reference) *tensor.Tensor {
	values := make([]float64, out.dims.Elements())
	for i := range values {
		at := out.index(i)
		values[i] = want(at[0], at[1], at[2], at[3])
	}
	return tensors.FromFloats(tensor.Float32, tensor.Shape{len(values)}, values...)
}

// try issues a call with a filler in every cell that must not matter, and measures the outputs.
func (p *prober) try(form string, c *call, filler []byte, wanted []*tensor.Tensor) Probe {
	for _, in := range c.in[:c.function.Signature().Inputs] {
		fillPadding(in, filler)
	}
	for _, out := range c.out[:len(wanted)] {
		fill(out.constant, filler)
	}
	fill(p.saveArea(), filler)

	probe := Probe{Function: p.function.String(), Form: form, Fault: p.faultOf(c, false)}
	if probe.Fault != "" {
		return probe
	}
	probe.Passed = true
	for k, want := range wanted {
		got := tensors.Wrap(tensor.Float32, want.Shape(), tensors.Cast[byte](p.decode(c.out[k])))
		difference := accuracy.Compare(got, want)
		probe.Error = max(probe.Error, difference.Error)
		if !difference.Within(probeTolerance) {
			probe.Passed = false
			probe.Fault = difference.String()
		}
	}
	return probe
}

// faultOf issues a call, and says what is wrong with how it ended, or gives "".
func (p *prober) faultOf(c *call, wantViolation bool) string {
	if p.err != nil {
		return p.err.Error()
	}
	if !c.consistent() {
		return "its operands do not fit each other"
	}
	outcome := p.execute(c)
	switch {
	case outcome.Failure() != "":
		return outcome.Failure()
	case outcome.RangeViolation() != wantViolation:
		return fmt.Sprintf("the range-violation flag is %v", outcome.RangeViolation())
	}
	return ""
}

// report adds a probe that passes unless it has a fault.
func (p *prober) report(form, fault string) {
	p.record(Probe{Function: p.function.String(), Form: form, Passed: fault == "", Fault: fault})
}

// reportJunk adds one probe for all forms with junk in their padding: the first that failed, or the least exact.
func (p *prober) reportJunk() {
	if len(p.withJunk) == 0 {
		return
	}
	worst := p.withJunk[0]
	for _, probe := range p.withJunk {
		if worst.Passed && (!probe.Passed || probe.Error > worst.Error) {
			worst = probe
		}
	}
	p.record(worst)
}
