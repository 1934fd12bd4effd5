package ops

import (
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Reshape gives input 0 the shape in input 1, where one size may be -1.
type Reshape struct{}

func (Reshape) Name() string    { return "Reshape" }
func (Reshape) Controls() []int { return []int{1} }

func (Reshape) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}, operand{"the shape", integers, 1}); err != nil {
		return nil, err
	}
	asked, err := KnownInts(in[1])
	if err != nil {
		return nil, err
	}
	shape, rest := make(tensor.Shape, len(asked)), tensor.Shape{}
	wild, valid := 0, true
	for i, size := range asked {
		shape[i] = max(size, unknown)
		wild += truth(size == -1)
		valid = valid && (size >= -1 || size == ir.Unsettled && !in[1].IsConstant())
		if size >= 0 {
			rest = append(rest, size)
		}
	}
	total, known := in[0].Shape.Elements(), rest.Elements()
	switch open := len(shape) - len(rest); {
	case total == unknown:
	case open == 0:
		valid = valid && total == known
	case known == 0 && open == 1 && wild == 1:
		// TensorFlow leaves zeros out of both products.
		isZero := func(size int) bool { return size == 0 }
		valid = valid && total == 0
		if in[0].Shape.Static() {
			shape[slices.Index(shape, unknown)] = slices.DeleteFunc(slices.Clone(in[0].Shape), isZero).Elements() /
				slices.DeleteFunc(rest, isZero).Elements()
		}
	case known > 0 && open == 1:
		valid = valid && total%known == 0
		shape[slices.Index(shape, unknown)] = total / known
	}
	if !valid || wild > 1 || total != unknown && shape.Static() && shape.Elements() != total {
		return nil, fmt.Errorf("%v cannot be reshaped to %v", in[0].Type, tensor.Shape(asked))
	}
	return moved(in[0], shape)
}

func (Reshape) Moves(_ []*ir.Value, out tensor.Shape) ([]Move, error) {
	return view(0, strided.Strides(out), out), nil
}

// Transpose makes axis Perm[i] of the input axis i of the result.
type Transpose struct {
	Perm []int `json:"Perm"`
}

func (Transpose) Name() string    { return "Transpose" }
func (Transpose) Controls() []int { return nil }

// Permute gives values[perm[0]], values[perm[1]] and so on.
func Permute[S ~[]E, E any](values S, perm []int) S {
	permuted := make(S, len(perm))
	for i, axis := range perm {
		permuted[i] = values[axis]
	}
	return permuted
}

func (op Transpose) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, len(op.Perm)}); err != nil {
		return nil, err
	}
	for axis := range op.Perm {
		if !slices.Contains(op.Perm, axis) {
			return nil, fmt.Errorf("%v is not a permutation of the axes of %v", op.Perm, in[0].Type)
		}
	}
	return moved(in[0], Permute(in[0].Shape, op.Perm))
}

func (op Transpose) Moves(in []*ir.Value, out tensor.Shape) ([]Move, error) {
	return view(0, Permute(strided.Strides(in[0].Shape), op.Perm), out), nil
}

// Shape gives the sizes of its input, as int32.
type Shape struct{}

func (Shape) Name() string { return "Shape" }

func (Shape) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}); err != nil {
		return nil, err
	}
	return one(tensor.Int32, tensor.Shape{len(in[0].Shape)})
}

func (Shape) Eval(in, out []*tensor.Tensor) error {
	tensors.SetInts(out[0], in[0].Shape())
	return nil
}

// Range counts from input 0 towards input 1 in steps of input 2.
type Range struct{}

func (Range) Name() string { return "Range" }

func (Range) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the start", numbers, 0},
		operand{"the limit", likeFirst, 0},
		operand{"the step", likeFirst, 0},
	)
	if err != nil {
		return nil, err
	}
	if !allConstant(in) {
		return one(in[0].DType, tensor.Shape{unknown})
	}
	length := floatRangeLength(dataOf(in))
	if tensors.IsInteger(in[0].DType) {
		length = integerRangeLength(dataOf(in))
	}
	if !(length >= 0 && length <= limits.TensorBytes) {
		start, limit, step := scalar(in[0].Tensor()), scalar(in[1].Tensor()), scalar(in[2].Tensor())
		const message = "there is no range from %v to %v in steps of %v within the limit of 2 GiB"
		err := fmt.Errorf(message, start, limit, step)
		if length > limits.TensorBytes && !math.IsInf(length, 0) {
			err = fault.Mark(fault.ErrLimit, err)
		}
		return nil, err
	}
	return one(in[0].DType, tensor.Shape{int(length)})
}

// leads reports whether steps go from a start towards a limit.
func leads[T int | float64](start, limit, step T) bool {
	return step > 0 && start <= limit || step < 0 && start >= limit
}

// floatRangeLength gives NaN where there is no range.
func floatRangeLength(in []*tensor.Tensor) float64 {
	start, limit, step := scalar(in[0]), scalar(in[1]), scalar(in[2])
	switch {
	case !leads(start, limit, step):
		return math.NaN()
	case in[0].DType() == tensor.Float32:
		return math.Ceil(float64(float32(limit-start) / float32(step)))
	}
	return math.Ceil((limit - start) / step)
}

// integerRangeLength divides without a float, which would lose the remainder of a distance past 2^53.
func integerRangeLength(in []*tensor.Tensor) float64 {
	start, limit, step := tensors.Ints(in[0])[0], tensors.Ints(in[1])[0], tensors.Ints(in[2])[0]
	if !leads(start, limit, step) {
		return math.NaN()
	}
	distance, stride := uint(limit-start), uint(step)
	if step < 0 {
		distance, stride = -distance, -stride
	}
	return float64(distance/stride + min(distance%stride, 1))
}

func (Range) Eval(in, out []*tensor.Tensor) error {
	if tensors.IsFloat(in[0].DType()) {
		tensors.SetFloats(out[0], count(scalar(in[0]), scalar(in[2]), tensors.Len(out[0])))
	} else {
		tensors.SetInts(out[0], count(tensors.Ints(in[0])[0], tensors.Ints(in[2])[0], tensors.Len(out[0])))
	}
	return nil
}

func count[T int | float64](start, step T, length int) []T {
	values := make([]T, length)
	for i := range values {
		values[i] = start + T(T(i)*step) //nolint:unconvert // it forbids a fused multiply-add
	}
	return values
}

// Axes gives 0, 1 and so on, below rank.
func Axes(rank int) []int { return count(0, 1, rank) }

func scalar(t *tensor.Tensor) float64 { return tensors.Floats(t)[0] }
