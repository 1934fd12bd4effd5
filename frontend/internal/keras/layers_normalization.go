package keras

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("BatchNormalization SyncBatchNormalization", batchNormalization)
	define("LayerNormalization", layerNormalization)
	define("GroupNormalization", groupNormalization)
	define("RMSNormalization", rmsNormalization)
	define("UnitNormalization", unitNormalization)
	define("SpectralNormalization", spectralNormalization)
}

const defaultEpsilon = 1e-3

// alongAxes shapes a weight to broadcast along some sorted axes of x. It gives nil for a weight that is nil.
// Such a weight keeps its precision in a layer of 16 bits.
func (c *call) alongAxes(w *weight, x *ir.Value, axes []int) *ir.Value {
	if w == nil {
		return nil
	}
	v := c.Cast(w.stored(), x.DType)
	shape := slices.Repeat([]int{1}, len(x.Shape))
	for i, axis := range axes {
		shape[axis] = x.Shape[axis]
		if shape[axis] == tensor.Unknown && len(v.Shape) == len(axes) {
			shape[axis] = v.Shape[i]
			c.RequireSize(c.Size(x, axis), c.Ints(shape[axis]), "its input has the size {} where its weights have {}")
		}
	}
	if tensor.Shape(shape).Elements() != v.Shape.Elements() {
		build.Fail("its %s has the shape %v, which does not fit its input of %v", w.role, v.Shape, x.Shape)
	}
	if len(axes) == 0 {
		return c.Reshape(v)
	}
	return c.Reshape(v, shape[axes[0]:]...)
}

func otherAxes(x *ir.Value, axes []int) []int {
	return slices.DeleteFunc(ops.Axes(len(x.Shape)), func(axis int) bool { return slices.Contains(axes, axis) })
}

func (c *call) moments(x *ir.Value, axes []int) compose.Moments {
	mean := c.Reduce(ops.Mean, x, true, axes...)
	variance := c.Reduce(ops.Mean, c.Binary(ops.SquaredDifference, x, mean), true, axes...)
	return compose.Moments{Mean: mean, Variance: variance}
}

// standardize gives x a mean of beta and a deviation of gamma. Either may be nil.
func (c *call) standardize(x *ir.Value, moments compose.Moments, epsilon float64, gamma, beta *ir.Value) *ir.Value {
	scale := c.Unary(ops.Rsqrt, c.With(ops.Add, moments.Variance, epsilon))
	if gamma != nil {
		scale = c.Mul(scale, gamma)
	}
	shift := c.Sub(cmp.Or(beta, c.Like(x, 0)), c.Mul(moments.Mean, scale))
	return c.Add(c.Mul(x, scale), shift)
}

func batchNormalization(l *layer) forward {
	l.ignore("momentum", "synchronized", "fused", "renorm_clipping", "renorm_momentum")
	listed := l.integers("axis", -1)
	epsilon := l.number("epsilon", defaultEpsilon)
	gamma := l.weightIf(l.flag("scale", true), "gamma")
	beta := l.weightIf(l.flag("center", true), "beta")
	mean, variance := l.statistic("moving_mean"), l.statistic("moving_variance")
	renormalizes := l.flag("renorm", false)
	if renormalizes { // only training reads these
		l.statistic("moving_stddev")
		l.statistic("renorm_mean")
		l.statistic("renorm_stddev")
	}
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		axes := build.Axes(x, listed)
		moments := compose.Moments{Mean: c.alongAxes(mean, x, axes), Variance: c.alongAxes(variance, x, axes)}
		if c.isTraining() && l.trainable {
			if renormalizes || c.mask() != nil {
				refuse("a call with training=True and with a mask or renorm")
			}
			moments = c.moments(x, otherAxes(x, axes))
		}
		return c.keepMask(c.standardize(x, moments, epsilon, c.alongAxes(gamma, x, axes), c.alongAxes(beta, x, axes)))
	}
}

func layerNormalization(l *layer) forward {
	listed := l.integers("axis", -1)
	epsilon := l.number("epsilon", defaultEpsilon)
	onlyScales := l.flag("rms_scaling", false)
	gammaWeight := l.weightIf(l.flag("scale", true) || onlyScales, "gamma")
	betaWeight := l.weightIf(l.flag("center", true) && !onlyScales, "beta")
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		axes := build.Axes(x, listed)
		gamma, beta := c.alongAxes(gammaWeight, x, axes), c.alongAxes(betaWeight, x, axes)
		moments := c.moments(x, axes)
		if onlyScales {
			return c.keepMask(c.Mul(c.Mul(x, c.InverseDeviation(moments.Variance, float32(epsilon))), gamma))
		}
		return c.keepMask(c.standardize(x, moments, epsilon, gamma, beta))
	}
}

func groupNormalization(l *layer) forward {
	const defaultGroups, groupPerChannel = 32, -1
	listedGroups := l.integer("groups", defaultGroups)
	listedAxis := l.integer("axis", -1)
	epsilon := l.number("epsilon", defaultEpsilon)
	gamma := l.weightIf(l.flag("scale", true), "gamma")
	beta := l.weightIf(l.flag("center", true), "beta")
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		if c.mask() != nil && !l.isKeras3() {
			refuse("a mask")
		}
		axis := build.Axis(listedAxis, len(x.Shape))
		channels, groups := x.Shape[axis], listedGroups
		if groups == groupPerChannel {
			groups = channels
		}
		if axis == 0 || groups < 1 || channels < groups || channels%groups != 0 {
			damaged("axis %d of its input of %v does not split into %d groups", axis, x.Shape, groups)
		}
		sizes := slices.Replace(c.Sizes(x), axis, axis+1, c.Ints(groups), c.Ints(channels/groups))
		grouped := c.ReshapeTo(x, sizes...)
		moments := c.moments(grouped, otherAxes(grouped, []int{0, axis}))
		within := []int{axis, axis + 1}
		scale, shift := c.alongAxes(gamma, grouped, within), c.alongAxes(beta, grouped, within)
		y := c.standardize(grouped, moments, epsilon, scale, shift)
		return c.keepMask(c.ReshapeTo(y, c.Sizes(x)...))
	}
}

func rmsNormalization(l *layer) forward {
	const defaultEpsilon = 1e-6
	axes := l.integers("axis", -1)
	epsilon := l.number("epsilon", defaultEpsilon)
	scale := l.weight("scale")
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		meanSquare := c.Reduce(ops.Mean, c.Unary(ops.Square, x), true, axes...)
		y := c.Mul(x, c.InverseDeviation(meanSquare, float32(epsilon)))
		// Keras lines the scale up with the last axes, whichever the layer names.
		return unmasked(c.Mul(y, c.toCompute(scale.stored())))
	}
}

func unitNormalization(l *layer) forward {
	const epsilon = 1e-12
	axes := l.integers("axis", -1)
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		squares := c.Reduce(ops.Sum, c.Unary(ops.Square, x), true, axes...)
		if l.since(boundsUnitNorm) {
			return c.keepMask(c.Mul(x, c.With(ops.Minimum, c.Unary(ops.Rsqrt, squares), 1/epsilon)))
		}
		return c.keepMask(c.Mul(x, c.Unary(ops.Rsqrt, c.With(ops.Maximum, squares, epsilon))))
	}
}

// spectralNormalization only changes the inner layer's kernel while it trains.
func spectralNormalization(l *layer) forward {
	l.ignore("power_iterations")
	inner := l.inner(l.raw("layer"), "layer")
	build.Check(inner.err)
	if len(inner.weights) == 0 {
		refuse("a layer without a kernel")
	}
	l.weights = append(l.weights, inner.weights[0]) // the wrapper holds the kernel as its own too
	l.statistic("vector_u")
	return func(c *call) []signal {
		if c.isTraining() {
			refuse("a call with training=True")
		}
		return unmasked(c.applyInner(inner, c.only(), nil)[0].Value)
	}
}
