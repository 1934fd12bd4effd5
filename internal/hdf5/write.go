package hdf5

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const undefined = ^uint64(0)

var storable = []tensor.DType{
	tensor.Float16, tensor.Float32, tensor.Float64,
	tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64,
	tensor.Uint8, tensor.Uint16, tensor.Uint32,
}

var fractionBits = map[tensor.DType]byte{tensor.BFloat16: 7, tensor.Float16: 10, tensor.Float32: 23, tensor.Float64: 52}

func classOf(dtype tensor.DType) (class, flags int) {
	switch {
	case tensors.IsFloat(dtype):
		return floatClass, 0
	case dtype >= tensor.Uint8:
		return integerClass, 0
	}
	return integerClass, signedBit
}

// pack spells fields of fixed size, and pads them to 8 bytes.
func pack(fields ...any) (data []byte) {
	for _, field := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, field)
	}
	return append(data, make([]byte, -len(data)&7)...)
}

type writer struct {
	data []byte
	// leafK is half of the entries that a group's one leaf has room for.
	leafK int
}

// internalK is the library's own half of the children of a tree's node.
const internalK = 16

// add appends a structure that takes at least some bytes, and gives its address.
func (w *writer) add(bytes int, data []byte) uint64 {
	address := len(w.data)
	w.data = append(append(w.data, data...), make([]byte, max(bytes-len(data), -len(data)&7))...)
	return uint64(address)
}

func message(kind uint16, body []byte) []byte { return pack(kind, uint16(len(body)), uint32(0), body) }

func (w *writer) object(messages ...[]byte) uint64 {
	all := slices.Concat(messages...)
	return w.add(0, pack(uint16(1), uint16(len(messages)), uint32(1), uint64(len(all)), all))
}

func (w *writer) group(members map[string]uint64) uint64 {
	names := make([]byte, wordBytes)
	leaf := pack([]byte("SNOD"), uint16(1), uint16(len(members)))
	last := 0
	for _, name := range slices.Sorted(maps.Keys(members)) {
		last = len(names)
		names = append(names, pack([]byte(name), byte(0))...)
		leaf = append(leaf, pack(uint64(last), members[name], [24]byte{})...)
	}
	const noFreeBlock = 1
	heap := w.add(0, pack([]byte("HEAP"), uint32(0), uint64(len(names)), uint64(noFreeBlock), w.add(0, names)))
	child := w.add(8+2*w.leafK*entryBytes, leaf)
	tree := w.add(32+32*internalK, pack([]byte("TREE"), uint16(0), uint16(min(len(members), 1)), undefined, undefined,
		uint64(0), child, uint64(last)))
	return w.object(message(symbolTable, pack(tree, heap)))
}

func typeMessage(dtype tensor.DType) []byte {
	const version = 1 << 4
	class, flags := classOf(dtype)
	size, bits := uint32(dtype.Size()), byte(8*dtype.Size())
	if class == integerClass {
		return pack(byte(version), byte(flags), uint16(0), size, uint16(0), uint16(bits))
	}
	const impliedOne = 0x20
	fraction := fractionBits[dtype]
	exponent := bits - 1 - fraction
	return pack([]byte{version | floatClass, impliedOne | bigEndianBit, bits - 1, 0}, size, uint16(0), uint16(bits),
		[]byte{fraction, exponent, 0, fraction}, uint32(1)<<(exponent-1)-1)
}

// stored gives the datatype and the data of a tensor.
func stored(t *tensor.Tensor) (datatype, data []byte, err error) {
	dtype := t.DType()
	if dtype == tensor.String {
		return paddedStrings(t)
	}
	data = tensors.LittleEndian(dtype, t.Bytes())
	if dtype == tensor.Bool {
		dtype = tensor.Uint8
	}
	if !slices.Contains(storable, dtype) {
		return nil, nil, fmt.Errorf("HDF5 has no type for %v", dtype)
	}
	if tensors.IsFloat(dtype) {
		data = tensors.Swapped(dtype, data)
	}
	return typeMessage(dtype), data, nil
}

func (w *writer) dataset(t *tensor.Tensor) (uint64, error) {
	elementType, data, err := stored(t)
	if err != nil {
		return 0, err
	}
	sizes := []uint64{}
	for _, size := range t.Shape() {
		sizes = append(sizes, uint64(size))
	}
	address := w.add(0, data)
	if len(data) == 0 {
		address = undefined
	}
	return w.object(message(dataspace, pack([8]byte{1, byte(len(sizes))}, sizes)),
		message(datatype, elementType),
		message(layout, pack([]byte{firstLayout, contiguous}, address, uint64(len(data))))), nil
}

// Encode writes tensors as ONE's runtime does: floats big-endian, integers little-endian, and bool as uint8.
func Encode(values []*tensor.Tensor) (_ []byte, err error) {
	const superblockBytes, mostDatasets = 96, 1 << 15
	if len(values) > mostDatasets {
		return nil, fault.Errorf(fault.ErrLimit, "there are more tensors than the limit of %d", mostDatasets)
	}
	w := &writer{data: make([]byte, superblockBytes), leafK: max(4, (len(values)+1)/2)}
	members := map[string]uint64{}
	for i, t := range values {
		members[strconv.Itoa(i)], err = w.dataset(t)
		if err != nil {
			return nil, err
		}
	}
	root := w.group(map[string]uint64{"value": w.group(members)})
	copy(w.data, pack([]byte(Signature), [8]byte{5: 8, 6: 8}, uint16(w.leafK), uint16(internalK), uint32(0),
		uint64(0), undefined, uint64(len(w.data)), undefined, uint64(0), root))
	return w.data, nil
}
