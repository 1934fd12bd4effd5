package importer

import (
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

func matrixRows(t table) {
	t.one("MatMul", func(n *node) *ir.Value { return n.matMul(n.ranked(0, 2), n.ranked(1, 2)) })
	t.one("BatchMatMul BatchMatMulV2 BatchMatMulV3", func(n *node) *ir.Value {
		dtype := n.dtype("Tout", n.in(0).DType)
		return n.One(ops.MatMul{TransposeA: n.flag("adj_x", false), TransposeB: n.flag("adj_y", false)}, n.Cast(n.in(0), dtype), n.Cast(n.in(1), dtype))
	})
	t.one("Einsum", importEinsum)
	t.one("MatrixBandPart", func(n *node) *ir.Value {
		x := n.in(0)
		below := n.Sub(n.ExpandDims(n.Iota(n.Size(x, -2)), 1), n.Iota(n.Size(x, -1)))
		within := func(distance, limit *ir.Value) *ir.Value {
			return n.Binary(ops.LogicalOr, n.With(ops.Less, limit, 0), n.Binary(ops.LessEqual, distance, limit))
		}
		return n.Select(n.Binary(ops.LogicalAnd, within(below, n.index(1)), within(n.Unary(ops.Neg, below), n.index(2))), x, n.Like(x, 0))
	})
	diagonal := func(names string, f func(n *node, x *ir.Value) *ir.Value, offsetInput int) {
		t.one(names, func(n *node) *ir.Value {
			n.skip("align")
			if len(n.inputs) > offsetInput && slices.ContainsFunc(n.fixedInts(offsetInput, "diagonal"), func(k int) bool { return k != 0 }) {
				build.Fail("only the main diagonal is supported")
			}
			return f(n, n.in(0))
		})
	}
	diagonal("MatrixDiag MatrixDiagV2 MatrixDiagV3", importMatrixDiag, 1)
	diagonal("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", (*node).diagonal, 1)
	diagonal("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", func(n *node, x *ir.Value) *ir.Value {
		rows := n.Size(x, -2)
		return n.Select(n.eye(rows, n.Size(x, -1)), n.ExpandDims(n.Fit(n.in(1), -1, rows), -1), x)
	}, 2)
}

func (n *node) matMul(a, b *ir.Value) *ir.Value {
	return n.One(ops.MatMul{TransposeA: n.flag("transpose_a", false), TransposeB: n.flag("transpose_b", false)}, a, b)
}

func (n *node) eye(rows, columns *ir.Value) *ir.Value {
	return n.Binary(ops.Equal, n.ExpandDims(n.Iota(rows), 1), n.Iota(columns))
}

func importMatrixDiag(n *node, x *ir.Value) *ir.Value {
	rows, columns, rest := n.Size(x, -1), n.Size(x, -1), n.Like(x, 0)
	if len(n.inputs) > 1 {
		rows, columns, rest = n.Binary(ops.Maximum, rows, n.size(2)), n.Binary(ops.Maximum, columns, n.size(3)), n.in(4)
	}
	return n.Select(n.eye(rows, columns), n.ExpandDims(n.Fit(x, -1, rows), -1), rest)
}

// diagonal replaces the last two axes by their diagonal.
func (n *node) diagonal(x *ir.Value) *ir.Value {
	rows, columns := n.Size(x, -2), n.Size(x, -1)
	flat := n.ReshapeTo(x, append(n.Sizes(x)[:len(x.Shape)-2], n.Mul(rows, columns))...)
	return n.Gather(flat, -1, n.Mul(n.Iota(n.Binary(ops.Minimum, rows, columns)), n.With(ops.Add, columns, 1)))
}

// labelled is an operand of Einsum, with a label for each axis.
type labelled struct {
	x      *ir.Value
	labels []rune
}

// firstDot is where the labels for the axes of an ellipsis start, counted from its last axis.
const firstDot = '\uE000'

func expandEllipsis(term string, dots int) []rune {
	before, after, found := strings.Cut(term, "...")
	labels := []rune(before)
	for i := dots - 1; found && i >= 0; i-- {
		labels = append(labels, firstDot+rune(i))
	}
	return append(labels, []rune(after)...)
}

// those gives the labels that are, or are not, among others.
func those(labels []rune, among bool, others ...[]rune) []rune {
	all := slices.Concat(others...)
	return slices.DeleteFunc(slices.Clone(labels), func(l rune) bool { return slices.Contains(all, l) != among })
}

func importEinsum(n *node) *ir.Value {
	equation := strings.ReplaceAll(n.text("equation", ""), " ", "")
	left, right, explicit := strings.Cut(equation, "->")
	terms := strings.Split(left, ",")
	if !explicit || len(terms) != len(n.inputs) || len(terms) > 2 {
		build.Fail("the equation %q does not fit its %d inputs", equation, len(n.inputs))
	}
	operands, mostDots := make([]labelled, len(terms)), 0
	for i, term := range terms {
		dots := len(n.in(i).Shape) - len(expandEllipsis(term, 0))
		operands[i], mostDots = labelled{n.in(i), expandEllipsis(term, dots)}, max(mostDots, dots)
		if len(operands[i].labels) != len(n.in(i).Shape) {
			build.Fail("the term %q does not fit %v", term, n.in(i).Type)
		}
		operands[i] = n.withoutRepeats(operands[i])
	}
	wanted := expandEllipsis(right, mostDots)
	if len(operands) == 1 {
		return n.arranged(n.summedTo(operands[0], wanted), wanted)
	}
	a, b := n.summedTo(operands[0], wanted, operands[1].labels), n.summedTo(operands[1], wanted, operands[0].labels)
	shared := those(a.labels, true, b.labels)
	batch, summed := those(shared, true, wanted), those(shared, false, wanted)
	rows, columns := those(a.labels, false, shared), those(b.labels, false, shared)
	matrices := func(v labelled, first, second []rune) (x *ir.Value, firstSizes, secondSizes []*ir.Value) {
		x = n.arranged(v, slices.Concat(batch, first, second))
		sizes := n.Sizes(x)
		firstSizes, secondSizes = sizes[len(batch):][:len(first)], sizes[len(batch)+len(first):]
		return n.ReshapeTo(x, append(sizes[:len(batch):len(batch)], n.Product(firstSizes...), n.Product(secondSizes...))...), firstSizes, secondSizes
	}
	x, rowSizes, _ := matrices(a, rows, summed)
	y, _, columnSizes := matrices(b, summed, columns)
	product := n.One(ops.MatMul{}, x, y)
	product = n.ReshapeTo(product, slices.Concat(n.Sizes(product)[:len(batch)], rowSizes, columnSizes)...)
	return n.arranged(labelled{product, slices.Concat(batch, rows, columns)}, wanted)
}

// withoutRepeats takes the diagonal of axes with the same label.
func (n *node) withoutRepeats(v labelled) labelled {
	for second, label := range v.labels {
		if first := slices.Index(v.labels, label); first < second {
			x := n.diagonal(n.MoveAxis(n.MoveAxis(v.x, second, -1), first, -1))
			labels := slices.Delete(slices.Delete(slices.Clone(v.labels), second, second+1), first, first+1)
			return n.withoutRepeats(labelled{x, append(labels, label)})
		}
	}
	return v
}

// summedTo sums over the axes whose labels are not kept.
func (n *node) summedTo(v labelled, kept ...[]rune) labelled {
	var axes []int
	for _, label := range those(v.labels, false, kept...) {
		axes = append(axes, slices.Index(v.labels, label))
	}
	return labelled{n.Reduce(ops.Sum, v.x, false, axes...), those(v.labels, true, kept...)}
}

func (n *node) arranged(v labelled, labels []rune) *ir.Value {
	perm := make([]int, len(labels))
	for i, label := range labels {
		if perm[i] = slices.Index(v.labels, label); perm[i] < 0 || slices.Index(labels, label) < i {
			build.Fail("the result's label %q is repeated, or in no input; that is not supported", label)
		}
	}
	return n.Transpose(v.x, perm...)
}
