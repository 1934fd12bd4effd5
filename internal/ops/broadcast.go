package ops

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Broadcast gives the shape that NumPy's rules make of two.
func Broadcast(a, b tensor.Shape) (tensor.Shape, error) {
	shape := make(tensor.Shape, max(len(a), len(b)))
	for i := range shape {
		switch x, y := aligned(a, len(shape), i), aligned(b, len(shape), i); {
		case x == 1:
			shape[i] = y
		case y == 1:
			shape[i] = x
		case agree(x, y):
			shape[i] = max(x, y)
		default:
			return nil, fmt.Errorf("the shapes %v and %v do not broadcast", a, b)
		}
	}
	return shape, nil
}

// aligned is the size of an axis once the shape has been extended to rank.
func aligned(shape tensor.Shape, rank, axis int) int {
	if own := axis - (rank - len(shape)); own >= 0 {
		return shape[own]
	}
	return 1
}

// BroadcastStrides gives the steps with which an array is read as one of the given rank.
func BroadcastStrides(shape tensor.Shape, rank int) []int {
	strides := append(make([]int, rank-len(shape), rank), strided.Strides(shape)...)
	for i := range strides {
		if aligned(shape, rank, i) == 1 {
			strides[i] = 0
		}
	}
	return strides
}

// expanded copies a tensor into a shape that it broadcasts to.
func expanded(t *tensor.Tensor, shape tensor.Shape) *tensor.Tensor {
	if tensors.Len(t) == shape.Elements() {
		return t
	}
	full := tensors.Zeros(t.DType(), shape)
	view(0, BroadcastStrides(t.Shape(), len(shape)), shape)[0].Run(full.Bytes(), t.Bytes(), t.DType().Size())
	shareText(full, t)
	return full
}

// evalInPieces evaluates an elementwise op on a stretch at a time, where each input is whole or one element.
// That bounds the wide copies that the reference works on.
func evalInPieces(op Evaluator, in []*tensor.Tensor, out *tensor.Tensor) error {
	const most = 1 << 13
	count := tensors.Len(out)
	isRepeated := func(t *tensor.Tensor) bool { return tensors.Len(t) != count && tensors.Len(t) != 1 }
	if count <= most || slices.ContainsFunc(in, isRepeated) {
		return op.Eval(in, []*tensor.Tensor{out})
	}
	for first := 0; first < count; first += most {
		pieces := append(slices.Clone(in), out)
		for i, t := range pieces {
			start, length, width := first, min(most, count-first), t.DType().Size()
			if tensors.Len(t) == 1 {
				start, length = 0, 1
			}
			pieces[i] = tensors.Wrap(t.DType(), tensor.Shape{length}, t.Bytes()[start*width:][:length*width])
		}
		if err := op.Eval(pieces[:len(in)], pieces[len(in):]); err != nil {
			return err
		}
	}
	return nil
}

// view is the move that fills a result from input 0, read with the given strides.
func view(offset int, strides []int, out tensor.Shape) []Move {
	return []Move{{0, strided.Box(out, offset, strides, 0, strided.Strides(out))}}
}

// BroadcastTo repeats input 0 to fill the shape in input 1.
type BroadcastTo struct{}

func (BroadcastTo) Name() string    { return "BroadcastTo" }
func (BroadcastTo) Controls() []int { return []int{1} }

func (BroadcastTo) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}, operand{"the shape", integers, 1}); err != nil {
		return nil, err
	}
	shape, err := knownSizes(in[1])
	if err != nil {
		return nil, err
	}
	fits := len(in[0].Shape) <= len(shape)
	for i, size := range shape {
		if from := aligned(in[0].Shape, len(shape), i); from != 1 {
			fits = fits && agree(from, size)
		}
	}
	if !fits {
		return nil, fmt.Errorf("%v does not broadcast to %v", in[0].Shape, shape)
	}
	return moved(in[0], shape)
}

func (BroadcastTo) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	return view(0, BroadcastStrides(in[0].Shape, len(out)), out), nil
}

// Tile repeats input 0 along each axis as often as input 1 says.
type Tile struct{}

func (Tile) Name() string    { return "Tile" }
func (Tile) Controls() []int { return []int{1} }

func (Tile) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}, operand{"multiples", integers, 1}); err != nil {
		return nil, err
	}
	shape, err := knownSizes(in[1])
	if err != nil {
		return nil, err
	}
	if len(shape) != len(in[0].Shape) {
		return nil, fmt.Errorf("it has %d multiples for %v", len(shape), in[0].Type)
	}
	for i, size := range in[0].Shape {
		shape[i] = times(shape[i], size)
	}
	return moved(in[0], shape)
}

func (Tile) Moves(in []*ir.Value, _ tensor.Shape) ([]Move, error) {
	var sizes, steps []int
	multiples := tensors.Ints(in[1].Tensor())
	for i, stride := range strided.Strides(in[0].Shape) {
		sizes = append(sizes, multiples[i], in[0].Shape[i])
		steps = append(steps, 0, stride)
	}
	return view(0, steps, sizes), nil
}

// Select takes each element from input 1 where input 0 is true, and else from input 2. All three broadcast.
type Select struct{}

func (Select) Name() string { return "Select" }

func (Select) isElementwise() {}

func (Select) Follow(in []*ir.Value) Labels { return elementwise(in) }

func (Select) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the condition", boolean, anyRank},
		operand{"x", anyType, anyRank},
		operand{"y", anyType, anyRank},
	)
	if err != nil {
		return nil, err
	}
	if in[1].DType != in[2].DType {
		return nil, fmt.Errorf("it chooses between %v and %v", in[1].DType, in[2].DType)
	}
	shape, err := Broadcast(in[0].Shape, in[1].Shape)
	if err == nil {
		shape, err = Broadcast(shape, in[2].Shape)
	}
	return []ir.Type{{DType: in[1].DType, Shape: shape}}, err
}

func (Select) Eval(in, out []*tensor.Tensor) error {
	shape, width := out[0].Shape(), out[0].DType().Size()
	result, chosen := out[0].Bytes(), expanded(in[1], shape).Bytes()
	copy(result, expanded(in[2], shape).Bytes())
	for i, condition := range expanded(in[0], shape).Bytes() {
		if condition != 0 {
			copy(result[i*width:][:width], chosen[i*width:])
		}
	}
	return nil
}
