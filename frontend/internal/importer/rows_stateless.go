package importer

import (
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// TensorFlow's keys and counters are of uint64. Here they are int64 with the same bits.

// The numbers of TensorFlow's generators. On a CPU, the automatic choice is Philox.
const (
	philox          = 1
	automaticChoice = 3
)

func statelessRows(t table) {
	for name, distribution := range map[string]ops.Distribution{
		"StatelessRandomUniform":        ops.Uniform,
		"StatelessRandomNormal":         ops.Normal,
		"StatelessTruncatedNormal":      ops.Truncated,
		"StatelessRandomUniformInt":     ops.Integers,
		"StatelessRandomUniformFullInt": ops.Bits,
	} {
		t.one(name+" "+name+"V2", func(n *node) *ir.Value { return importStateless(n, distribution) })
	}
	t.many("StatelessRandomGetKeyCounter", func(n *node) []*ir.Value { return n.Op(ops.SeedState{}, n.in(0)) })
	t.many("StatelessRandomGetKeyCounterAlg", func(n *node) []*ir.Value {
		return append(n.Op(ops.SeedState{}, n.in(0)), n.Scalar(tensor.Int32, philox))
	})
	t.one("StatelessRandomGetAlg", func(n *node) *ir.Value { return n.Scalar(tensor.Int32, philox) })

	t.one("TruncatedNormal", func(n *node) *ir.Value { return n.draw(ops.Truncated, n.kernelState(), 0) })
	t.one("RandomUniformInt", func(n *node) *ir.Value { return n.draw(ops.Integers, n.kernelState(), 1) })
	choiceRows(t)
}

func importStateless(n *node, distribution ops.Distribution) *ir.Value {
	if !strings.HasSuffix(n.op(), "V2") {
		return n.draw(distribution, n.Op(ops.SeedState{}, n.in(1)), 2)
	}
	return n.draw(distribution, n.givenState(), 4)
}

// givenState gives the key and the counter of an op that has them as inputs, before its algorithm.
func (n *node) givenState() []*ir.Value {
	if !slices.Contains([]int{philox, automaticChoice}, n.fixedInt(3, "algorithm")) {
		build.Fail("only the generator Philox is supported, as on TensorFlow's CPU")
	}
	return []*ir.Value{n.in(1), n.in(2)}
}

// draw takes the key and the counter. Bounds, if the distribution has them, are the node's inputs from some one on.
func (n *node) draw(distribution ops.Distribution, state []*ir.Value, firstBound int) *ir.Value {
	op := ops.Draw{Distribution: distribution}
	in := append([]*ir.Value{n.index(0)}, state...)
	if distribution == ops.Integers {
		op.DType = n.in(firstBound).DType
		in = append(in, n.in(firstBound), n.in(firstBound+1))
	} else {
		op.DType = n.dtype("dtype", tensor.Float32)
	}
	return n.One(op, in...)
}

// kernelState gives the key and the counter of an op whose seeds are attributes.
func (n *node) kernelState() []*ir.Value { return n.stateReserving(n.index(0), ops.BlocksPerValue) }

// stateReserving is kernelState for a kernel that advances its counter by some blocks for each element of a shape.
func (n *node) stateReserving(shape *ir.Value, blocksEach float64) []*ir.Value {
	seed, seed2 := n.attr("seed").GetI(), n.attr("seed2").GetI()
	if seed == 0 && seed2 == 0 { // then each run has a seed of its own
		const floatsPerWord = 2
		noise := n.One(ops.Random{}, n.Ints(2, floatsPerWord))
		return n.Op(ops.SeedState{}, n.One(ops.Bitcast{To: tensor.Int64}, noise))
	}
	word := func(x int64) *ir.Value { return n.Constant(tensors.FromInts(tensor.Int64, tensor.Shape{1}, int(x))) }
	low := word(0)
	if n.draws.loops > 0 {
		low = n.Reshape(n.With(ops.Mul, n.countDraws(shape), blocksEach), 1)
	}
	return []*ir.Value{word(seed), n.Concat(0, low, word(seed2))}
}
