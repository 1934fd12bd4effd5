package ops

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Gather takes the slices along an axis that input 1 lists. Both inputs share their first BatchDims axes.
type Gather struct {
	Axis      int `json:"Axis"`
	BatchDims int `json:"BatchDims,omitempty"`
}

func (Gather) Name() string    { return "Gather" }
func (Gather) Controls() []int { return []int{1} }

func (op Gather) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}, operand{"the index", integers, anyRank}); err != nil {
		return nil, err
	}
	if err := checkAxis(op.Axis, in[0]); err != nil {
		return nil, err
	}
	x, indices, batch := in[0].Shape, in[1].Shape, op.BatchDims
	if batch < 0 || batch > op.Axis || batch > len(indices) || !slices.EqualFunc(x[:batch], indices[:batch], agree) {
		return nil, fmt.Errorf("%v and the indices %v do not share %d axes", x, indices, batch)
	}
	return moved(in[0], slices.Concat(x[:op.Axis], indices[batch:], x[op.Axis+1:]))
}

func (op Gather) Moves(in []*ir.Value, _ tensor.Shape) ([]Move, error) {
	indices, batches := tensors.Ints(in[1].Tensor()), max(in[0].Shape[:op.BatchDims].Elements(), 1)
	outer, size, inner := around(in[0].Shape, op.Axis)
	outer /= batches
	count := len(indices) / batches
	row := strided.Box([]int{outer, inner}, 0, []int{size * inner, 1}, 0, []int{count * inner, 1})
	moves := make([]Move, len(indices))
	for i, index := range indices {
		if index < 0 || index >= size {
			return nil, IndexError(index, size)
		}
		first := i / count * outer
		moves[i].Copy = strided.Copy{
			From: (first*size + index) * inner,
			To:   (first*count + i%count) * inner,
			Axes: row.Axes,
		}
	}
	return moves, nil
}

// IndexError reports an index that is out of range.
func IndexError(index, size int) error { return fmt.Errorf("index %d is not in [0, %d)", index, size) }

// indexed checks indices whose last axis points into an array, and gives the shape of all that they point at.
func indexed(array, indices *ir.Value) (tensor.Shape, error) {
	last := len(indices.Shape) - 1
	if last >= 0 && indices.Shape[last] == unknown {
		return nil, MustBeKnown("the last size of the indices " + indices.String())
	}
	if last < 0 || indices.Shape[last] > len(array.Shape) {
		return nil, fmt.Errorf("%v are not indices into %v", indices.Type, array.Type)
	}
	return slices.Concat(indices.Shape[:last], array.Shape[indices.Shape[last]:]), nil
}

// positions gives where each row of indices points in an array, and how many elements it selects.
func positions(array tensor.Shape, indices *tensor.Tensor) (starts []int, length int, err error) {
	last := len(indices.Shape()) - 1
	depth, values := indices.Shape()[last], tensors.Ints(indices)
	length, starts = array[depth:].Elements(), make([]int, indices.Shape()[:last].Elements())
	for row := range starts {
		for axis, index := range values[row*depth:][:depth] {
			if index < 0 || index >= array[axis] {
				return nil, 0, IndexError(index, array[axis])
			}
			starts[row] = starts[row]*array[axis] + index
		}
		starts[row] *= length
	}
	return starts, length, nil
}

// GatherND takes the slices of input 0 that the rows of input 1 point at.
type GatherND struct{}

func (GatherND) Name() string { return "GatherND" }

func (GatherND) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}, operand{"the index", integers, anyRank}); err != nil {
		return nil, err
	}
	shape, err := indexed(in[0], in[1])
	if err == nil && in[0].Shape.Elements() == 0 && in[1].Shape[:len(in[1].Shape)-1].Elements() > 0 {
		err = fmt.Errorf("it has indices into %v, which is empty", in[0].Type)
	}
	return []ir.Type{{DType: in[0].DType, Shape: shape}}, err
}

func (GatherND) Eval(in, out []*tensor.Tensor) error {
	starts, length, err := positions(in[0].Shape(), in[1])
	width := out[0].DType().Size()
	for row, start := range starts {
		copy(out[0].Bytes()[row*length*width:][:length*width], in[0].Bytes()[start*width:])
	}
	return err
}

// Scatter is input 0 with input 2 combined into the slices that the rows of input 1 point at.
// With no Combine, it replaces them.
type Scatter struct {
	Combine BinaryKind `json:",omitempty"`
}

func (op Scatter) Name() string {
	return "Scatter" + map[BinaryKind]string{"": "Update", Add: "Add", Maximum: "Max", Minimum: "Min"}[op.Combine]
}

func (op Scatter) Infer(in []*ir.Value) ([]ir.Type, error) {
	class := numbers
	if op.Combine == "" {
		class = anyType
	} else if !slices.Contains([]BinaryKind{Add, Maximum, Minimum}, op.Combine) {
		return nil, fmt.Errorf("it cannot combine by %s", op.Combine)
	}
	err := expect(in,
		operand{"the input", class, anyRank},
		operand{"the index", integers, anyRank},
		operand{"the update", likeFirst, anyRank},
	)
	if err != nil {
		return nil, err
	}
	shape, err := indexed(in[0], in[1])
	if err == nil && !slices.EqualFunc(shape, in[2].Shape, agree) {
		err = fmt.Errorf("the update is %v, and the indices select %v", in[2].Shape, shape)
	}
	return []ir.Type{in[0].Type}, err
}

func (op Scatter) Eval(in, out []*tensor.Tensor) error {
	starts, length, err := positions(in[0].Shape(), in[1])
	switch row, width := binaryRows[op.Combine], in[0].DType().Size(); {
	case op.Combine == "":
		to, from := out[0].Bytes(), in[0].Bytes()
		if len(to) > 0 && &to[0] != &from[0] { // the engine may let the result overwrite the input
			copy(to, from)
		}
		for i, start := range starts {
			copy(out[0].Bytes()[start*width:][:length*width], in[2].Bytes()[i*length*width:])
		}
	case tensors.IsFloat(in[0].DType()):
		tensors.SetFloats(out[0], scatter(tensors.Floats(in[0]), tensors.Floats(in[2]), starts, length, row.float))
	default:
		tensors.SetInts(out[0], scatter(tensors.Ints(in[0]), tensors.Ints(in[2]), starts, length, row.integer))
	}
	return err
}

func scatter[T int | float64](array, updates []T, starts []int, length int, combine func(a, b T) T) []T {
	for row, start := range starts {
		for i, update := range updates[row*length:][:length] {
			array[start+i] = combine(array[start+i], update)
		}
	}
	return array
}
