package isa

import (
	"encoding/binary"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Capabilities is the answer to the function Query. In its bit vectors, bit 0 is the most significant.
type Capabilities [256]byte

const (
	versionsAt    = 32
	typesAt       = 48
	layoutsAt     = 52
	maxSizeAt     = 60
	maxBytesAt    = 64
	conversionsAt = 72
	maxSizesAt    = 88
)

func (c *Capabilities) bit(at, bytes, n int) bool { return n < 8*bytes && c[at+n/8]&(0x80>>(n%8)) != 0 }

// Has reports whether a function is installed.
func (c *Capabilities) Has(f Function) bool { return c.bit(0, 32, int(f)) }

// HasVersion reports whether the machine takes a version of the block.
func (c *Capabilities) HasVersion(version uint16) bool { return c.bit(versionsAt, 16, int(version)) }

// HasType reports whether the machine takes a data type.
func (c *Capabilities) HasType(t DataType) bool { return c.bit(typesAt, 2, int(t)) }

// HasLayout reports whether the machine takes a layout.
func (c *Capabilities) HasLayout(l Layout) bool { return c.bit(layoutsAt, 4, int(l)) }

// MaxBytes is the size of the largest tensor, with its padding.
func (c *Capabilities) MaxBytes() uint64 { return binary.BigEndian.Uint64(c[maxBytesAt:]) }

// MaxSize is the largest size of each dimension.
func (c *Capabilities) MaxSize() (sizes machine.Dims) {
	for axis := range sizes {
		if sizes[axis] = int(binary.BigEndian.Uint32(c[maxSizesAt+4*axis:])); sizes[axis] == 0 {
			sizes[axis] = int(binary.BigEndian.Uint32(c[maxSizeAt:]))
		}
	}
	return sizes
}

// Of gives what a machine answers, but for z17's int8, which nothing here implements.
func Of(target machine.Target) (c Capabilities) {
	for f, signature := range signatures {
		if signature.Name != "" && int(Function(f).Version()) <= target.Version {
			c[f/8] |= 0x80 >> (f % 8)
		}
	}
	c[versionsAt], c[typesAt], c[layoutsAt], c[conversionsAt] = 0x80, 0x80, 0xC0, 0x60
	binary.BigEndian.PutUint32(c[maxSizeAt:], uint32(target.MaxSize[0]))
	if target.Version > 0 {
		c[versionsAt], c[typesAt], c[typesAt+1], c[layoutsAt+3] = 0xC0, 0x82, 0x20, 0x01
		for axis, size := range target.MaxSize {
			binary.BigEndian.PutUint32(c[maxSizesAt+4*axis:], uint32(size))
		}
	}
	binary.BigEndian.PutUint64(c[maxBytesAt:], 1<<32)
	return c
}
