package circle

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// These are the contents of a file, as decode gives them. Their bytes are the file's own.

type storedModel struct {
	description []byte
	// graphs starts with the main one.
	graphs   []storedGraph
	metadata []storedEntry
	// signatures matter only in another tool's file. Our notes have ours.
	signatures []storedSignature
}

type storedEntry struct{ name, data []byte }

// entry gives the metadata of a name, and whether the model has it.
func (m *storedModel) entry(name string) (data []byte, found bool) {
	for _, entry := range m.metadata {
		if string(entry.name) == name {
			return entry.data, true
		}
	}
	return nil, false
}

// storedGraph is a subgraph. It and its operators refer to tensors by their indices.
type storedGraph struct {
	tensors         []storedTensor
	operators       []storedOperator
	inputs, outputs []int
	channelsFirst   bool
	// variables are those that a run changes. Only the main subgraph has any.
	variables []storedVariable
}

func (g *storedGraph) hasValidIndices() bool {
	isStray := func(index int) bool { return !inRange(index, g.tensors) }
	isStrayInput := func(index int) bool { return !isLeftOut(index) && isStray(index) }
	for _, o := range g.operators {
		if slices.ContainsFunc(o.inputs, isStrayInput) || slices.ContainsFunc(o.outputs, isStray) {
			return false
		}
	}
	return !slices.ContainsFunc(g.inputs, isStray) && !slices.ContainsFunc(g.outputs, isStray)
}

func inRange[T any](index int, list []T) bool { return index >= 0 && index < len(list) }

// isLeftOut reports whether an index stands for an optional input that an operator does not have.
func isLeftOut(index int) bool { return index < 0 }

// names gives the names of tensors, as a user gives them.
func (g *storedGraph) names(indices []int) []string {
	known := map[int]string{} // a tensor that is listed often has its name in memory once
	names := make([]string, len(indices))
	for i, index := range indices {
		if known[index] == "" {
			known[index] = strings.TrimSuffix(string(g.tensors[index].name), ":0")
		}
		names[i] = known[index]
	}
	return names
}

type storedTensor struct {
	name     []byte
	typeCode int32
	shape    tensor.Shape
	buffer   uint32
	data     []byte
	// sparsity is nil once data has all the elements.
	sparsity *sparsity
	// quantization is as the file has it. hasDetails marks a scheme that is not one of scales and zero points.
	quantization *ir.Quantization
	hasDetails   bool
	isVariable   bool
	// hasRank tells a scalar from a tensor of unknown rank. Older files never set it.
	hasRank bool
}

// declared gives the type that the file states.
func (t *storedTensor) declared() (ir.Type, error) {
	dtype, known := dtypesByCode[t.typeCode]
	if t.hasDetails {
		return ir.Type{}, fault.Errorf(fault.ErrUnsupported,
			"the tensor %q is quantised in blocks or by a custom scheme; %s", t.name, compileInstead)
	}
	if !known || t.sparsity != nil {
		return ir.Type{}, fault.Errorf(fault.ErrUnsupported,
			"the tensor %q is of a type that is not supported; %s", t.name, compileInstead)
	}
	meaning, err := t.meaning(dtype)
	if err != nil {
		return ir.Type{}, err
	}
	return ir.Type{DType: dtype, Shape: t.shape, Quant: meaning}, limits.CheckTensor(dtype, t.shape)
}

// declaredForFlex gives a type whose shape is nil unless the file states a rank. It is the zero type for what is no
// tensor of ours, such as a list.
func (t *storedTensor) declaredForFlex() ir.Type {
	declared, err := t.declared()
	if err != nil {
		return ir.Type{}
	}
	// Converters write no sizes for an unknown rank, and we write OpenRank.
	if !t.hasRank && (len(t.shape) == 0 || slices.Equal(t.shape, ops.OpenRank)) {
		return declared.WithShape(nil)
	}
	return declared
}

// constants makes the values of the tensors that a file holds. Tensors that share their data share a value.
type constants map[constantKey]*ir.Value

type constantKey struct {
	buffer   uint32
	declared ir.TypeKey
}

// of gives nil for a tensor whose value the file does not hold.
func (known constants) of(t *storedTensor) (*ir.Value, error) {
	declared, err := t.declared()
	if err != nil {
		return nil, err
	}
	isEmpty := declared.Shape.Static() && declared.Shape.Elements() == 0
	if len(t.data) == 0 && !isEmpty {
		return nil, nil
	}
	key := constantKey{buffer: t.buffer, declared: declared.Key()}
	if known[key] == nil {
		data, err := decodeTensor(declared, t.data)
		if err != nil {
			return nil, err
		}
		known[key] = ir.QuantizedConstant(data, declared.Quant)
	}
	return known[key], nil
}

// decodeTensor gives the tensor that a buffer holds.
func decodeTensor(declared ir.Type, data []byte) (*tensor.Tensor, error) {
	switch {
	case !declared.Shape.Static():
		return nil, errDamaged
	case declared.DType == tensor.String:
		return decodeStrings(declared.Shape, data)
	case len(data) != declared.Bytes():
		return nil, errDamaged
	}
	return tensors.Wrap(declared.DType, declared.Shape, tensors.LittleEndian(declared.DType, data)), nil
}

// opcode says which operator one is. Only a builtin of CUSTOM has a custom name.
type opcode struct {
	builtin schema.Builtin
	custom  string
}

// isFlex reports whether the operator is an op of TensorFlow.
func (code opcode) isFlex() bool {
	return code.builtin == schema.CUSTOM && strings.HasPrefix(code.custom, flexPrefix)
}

// name gives CONV_2D, say, or the name of a custom operator.
func (code opcode) name() string {
	if code.builtin == schema.CUSTOM {
		return strconv.Quote(code.custom)
	}
	return code.builtin.Name()
}

// describe names the operator in a sentence.
func (code opcode) describe() string {
	if code.builtin == schema.CUSTOM {
		return "the custom operator " + code.name()
	}
	if !code.builtin.IsKnown() {
		return fmt.Sprintf("the operator with the code %d, which is newer than any that we know,", code.builtin)
	}
	return "the operator " + code.name()
}

type storedOperator struct {
	opcode
	inputs, outputs []int
	options         storedOptions
	customOptions   []byte
}

// storedOptions is a table of options. The zero value has none.
type storedOptions struct {
	tag schema.BuiltinOptions
	// vtable says where in the table each option is. The table runs on to the end of the file.
	vtable, table []byte
}

// slotOffset gives where a vtable has a slot: after its own size and the table's.
func slotOffset(slot int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + slot) * flatbuffers.SizeVOffsetT)
}

// position gives where the table has an option, or 0 if it is left out.
func (o storedOptions) position(slot schema.Slot) int {
	at := int(slotOffset(slot.Index))
	if at+flatbuffers.SizeVOffsetT > len(o.vtable) {
		return 0
	}
	return int(flatbuffers.GetVOffsetT(o.vtable[at:]))
}

// number reads a signed integer from the table.
func (o storedOptions) number(position, size int) (int64, error) {
	if position < 0 || position+size > len(o.table) {
		return 0, errDamaged
	}
	switch data := o.table[position:]; size {
	case flatbuffers.SizeInt64:
		return flatbuffers.GetInt64(data), nil
	case flatbuffers.SizeInt32:
		return int64(flatbuffers.GetInt32(data)), nil
	default:
		return int64(flatbuffers.GetInt8(data)), nil
	}
}

// scalar gives an option that is an integer, or the bits of one that is a float.
func (o storedOptions) scalar(slot schema.Slot) (int64, error) {
	position := o.position(slot)
	if position == 0 {
		return int64(slot.Default), nil
	}
	return o.number(position, slot.Bytes)
}

// perAxis gives an option that is a vector, with at most an integer for each axis of a tensor.
func (o storedOptions) perAxis(slot schema.Slot) ([]int, error) {
	position := o.position(slot)
	if position == 0 {
		return nil, nil
	}
	distance, err := o.number(position, flatbuffers.SizeUOffsetT)
	if err != nil {
		return nil, err
	}
	vector := position + int(distance)
	length, err := o.number(vector, lengthBytes)
	if err != nil || length < 0 {
		return nil, errDamaged
	}
	if length > limits.Rank {
		return nil, fault.Errorf(fault.ErrLimit, "it lists %d axes, past the limit of %d", length, limits.Rank)
	}
	values := make([]int, length)
	for i := range values {
		value, err := o.number(vector+lengthBytes+i*slot.Bytes, slot.Bytes)
		if err != nil {
			return nil, err
		}
		values[i] = int(value)
	}
	return values, nil
}
