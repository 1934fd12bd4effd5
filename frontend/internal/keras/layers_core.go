package keras

import (
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("Dense", dense)
	define("EinsumDense", einsumDense)
	define("Embedding", embedding)
	define("ReversibleEmbedding", reversibleEmbedding)
	define("RandomFourierFeatures", fourierFeatures)
	define("Masking", masking)
	define("Identity TFDIdentity ActivityRegularization", identityLayer)
	define("Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D", noiseLayer)
	define("AlphaDropout GaussianDropout GaussianNoise", noiseLayer)
}

// readAdapters reads the arguments for adapters and quantisation. Keras merges an adapter into the weights it saves.
func (l *layer) readAdapters() {
	l.ignore("lora_rank", "lora_alpha")
	if l.has("quantization_config") {
		refuse("a quantised layer")
	}
}

// finish adds a bias, which may be nil, to a product, and activates it. A layer of 16 bits rounds after each step.
func (c *call) finish(product, bias *ir.Value, activate activation) *ir.Value {
	y := c.toCompute(product)
	if bias != nil {
		y = c.toCompute(c.Add(y, bias))
	}
	return activate(c, y)
}

// project multiplies the last axis of x by a kernel [inputs, outputs].
func (c *call) project(x, kernel *ir.Value) *ir.Value {
	c.RequireChannels(x, kernel.Shape[0])
	return c.Dense(x, c.Transpose(kernel, 1, 0))
}

// lastSize gives the size of x's last axis, which may be tensor.Unknown.
func lastSize(x *ir.Value) int { return x.Shape[build.Axis(-1, len(x.Shape))] }

func dense(l *layer) forward {
	l.readAdapters()
	units := l.count("units")
	kernel := l.weight("kernel")
	bias := l.weightIf(l.flag("use_bias", true), "bias")
	activate := l.activation("activation", "linear")
	return func(c *call) []signal {
		x := c.toCompute(c.input())
		product := c.project(x, c.load(kernel, lastSize(x), units))
		return c.keepMask(c.finish(product, c.load(bias, units), activate))
	}
}

func einsumDense(l *layer) forward {
	l.readAdapters()
	l.ignore("output_shape") // the kernel's shape tells it
	equation := strings.ReplaceAll(l.text("equation", ""), " ", "")
	biasAxes := l.text("bias_axes", "")
	kernel := l.weight("kernel")
	bias := l.weightIf(biasAxes != "", "bias")
	activate := l.activation("activation", "linear")
	return func(c *call) []signal {
		product := c.Einsum(equation, c.input(), c.toCompute(kernel.stored()))
		if bias == nil {
			return unmasked(c.finish(product, nil, activate))
		}
		if l.since(guessesEinsumBias) {
			c.checkAddend(product, bias.stored())
		}
		return unmasked(c.finish(product, c.toCompute(bias.stored()), activate))
	}
}

func embedding(l *layer) forward {
	l.readAdapters()
	l.ignore("input_length", "use_one_hot_matmul")
	if l.flag("sparse", false) {
		refuse("a sparse result")
	}
	l.autocast = false
	words, width := l.count("input_dim"), l.count("output_dim")
	masksZero := l.flag("mask_zero", false)
	table := l.weight("embeddings")
	return func(c *call) []signal {
		x := c.widen(c.input())
		ids := x
		if ids.DType != tensor.Int64 {
			ids = c.Cast(ids, tensor.Int32)
		}
		if l.since(wrapsIndices) {
			ids = c.fromEnd(ids, c.Like(ids, float64(words)))
		} else if l.isKeras3() {
			ids = c.between(ids, 0, float64(words-1))
		}
		y := c.Cast(c.Take(table.shaped(words, width), ids, 0, 0), l.compute)
		if !masksZero {
			return unmasked(y)
		}
		return masked(y, c.With(ops.NotEqual, x, 0))
	}
}

// reversibleEmbedding also turns vectors into a score for each word.
func reversibleEmbedding(l *layer) forward {
	embed := embedding(l)
	table := l.weights[0]
	words, width := l.count("input_dim"), l.count("output_dim")
	untied := l.weightIf(!l.flag("tie_weights", true), "reverse_embeddings")
	dtype := l.compute
	if l.has("reverse_dtype") {
		dtype = dtypeNamed(l.choice("reverse_dtype", "float32", "float64", "float16", "bfloat16"))
	}
	limit := l.number("logit_soft_cap", 0)
	return func(c *call) []signal {
		c.named("inputs", "reverse")
		if !c.flag("reverse", false) {
			return embed(c)
		}
		kernel := c.Transpose(table.shaped(words, width), 1, 0)
		if untied != nil {
			kernel = untied.shaped(width, words)
		}
		scores := c.project(c.widen(c.Cast(c.input(), dtype)), c.widen(c.Cast(kernel, dtype)))
		if limit != 0 {
			scores = c.With(ops.Mul, c.Unary(ops.Tanh, c.With(ops.Div, scores, limit)), limit)
		}
		return unmasked(c.Cast(scores, dtype))
	}
}

func fourierFeatures(l *layer) forward {
	l.ignore("scale") // it only initialises the weight
	units := l.count("output_dim")
	scale := l.weight("kernel_scale")
	kernel, bias := l.statistic("unscaled_kernel"), l.statistic("bias")
	return func(c *call) []signal {
		x := c.toCompute(c.ranked(2))
		scaled := c.Mul(c.Reciprocal(c.load(scale, 1)), c.load(kernel, lastSize(x), units))
		return unmasked(c.finish(c.project(x, scaled), c.load(bias, units), unary("Cos")))
	}
}

// fromEnd resolves the negative indices among some, which count from the end in Keras 3.
func (c *call) fromEnd(indices, size *ir.Value) *ir.Value {
	return c.Select(c.With(ops.Less, indices, 0), c.Add(indices, size), indices)
}

func masking(l *layer) forward {
	padding := l.number("mask_value", 0)
	return func(c *call) []signal {
		x := c.input()
		mask := c.Reduce(ops.Any, c.With(ops.NotEqual, x, padding), false, -1)
		return masked(c.Select(c.ExpandDims(mask, len(mask.Shape)), x, c.Like(x, 0)), mask)
	}
}

func identityLayer(l *layer) forward {
	l.ignore("l1", "l2")
	return (*call).inputs
}

// noiseLayer is a layer that changes its input only in training.
func noiseLayer(l *layer) forward {
	l.ignore("noise_shape", "seed", "data_format")
	isIdle := l.number(l.either("rate", "stddev"), 0) == 0
	return func(c *call) []signal {
		if !isIdle {
			c.refuseTraining()
		}
		return c.inputs()
	}
}
