package importer

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func normalizationRows(t table) {
	t.one("Softmax LogSoftmax", func(n *node) *ir.Value { return n.One(ops.Softmax{Log: n.op() == "LogSoftmax"}, n.in(0)) })
	t.many("SoftmaxCrossEntropyWithLogits", func(n *node) []*ir.Value { return n.crossEntropy(n.ranked(0, 2), n.in(1)) })
	t.many("SparseSoftmaxCrossEntropyWithLogits", func(n *node) []*ir.Value {
		logits := n.ranked(0, 2)
		return n.crossEntropy(logits, n.Cast(n.Binary(ops.Equal, n.ExpandDims(n.index(1), 1), n.Iota(n.Size(logits, 1))), logits.DType))
	})
	t.one("LRN", func(n *node) *ir.Value {
		return n.One(ops.LRN{
			Radius: n.integer("depth_radius", 5), Bias: n.float("bias", 1), Alpha: n.float("alpha", 1), Beta: n.float("beta", 0.5),
		}, n.in(0))
	})
	t.many("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", importBatchNorm)
	t.one("BatchNormWithGlobalNormalization", func(n *node) *ir.Value {
		scale := n.inverseDeviation(n.ranked(2, 1), n.float("variance_epsilon", 0))
		if n.flag("scale_after_normalization", false) {
			scale = n.Mul(scale, n.ranked(4, 1))
		}
		return n.Add(n.Mul(n.in(0), scale), n.Sub(n.ranked(3, 1), n.Mul(n.ranked(1, 1), scale)))
	})
}

func (n *node) crossEntropy(logits, labels *ir.Value) []*ir.Value {
	loss := n.Unary(ops.Neg, n.Reduce(ops.Sum, n.Mul(labels, n.One(ops.Softmax{Log: true}, logits)), false, 1))
	return []*ir.Value{loss, n.Sub(n.One(ops.Softmax{}, logits), labels)}
}

func (n *node) inverseDeviation(variance *ir.Value, epsilon float32) *ir.Value {
	return n.Unary(ops.Rsqrt, n.With(ops.Add, variance, float64(epsilon)))
}

func importBatchNorm(n *node) []*ir.Value {
	gamma, beta := n.ranked(1, 1), n.ranked(2, 1)
	x, epsilon, factor := n.Cast(n.in(0), gamma.DType), n.float("epsilon", 1e-4), float64(n.float("exponential_avg_factor", 1))
	rank := len(x.Shape)
	channels := build.Axis(-1, rank)
	if n.channelsFirst() {
		channels = build.Axis(1, rank)
	}
	if size := x.Shape[channels]; min(size, gamma.Shape[0]) >= 0 && size != gamma.Shape[0] {
		build.Fail("it has %d scales for the %d channels of %v", gamma.Shape[0], size, x.Type)
	}
	along := func(vector *ir.Value) *ir.Value { return n.onAxis(vector, channels, rank) }
	if !n.flag("is_training", true) {
		mean, variance := n.ranked(3, 1), n.ranked(4, 1)
		scale := n.Mul(gamma, n.inverseDeviation(variance, epsilon))
		y := n.Add(n.Mul(x, along(scale)), along(n.Sub(beta, n.Mul(mean, scale))))
		return []*ir.Value{n.Cast(y, n.in(0).DType), mean, variance}
	}
	others := slices.Delete(ops.Axes(rank), channels, channels+1)
	mean := n.Reduce(ops.Mean, x, true, others...)
	centred := n.Sub(x, mean)
	variance := n.Reduce(ops.Mean, n.Unary(ops.Square, centred), true, others...)
	y := n.Add(n.Mul(n.Mul(centred, n.inverseDeviation(variance, epsilon)), along(gamma)), along(beta))
	count := n.Cast(n.Product(ops.Permute(n.Sizes(x), others)...), x.DType)
	unbiased := n.Mul(n.Reshape(variance, -1), n.Div(count, n.With(ops.Maximum, n.With(ops.Sub, count, 1), 1)))
	results := []*ir.Value{n.Cast(y, n.in(0).DType), n.Reshape(mean, -1), unbiased}
	for i := 1; factor != 1 && i < 3; i++ {
		results[i] = n.Add(n.With(ops.Mul, n.in(i+2), 1-factor), n.With(ops.Mul, results[i], factor))
	}
	return results
}
