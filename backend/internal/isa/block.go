package isa

import (
	"encoding/binary"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Block is the parameter block. All of it is big-endian.
type Block [4096]byte

// HeadBytes is the part of a block that the program fills. The rest belongs to the machine.
const HeadBytes = 512

const (
	continuationAt = 7
	saveAreaAt     = 56
	outputsAt      = 64
	inputsAt       = 192
	descriptorSize = 32
	parametersAt   = 384
)

// The places of the fields of a descriptor.
const (
	layoutAt  = 0
	typeAt    = 1
	dimsAt    = 8
	addressAt = 24
)

// Layout is how a tensor's sticks are ordered.
type Layout uint8

// The layouts. Weights, which is for int8, and Generic, which is dense, are z17's.
const (
	Feature Layout = 0
	Kernel  Layout = 1
	Weights Layout = 2
	Generic Layout = 31
)

// DataType is the type of a tensor's elements. z16 has only DLFloat16.
type DataType uint8

// The data types.
const (
	DLFloat16 DataType = 0
	Float32   DataType = 6
	Int8      DataType = 8
	Int32     DataType = 10
)

// Descriptor describes one tensor.
type Descriptor struct {
	Layout  Layout
	Type    DataType
	Dims    machine.Dims
	Address uint64
}

// ParameterCount is how many parameters the int8 products have.
const ParameterCount = 10

// Operands is what a block says.
type Operands struct {
	Version  uint16
	SaveArea uint64
	In       [3]Descriptor
	Out      [2]Descriptor
	// Parameters are P1 to P10, which is as many as any function here has.
	Parameters [ParameterCount]uint32
}

// NeedsSaveArea reports whether a function with these operands uses one.
func (o *Operands) NeedsSaveArea(f Function) bool {
	return f.Signature().NeedsSaveArea || f == Transform && o.Operation() == Unstickify
}

// Operation is what a product, Reduce or Transform is asked to do: the low byte of the first parameter.
func (o *Operands) Operation() uint32 { return o.Parameters[0] & 0xFF }

func (o *Operands) eachDescriptor(b *Block, visit func(d *Descriptor, field []byte)) {
	for i := range o.In {
		visit(&o.In[i], b[inputsAt+i*descriptorSize:])
	}
	for i := range o.Out {
		visit(&o.Out[i], b[outputsAt+i*descriptorSize:])
	}
}

// Fill writes the whole head of a block, since the machine may have changed it.
func (b *Block) Fill(o *Operands) {
	clear(b[:HeadBytes])
	binary.BigEndian.PutUint16(b[:], o.Version)
	binary.BigEndian.PutUint64(b[saveAreaAt:], o.SaveArea)
	o.eachDescriptor(b, func(d *Descriptor, field []byte) {
		field[layoutAt] = byte(d.Layout)
		field[typeAt] = byte(d.Type)
		for axis, size := range d.Dims {
			binary.BigEndian.PutUint32(field[dimsAt+4*axis:], uint32(size))
		}
		binary.BigEndian.PutUint64(field[addressAt:], d.Address)
	})
	for i, parameter := range o.Parameters {
		binary.BigEndian.PutUint32(b[parametersAt+4*i:], parameter)
	}
}

// Operands reads a block.
func (b *Block) Operands() (o Operands) {
	o.Version = binary.BigEndian.Uint16(b[:])
	o.SaveArea = binary.BigEndian.Uint64(b[saveAreaAt:])
	o.eachDescriptor(b, func(d *Descriptor, field []byte) {
		d.Layout = Layout(field[layoutAt])
		d.Type = DataType(field[typeAt])
		d.Address = binary.BigEndian.Uint64(field[addressAt:])
		for axis := range d.Dims {
			d.Dims[axis] = int(binary.BigEndian.Uint32(field[dimsAt+4*axis:]))
		}
	})
	for i := range o.Parameters {
		o.Parameters[i] = binary.BigEndian.Uint32(b[parametersAt+4*i:])
	}
	return o
}

// Continues reports whether the machine has marked the block as partly done.
func (b *Block) Continues() bool { return b[continuationAt]&1 != 0 }

// SetContinues is for the machine.
func (b *Block) SetContinues(continues bool) {
	b[continuationAt] &^= 1
	if continues {
		b[continuationAt] |= 1
	}
}
