package ir

import (
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Value is a tensor that is assigned once: a graph's input, a node's result, or a constant.
// A constant belongs to no graph, and any number of them may share it.
type Value struct {
	Type
	// Node computes the value. It is nil for inputs and constants.
	Node *Node
	// Hint holds the known elements of a small integer value, such as a shape with an open batch size.
	// The other elements are Unsettled.
	Hint *tensor.Tensor
	// Names has the tensors of the source model that a node's result equals, the earliest first, without ":0".
	// It is empty for a value that equals none, and within a loop or a branch.
	Names []string
	// Stored is the quantised constant whose real numbers a constant of floats holds, or nil.
	Stored *Value

	constant *constant
}

// Unsettled marks the elements of a Hint that are not known.
const Unsettled = -1<<31 + 7

type constant struct {
	mutex   sync.Mutex
	data    *tensor.Tensor
	compute func() *tensor.Tensor
}

// Constant makes a value of a tensor, which must not change afterwards.
func Constant(t *tensor.Tensor) *Value {
	return &Value{Type: TypeOf(t), constant: &constant{data: t}}
}

// Deferred makes a constant that is computed when it is read.
// Weights stay deferred until they are written, so that a model is never in memory twice.
func Deferred(t Type, compute func() *tensor.Tensor) *Value {
	return &Value{Type: t, constant: &constant{compute: compute}}
}

// IsConstant reports whether the value is known before a run.
func (v *Value) IsConstant() bool { return v.constant != nil }

// Tensor gives a constant's data, and keeps it. For other values it gives nil.
func (v *Value) Tensor() *tensor.Tensor {
	if v.constant == nil {
		return nil
	}
	v.constant.mutex.Lock()
	defer v.constant.mutex.Unlock()
	if v.constant.data == nil {
		v.constant.data = v.constant.compute()
	}
	return v.constant.data
}

// Peek gives a constant's data without keeping it, and says whether it was computed for this call.
func (v *Value) Peek() (data *tensor.Tensor, fresh bool) {
	v.constant.mutex.Lock()
	data = v.constant.data
	v.constant.mutex.Unlock()
	if data != nil {
		return data, false
	}
	return v.constant.compute(), true
}
