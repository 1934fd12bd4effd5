package ops

import (
	"errors"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Slice takes the box of input 0 that starts at input 1 and has the sizes in input 2. A size of -1 reaches the end.
type Slice struct{}

func (Slice) Name() string    { return "Slice" }
func (Slice) Controls() []int { return []int{1, 2} }

func (Slice) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the input", anyType, anyRank},
		operand{"the start", integers, 1},
		operand{"the size", integers, 1},
	)
	if err != nil {
		return nil, err
	}
	x := in[0].Shape
	begin, beginErr := knownSizes(in[1])
	shape, sizeErr := knownPerAxis(in[2], "the size", len(x))
	if err := errors.Join(beginErr, sizeErr); err != nil {
		return nil, err
	}
	outside := len(begin) != len(x)
	for axis := 0; !outside && axis < len(x); axis++ {
		switch start, size := begin[axis], shape[axis]; {
		case size == ir.Unsettled && !in[2].IsConstant(), size == -1 && (start == unknown || x[axis] == unknown):
			shape[axis] = unknown
		case size == -1:
			shape[axis], outside = x[axis]-start, start > x[axis]
		default:
			outside = size < 0 || x[axis] != unknown && size > x[axis]-max(start, 0)
		}
	}
	if outside {
		return nil, fmt.Errorf("a slice at %v of size %v lies outside %v", begin, tensor.Shape(shape), in[0].Type)
	}
	return moved(in[0], shape)
}

func (Slice) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	strides := strided.Strides(in[0].Shape)
	offset, err := boxOffset(in[0].Shape, tensors.Ints(in[1].Tensor()), out)
	if err != nil {
		return nil, err
	}
	return view(offset, strides, out), nil
}

func boxOffset(array tensor.Shape, begin []int, box tensor.Shape) (int, error) {
	offset := 0
	for axis, start := range begin {
		if start < 0 || start > array[axis]-box[axis] {
			return 0, fmt.Errorf("a box of %v at %v lies outside %v", box, tensor.Shape(begin), array)
		}
		offset = offset*array[axis] + start
	}
	return offset, nil
}

// StridedSlice is Python's x[begin:end:step] on each axis, from inputs 1 to 3.
// A set bit of BeginMask or EndMask leaves that bound of that axis out.
type StridedSlice struct {
	BeginMask int `json:"BeginMask"`
	EndMask   int `json:"EndMask"`
}

func (StridedSlice) Name() string    { return "StridedSlice" }
func (StridedSlice) Controls() []int { return []int{1, 2, 3} }

// Span gives the first index and the count of what is taken from an axis of a known size.
func (op StridedSlice) Span(axis, size, begin, end, step int) (first, count int) {
	step = min(max(step, -size-1), size+1)
	low, high := 0, size
	if step < 0 {
		low, high = -1, size-1
	}
	bound := func(index, mask int, isStart bool) int {
		switch open := mask>>axis&1 == 1; {
		case open && isStart == (step > 0):
			return low
		case open:
			return high
		case index < 0:
			index += size
		}
		return min(max(index, low), high)
	}
	first = bound(begin, op.BeginMask, true)
	return first, max((bound(end, op.EndMask, false)-first+step-sign(step))/step, 0)
}

func (op StridedSlice) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in, operand{"the input", anyType, anyRank},
		operand{"the start", integers, 1}, operand{"the end", integers, 1}, operand{"the step", integers, 1})
	if err != nil {
		return nil, err
	}
	shape := make(tensor.Shape, len(in[0].Shape))
	begin, beginErr := knownPerAxis(in[1], "the start", len(shape))
	end, endErr := knownPerAxis(in[2], "the end", len(shape))
	step, stepErr := knownPerAxis(in[3], "the step", len(shape))
	if err := errors.Join(beginErr, endErr, stepErr); err != nil {
		return nil, err
	}
	for axis, size := range in[0].Shape {
		open := begin[axis] == ir.Unsettled && op.BeginMask>>axis&1 == 0 ||
			end[axis] == ir.Unsettled && op.EndMask>>axis&1 == 0 || step[axis] == ir.Unsettled
		switch {
		case step[axis] == 0:
			return nil, errors.New("a slice's step cannot be 0")
		case size == unknown || open && !allConstant(in[1:]):
			shape[axis] = unknown
		default:
			_, shape[axis] = op.Span(axis, size, begin[axis], end[axis], step[axis])
		}
	}
	return moved(in[0], shape)
}

func (op StridedSlice) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	begin, end, step := tensors.Ints(in[1].Tensor()), tensors.Ints(in[2].Tensor()), tensors.Ints(in[3].Tensor())
	strides, offset := strided.Strides(in[0].Shape), 0
	for axis, size := range in[0].Shape {
		first, _ := op.Span(axis, size, begin[axis], end[axis], step[axis])
		offset += first * strides[axis]
		strides[axis] *= step[axis]
	}
	return view(offset, strides, out), nil
}

// Update is input 0 with input 1 written at the position in input 2.
// A position that is out of range is moved into range, as in circle.
// With Strict it is an error, as in a TensorFlow list.
type Update struct {
	Strict bool `json:"Strict,omitempty"`
}

func (Update) Name() string    { return "Update" }
func (Update) Controls() []int { return []int{2} }

func (Update) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the input", anyType, anyRank},
		operand{"the update", likeFirst, anyRank},
		operand{"the position", integers, 1},
	)
	if err != nil {
		return nil, err
	}
	x, update := in[0].Shape, in[1].Shape
	fits := len(update) == len(x) && in[2].Shape[0] == len(x)
	for axis := 0; fits && axis < len(x); axis++ {
		fits = x[axis] == unknown || update[axis] <= x[axis]
	}
	if !fits {
		return nil, fmt.Errorf("%v cannot be written into %v", in[1].Type, in[0].Type)
	}
	return one(in[0].DType, x)
}

// Moves gives the copy of input 0 first, which a caller that updates in place skips.
func (op Update) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	begin, update, strides := tensors.Ints(in[2].Tensor()), in[1].Shape, strided.Strides(out)
	for axis := 0; !op.Strict && axis < len(begin); axis++ {
		begin[axis] = min(max(begin[axis], 0), out[axis]-update[axis])
	}
	offset, err := boxOffset(out, begin, update)
	if err != nil {
		return nil, fmt.Errorf("a list is written at index %d, and has %d elements", begin[0], out[0])
	}
	return append(view(0, strides, out), Move{1, strided.Box(update, 0, strided.Strides(update), offset, strides)}), nil
}
