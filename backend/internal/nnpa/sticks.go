package nnpa

import (
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

const (
	stickWidth   = machine.StickElements
	elementBytes = 2
	stickBytes   = elementBytes * stickWidth
)

// buffer is memory for sticks: a constant's own, or a part of the arena.
type buffer struct {
	constant     []byte
	size, offset int
	// born and lastUsed are steps of the region.
	born, lastUsed int
}

// unborn is the birth of a buffer that no step has touched yet.
const unborn = -1

// sticks is a tensor in NNPA's layout, somewhere in a buffer.
type sticks struct {
	*buffer
	start  int
	dims   machine.Dims
	layout isa.Layout
	// dataType is DLFLOAT16, but for int8, the indices of REDUCE and the dense side of TRANSFORM.
	dataType isa.DataType
}

// bytes gives the memory from the tensor's start on.
func (s sticks) bytes(arena []byte) []byte {
	if s.constant != nil {
		return s.constant[s.start:]
	}
	return arena[s.offset+s.start : s.offset+s.size]
}

func (s sticks) descriptor(arena []byte) isa.Descriptor {
	if s.buffer == nil {
		return isa.Descriptor{}
	}
	address := uint64(uintptr(unsafe.Pointer(&s.bytes(arena)[0])))
	return isa.Descriptor{Layout: s.layout, Type: s.dataType, Dims: s.dims, Address: address}
}

// position gives an element's distance in bytes from the tensor's start.
func (s sticks) position(index machine.Dims) int {
	if s.dataType == isa.Int8 {
		return s.int8Position(index)
	}
	d := s.dims
	group := index[3] / stickWidth
	groups := machine.Up(d[3], stickWidth) / stickWidth
	outer := index[0]*groups + group
	if s.layout == isa.Kernel {
		outer = group*d[0] + index[0]
	}
	stick := (outer*d[1]+index[1])*machine.Up(d[2], machine.PageSticks) + index[2]
	return stick*stickBytes + index[3]%stickWidth*elementBytes
}

// restOfStick counts the elements from one to the end of its stick.
func (s sticks) restOfStick(index machine.Dims) int {
	return min(s.dims[3]-index[3], stickWidth-index[3]%stickWidth)
}

// index gives the indices of the element at a row-major position.
func (s sticks) index(element int) (index machine.Dims) {
	for axis := 3; axis >= 0; axis-- {
		index[axis] = element % s.dims[axis]
		element /= s.dims[axis]
	}
	return index
}

// at describes the memory from an element on as another tensor.
func (s sticks) at(index, dims machine.Dims) sticks {
	s.start += s.position(index)
	s.dims = dims
	return s
}

// stack gives one index of E4.
func (s sticks) stack(i int) sticks {
	return s.at(machine.Dims{i}, machine.Dims{1, s.dims[1], s.dims[2], s.dims[3]})
}

// view gives a box as a tensor of its own, if its sticks lie like those of one.
func (s sticks) view(origin, size machine.Dims) (sticks, bool) {
	wholeGroups := size[0] == 1 && origin[3]%stickWidth == 0
	return s.at(origin, size), size[1] == s.dims[1] && size[2] == s.dims[2] && (size[3] == s.dims[3] || wholeGroups)
}
