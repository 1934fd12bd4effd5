package hdf5

import (
	"bytes"
	"errors"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

var errEndsInZero = errors.New("HDF5 cannot hold a string that ends in a zero byte")

// paddedStrings gives the datatype and the data of strings of a fixed length, as NumPy's are.
// Those of variable length would end at their first zero byte, and so could not hold an image or a record.
func paddedStrings(t *tensor.Tensor) (datatype, data []byte, err error) {
	const version = 1 << 4
	count := tensors.Len(t)
	width := 1
	for i := range count {
		text := tensors.StringAt(t, i)
		if bytes.HasSuffix(text, []byte{0}) {
			return nil, nil, errEndsInZero
		}
		width = max(width, len(text))
	}
	if count*width > limits.TensorBytes {
		return nil, nil, tensors.ErrTextTooLong
	}
	data = make([]byte, count*width)
	for i := range count {
		copy(data[i*width:], tensors.StringAt(t, i))
	}
	return pack([]byte{version | stringClass, paddedWithZeros, 0, 0}, uint32(width)), data, nil
}
