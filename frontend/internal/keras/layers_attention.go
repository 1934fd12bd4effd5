package keras

import (
	"cmp"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("Attention", attention)
	define("AdditiveAttention", additiveAttention)
}

// maskPenalty is what Keras takes from the score of a position that must not be attended to.
const maskPenalty = 1e9

// scoring compares each query [batch, queries, features] with each key, and gives [batch, queries, keys].
type scoring func(c *call, query, key *ir.Value) *ir.Value

func attention(l *layer) forward {
	scale := l.weightIf(l.flag("use_scale", false), "scale")
	if l.choice("score_mode", "dot", "concat") == "dot" {
		return l.attendBy(func(c *call, query, key *ir.Value) *ir.Value {
			return c.scaled(c.One(ops.MatMul{TransposeB: true}, query, key), c.load(scale))
		})
	}
	scoreWeight := l.weight("concat_score_weight")
	return l.attendBy(func(c *call, query, key *ir.Value) *ir.Value {
		terms := c.Unary(ops.Tanh, c.scaled(c.pairSums(query, key), c.load(scale)))
		return c.Mul(c.Reduce(ops.Sum, terms, false, -1), c.load(scoreWeight))
	})
}

func additiveAttention(l *layer) forward {
	scale := l.weightIf(l.flag("use_scale", true), "scale")
	return l.attendBy(func(c *call, query, key *ir.Value) *ir.Value {
		terms := c.scaled(c.Unary(ops.Tanh, c.pairSums(query, key)), c.load(scale, lastSize(query)))
		return c.Reduce(ops.Sum, terms, false, -1)
	})
}

// scaled multiplies by a factor that may be nil.
func (c *call) scaled(x, factor *ir.Value) *ir.Value {
	if factor == nil {
		return x
	}
	return c.Mul(x, factor)
}

func (c *call) pairSums(query, key *ir.Value) *ir.Value {
	return c.Add(c.ExpandDims(query, -2), c.ExpandDims(key, -3))
}

// attendBy is the call of a layer that takes the list of a query, a value and perhaps a key.
func (l *layer) attendBy(score scoring) forward {
	l.ignore("dropout", "seed")
	drops := l.number("dropout", 0) > 0
	alwaysCausal := l.flag("causal", false)
	return func(c *call) []signal {
		c.named("inputs", "mask", "training", "return_attention_scores", "use_causal_mask")
		if drops {
			c.refuseTraining()
		}
		inputs := c.withPassedMasks(c.inputs())
		if len(inputs) < 2 || len(inputs) > 3 {
			damaged("it has %d inputs, and takes two or three", len(inputs))
		}
		query, value, key := inputs[0], inputs[1], inputs[len(inputs)-1]
		scores := score(c, query.Value, key.Value)
		allowed := c.maskAlong(value.mask, -2)
		if c.flag("use_causal_mask", false) || alwaysCausal {
			allowed = c.bothAllow(allowed, c.causalMask(c.Size(scores, -2), c.Size(scores, -1)))
		} else if allowed != nil && l.since(misalignsValueMask) && !l.since(alignsValueMask) {
			unsupported("Keras %q, which wrote it, applies the mask of its values along the wrong axis; "+
				"load the model and save it again with Keras 3.12 or later", l.from.version)
		}
		shares := c.One(ops.Softmax{}, c.penalize(scores, allowed))
		y := c.One(ops.MatMul{}, shares, value.Value)
		if query.mask != nil {
			y = c.Select(c.ExpandDims(query.mask, -1), y, c.Like(y, 0))
		}
		return c.withScores(signal{Value: y, mask: query.mask}, shares)
	}
}

// withPassedMasks gives inputs the masks of the keyword mask, if that has any.
func (c *call) withPassedMasks(inputs []signal) []signal {
	passed := c.passedMasks()
	if !slices.ContainsFunc(passed, func(mask any) bool { return mask != nil }) {
		return inputs
	}
	for i := range inputs {
		inputs[i].mask = nil
		mask, isTensor := passed[min(i, len(passed)-1)].(signal)
		if isTensor {
			inputs[i].mask = c.Cast(mask.Value, tensor.Bool)
		}
	}
	return inputs
}

func (c *call) withScores(y signal, shares *ir.Value) []signal {
	if c.flag("return_attention_scores", false) {
		return []signal{y, {Value: shares}}
	}
	return []signal{y}
}

// maskAlong gives a mask a new axis, along which it broadcasts. Here and below, a nil mask allows all.
func (c *call) maskAlong(mask *ir.Value, axis int) *ir.Value {
	if mask == nil {
		return nil
	}
	return c.ExpandDims(c.Cast(mask, tensor.Bool), axis)
}

func (c *call) bothAllow(first, second *ir.Value) *ir.Value {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return c.Binary(ops.LogicalAnd, first, second)
}

// lags tells by how many steps each query comes after each key, as [1, queries, keys].
func (c *call) lags(queries, keys *ir.Value) *ir.Value {
	return c.ExpandDims(c.Sub(c.ExpandDims(c.Iota(queries), 1), c.Iota(keys)), 0)
}

func (c *call) causalMask(queries, keys *ir.Value) *ir.Value {
	return c.With(ops.GreaterEqual, c.lags(queries, keys), 0)
}

func (c *call) penalize(scores, allowed *ir.Value) *ir.Value {
	if allowed == nil {
		return scores
	}
	return c.Add(scores, c.Select(allowed, c.Like(scores, 0), c.Like(scores, -maskPenalty)))
}
