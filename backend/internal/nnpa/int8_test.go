package nnpa

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

func z17Prober(t *testing.T) *prober {
	p := newDriverOf(t, kernel.Portable, machine.Z17).newProber(isa.MatMul)
	t.Cleanup(p.free)
	return p
}

// The places are worked by hand, so that the driver's layouts have no part in what the emulator reads.
func TestInt8ProductByHand(t *testing.T) {
	p := z17Prober(t)
	setHostile(p.Driver, true)
	a := p.blankInt8(machine.Dims{1, 1, 2, 131}, isa.Feature)
	b := p.blankInt8(machine.Dims{1, 1, 131, 66}, isa.Weights)
	set := func(s sticks, row, column, at int, value int8) {
		require.Equal(t, at, s.position(machine.Dims{0, 0, row, column}))
		s.constant[at] = byte(value)
	}
	set(a, 0, 65, 65, 2)
	set(a, 1, 65, 128+65, -3)
	set(a, 1, 130, 4096+128+2, 5)
	set(b, 65, 1, 32*128+2+1, 7)
	set(b, 65, 65, 3*4096+32*128+2+1, -128)
	set(b, 130, 65, 3*4096+65*128+2, 11)
	// These would be the 132nd term.
	a.constant[4096+128+3] = 1
	b.constant[3*4096+65*128+3] = 11
	require.Equal(t, []int{2 * 4096, 6 * 4096}, []int{a.int8Bytes(), b.int8Bytes()})

	addend := p.sampleOf(machine.Dims{1, 1, 1, 66}, isa.Feature, func(i int) float32 { return float32(i / 65) })
	c := matMulCall(p.blank(machine.Dims{1, 1, 2, 66}), a, b, addend.sticks, isa.MatMulAdd)
	c = c.quantized(quantizer{reciprocal: 2}, 4, 4)
	require.Empty(t, p.faultOf(&c, false))
	want := make([]float32, 2*66)
	want[1], want[65] = 2*7/2, 2*-128/2+1
	want[66+1], want[66+65] = -3*7/2.0, (-3*-128+5*11)/2.0+1
	require.Equal(t, want, p.decode(c.out[0]))
}

func TestInt8InstructionsQuantiseByHand(t *testing.T) {
	p := z17Prober(t)
	q := quantizer{reciprocal: 4, zeroPoint: -3, lowest: -10, highest: 20}
	x := p.onesBut(machine.Dims{1, 1, 5, 1}, isa.Feature, 0, 0.4375, -0.3125, 9, -9)
	want := []float32{-3, -1, -4, 20, -10}
	for _, c := range []call{
		p.byColumn(x.sticks, 1, 0).quantized(q, 1, 4),
		toInt8Call(p.blankInt8(x.dims, isa.Feature), p.dense(x), q),
	} {
		require.Empty(t, p.faultOf(&c, false))
		require.Equal(t, want, p.decode(c.out[0]), c.function)
	}
}

func TestInt8Responses(t *testing.T) {
	p := z17Prober(t)
	z16 := newDriver(t, kernel.Portable)
	require.False(t, z16.capabilities.HasInt8())
	right := p.byColumn(p.column(1), 1, 0).quantized(plainQuantizer, 1, 1)
	for name, c := range map[string]struct {
		driver *Driver
		want   isa.Response
		spoil  func(*call)
	}{
		"right":             {p.Driver, 0, func(*call) {}},
		"z16":               {z16, isa.BadVersion, func(*call) {}},
		"z16, in version 0": {z16, isa.BadLayout, func(c *call) { c.version = 0 }},
		"operation":         {p.Driver, isa.FunctionSpecific, func(c *call) { c.parameters[0] = 7 }},
		"int8 output":       {p.Driver, isa.BadMixture, func(c *call) { c.out[0].dataType = isa.Int8 }},
		"int8 addend":       {p.Driver, isa.BadMixture, func(c *call) { c.in[2].dataType = isa.Int8 }},
		"weights' layout":   {p.Driver, isa.BadMixture, func(c *call) { c.in[1].layout = isa.Feature }},
		"weights' type":     {p.Driver, isa.BadMixture, func(c *call) { c.in[1].dataType = isa.DLFloat16 }},
		"unknown type":      {p.Driver, isa.BadType, func(c *call) { c.in[0].dataType = 9 }},
		"infinite factor":   {p.Driver, isa.BadFactor, func(c *call) { c.parameters[isa.WeightsScaleAt] = 0 }},
		"factor of 0":       {p.Driver, isa.BadFactor, func(c *call) { c.parameters[isa.OutputScaleAt] = 0 }},
		"misaligned":        {p.Driver, isa.TensorMisaligned, func(c *call) { c.in[1].start = stickBytes }},
	} {
		spoilt := right
		c.spoil(&spoilt)
		require.Equal(t, c.want, c.driver.execute(&spoilt).Response(), name)
	}
	transform := toInt8Call(p.blankInt8(right.in[0].dims, isa.Feature), p.column(1), plainQuantizer)
	require.Equal(t, isa.NotInstalled, z16.execute(&transform).Response())
}

func TestSenselessQuantizersAreNeverIssued(t *testing.T) {
	p := z17Prober(t)
	nan := float32(math.NaN())
	for _, q := range []quantizer{{0, 0, -1, 1}, {nan, 0, -1, 1}, {1, nan, -1, 1}, {1, 0, 1, 1}} {
		x := p.column(1)
		for _, c := range []call{
			p.byColumn(x, 1, 0).quantized(q, 1, 1),
			toInt8Call(p.blankInt8(x.dims, isa.Feature), x, q),
		} {
			require.False(t, c.consistent(), q)
			require.Panics(t, func() { p.execute(&c) }, q)
		}
	}
}

func TestInt8ProbesPassOnAHostileMachine(t *testing.T) {
	d := z17Prober(t).Driver
	setHostile(d, true)
	for _, f := range []isa.Function{isa.MatMul, isa.MatMulBroadcast23, isa.MatMulBroadcast1, isa.Transform} {
		probes := d.SelfTestInt8(f)
		require.NotEmpty(t, probes)
		for _, p := range probes {
			require.True(t, p.Passed, p)
			require.Less(t, p.Error, 2e-3, p)
		}
	}
}

func TestInt8ProbesCatchFlaws(t *testing.T) {
	for form, flaw := range map[string]func(*isa.Operands){
		"int8: quantising its input": func(o *isa.Operands) {
			o.Parameters[isa.LowestAt], o.Parameters[isa.HighestAt] = 0x80, 0x7F // it does not clamp
		},
		"int8: " + junkForm: func(o *isa.Operands) { // it reads the partner of an odd row
			o.In[0].Dims[3] = machine.Up(o.In[0].Dims[3], 2)
			o.In[1].Dims[2] = o.In[0].Dims[3]
		},
	} {
		d := z17Prober(t).Driver
		right := d.executor
		d.executor = executorFunc(func(gr0 uint64, block *isa.Block) (isa.ConditionCode, uint64) {
			operands := block.Operands()
			flaw(&operands)
			block.Fill(&operands)
			return right.Execute(gr0, block)
		})
		var failed []string
		for _, p := range d.SelfTestInt8(isa.MatMul) {
			if !p.Passed {
				failed = append(failed, p.Form)
			}
		}
		require.Equal(t, []string{form}, failed)
	}
}

func TestFindingsDescribeTheEmulator(t *testing.T) {
	var findings []string
	for _, p := range z17Prober(t).Int8Findings() {
		require.True(t, p.Passed, p)
		findings = append(findings, p.Finding)
	}
	require.Equal(t, []string{
		"away from zero",
		"more than 16 bits",
		"it gives [NaN], and reports a range violation",
		"more than 16 bits, or its product is rounded to 16 before the addend",
		"more than 16 bits",
		"it is right",
		"it is lost",
		"it is kept",
		"NNPA refused MATMUL-OP with the response F002",
		"it is ignored",
		"NNPA refused MATMUL-OP with the response F001",
		"not tried, since that presumably ends the process; the driver never issues it",
	}, findings)
}
