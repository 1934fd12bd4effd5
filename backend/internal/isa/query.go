package isa

import (
	"encoding/binary"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Capabilities is the answer to the function Query. In its bit vectors, bit 0 is the most significant.
type Capabilities [256]byte

// The places of the fields, each of which ends where the next begins, or earlier.
const (
	functionsAt   = 0
	versionsAt    = 32
	typesAt       = 48
	layoutsAt     = 52
	maxSizeAt     = 60
	maxBytesAt    = 64
	conversionsAt = 72
	maxSizesAt    = 88
)

// bit reads bit n of the vector that has some bytes from a place on.
func (c *Capabilities) bit(at, bytes, n int) bool {
	return n < 8*bytes && c[at+n/8]&(0x80>>(n%8)) != 0
}

func (c *Capabilities) setBits(at int, bits ...int) {
	for _, n := range bits {
		c[at+n/8] |= 0x80 >> (n % 8)
	}
}

// Has reports whether a function is installed.
func (c *Capabilities) Has(f Function) bool { return c.bit(functionsAt, 32, int(f)) }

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
		sizes[axis] = int(binary.BigEndian.Uint32(c[maxSizesAt+4*axis:]))
		if sizes[axis] == 0 { // z16 has one limit for all
			sizes[axis] = int(binary.BigEndian.Uint32(c[maxSizeAt:]))
		}
	}
	return sizes
}

// Of gives what a machine answers.
func Of(target machine.Target) (c Capabilities) {
	// These are the formats that the machine's vector instructions convert to DLFLOAT16.
	const fromFloat16, fromFloat32 = 1, 2
	const maxBytes = 1 << 32
	for f, signature := range signatures {
		if signature.Name != "" && int(Function(f).Version()) <= target.Version {
			c.setBits(functionsAt, f)
		}
	}
	c.setBits(versionsAt, 0)
	c.setBits(typesAt, int(DLFloat16))
	c.setBits(layoutsAt, int(Feature), int(Kernel))
	c.setBits(conversionsAt, fromFloat16, fromFloat32)
	binary.BigEndian.PutUint32(c[maxSizeAt:], uint32(target.MaxSize[0]))
	binary.BigEndian.PutUint64(c[maxBytesAt:], maxBytes)
	if target.Version > 0 {
		c.setBits(versionsAt, 1)
		c.setBits(typesAt, int(Float32), int(Int8), int(Int32))
		c.setBits(layoutsAt, int(Weights), int(Generic))
		for axis, size := range target.MaxSize {
			binary.BigEndian.PutUint32(c[maxSizesAt+4*axis:], uint32(size))
		}
	}
	return c
}
