package files

import (
	"bytes"
	"fmt"

	"github.com/edsrzf/mmap-go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/huge"
)

// Contents is a private copy of a file's bytes, which is valid until Close.
//
// The file itself is never mapped. A mapping would change when somebody wrote over the file, and would kill the
// process when they truncated it.
type Contents struct {
	Data []byte
	// pages is the memory of a large file. It lies outside Go's heap, where it would double what the collector lets
	// pile up, and where a lack of memory would be a crash.
	pages mmap.MMap
	// checksum is valid if isSummed is set.
	checksum uint32
	isSummed bool
	// digest, unless it is nil, may still be reading the bytes.
	digest *Digest
}

// Same reports whether two hold equal bytes.
func (c *Contents) Same(other *Contents) bool { return bytes.Equal(c.Data, other.Data) }

// Close releases the bytes.
func (c *Contents) Close() error {
	if c.pages == nil {
		return nil
	}
	if c.digest != nil {
		<-c.digest.done
	}
	c.Data = nil
	return c.pages.Unmap()
}

// allocator gives memory for a file of a size.
type allocator func(size int64) (*Contents, error)

func onHeap(size int64) (*Contents, error) { return &Contents{Data: make([]byte, size)}, nil }

func offHeapIfLarge(size int64) (*Contents, error) {
	if size < huge.Page {
		return onHeap(size)
	}
	pages, err := mmap.MapRegion(nil, int(size), mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, fmt.Errorf("its %d MiB do not fit in memory: %w", size>>20, err)
	}
	huge.Advise(pages)
	return &Contents{Data: pages, pages: pages}, nil
}
