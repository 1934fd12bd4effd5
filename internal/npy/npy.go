// Package npy reads and writes NumPy's .npy files.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	npyio "codeberg.org/sbinet/npyio/npy"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

var typeCodes = map[tensor.DType]string{
	tensor.Float16: "f2", tensor.Float32: "f4", tensor.Float64: "f8", tensor.Complex64: "c8", tensor.Bool: "b1",
	tensor.Int8: "i1", tensor.Int16: "i2", tensor.Int32: "i4", tensor.Int64: "i8", tensor.Uint8: "u1", tensor.Uint16: "u2", tensor.Uint32: "u4",
}

var errHeader = errors.New("its header is truncated or damaged; save it again with numpy.save")

// ReadFile reads an array of either byte order, in C's order or Fortran's.
func ReadFile(path string) (*tensor.Tensor, error) {
	contents, err := files.Map(path, limits.TensorBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	defer contents.Close()
	t, err := Decode(contents.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func readHeader(data []byte) (header npyio.Header, rest []byte, err error) {
	defer func() {
		if recover() != nil { // the library slices a header that it has not checked
			err = errHeader
		}
	}()
	if data[6] > 1 && int(binary.LittleEndian.Uint32(data[8:])) > len(data) {
		return header, nil, errHeader
	}
	source := bytes.NewReader(data)
	reader, err := npyio.NewReader(source)
	if err != nil {
		return header, nil, errHeader
	}
	return reader.Header, data[len(data)-source.Len():], nil
}

// Decode gives a tensor with memory of its own.
func Decode(data []byte) (*tensor.Tensor, error) {
	if !bytes.HasPrefix(data, npyio.Magic[:]) {
		return nil, errors.New("it is not a .npy file; save one array with numpy.save")
	}
	header, data, err := readHeader(data)
	if err != nil {
		return nil, err
	}
	var dtype tensor.DType
	code, shape := strings.Trim(header.Descr.Type, `'"`), tensor.Shape(header.Descr.Shape)
	for candidate, known := range typeCodes {
		if known == strings.TrimLeft(code, "<>|=") {
			dtype = candidate
		}
	}
	if dtype == 0 {
		return nil, fmt.Errorf("its type %q is not supported; save it with astype('float32') or an integer type", code)
	}
	if err := limits.CheckTensor(dtype, shape); err != nil {
		return nil, err
	}
	if !shape.Static() || len(data) != shape.Elements()*dtype.Size() {
		return nil, fmt.Errorf("it has %d bytes of data, which do not make %v%v; it is truncated or damaged", len(data), dtype, shape)
	}
	if strings.HasPrefix(code, ">") {
		data = tensors.Swapped(dtype, data)
	}
	stored, order := slices.Clone(shape), ops.Axes(len(shape))
	if header.Descr.Fortran {
		slices.Reverse(stored)
		slices.Reverse(order)
	}
	t := tensors.Zeros(dtype, shape)
	return t, ops.Eval(ops.Transpose{Perm: order}, []*tensor.Tensor{tensors.Wrap(dtype, stored, tensors.LittleEndian(dtype, data))}, []*tensor.Tensor{t})
}

// Encode gives a file of version 1.0. npyio cannot write an array whose shape is known only at run time.
func Encode(t *tensor.Tensor) []byte {
	const preamble, alignment = 10, 64
	if typeCodes[t.DType()] == "" { // NumPy has no bfloat16
		wide := tensors.Zeros(tensor.Float32, t.Shape())
		tensors.Convert(wide, t)
		t = wide
	}
	order, sizes := "<", strings.Trim(t.Shape().String(), "[]")
	if t.DType().Size() == 1 {
		order = "|"
	}
	if len(t.Shape()) == 1 {
		sizes += ","
	}
	header := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, typeCodes[t.DType()], sizes)
	header += strings.Repeat(" ", alignment-1-(preamble+len(header))%alignment) + "\n"
	start := binary.LittleEndian.AppendUint16(append(npyio.Magic[:], 1, 0), uint16(len(header)))
	return slices.Concat(start, []byte(header), tensors.LittleEndian(t.DType(), t.Bytes()))
}
