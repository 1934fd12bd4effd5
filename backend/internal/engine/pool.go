package engine

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// buffer is memory from the pool. Several slots may hold it, and none of them writes to it then.
type buffer struct {
	data    []byte
	holders int
	// age orders the buffers of a size. The oldest spare one is used first, so that each run uses them as the last did.
	age int
	// strings is set while the data are the spans of strings.
	strings heldText
}

// heapPool keeps the memory of dynamic slots. Its sizes are powers of two, so a list that grows seldom has to move.
type heapPool struct {
	// spare has the buffers of each size that nothing holds, with the oldest last.
	spare [bits.UintSize][]*buffer
	made  int
}

func sizeClass(bytes int) int { return bits.Len(uint(max(bytes, memory.Line) - 1)) }

// release makes slots let go of their memory. It passes over those that have none from the pool.
func (h *heapPool) release(slots ...*slot) {
	for _, s := range slots {
		if s == nil || s.held == nil {
			continue
		}
		s.held.holders--
		if s.held.holders == 0 {
			s.held.strings.drop()
			h.keep(s.held)
		}
		s.held = nil
	}
}

func (h *heapPool) keep(b *buffer) {
	spare := &h.spare[sizeClass(len(b.data))]
	at, _ := slices.BinarySearchFunc(*spare, b, func(a, b *buffer) int { return b.age - a.age })
	*spare = slices.Insert(*spare, at, b)
}

// resize gives a slot memory for a type, which no other slot holds. Strings start empty.
func (h *heapPool) resize(s *slot, t ir.Type, budget *device.Budget) error {
	if s.isSoleHolder() && ir.TypeOf(s.Tensor).Covers(t.Plain()) {
		if t.DType == tensor.String {
			s.emptyStrings()
		}
		return nil
	}
	if err := limits.CheckTensor(t.DType, t.Shape); err != nil {
		return err
	}
	h.release(s)
	class := sizeClass(t.Bytes())
	if len(h.spare[class]) == 0 {
		if err := budget.Take(1 << class); err != nil {
			return err
		}
		h.made++
		h.keep(&buffer{data: memory.Aligned(1 << class), age: h.made})
	}
	last := len(h.spare[class]) - 1
	spare := h.spare[class][last]
	h.spare[class] = h.spare[class][:last]
	if t.DType == tensor.String {
		clear(spare.data[:t.Bytes()])
	}
	h.hold(s, spare, t)
	return nil
}

// hold makes a slot a tensor at the start of a buffer.
func (h *heapPool) hold(s *slot, b *buffer, t ir.Type) {
	b.holders++
	h.release(s)
	s.held = b
	if t.DType == tensor.String {
		s.showStrings(t.Shape)
		return
	}
	s.show(t, b.data[:t.Bytes()])
}

// show makes a slot's tensor a view of some data. A warm run finds the view among the earlier ones.
func (s *slot) show(t ir.Type, data []byte) {
	view := s.views.find(func(view *tensor.Tensor) bool {
		return unsafe.SliceData(view.Bytes()) == unsafe.SliceData(data) && ir.TypeOf(view).Covers(t.Plain())
	})
	if view == nil {
		view = tensors.Wrap(t.DType, t.Shape, data)
		s.views.add(view)
	}
	*s.Tensor = *view
}

func (s *slot) isSoleHolder() bool { return s.held != nil && s.held.holders == 1 }
