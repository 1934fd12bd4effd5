package device

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// numbers gives a tensor of integers from least to most.
func numbers(r *rand.Rand, dtype tensor.DType, least, most int, shape ...int) *tensor.Tensor {
	values := make([]int, tensor.Shape(shape).Elements())
	for i := range values {
		values[i] = least + r.IntN(most-least+1)
	}
	return tensors.FromInts(dtype, shape, values...)
}

// randomEdit gives an op with its inputs, whose positions may be out of range.
func randomEdit(r *rand.Rand) (ir.Op, []*tensor.Tensor) {
	indexType := []tensor.DType{tensor.Int32, tensor.Int64}[r.IntN(2)]
	data := func(shape ...int) *tensor.Tensor { return numbers(r, tensor.Int16, 1, 9999, shape...) }
	rank := r.IntN(4)
	shape := tensors.Ints(numbers(r, tensor.Int32, 0, 4, rank))
	switch r.IntN(3) {
	case 0:
		return ops.Pad{}, []*tensor.Tensor{data(shape...), numbers(r, indexType, 0, 1, rank, 2), data()}
	case 1:
		part := slices.Clone(shape)
		for axis, size := range part {
			part[axis] -= r.IntN(min(size, 2) + 1)
		}
		position := numbers(r, indexType, -r.IntN(2), 2, rank)
		return ops.Update{Strict: r.IntN(2) == 0}, []*tensor.Tensor{data(shape...), data(part...), position}
	}
	const rows = 3
	depth := r.IntN(rank + 1)
	updates := data(slices.Concat([]int{rows}, shape[depth:])...)
	return ops.Scatter{}, []*tensor.Tensor{data(shape...), numbers(r, indexType, 0, 1, rows, depth), updates}
}

func TestEditsAreThoseOfTheOpsAndAllocateNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var e Editor
	for range 3000 {
		op, in := randomEdit(r)
		types, err := op.Infer(ops.Constants(in))
		require.NoError(t, err)
		want := tensors.Zeros(types[0].DType, types[0].Shape)
		got := tensors.Clone(want)
		require.True(t, IsEdit(op))
		err = ops.Eval(op, in, []*tensor.Tensor{want})
		require.Equal(t, err, e.Apply(op, in, got), op.Name())
		if err == nil {
			require.Equal(t, tensors.Ints(want), tensors.Ints(got), op.Name())
			require.Zero(t, testing.AllocsPerRun(1, func() { err = e.Apply(op, in, got) }))
		}
	}
}
