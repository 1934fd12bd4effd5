package importer

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// wordsPerBlock counts the random words that one value of the counter gives.
const wordsPerBlock = 4

// choiceRows adds the ops that choose rows or classes at random.
func choiceRows(t table) {
	t.one("StatelessShuffle", func(n *node) *ir.Value {
		return n.shuffle(n.givenState())
	})
	t.one("RandomShuffle", func(n *node) *ir.Value {
		x := n.in(0)
		if len(x.Shape) == 0 {
			return n.shuffle(n.stateReserving(n.Ints(0), 1))
		}
		// TensorFlow takes a word for each row but the last, if the rows have any elements.
		words := n.With(ops.Sub, n.Size(x, 0), 1)
		hasElements := n.With(ops.Minimum, n.Product(n.Sizes(x)...), 1)
		return n.shuffle(n.stateReserving(n.Mul(n.blocksOf(words), hasElements), 1))
	})
	t.one("StatelessMultinomial", func(n *node) *ir.Value { return n.multinomial(n.Op(ops.SeedState{}, n.in(2))) })
	t.one("Multinomial", func(n *node) *ir.Value {
		const wordsPerSample = 2
		shape := n.Vector(n.Size(n.ranked(0, 2), 0), n.blocksOf(n.AsSize(n.ranked(1, 0))))
		return n.multinomial(n.stateReserving(shape, wordsPerSample*wordsPerBlock*ops.BlocksPerValue))
	})
}

// blocksOf counts the blocks that hold some words.
func (n *node) blocksOf(words *ir.Value) *ir.Value {
	return n.With(ops.FloorDiv, n.With(ops.Add, words, wordsPerBlock-1), wordsPerBlock)
}

func (n *node) shuffle(state []*ir.Value) *ir.Value {
	x := n.in(0)
	if len(x.Shape) == 0 {
		return x
	}
	order := n.One(ops.Draw{Distribution: ops.Permutation, DType: tensor.Int32}, n.Size(x, 0), state[0], state[1])
	return n.Gather(x, 0, order)
}

// multinomial finds uniform numbers among the running sums of a row's odds. A logit that is not finite has no chance.
func (n *node) multinomial(state []*ir.Value) *ir.Value {
	const classes = 1
	logits := n.Cast(n.ranked(0, 2), tensor.Float64)
	if logits.Shape[classes] == 0 {
		build.Fail("the logits are %v, and must have a class", n.in(0).Type)
	}
	isFinite := n.With(ops.Less, n.Unary(ops.Abs, logits), math.Inf(1))
	logits = n.Select(isFinite, logits, n.Scalar(tensor.Float64, math.Inf(-1)))
	largest := n.With(ops.Maximum, n.Reduce(ops.Max, logits, true, classes), -math.MaxFloat64)
	sums := n.Scan(ops.Scan{Axis: classes}, n.Unary(ops.Exp, n.Sub(logits, largest)))

	shape := n.Vector(n.Size(logits, 0), n.AsSize(n.ranked(1, 0)))
	uniform := n.One(ops.Draw{Distribution: ops.Uniform, DType: tensor.Float64}, shape, state[0], state[1])
	found := n.UpperBound(sums, n.Mul(uniform, n.Reduce(ops.Max, sums, true, classes)))
	return n.Cast(found, n.dtype("output_dtype", tensor.Int64))
}
