package device

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Editor writes into tensors at places that only a run knows, as a loop does with its lists in every turn.
// Unlike the ops' own evaluations, it allocates nothing once it is warm. It serves one goroutine.
type Editor struct {
	numbers []int
	axes    []strided.Axis
}

// IsEdit reports whether an op is one that an Editor computes.
func IsEdit(op ir.Op) bool {
	switch op := op.(type) {
	case ops.Update, ops.Pad:
		return true
	case ops.Scatter:
		return op.Combine == ""
	}
	return false
}

// Apply computes an op's result, which may lie in the memory of the first input if that keeps its elements' places.
func (e *Editor) Apply(op ir.Op, in []*tensor.Tensor, out *tensor.Tensor) error {
	switch op := op.(type) {
	case ops.Update:
		return e.update(op, in, out)
	case ops.Pad:
		e.pad(in[0], e.Ints(in[1]), in[2].Bytes(), out)
		return nil
	}
	return e.scatter(in[0], in[1], in[2], out)
}

// Ints gives the elements of a tensor of integers. They are valid until the Editor's next use.
func (e *Editor) Ints(t *tensor.Tensor) []int {
	switch t.DType() {
	case tensor.Int32:
		e.numbers = appendInts(e.numbers[:0], tensors.Cast[int32](t.Bytes()))
	case tensor.Int64:
		e.numbers = appendInts(e.numbers[:0], tensors.Cast[int64](t.Bytes()))
	default:
		return tensors.Ints(t)
	}
	return e.numbers
}

func appendInts[T int32 | int64](numbers []int, values []T) []int {
	for _, value := range values {
		numbers = append(numbers, int(value))
	}
	return numbers
}

func (e *Editor) update(op ops.Update, in []*tensor.Tensor, out *tensor.Tensor) error {
	part := in[1]
	begin := e.Ints(in[2])
	for axis, start := range begin {
		begin[axis] = min(max(start, 0), out.Shape()[axis]-part.Shape()[axis])
		if op.Strict && begin[axis] != start {
			_, err := op.Moves(ops.Constants(in), out.Shape()) // the op words the error
			return err
		}
	}
	carry(out.Bytes(), in[0].Bytes())
	if len(part.Bytes()) > 0 {
		e.box(out.Shape(), part.Shape(), begin).Run(out.Bytes(), part.Bytes(), out.DType().Size())
	}
	return nil
}

func (e *Editor) pad(x *tensor.Tensor, margins []int, value []byte, out *tensor.Tensor) {
	to, from := out.Bytes(), x.Bytes()
	if len(from) == 0 {
		fill(to, value)
		return
	}
	begin := margins[:len(x.Shape())]
	for axis := range begin {
		begin[axis] = margins[2*axis]
	}
	box := e.box(out.Shape(), x.Shape(), begin)
	if len(box.Axes) > 1 {
		fill(to, value)
		box.Run(to, from, len(value))
		return
	}
	start := box.To * len(value)
	fill(to[:start], value)
	carry(to[start:], from)
	fill(to[start+len(from):], value)
}

func (e *Editor) scatter(x, indices, rows, out *tensor.Tensor) error {
	last := len(indices.Shape()) - 1
	depth := indices.Shape()[last]
	numbers := e.Ints(indices)
	for i, index := range numbers {
		size := x.Shape()[i%depth]
		if index < 0 || index >= size {
			return ops.IndexError(index, size)
		}
	}
	carry(out.Bytes(), x.Bytes())
	length := x.Shape()[depth:].Elements() * x.DType().Size()
	for row := range indices.Shape()[:last].Elements() {
		place := 0
		for axis, index := range numbers[row*depth:][:depth] {
			place = place*x.Shape()[axis] + index
		}
		copy(out.Bytes()[place*length:][:length], rows.Bytes()[row*length:])
	}
	return nil
}

// box gives the copy of a dense part into a whole. Its last axis is a run of neighbours in both.
func (e *Editor) box(whole, part tensor.Shape, begin []int) strided.Copy {
	e.axes = append(e.axes[:0], strided.Axis{Size: 1, From: 1, To: 1})
	offset, fromStep, toStep := 0, 1, 1
	for axis, size := range slices.Backward(part) {
		inner := &e.axes[len(e.axes)-1]
		if inner.To*inner.Size == toStep {
			inner.Size *= size
		} else if size > 1 {
			e.axes = append(e.axes, strided.Axis{Size: size, From: fromStep, To: toStep})
		}
		offset += begin[axis] * toStep
		fromStep *= size
		toStep *= whole[axis]
	}
	slices.Reverse(e.axes)
	return strided.Copy{To: offset, Axes: e.axes}
}

// carry copies bytes, unless they are in their place already.
func carry(to, from []byte) {
	if len(from) > 0 && &to[0] != &from[0] {
		copy(to, from)
	}
}

// fill repeats a value.
func fill(to, value []byte) {
	for done := copy(to, value); done < len(to); {
		done += copy(to[done:], to[:done])
	}
}
