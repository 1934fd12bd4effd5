package keras

import (
	"cmp"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("MultiHeadAttention", multiHeadAttention)
	define("GroupQueryAttention GroupedQueryAttention", groupedQueryAttention)
}

// heads is attention with several heads. A head of keys and values may serve a group of the queries' heads.
type heads struct {
	queryHeads, keyHeads int
	keyWidth, valueWidth int
	// outputShape is nil for that of a query's features, and axes is nil for all between the batch and the features.
	outputShape, axes []int
	// window is 0, or the distance below which positions attend to each other.
	window int
	drops  bool
	// takesQueryMask says that the keyword query_mask counts. Otherwise only the query's own mask does.
	takesQueryMask bool
	// spendsMasks says that it takes the masks off its operands.
	spendsMasks bool

	query, key, gate, value, output *projection
}

// projection is a dense layer within attention.
type projection struct{ kernel, bias *weight }

func multiHeadAttention(l *layer) forward {
	l.ignore("query_shape", "key_shape", "value_shape")
	h := &heads{queryHeads: l.count("num_heads"), keyWidth: l.count("key_dim")}
	h.spendsMasks = l.since(spendsOperandMasks)
	h.takesQueryMask = !h.spendsMasks
	l.from.spendsMasks = h.spendsMasks
	h.keyHeads = h.queryHeads
	h.valueWidth = h.keyWidth
	if l.integer("value_dim", 0) != 0 {
		h.valueWidth = l.count("value_dim")
	}
	h.outputShape = l.integers("output_shape")
	h.axes = l.integers("attention_axes")
	return h.declare(l)
}

func groupedQueryAttention(l *layer) forward {
	l.class = "GroupedQueryAttention" // its weights go by this name, and its configuration by the other
	h := &heads{queryHeads: l.count("num_query_heads"), keyHeads: l.count("num_key_value_heads"), takesQueryMask: true}
	h.keyWidth = l.count("head_dim")
	h.valueWidth = h.keyWidth
	if h.queryHeads%h.keyHeads != 0 {
		damaged("its %d heads do not split into %d groups", h.queryHeads, h.keyHeads)
	}
	return h.declare(l)
}

func (h *heads) declare(l *layer) forward {
	l.ignore("seed", "flash_attention")
	h.drops = l.number("dropout", 0) > 0
	if l.has("sliding_window") {
		h.window = l.count("sliding_window")
	}
	hasBias := l.flag("use_bias", true)
	declare := func(role string) *projection {
		dense := l.holder(role+"_dense", "_"+role+"_dense")
		return &projection{kernel: dense.weight("kernel"), bias: dense.weightIf(hasBias, "bias")}
	}
	h.query = declare("query")
	h.key = declare("key")
	if l.flag("use_gate", false) {
		h.gate = declare("gate")
	}
	h.value = declare("value")
	h.output = declare("output")
	return h.forward
}

// apply replaces the last axes of x, which have the sizes from, by axes of the sizes to.
func (p *projection) apply(c *call, x *ir.Value, from, to []int) *ir.Value {
	kernel := c.load(p.kernel, slices.Concat(from, to)...)
	inputs, outputs := kernel.Shape[:len(from)].Elements(), kernel.Shape[len(from):].Elements()
	leading := slices.Clip(c.Sizes(x)[:len(x.Shape)-len(from)])
	if len(from) > 1 {
		x = c.ReshapeTo(x, append(leading, c.Ints(inputs))...)
	}
	y := c.toCompute(c.project(x, c.Reshape(kernel, inputs, outputs)))
	if p.bias != nil {
		y = c.toCompute(c.Add(y, c.Reshape(c.load(p.bias, to...), outputs)))
	}
	return c.ReshapeTo(y, append(leading, c.Ints(kernel.Shape[len(from):]...))...)
}

// split projects the features of x onto some heads.
func (p *projection) split(c *call, x *ir.Value, count, width int) *ir.Value {
	return p.apply(c, c.toCompute(x), []int{lastSize(x)}, []int{count, width})
}

func (h *heads) forward(c *call) []signal {
	query, value, key := h.operands(c)
	allowed := h.allowed(c, query, value, key)
	if h.spendsMasks {
		query.replaceMask(nil)
		value.replaceMask(nil)
		key.replaceMask(nil)
	}
	group := h.queryHeads / h.keyHeads
	queries := h.query.split(c, query.Value, h.queryHeads, h.keyWidth)
	keys := h.key.split(c, key.Value, h.keyHeads, h.keyWidth)
	values := h.value.split(c, value.Value, h.keyHeads, h.valueWidth)
	headAxis := len(queries.Shape) - 2
	compose.RequireRank(keys, len(queries.Shape), "its projected key")
	compose.RequireRank(values, len(queries.Shape), "its projected value")

	keys = c.repeatEach(keys, headAxis, group)
	values = c.repeatEach(values, headAxis, group)
	y, shares := h.attend(c, queries, keys, values, allowed)
	if h.gate != nil {
		y = c.Mul(y, c.Unary(ops.Sigmoid, h.gate.split(c, query.Value, h.queryHeads, h.valueWidth)))
	}
	outputShape := h.outputShape
	if len(outputShape) == 0 {
		outputShape = []int{lastSize(query.Value)}
	}
	y = h.output.apply(c, c.toCompute(y), []int{h.queryHeads, h.valueWidth}, outputShape)
	return c.withScores(signal{Value: y, mask: query.mask}, shares)
}

func (h *heads) operands(c *call) (query, value, key signal) {
	if c.layer.isKeras3() {
		c.named("query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask",
			"return_attention_scores", "training", "use_causal_mask")
	} else {
		c.named("query", "value", "key", "attention_mask", "return_attention_scores", "training", "use_causal_mask")
	}
	if h.drops {
		c.refuseTraining()
	}
	query, value, key = c.only(), c.operand("value"), c.operand("key")
	if value.Value == nil {
		damaged("it has no value to attend to")
	}
	if key.Value == nil {
		key.Value = value.Value
	}
	return query, value, key
}

// allowed tells which keys each query may attend to. It is nil for all.
func (h *heads) allowed(c *call, query, value, key signal) *ir.Value {
	queryMask := c.operand("query_mask").Value
	if queryMask == nil || !h.takesQueryMask {
		queryMask = query.mask
	}
	allowed := c.maskAlong(queryMask, -1)
	allowed = c.bothAllow(allowed, c.maskAlong(cmp.Or(c.operand("value_mask").Value, value.mask), -2))
	allowed = c.bothAllow(allowed, c.maskAlong(cmp.Or(c.operand("key_mask").Value, key.mask), -2))
	if c.flag("use_causal_mask", false) {
		allowed = c.bothAllow(allowed, c.causalMask(c.Size(query.Value, 1), c.Size(value.Value, 1)))
	}
	if h.window > 0 {
		distances := c.Unary(ops.Abs, c.lags(c.Size(query.Value, 1), c.Size(value.Value, 1)))
		allowed = c.bothAllow(allowed, c.With(ops.Less, distances, float64(h.window)))
	}
	given := c.operand("attention_mask").Value
	switch {
	case given == nil:
		return allowed
	case allowed == nil && !c.layer.since(fusesAttention):
		return given // earlier releases take its numbers as they are
	}
	return c.bothAllow(allowed, c.Cast(given, tensor.Bool))
}

// attend takes queries, keys and values [batch, positions..., heads, width]. It gives what each query gathers, and
// the shares [batch, positions not attended over..., heads, the queries' positions..., the keys' positions...].
func (h *heads) attend(c *call, queries, keys, values, allowed *ir.Value) (y, shares *ir.Value) {
	rank := len(queries.Shape)
	axes := ops.Axes(rank - 2)[1:]
	if h.axes != nil {
		axes = nil
		for _, axis := range h.axes {
			axes = append(axes, build.Axis(axis, rank-1))
		}
	}
	query, key, score := attentionLetters(rank, axes)
	queries = c.With(ops.Mul, queries, 1/math.Sqrt(float64(h.keyWidth)))
	scores := c.Einsum(query+","+key+"->"+score, queries, keys)
	for allowed != nil && len(allowed.Shape) < len(scores.Shape) {
		allowed = c.ExpandDims(allowed, -2*len(axes)-1)
	}
	shares = h.shares(c, scores, allowed, len(axes))
	return c.Einsum(score+","+key+"->"+query, shares, values), shares
}

// attentionLetters names the axes of the queries, the keys and the scores, for Einsum.
func attentionLetters(rank int, axes []int) (query, key, score string) {
	var ofQuery, ofKey, shared []byte
	for axis := range rank {
		ofQuery = append(ofQuery, byte('a'+axis))
		if slices.Contains(axes, axis) {
			ofKey = append(ofKey, byte('A'+axis))
			continue
		}
		ofKey = append(ofKey, ofQuery[axis])
		if axis < rank-1 {
			shared = append(shared, ofQuery[axis])
		}
	}
	ofScore := shared
	for _, letters := range [][]byte{ofQuery, ofKey} {
		for _, axis := range axes {
			ofScore = append(ofScore, letters[axis])
		}
	}
	return string(ofQuery), string(ofKey), string(ofScore)
}

// shares is a softmax over the last axes. Keras has three ways to mask it, which differ for a query that may attend
// to nothing: its shares are those of rounded scores, or even, or zero.
func (h *heads) shares(c *call, scores, allowed *ir.Value, axes int) *ir.Value {
	const plainRank, lowestScore = 4, -0.7 * 3.38953e38
	softmax := func(x *ir.Value) *ir.Value { return c.softmaxOverLast(x, axes) }
	isPlain := len(scores.Shape) == plainRank && !h.drops && !c.flag("return_attention_scores", false)
	switch {
	case allowed == nil:
		return softmax(scores)
	case isPlain && c.layer.since(fusesAttention):
		return softmax(c.Select(allowed, scores, c.Like(scores, lowestScore)))
	}
	return c.maskedSoftmax(scores, allowed, softmax)
}

func (c *call) softmaxOverLast(x *ir.Value, count int) *ir.Value {
	if count == 1 {
		return c.One(ops.Softmax{}, x)
	}
	// Keras subtracts the logarithm of the sum, which a mask's penalty can round away.
	axes := ops.Axes(len(x.Shape))[len(x.Shape)-count:]
	largest := c.Reduce(ops.Max, x, true, axes...)
	sum := c.Reduce(ops.Sum, c.Unary(ops.Exp, c.Sub(x, largest)), true, axes...)
	return c.Unary(ops.Exp, c.Sub(x, c.Add(c.Unary(ops.Log, sum), largest)))
}
