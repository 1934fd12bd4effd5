package isa

// A z17's products are quantised if their second operand is int8. They have no function codes of their own.

// The places of a quantised product's parameters. Each scale is the DLFLOAT16 of its reciprocal.
const (
	InputScaleAt     = 2
	InputZeroPointAt = 3
	WeightsScaleAt   = 4
	OutputScaleAt    = 6
	LowestAt         = 8
	HighestAt        = 9
)

// The responses of a quantised product, after that for its operation.
const (
	BadMixture = FunctionSpecific + 1
	BadFactor  = FunctionSpecific + 2
)

// IsProduct reports whether a function multiplies matrices.
func (f Function) IsProduct() bool {
	return f == MatMul || f == MatMulBroadcast23 || f == MatMulBroadcast1
}

// HasInt8 reports whether the machine has the quantised products, and Transform to int8.
func (c *Capabilities) HasInt8() bool {
	return c.HasVersion(1) && c.HasType(Int8) && c.HasLayout(Weights)
}

// MultipliesInt8 reports whether an instruction is a quantised product.
func (o *Operands) MultipliesInt8(f Function) bool { return f.IsProduct() && o.In[1].Type == Int8 }

// Quantizer says how an instruction makes int8 of a number x: it rounds x*Reciprocal + ZeroPoint, and clamps that.
type Quantizer struct {
	// These are codes of DLFLOAT16.
	Reciprocal, ZeroPoint uint16
	Lowest, Highest       int8
}

// Quantizer gives that of an instruction which quantises its first input.
func (o *Operands) Quantizer(f Function) (q Quantizer, quantizes bool) {
	at := [...]int{InputScaleAt, InputZeroPointAt, LowestAt, HighestAt}
	switch {
	case f == Transform && o.Operation() == ToInt8:
		at = [...]int{1, 2, 3, 4}
	case !o.MultipliesInt8(f) || o.In[0].Type != DLFloat16:
		return Quantizer{}, false
	}
	return Quantizer{
		Reciprocal: uint16(o.Parameters[at[0]]),
		ZeroPoint:  uint16(o.Parameters[at[1]]),
		Lowest:     int8(o.Parameters[at[2]]),
		Highest:    int8(o.Parameters[at[3]]),
	}, true
}

// HasBadQuantizer reports whether an instruction is to quantise with senseless parameters.
// No response is known for that, so it presumably ends the process.
func (o *Operands) HasBadQuantizer(f Function) bool {
	q, quantizes := o.Quantizer(f)
	magnitude := q.Reciprocal & ninf
	return quantizes && (magnitude == 0 || magnitude == ninf || q.ZeroPoint&ninf == ninf || q.Lowest >= q.Highest)
}
