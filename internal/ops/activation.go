package ops

import "math"

// Activation is a clamp that an op applies to its result.
type Activation string

// The activations that circle can fuse.
const (
	Linear   Activation = ""
	ActRelu  Activation = "Relu"
	ActRelu6 Activation = "Relu6"
)

// Bounds gives the range that the activation clamps to.
func (a Activation) Bounds() (low, high float32) {
	switch a {
	case ActRelu:
		return 0, float32(math.Inf(1))
	case ActRelu6:
		return 0, 6
	}
	return float32(math.Inf(-1)), float32(math.Inf(1))
}

func (a Activation) apply(x float64) float64 {
	low, high := a.Bounds()
	return min(max(x, float64(low)), float64(high))
}

// Activated is an op that can apply an activation.
type Activated interface {
	Activation() Activation
}
