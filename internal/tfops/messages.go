package tfops

import "github.com/tf2nnpkg/tf2nnpkg/ir/tensor"

// Request asks the helper nnrun-tensorflow to run some ops. It goes over a pipe, in gob.
// Values are numbered: first the tensors, and then the results of each call in turn.
type Request struct {
	Tensors []Tensor
	Calls   []Call
	Wanted  []int
}

// Call is one op: its serialised NodeDef, and the values that it reads.
type Call struct {
	NodeDef []byte
	Inputs  []int
}

// Tensor is in the host's byte order.
type Tensor struct {
	DType tensor.DType
	Shape tensor.Shape
	Data  []byte
}

// Response has the wanted values, or an error. The helper sends an empty one once it has loaded the library.
type Response struct {
	Tensors []Tensor
	Error   string
	// Failed is the index of the call that the error is about.
	Failed int
}
