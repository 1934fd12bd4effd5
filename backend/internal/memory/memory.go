// Package memory allocates the large, aligned blocks of the runtime, and plans what shares them.
package memory

import (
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
	block := make([]byte, bytes+alignment)
	address := int(uintptr(unsafe.Pointer(unsafe.SliceData(block))))
	skip := -address & (alignment - 1) // the distance to the next multiple
	block = block[skip : skip+bytes : skip+bytes]
	if alignment == huge.Page {
		huge.Advise(block)
	}
	return block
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
type Pages struct{ mmap.MMap }

// Mapped counts the bytes of all Pages, which the collector cannot see, so that tests can find a leak.
var Mapped atomic.Int64

// Map allocates Pages.
func Map(bytes int) (Pages, error) {
	region, err := mmap.MapRegion(nil, max(bytes, 1), mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return Pages{}, fault.Mark(fault.ErrLimit, err)
	}
	Mapped.Add(int64(len(region)))
	if bytes >= huge.Page {
		huge.Advise(region)
	}
	return Pages{region}, nil
}

// Address is where the memory starts.
func (p Pages) Address() uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(p.MMap)))) }

// Free releases the memory, if there is any.
func (p *Pages) Free() {
	if p.MMap != nil {
		Mapped.Add(-int64(len(p.MMap)))
		_ = p.Unmap() // it fails only for memory that is not mapped
	}
}
