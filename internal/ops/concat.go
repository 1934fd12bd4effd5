package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Concat joins its inputs along an axis.
type Concat struct {
	Axis int `json:"Axis"`
}

func (Concat) Name() string    { return "Concat" }
func (Concat) Controls() []int { return nil }

func (op Concat) Infer(in []*ir.Value) ([]ir.Type, error) {
	if len(in) == 0 {
		return nil, errors.New("it has no inputs")
	}
	if err := checkAxis(op.Axis, in[0]); err != nil {
		return nil, err
	}
	shape := slices.Clone(in[0].Shape)
	for _, part := range in[1:] {
		fits := part.SameElements(in[0].Type) && !part.Quant.PerChannel() && len(part.Shape) == len(shape)
		for axis := 0; fits && axis < len(shape); axis++ {
			if axis == op.Axis {
				shape[axis] = plus(shape[axis], part.Shape[axis])
				continue
			}
			fits = agree(shape[axis], part.Shape[axis])
			shape[axis] = max(shape[axis], part.Shape[axis])
		}
		if !fits {
			return nil, fmt.Errorf("%v and %v cannot be joined along axis %d", in[0].Type, part.Type, op.Axis)
		}
	}
	return moved(in[0], shape)
}

func (op Concat) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	moves := make([]Move, len(in))
	strides, at := strided.Strides(out), 0
	for i, part := range in {
		moves[i] = Move{i, strided.Box(part.Shape, 0, strided.Strides(part.Shape), at, strides)}
		at += part.Shape[op.Axis] * strides[op.Axis]
	}
	return moves, nil
}

// Pad surrounds input 0 with the scalar in input 2. Input 1 holds a row (before, after) for each axis.
type Pad struct{}

func (Pad) Name() string    { return "Pad" }
func (Pad) Controls() []int { return []int{1} }

func (Pad) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the input", anyType, anyRank},
		operand{"the padding", integers, 2},
		operand{"the value", likeFirst, 0},
	)
	if err != nil {
		return nil, err
	}
	margins, err := knownSizes(in[1])
	if err != nil {
		return nil, err
	}
	shape := slices.Clone(in[0].Shape)
	if !slices.Equal(in[1].Shape, tensor.Shape{len(shape), 2}) {
		return nil, fmt.Errorf("the padding is %v, and the input %v", in[1].Type, in[0].Type)
	}
	for axis := range shape {
		shape[axis] = plus(margins[2*axis], shape[axis], margins[2*axis+1])
	}
	return moved(in[0], shape)
}

func (Pad) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	margins, strides := tensors.Ints(in[1].Tensor()), strided.Strides(out)
	box, still, at := slices.Clone(out), make([]int, len(out)), 0
	var moves []Move
	for axis, size := range in[0].Shape {
		for side, start := range []int{0, margins[2*axis] + size} {
			box[axis] = margins[2*axis+side]
			if box[axis] > 0 {
				moves = append(moves, Move{2, strided.Box(box, 0, still, at+start*strides[axis], strides)})
			}
		}
		box[axis] = size
		at += margins[2*axis] * strides[axis]
	}
	return append(moves, Move{0, strided.Box(box, 0, strided.Strides(box), at, strides)}), nil
}
