package kernel

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// integerSet is the kernels of 8-bit integers for one instruction set. The portable one has no assembly.
// All sets give the same bits.
type integerSet struct {
	// lanes is the number of sums in a vector. A panel of columns has up to tileVectors of them.
	lanes, tileVectors int
	// masksEdges says that the kernels can write any number of columns.
	masksEdges bool
	// signedQuads says that the dot product of bytes takes signed inputs.
	signedQuads bool
	tiles       [tileKinds]tileKernels
	// maps has a kernel for unsigned bytes, and one for signed ones.
	maps [intMapKinds][2]func(*intMapArgs)
}

var portableIntegers = integerSet{lanes: 4, tileVectors: 4}

// withQuads gives a set with a dot product of bytes.
func (s integerSet) withQuads(quads tileKernels, signed bool) *integerSet {
	s.tiles[intQuads] = quads
	s.signedQuads = signed
	return &s
}

// withIntegers gives a set under another name, with other kernels for integers.
func (s Set) withIntegers(name string, integers *integerSet) *Set {
	s.name = name
	s.integers = integers
	return &s
}

// integerSpace is the part of a Worker that integers use.
type integerSpace struct {
	intTileArgs intTileArgs
	intMapArgs  intMapArgs
	// staged holds the input of a block of pixels, and origins where the window of each begins in that.
	staged  memory.Buffer
	origins []int
	// box is the staged input of the block that holds names.
	box   []byte
	holds stagedBlock
	// sourced is what a Source has made, unsunk what a Sink is to take, and ragged a panel that ends within a vector.
	sourced, unsunk, ragged memory.Buffer
	// made holds what the layers before one have computed for a block.
	made [MostLayersBefore]memory.Buffer
}

// Bytes is a matrix. Its elements are single bytes, unless the routine that takes it says otherwise.
type Bytes struct {
	Data []byte
	// Stride is the distance between rows, in bytes. With 0, every row is the same.
	Stride int
}

// From gives the part of a matrix from a row, and from a byte within the rows, on.
func (b Bytes) From(row, offset int) Bytes { return Bytes{b.Data[row*b.Stride+offset:], b.Stride} }

// ScratchBytes gives a dense matrix with any contents.
func ScratchBytes(space *memory.Buffer, rows, columns int) Bytes {
	return Bytes{tensors.Cast[byte](space.Floats(ceilDiv(rows*columns, floatBytes))), columns}
}

// Coding says what stored bytes stand for.
type Coding struct {
	Signed    bool
	ZeroPoint int
}

// byteSign tells the signed form of a byte from the unsigned one, which is greater by as much.
const byteSign = 0x80

func valueOf(stored byte, signed bool) int32 {
	if signed {
		return int32(int8(stored))
	}
	return int32(stored)
}

// Storing says how a number of steps becomes a stored value: its zero point is added, and the bounds apply.
type Storing struct{ ZeroPoint, Low, High int }

// clampArgs is a Storing for assembly. Its bounds are in steps from the zero point.
type clampArgs struct {
	low, high, zeroPoint int32
	floor, ceiling       float32
	// Adding rounder to a small float rounds it to an integer.
	rounder float32
	// lowHalves repeats low, and lowBytes the lowest stored value.
	lowHalves, lowBytes uint32
}

const eachHalf, eachByte = 0x00010001, 0x01010101

func (s Storing) args() clampArgs {
	low, high := s.Low-s.ZeroPoint, s.High-s.ZeroPoint
	return clampArgs{
		low:       int32(low),
		high:      int32(high),
		zeroPoint: int32(s.ZeroPoint),
		floor:     float32(low),
		ceiling:   float32(high),
		rounder:   0x1.8p23,
		lowHalves: uint32(uint16(low)) * eachHalf,
		lowBytes:  uint32(byte(s.Low)) * eachByte,
	}
}

// flip makes the stored values signed if they were unsigned, and the reverse.
func (c *clampArgs) flip() {
	c.zeroPoint += byteSign
	c.lowBytes ^= byteSign * eachByte
}

func (c *clampArgs) store(steps int32) byte {
	return byte(min(max(steps, c.low), c.high) + c.zeroPoint)
}

// round takes ties to even, and NaN to the lower bound.
func (c *clampArgs) round(steps float32) byte {
	if !(steps > c.floor) {
		return c.store(c.low)
	}
	return c.store(int32(math.RoundToEven(float64(min(steps, c.ceiling)))))
}

// firstBits gives a mask of up to 64 elements.
func firstBits(count int) uint64 { return 1<<count - 1 }
