package ops

import "math"

// Requantizer makes a stored value of a sum of integers. It rounds as XNNPACK does, TensorFlow Lite's default kernels.
type Requantizer struct {
	// Scales has one factor, or one for each channel of the result.
	Scales               []float32
	ZeroPoint, Low, High int
}

// Apply multiplies in float32, rounds with ties to even, adds the zero point and clamps.
func (r Requantizer) Apply(sum, channel int) int {
	if len(r.Scales) == 1 {
		channel = 0
	}
	return nearest(float32(sum)*r.Scales[channel], r.ZeroPoint, r.Low, r.High)
}

func (e Encoding) requantizer(act Activation, scales ...float32) Requantizer {
	low, high := e.Bounds(act)
	return Requantizer{Scales: scales, ZeroPoint: e.ZeroPoint, Low: low, High: high}
}

// Requantizer is for the sums of a Conv, a Depthwise, a Dense or a MatMul, and for the products of a Mul.
func (op Quantized) Requantizer() Requantizer {
	scales := make([]float32, len(op.In[1].Scales))
	for channel, scale := range op.In[1].Scales {
		scales[channel] = float32(op.In[0].Scales[0]*scale) / op.Out.Scale
	}
	return op.Out.requantizer(op.Act, scales...)
}

// MeanRequantizer is for a Mean's sums of count elements, each less its zero point.
func (op Quantized) MeanRequantizer(count int) Requantizer {
	return op.Out.requantizer(op.Act, op.In[0].Scales[0]/float32(op.Out.Scale*float32(count)))
}

// Adder adds or subtracts two stored values in fixed point. For 8 bits, every step fits an int32.
type Adder struct {
	Multipliers [2]int
	// Bias takes the operands' zero points off, and adds a half for rounding.
	Bias, Shift          int
	ZeroPoint, Low, High int
}

// Apply takes the operands as they are stored.
func (a Adder) Apply(x, y int) int {
	sum := a.Bias + x*a.Multipliers[0] + y*a.Multipliers[1]
	return min(max(sum>>a.Shift+a.ZeroPoint, a.Low), a.High)
}

// Adder is for an Add or a Sub.
func (op Quantized) Adder() Adder {
	const (
		multiplierBits = 21 // of the larger multiplier
		longestShift   = 30
		largestRatio   = 1 << (multiplierBits - 2) // at which one step of an operand saturates any result
	)
	var ratios [2]float64
	for i := range ratios {
		ratios[i] = min(float64(op.In[i].Scales[0]/op.Out.Scale), largestRatio)
	}
	_, exponent := math.Frexp(max(ratios[0], ratios[1]))
	if op.Op.(Binary).Kind == Sub {
		ratios[1] = -ratios[1]
	}
	a := Adder{Shift: min(multiplierBits-exponent, longestShift), ZeroPoint: op.Out.ZeroPoint}
	a.Low, a.High = op.Out.Bounds(op.Act)
	a.Bias = 1 << (a.Shift - 1)
	for i, ratio := range ratios {
		a.Multipliers[i] = int(math.RoundToEven(math.Ldexp(ratio, a.Shift)))
		a.Bias -= a.Multipliers[i] * op.In[i].ZeroPoints[0]
	}
	return a
}
