package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// attention is softmax(Q × K) × V for each head. Its inputs are Q, K and V, and then the scales and masks.
// It reads and writes through the transposes around it, and a head's scores never leave the cache.
type attention struct {
	nodes []*ir.Node
	// batch is the shape of the heads.
	batch                       tensor.Shape
	queries, depth, keys, width int
	// before adjusts the scores, and after the shares that the softmax makes of them.
	before, after []adjustment
	// These are the strides of Q [queries, depth], K [depth, keys], V [keys, width] and the result,
	// after those of the batch.
	q, k, v, out []int
}

func (attention) Name() string                         { return "Attention" }
func (attention) Infer([]*ir.Value) ([]ir.Type, error) { return nil, errFused }
func (a attention) MACs(_, _ []tensor.Shape) int       { return macsOf(a.nodes) }

func keepsLastAxis(op ops.Transpose) bool {
	last := len(op.Perm) - 1
	return last >= 0 && op.Perm[last] == last
}

// throughTranspose gives what to read for a value, and with which strides.
func (f *fuser) throughTranspose(a *attention, v *ir.Value, swapped, needsRows bool) (*ir.Value, []int) {
	shape, strides := v.Shape, strided.Strides(v.Shape)
	op, in, transposed := build.Producer[ops.Transpose](v)
	if transposed && f.reads[v] == 1 && (!needsRows || keepsLastAxis(op)) {
		a.nodes = append(a.nodes, v.Node)
		v = in[0]
		strides = ops.Permute(strided.Strides(v.Shape), op.Perm)
	}
	for axis, size := range shape[:len(shape)-2] {
		if size == 1 {
			strides[axis] = 0
		}
	}
	if last := len(strides) - 1; swapped {
		strides[last-1], strides[last] = strides[last], strides[last-1]
	}
	return v, strides
}

func isSoftmax(node *ir.Node) bool { return node.Op == ir.Op(ops.Softmax{}) }

func isScores(node *ir.Node) bool {
	op, multiplies := node.Op.(ops.MatMul)
	return multiplies && !op.TransposeA && isPlainFloat(node)
}

// fuseAttention takes the second product of an attention.
func (f *fuser) fuseAttention(node *ir.Node) {
	if node.Op != ir.Op(ops.MatMul{}) {
		return
	}
	shares, after := f.adjusted(node.Inputs[0], mostAdjustments, isSoftmax)
	if shares == nil {
		return
	}
	scores, before := f.adjusted(shares.Node.Inputs[0], mostAdjustments, isScores)
	if scores == nil {
		return
	}
	a := attention{nodes: []*ir.Node{node, shares.Node, scores.Node}, before: before, after: after}
	first, pair := scores.Node.Op.(ops.MatMul), scores.Node.Inputs
	rank := len(scores.Shape)
	a.batch, a.width = scores.Shape[:rank-2], channels(node.Outputs[0].Shape)
	// An operand may be broadcast over the heads. Otherwise a batch of one would be fused, and a larger one not.
	hasOtherRank := func(v *ir.Value) bool { return len(v.Shape) != rank }
	if slices.ContainsFunc(slices.Concat(pair, node.Inputs), hasOtherRank) {
		return
	}
	if !slices.Equal(node.Outputs[0].Shape[:rank-2], a.batch) {
		return
	}
	a.queries, a.depth, a.keys = first.Sizes(pair[0].Shape, pair[1].Shape)
	inputs := make([]*ir.Value, 3)
	inputs[0], a.q = f.throughTranspose(&a, pair[0], false, true)
	inputs[1], a.k = f.throughTranspose(&a, pair[1], first.TransposeB, false)
	inputs[2], a.v = f.throughTranspose(&a, node.Inputs[1], false, false)
	a.out = strided.Strides(node.Outputs[0].Shape)
	for _, list := range [][]adjustment{a.before, a.after} {
		for i := range list {
			list[i].input = len(inputs)
			inputs = append(inputs, list[i].operand)
			a.nodes = append(a.nodes, list[i].node)
		}
	}
	for i, absorbed := range a.nodes {
		a.nodes[i] = f.original(absorbed)
	}
	node.Op, node.Inputs = a, inputs
}

// fuseAttentionOutput lets an attention write the transpose of its result.
func (f *fuser) fuseAttentionOutput(node *ir.Node) {
	op, transposes := node.Op.(ops.Transpose)
	if !transposes || !keepsLastAxis(op) || f.reads[node.Inputs[0]] != 1 {
		return
	}
	if a, in, ok := build.Producer[attention](node.Inputs[0]); ok && a.nodes[0].Outputs[0] == node.Inputs[0] {
		a.out = make([]int, len(op.Perm))
		for i, stride := range strided.Strides(node.Outputs[0].Shape) {
			a.out[op.Perm[i]] = stride
		}
		node.Op, node.Inputs = a, in
	}
}

// headOffset gives where the matrix of a head begins.
func (a *attention) headOffset(strides []int, head int) (offset int) {
	for axis, size := range slices.Backward(a.batch) {
		offset += head % size * strides[axis]
		head /= size
	}
	return offset
}

// head gives the matrix of a head.
func (a *attention) head(argument device.Argument, strides []int, head int) kernel.Operand {
	return kernel.Matrix(floats(argument)[a.headOffset(strides, head):], strides[len(a.batch)])
}

// bandQueries is how many queries a thread takes at a time.
const bandQueries = 48

// band is some queries of one head.
type band struct{ head, top, rows int }

func (b binding) attention(a attention) device.Kernel {
	rowAxis := len(a.batch)
	bands := (a.queries + bandQueries - 1) / bandQueries
	work := a.queries * a.keys * (a.depth + a.width + 4*kernel.ElementWork) / bands
	return b.parallel(a.batch.Elements()*bands, work, func(w *kernel.Worker, first, end int) {
		var keys, values kernel.Packed
		for item := first; item < end; item++ {
			at := band{head: item / bands, top: item % bands * bandQueries}
			at.rows = min(bandQueries, a.queries-at.top)
			if item == first || at.top == 0 {
				k := a.head(b.in[1], a.k, at.head).Data
				keys = packInto(w, &w.Scratch[0], k, a.depth, a.keys, a.k[rowAxis], a.k[rowAxis+1])
				v := a.head(b.in[2], a.v, at.head).Data
				values = packInto(w, &w.Scratch[1], v, a.keys, a.width, a.v[rowAxis], a.v[rowAxis+1])
			}
			b.attend(w, &a, at, keys, values)
		}
	})
}

func (b binding) attend(w *kernel.Worker, a *attention, at band, keys, values kernel.Packed) {
	stride := w.WholeVectors(a.keys)
	scores := kernel.Matrix(w.Scratch[2].Floats(at.rows*stride), stride)
	queries := a.head(b.in[0], a.q, at.head).From(at.top, 0)
	w.Multiply(&kernel.Product{A: queries, Rows: at.rows, Weights: keys, Out: scores, Finish: kernel.Plain})
	b.adjust(w, a, a.before, at, scores)
	w.SoftmaxRows(scores, at.rows, a.keys)
	b.adjust(w, a, a.after, at, scores)
	out := a.head(b.out[0], a.out, at.head).From(at.top, 0)
	w.Multiply(&kernel.Product{A: scores, Rows: at.rows, Weights: values, Out: out, Finish: kernel.Plain})
}
