package keras

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func init() {
	define("Activation", activationLayer)
	define("ReLU", reluLayer)
	define("LeakyReLU", leakyReLULayer)
	define("ELU", eluLayer)
	define("ThresholdedReLU", thresholdedReLULayer)
	define("PReLU", preluLayer)
	define("Softmax", softmaxLayer)
}

func activationLayer(l *layer) forward {
	activate := l.activation("activation", "linear")
	if l.raw("activation") == "linear" {
		return (*call).inputs
	}
	return activating(activate)
}

func activating(activate activation) forward {
	return func(c *call) []signal { return c.keepMask(activate(c, c.input())) }
}

// rectifier has the settings of Keras's general ReLU.
type rectifier struct{ slope, threshold, ceiling float64 }

func readRectifier(a arguments) rectifier {
	return rectifier{
		slope:     a.number(a.either("negative_slope", "alpha"), 0),
		threshold: a.number("threshold", 0),
		ceiling:   a.number("max_value", math.Inf(1)),
	}
}

func (r rectifier) apply(c *call, x *ir.Value) *ir.Value {
	const relu6Ceiling = 6
	hasCeiling := !math.IsInf(r.ceiling, 1)
	if r.slope != 0 && r.threshold == 0 && !hasCeiling {
		return c.One(ops.LeakyRelu{Alpha: float32(r.slope)}, x)
	}
	y := c.Unary(ops.Relu, x)
	if r.threshold != 0 {
		y = c.Select(c.With(ops.Greater, x, r.threshold), x, c.Like(x, 0))
	}
	if r.threshold == 0 && r.ceiling == relu6Ceiling {
		y = c.Unary(ops.Relu6, x)
	} else if hasCeiling {
		y = c.between(y, 0, r.ceiling)
	}
	if r.slope == 0 {
		return y
	}
	below := c.Unary(ops.Relu, c.Sub(c.Like(x, r.threshold), x))
	return c.Sub(y, c.With(ops.Mul, below, r.slope))
}

func reluLayer(l *layer) forward { return activating(readRectifier(l.arguments).apply) }

func leakyReLULayer(l *layer) forward {
	const defaultSlope = 0.3
	slope := l.number(l.either("negative_slope", "alpha"), defaultSlope)
	return activating(rectifier{slope: slope, ceiling: math.Inf(1)}.apply)
}

func thresholdedReLULayer(l *layer) forward {
	return activating(rectifier{threshold: l.number("theta", 1), ceiling: math.Inf(1)}.apply)
}

func eluLayer(l *layer) forward {
	alpha := l.number("alpha", 1)
	return activating(func(c *call, x *ir.Value) *ir.Value { return c.elu(x, alpha) })
}

func (c *call) elu(x *ir.Value, alpha float64) *ir.Value {
	y := c.Unary("Elu", x)
	if alpha == 1 {
		return y
	}
	return c.Select(c.With(ops.Greater, x, 0), y, c.With(ops.Mul, y, alpha))
}

func preluLayer(l *layer) forward {
	l.ignore("shared_axes") // the slopes' shape tells them
	slopes := l.weight("alpha")
	return activating(func(c *call, x *ir.Value) *ir.Value { return c.PRelu(x, c.toCompute(slopes.stored())) })
}

func softmaxLayer(l *layer) forward {
	axes := l.integers("axis", -1)
	return func(c *call) []signal {
		c.named("inputs", "mask")
		x, mask := c.input(), c.mask()
		if mask == nil {
			return unmasked(c.softmaxOver(x, axes))
		}
		return masked(c.maskedSoftmax(x, mask, func(x *ir.Value) *ir.Value { return c.softmaxOver(x, axes) }), mask)
	}
}

// maskedSoftmax applies a softmax as the layer Softmax does with a mask. The releases differ where that bars all.
func (c *call) maskedSoftmax(scores, allowed *ir.Value, softmax func(*ir.Value) *ir.Value) *ir.Value {
	if c.layer.since(replacesMaskedScores) {
		scores = c.Select(allowed, scores, c.Like(scores, -maskPenalty))
	} else {
		barred := c.Sub(c.Like(scores, 1), c.Cast(allowed, scores.DType))
		scores = c.Add(scores, c.With(ops.Mul, barred, -maskPenalty))
	}
	if c.layer.since(zeroesMaskedShares) {
		return c.Select(allowed, softmax(scores), c.Like(scores, 0))
	}
	return softmax(scores)
}

// softmaxOver normalises along several axes together.
func (c *call) softmaxOver(x *ir.Value, axes []int) *ir.Value {
	if len(axes) == 1 {
		return c.softmax(ops.Softmax{}, x, axes[0])
	}
	powers := c.Unary(ops.Exp, c.Sub(x, c.CheckedReduce(ops.Max, x, true, axes...)))
	return c.Div(powers, c.Reduce(ops.Sum, powers, true, axes...))
}
