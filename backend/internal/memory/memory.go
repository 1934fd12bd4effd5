// Package memory allocates the large, aligned blocks of the runtime, and plans what shares them.
package memory

import (
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/huge"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// Aligned gives zeroed memory from the Go heap that starts at a cache line. A large block is backed by huge pages.
func Aligned(bytes int) []byte {
	alignment := Line
	if bytes >= huge.Page {
		alignment = huge.Page
	}
	block := alignedPart(make([]byte, bytes+alignment), bytes, alignment)
	if alignment == huge.Page {
		huge.Advise(block)
	}
	return block
}

// alignedPart gives the first bytes of a block that start at a multiple of alignment.
func alignedPart(block []byte, bytes, alignment int) []byte {
	address := int(uintptr(unsafe.Pointer(unsafe.SliceData(block))))
	skip := -address & (alignment - 1) // the distance to the next multiple
	return block[skip : skip+bytes : skip+bytes]
}

// Floats is Aligned for float32.
func Floats(count int) []float32 { return tensors.Cast[float32](Aligned(4 * count)) }

// Buffer is scratch space that grows to the largest size asked of it.
type Buffer struct{ floats []float32 }

// Floats gives count elements with any contents.
func (b *Buffer) Floats(count int) []float32 {
	if count > len(b.floats) {
		b.floats = Floats(count + count/4)
	}
	return b.floats[:count]
}

// Pages is zeroed, page-aligned memory outside the Go heap, whose addresses may be given to the accelerator.
type Pages struct {
	mmap.MMap
	// mapping is what the system gave, with the room that aligning took.
	mapping mmap.MMap
}

// Mapped counts the bytes of all Pages, which the collector cannot see, so that tests can find a leak.
var Mapped atomic.Int64

// Map allocates Pages. Large ones start at a huge page, and have room to end at one, so that all of them can be huge.
func Map(bytes int) (Pages, error) {
	bytes = max(bytes, 1)
	isLarge := bytes >= huge.Page
	room := bytes
	if isLarge {
		room += 2 * huge.Page
	}
	mapping, err := mmap.MapRegion(nil, room, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return Pages{}, fault.Mark(fault.ErrLimit, err)
	}
	Mapped.Add(int64(bytes))
	if !isLarge {
		return Pages{mapping, mapping}, nil
	}
	huge.Advise(mapping)
	return Pages{alignedPart(mapping, bytes, huge.Page), mapping}, nil
}

// Warm has the system back a new arena with memory, so that the first run takes no page faults.
// That is for IBM Z, where a fault would stop the accelerator. Elsewhere the threads of a run share the faults.
func Warm(arena []byte) {
	if runtime.GOARCH == "s390x" {
		touch(arena)
	}
}

// touch writes to each page of zeroed memory.
func touch(zeros []byte) {
	for i := 0; i < len(zeros); i += os.Getpagesize() {
		zeros[i] = 0
	}
}

// Address is where the memory starts.
func (p Pages) Address() uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(p.MMap)))) }

// Free releases the memory, if there is any.
func (p *Pages) Free() {
	if p.MMap != nil {
		Mapped.Add(-int64(len(p.MMap)))
		_ = p.mapping.Unmap() // it fails only for memory that is not mapped
		p.MMap = nil
	}
}
