package ops

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Dense multiplies the last axis of its input by weights [outputs, inputs], and adds a bias.
type Dense struct {
	Act Activation `json:"Act,omitempty"`
}

func (Dense) Name() string              { return "Dense" }
func (op Dense) Activation() Activation { return op.Act }

func (Dense) MACs(in, out []tensor.Shape) int { return out[0].Elements() * in[1][1] }

func (Dense) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the input", floats, anyRank},
		operand{"the weight matrix", likeFirst, 2},
		operand{"the bias", likeFirst, 1},
	)
	if err != nil {
		return nil, err
	}
	x, weights := in[0].Shape, in[1].Shape
	if len(x) == 0 || !agree(x[len(x)-1], weights[1]) || !agree(in[2].Shape[0], weights[0]) {
		return nil, fmt.Errorf("the input %v does not fit weights for %d inputs and %d outputs",
			x, weights[1], weights[0])
	}
	return one(in[0].DType, slices.Concat(x[:len(x)-1], weights[:1]))
}

func (op Dense) Eval(in, out []*tensor.Tensor) error {
	x, weights, bias := tensors.Floats(in[0]), tensors.Floats(in[1]), tensors.Floats(in[2])
	depth := in[1].Shape()[1]
	result := make([]float64, tensors.Len(out[0]))
	for i := range result {
		row, o := i/len(bias), i%len(bias)
		result[i] = op.Act.apply(bias[o] + dot(x[row*depth:][:depth], weights[o*depth:]))
	}
	tensors.SetFloats(out[0], result)
	return nil
}

// MatMul multiplies the matrices in the last two axes. The other axes broadcast.
type MatMul struct {
	TransposeA bool `json:"TransposeA,omitempty"`
	TransposeB bool `json:"TransposeB,omitempty"`
}

func (MatMul) Name() string { return "MatMul" }

// Sizes gives the rows of the result, the length of each sum, and the columns.
func (op MatMul) Sizes(a, b tensor.Shape) (rows, depth, columns int) {
	return a[len(a)-2+truth(op.TransposeA)], a[len(a)-1-truth(op.TransposeA)], b[len(b)-1-truth(op.TransposeB)]
}

func (op MatMul) MACs(in, out []tensor.Shape) int {
	_, depth, _ := op.Sizes(in[0], in[1])
	return out[0].Elements() * depth
}

func (op MatMul) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"a", numbers, anyRank}, operand{"b", likeFirst, anyRank}); err != nil {
		return nil, err
	}
	a, b := in[0].Shape, in[1].Shape
	if len(a) < 2 || len(b) < 2 {
		return nil, fmt.Errorf("%v and %v are not both matrices", a, b)
	}
	rows, depth, columns := op.Sizes(a, b)
	if !agree(depth, b[len(b)-2+truth(op.TransposeB)]) {
		return nil, fmt.Errorf("the matrices %v and %v cannot be multiplied", a, b)
	}
	batch, err := Broadcast(a[:len(a)-2], b[:len(b)-2])
	return []ir.Type{{DType: in[0].DType, Shape: append(batch, rows, columns)}}, err
}

// MatrixIndex gives the matrix of an operand that takes part in the given product of a batch.
func MatrixIndex(operand, out tensor.Shape, product int) int {
	index, batch := 0, out[:len(out)-2]
	strides := BroadcastStrides(operand[:len(operand)-2], len(batch))
	for axis, size := range slices.Backward(batch) {
		index += product % size * strides[axis]
		product /= size
	}
	return index
}

func (op MatMul) Eval(in, out []*tensor.Tensor) error {
	if tensors.IsFloat(in[0].DType()) {
		tensors.SetFloats(out[0], multiply(op, in, out[0].Shape(), tensors.Floats))
	} else {
		tensors.SetInts(out[0], multiply(op, in, out[0].Shape(), tensors.Ints))
	}
	return nil
}

func multiply[T int | float64](op MatMul, in []*tensor.Tensor, out tensor.Shape, read func(*tensor.Tensor) []T) []T {
	a, b := read(in[0]), read(in[1])
	rows, depth, columns := op.Sizes(in[0].Shape(), in[1].Shape())
	// These are the distances between the neighbours along each axis of the two matrices.
	aRow, aStep := depth, 1
	bStep, bColumn := columns, 1
	if op.TransposeA {
		aRow, aStep = 1, rows
	}
	if op.TransposeB {
		bStep, bColumn = 1, depth
	}
	result := make([]T, out.Elements())
	for product := range len(result) / max(rows*columns, 1) {
		left := a[MatrixIndex(in[0].Shape(), out, product)*rows*depth:]
		right := b[MatrixIndex(in[1].Shape(), out, product)*depth*columns:]
		for i := range rows * columns {
			row, column := i/columns, i%columns
			var sum T
			for k := range depth {
				x, y := left[row*aRow+k*aStep], right[k*bStep+column*bColumn]
				sum += T(x * y) //nolint:unconvert // it forbids a fused multiply-add
			}
			result[product*rows*columns+i] = sum
		}
	}
	return result
}
