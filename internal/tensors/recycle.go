package tensors

import (
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// leastRecycled is the size in bytes below which new memory costs too little to matter.
const leastRecycled = 64 << 10

// recycled holds the memory of weights that have been written. Unlike new memory, it has its pages already,
// and may still be in the cache.
var recycled sync.Pool

// Recycle offers a tensor's memory to Unset. Nothing else may hold that memory.
func Recycle(t *tensor.Tensor) {
	data := t.Bytes()
	if len(data) >= leastRecycled {
		recycled.Put(&data)
	}
}

// Unset allocates a tensor of numbers whose elements may have any value, for a caller that sets them all.
func Unset(dtype tensor.DType, shape tensor.Shape) *tensor.Tensor {
	size := shape.Elements() * dtype.Size()
	if size < leastRecycled {
		return Zeros(dtype, shape)
	}
	data, found := recycled.Get().(*[]byte)
	if !found || cap(*data) < size {
		return Zeros(dtype, shape)
	}
	return Wrap(dtype, shape, (*data)[:size])
}
