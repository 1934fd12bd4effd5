package keras

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("Rescaling", rescaling)
	define("Normalization", normalization)
	define("Discretization", discretization)
	define("Pipeline", pipeline)
}

// maskInKeras3 gives one result of a layer that supports masking only since Keras 3.
func (c *call) maskInKeras3(y *ir.Value) []signal {
	if c.layer.isKeras3() {
		return c.keepMask(y)
	}
	return unmasked(y)
}

func rescaling(l *layer) forward {
	scale := literalTensor(l.raw("scale"), tensor.Float64)
	offset := literalTensor(cmp.Or[any](l.raw("offset"), 0), tensor.Float64)
	return func(c *call) []signal {
		scaled := c.toCompute(c.Mul(c.toCompute(c.input()), c.toCompute(c.Constant(scale))))
		return c.maskInKeras3(c.Add(scaled, c.toCompute(c.Constant(offset))))
	}
}

func normalization(l *layer) forward {
	const smallestDeviation = 1e-7
	listed := l.integers("axis") // None is for one mean of all
	inverts := l.flag("invert", false)
	mean, variance := l.moment("mean"), l.moment("variance")
	if !l.has("mean") {
		l.statistic("count")
	}
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		axes := build.Axes(x, listed)
		deviation := c.With(ops.Maximum, c.Unary(ops.Sqrt, variance(c, x, axes)), smallestDeviation)
		if inverts {
			return c.maskInKeras3(c.Add(c.Mul(x, deviation), mean(c, x, axes)))
		}
		return c.maskInKeras3(c.Div(c.Sub(x, mean(c, x, axes)), deviation))
	}
}

// moment is a mean or a variance, which is either an argument or was adapted. It broadcasts along the axes of x.
func (l *layer) moment(name string) func(c *call, x *ir.Value, axes []int) *ir.Value {
	if !l.has(name) {
		adapted := l.statistic(name)
		return func(c *call, x *ir.Value, axes []int) *ir.Value { return c.toCompute(c.alongAxes(adapted, x, axes)) }
	}
	given := literalTensor(l.raw(name), tensor.Float64)
	return func(c *call, x *ir.Value, axes []int) *ir.Value {
		// Its last axes go with the last of those that are kept.
		sizes := slices.Concat(slices.Repeat([]int{1}, len(axes)), given.Shape())
		sizes = sizes[len(sizes)-len(axes):]
		shape := slices.Repeat([]int{1}, len(x.Shape))
		for i, axis := range axes {
			shape[axis] = sizes[i]
		}
		return c.toCompute(c.Reshape(c.Constant(given), shape...))
	}
}

const notAdapted = "it has not been adapted; call its adapt method, and save the model again"

func discretization(l *layer) forward {
	l.ignore("epsilon")
	bins := l.integer("num_bins", 0)
	encoding := l.encoding("int")
	if encoding.mode == "int" && l.isKeras3() {
		encoding.dtype = tensor.Int32
	}
	var summary *weight
	if !l.has("bin_boundaries") {
		if l.isKeras3() { // it stores no summary, but the boundaries that adapt has found
			unsupported(notAdapted)
		}
		summary = l.statistic("summary")
	}
	l.spareWeights = true
	return func(c *call) []signal {
		var boundaries []float32
		if summary == nil {
			boundaries = tensors.F32(literalTensor(l.raw("bin_boundaries"), tensor.Float32))
		} else {
			stored := summary.shaped(2, tensor.Unknown)
			if stored.DType != tensor.Float32 {
				damaged("its summary holds %v", stored.DType)
			}
			boundaries = quantiles(tensors.F32(stored.Tensor()), bins)
		}
		return unmasked(encoding.apply(c, c.Bucketize(c.input(), boundaries), len(boundaries)+1))
	}
}

// quantiles gives the boundaries of bins of equal weight. A summary has sorted values, and then the weight of each.
func quantiles(summary []float32, bins int) []float32 {
	values, weights := summary[:len(summary)/2], summary[len(summary)/2:]
	if bins < 1 || len(values) == 0 {
		unsupported(notAdapted)
	}
	step := 1 / float64(bins)
	if float64(len(values))*step < 1 {
		return values[:len(values)-1]
	}
	// The arithmetic is Keras's, in each precision, since a value on a boundary must fall in the same bin.
	shares := slices.Clone(weights)
	for i := 1; i < len(shares); i++ {
		shares[i] += shares[i-1]
	}
	total := shares[len(shares)-1]
	for i := range shares {
		shares[i] /= total
	}
	boundaries := make([]float32, int(math.Ceil(1/step))-1)
	for i := range boundaries {
		boundaries[i] = float32(interpolate(step+float64(float64(i)*step), shares, values))
	}
	return boundaries
}

// interpolate is NumPy's interp for one point.
func interpolate(x float64, xs, ys []float32) float64 {
	after := sort.Search(len(xs), func(i int) bool { return float64(xs[i]) > x })
	if after == 0 || after == len(xs) {
		return float64(ys[max(after-1, 0)])
	}
	left, low := float64(xs[after-1]), float64(ys[after-1])
	slope := (float64(ys[after]) - low) / (float64(xs[after]) - left)
	return float64(slope*(x-left)) + low
}

func pipeline(l *layer) forward {
	var steps []*layer
	for _, description := range l.list("layers") {
		steps = append(steps, l.listed(description, "_pipeline_layers", "layers"))
	}
	l.autocast = false
	return func(c *call) []signal {
		results := c.inputs()
		for _, step := range steps {
			if len(results) != 1 {
				refuse("a step with %d inputs", len(results))
			}
			results = c.applyInner(step, results[0], nil)
		}
		return results
	}
}
