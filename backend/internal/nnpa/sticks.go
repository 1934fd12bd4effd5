package nnpa

import (
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

const (
	stickWidth = machine.StickElements
	stickBytes = 2 * stickWidth
)

// buffer is memory for sticks: a constant's own, or a part of the arena.
type buffer struct {
	constant     []byte
	size, offset int
	// born and lastUsed are steps of the region.
	born, lastUsed int
}

// sticks is a tensor in NNPA's layout, somewhere in a buffer.
type sticks struct {
	*buffer
	start  int
	dims   machine.Dims
	layout isa.Layout
	// dataType is DLFLOAT16, but for the indices of REDUCE and the dense side of TRANSFORM.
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
	return isa.Descriptor{Layout: s.layout, Type: s.dataType, Dims: s.dims, Address: uint64(uintptr(unsafe.Pointer(&s.bytes(arena)[0])))}
}

// position gives an element's distance in bytes from the tensor's start.
func (s sticks) position(index machine.Dims) int {
	d, group := s.dims, index[3]/stickWidth
	outer := index[0]*(machine.Up(d[3], stickWidth)/stickWidth) + group
	if s.layout == isa.Kernel {
		outer = group*d[0] + index[0]
	}
	return ((outer*d[1]+index[1])*machine.Up(d[2], machine.PageSticks)+index[2])*stickBytes + index[3]%stickWidth*2
}

// index gives the indices of the element at a row-major position.
func (s sticks) index(element int) (index machine.Dims) {
	for axis := 3; axis >= 0; axis-- {
		element, index[axis] = element/s.dims[axis], element%s.dims[axis]
	}
	return index
}

// at describes the memory from an element on as another tensor.
func (s sticks) at(index, dims machine.Dims) sticks {
	return sticks{s.buffer, s.start + s.position(index), dims, s.layout, s.dataType}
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

// sameBytes reports whether a tensor's sticks are also those of the same elements with other dimensions.
func sameBytes(a, b machine.Dims) bool {
	oneGroup := a[3] <= stickWidth
	wholePages := a[2]%machine.PageSticks == 0 && b[2]%machine.PageSticks == 0
	return a[3] == b[3] && (oneGroup || a[0] == b[0]) && (a[2] == b[2] || wholePages)
}

// conversion turns floats into sticks, or back. The floats' dimensions lie strides apart.
type conversion struct {
	sticks  sticks
	strides machine.Dims
	back    bool

	memory  []byte
	floats  []float32
	largest []float32 // for each task
}

func denseStrides(d machine.Dims) machine.Dims { return machine.Dims(strided.Strides(d[:])) }

// bandRows of all groups stay in the cache.
const bandRows = 64

func (c *conversion) bands() int {
	d := c.sticks.dims
	return d[0] * d[1] * machine.Up(d[2], bandRows) / bandRows
}

// run converts, and gives the largest magnitude that went into the sticks.
func (c *conversion) run(team *kernel.Team, arena []byte, floats []float32) (largest float32) {
	c.memory, c.floats = c.sticks.bytes(arena), floats
	c.largest = append(c.largest[:0], make([]float32, min(team.Parts(c.sticks.dims.Elements()*kernel.ElementWork), c.bands()))...)
	team.Run(len(c.largest), c)
	for _, x := range c.largest {
		largest = max(largest, x)
	}
	return largest
}

func (c *conversion) Do(w *kernel.Worker, task int) {
	d, strides := c.sticks.dims, c.strides
	perPlane := machine.Up(d[2], bandRows) / bandRows
	first, end := kernel.Share(c.bands(), len(c.largest), task)
	for band := first; band < end; band++ {
		index := machine.Dims{band / perPlane / d[1], band / perPlane % d[1], band % perPlane * bandRows}
		for ; index[3] < d[3]; index[3] += stickWidth {
			rows, columns := min(bandRows, d[2]-index[2]), min(stickWidth, d[3]-index[3])
			halves := kernel.Halves{Data: c.memory[c.sticks.position(index):], Stride: stickBytes}
			floats := kernel.Matrix(c.floats[index[0]*strides[0]+index[1]*strides[1]+index[2]*strides[2]+index[3]*strides[3]:], strides[2])
			if c.back {
				w.Decode(floats, halves, rows, columns)
				continue
			}
			if strides[3] != 1 {
				gathered := w.Scratch[0].Floats(rows * columns)
				axes := [2]strided.Axis{{Size: rows, From: strides[2], To: columns}, {Size: columns, From: strides[3], To: 1}}
				strided.Copy{Axes: axes[:]}.Run(tensors.Cast[byte](gathered), tensors.Cast[byte](floats.Data), 4)
				floats = kernel.Matrix(gathered, columns)
			}
			c.largest[task] = max(c.largest[task], w.Encode(halves, floats, rows, columns))
		}
	}
}
