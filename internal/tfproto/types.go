// Package tfproto holds TensorFlow's protobuf messages, and converts their types and tensors to ours.
package tfproto

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const referenceOffset = 100

// dtypes lists a plain type before the quantised one that is stored like it.
var dtypes = []struct {
	theirs DataType
	ours   tensor.DType
}{
	{DataType_DT_FLOAT, tensor.Float32}, {DataType_DT_DOUBLE, tensor.Float64},
	{DataType_DT_HALF, tensor.Float16}, {DataType_DT_BFLOAT16, tensor.BFloat16},
	{DataType_DT_INT8, tensor.Int8}, {DataType_DT_INT16, tensor.Int16},
	{DataType_DT_INT32, tensor.Int32}, {DataType_DT_INT64, tensor.Int64},
	{DataType_DT_UINT8, tensor.Uint8}, {DataType_DT_UINT16, tensor.Uint16}, {DataType_DT_UINT32, tensor.Uint32},
	{DataType_DT_BOOL, tensor.Bool}, {DataType_DT_COMPLEX64, tensor.Complex64},
	{DataType_DT_QINT8, tensor.Int8}, {DataType_DT_QINT16, tensor.Int16}, {DataType_DT_QINT32, tensor.Int32},
	{DataType_DT_QUINT8, tensor.Uint8}, {DataType_DT_QUINT16, tensor.Uint16},
}

// DType gives our type for TensorFlow's.
func (x DataType) DType() (tensor.DType, error) {
	for _, pair := range dtypes {
		if pair.theirs == x%referenceOffset {
			return pair.ours, nil
		}
	}
	return 0, fmt.Errorf("tensors of type %s are not supported", x.InfoName())
}

// InfoName spells a type as an .info file does.
func (x DataType) InfoName() string { return "TF_" + strings.TrimPrefix(x.String(), "DT_") }

// DataTypeOf gives TensorFlow's type for ours.
// What has no type of ours was declared as a string.
func DataTypeOf(dtype tensor.DType) DataType {
	for _, pair := range dtypes {
		if pair.ours == dtype {
			return pair.theirs
		}
	}
	return DataType_DT_STRING
}

// Sizes gives a shape of known rank.
func (x *TensorShapeProto) Sizes() tensor.Shape {
	shape := make(tensor.Shape, len(x.GetDim()))
	for i, dim := range x.GetDim() {
		shape[i] = max(int(dim.GetSize()), tensor.Unknown)
	}
	return shape
}

// Value makes a constant of a tensor. It shares the tensor's memory.
func (x *TensorProto) Value() (*ir.Value, error) {
	dtype, err := x.GetDtype().DType()
	if err != nil {
		return nil, err
	}
	shape := x.GetTensorShape().Sizes()
	if err := limits.CheckTensor(dtype, shape); err != nil {
		return nil, err
	}
	size, content := shape.Elements()*dtype.Size(), x.GetTensorContent()
	if !shape.Static() || len(content) > 0 && len(content) != size {
		return nil, fmt.Errorf("its value has %d bytes, which do not make %v%v; the file is damaged", len(content), dtype, shape)
	}
	return ir.Deferred(ir.Type{DType: dtype, Shape: shape}, func() *tensor.Tensor {
		if len(content) > 0 {
			return tensors.Wrap(dtype, shape, tensors.LittleEndian(dtype, content))
		}
		// A short list repeats its last value.
		t := tensors.Zeros(dtype, shape)
		data := t.Bytes()
		if filled := copy(data, x.listed(dtype)); filled > 0 {
			for rest, done := data[filled-dtype.Size():], dtype.Size(); done < len(rest); done *= 2 {
				copy(rest[done:], rest[:done])
			}
		}
		return t
	}), nil
}

// Sent gives a tensor that a client sent. Unlike a constant in a graph, it must have a value for each element, or one for all.
func (x *TensorProto) Sent() (*tensor.Tensor, error) {
	v, err := x.Value()
	if err != nil {
		return nil, errors.New(strings.TrimSuffix(err.Error(), "; the file is damaged"))
	}
	if count := len(x.listed(v.DType)) / v.DType.Size(); len(x.GetTensorContent()) == 0 && count != v.Shape.Elements() && count != 1 {
		return nil, fmt.Errorf("it is %v, and has %d values of that type", v.Type, count)
	}
	return v.Tensor(), nil
}

// listed gives the elements of the list for a type, in the host's byte order.
func (x *TensorProto) listed(dtype tensor.DType) []byte {
	narrowed := func(dtype tensor.DType, values []int32) []byte {
		shape := tensor.Shape{len(values)}
		t := tensors.Zeros(dtype, shape)
		tensors.Convert(t, tensors.Wrap(tensor.Int32, shape, tensors.Cast[byte](values)))
		return t.Bytes()
	}
	switch dtype {
	case tensor.Float32:
		return tensors.Cast[byte](x.FloatVal)
	case tensor.Float64:
		return tensors.Cast[byte](x.DoubleVal)
	case tensor.Int64:
		return tensors.Cast[byte](x.Int64Val)
	case tensor.Uint32:
		return tensors.Cast[byte](x.Uint32Val)
	case tensor.Bool:
		return tensors.Cast[byte](x.BoolVal)
	case tensor.Complex64:
		return tensors.Cast[byte](x.ScomplexVal[:len(x.ScomplexVal)&^1])
	case tensor.Float16, tensor.BFloat16:
		return narrowed(tensor.Uint16, x.HalfVal)
	}
	return narrowed(dtype, x.IntVal)
}
