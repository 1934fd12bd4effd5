package circle

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A file is the tables, and then each buffer's data as a FlatBuffers vector. The library builds the tables;
// the data is streamed behind them, since a builder that held it would need several times its size.

const (
	dataAlignment = 16
	lengthBytes   = 4
)

type offset = flatbuffers.UOffsetT

// dataStart gives where the data of a vector goes that may begin at a position.
func dataStart(position int64) int64 {
	return (position + lengthBytes + dataAlignment - 1) / dataAlignment * dataAlignment
}

func intVector[T int | int32](b *flatbuffers.Builder, values []T) offset {
	b.StartVector(flatbuffers.SizeInt32, len(values), flatbuffers.SizeInt32)
	for _, value := range slices.Backward(values) {
		b.PrependInt32(int32(value))
	}
	return b.EndVector(len(values))
}

func tableVector[T any](b *flatbuffers.Builder, items []T, table func(int, T) offset) offset {
	tables := make([]offset, len(items))
	for i, item := range items {
		tables[i] = table(i, item)
	}
	return b.CreateVectorOfTables(tables)
}

type metadataEntry struct {
	name   string
	buffer int
}

// addMetadata gives our entries their buffers.
func (m *Model) addMetadata() ([]metadataEntry, error) {
	var entries []metadataEntry
	add := func(name string, data []byte) {
		m.buffers = append(m.buffers, ir.Constant(tensors.Wrap(tensor.Uint8, tensor.Shape{len(data)}, data)))
		entries = append(entries, metadataEntry{name: name, buffer: len(m.buffers)})
	}
	text, err := encodeJSON(m.notes)
	if err != nil {
		return nil, fault.Mark(fault.ErrInternal, err)
	}
	add(notesName, text)
	if m.checks != nil {
		file, err := m.checks.bytes()
		if err != nil {
			return nil, err
		}
		add(checksName, file)
	}
	if m.notes.Provenance != nil {
		placeholder, err := encodeJSON(m.notes.Provenance)
		if err != nil {
			return nil, fault.Mark(fault.ErrInternal, err)
		}
		m.provenance = &lateProvenance{buffer: len(m.buffers), size: len(placeholder)}
		add(provenanceName, placeholder)
	}
	if !m.isChecks { // the seal of the model around it covers that one
		add(sealName, blankSeal())
	}
	return entries, nil
}

// encode builds the tables, and works out where each buffer's data will be.
func (m *Model) encode() error {
	const (
		initialBytes = 64 << 10
		dataSlot     = 0
		// placeholder differs from the default of 0, so that the table has room for a link.
		placeholder = 1
	)
	entries, err := m.addMetadata()
	if err != nil {
		return err
	}

	b := flatbuffers.NewBuilder(initialBytes)
	var links []offset
	buffers := tableVector(b, append([]*ir.Value{nil}, m.buffers...), func(_ int, data *ir.Value) offset {
		schema.BufferStart(b)
		if data != nil {
			b.PrependUint32Slot(dataSlot, placeholder, 0)
			links = append(links, b.Offset())
		}
		return schema.BufferEnd(b)
	})
	shared := newTableWriter(b)
	subgraphs := tableVector(b, m.subgraphs, func(_ int, s *subgraph) offset { return s.table(shared) })
	opcodes := tableVector(b, m.opcodes, func(_ int, code opcode) offset { return code.table(b) })
	metadata := tableVector(b, entries, func(_ int, entry metadataEntry) offset {
		name := b.CreateString(entry.name)
		schema.MetadataStart(b)
		schema.MetadataAddName(b, name)
		schema.MetadataAddBuffer(b, uint32(entry.buffer))
		return schema.MetadataEnd(b)
	})
	signatures := m.signatureDefs(b)
	description := b.CreateString(mark)
	schema.ModelStart(b)
	schema.ModelAddOperatorCodes(b, opcodes)
	schema.ModelAddSubgraphs(b, subgraphs)
	schema.ModelAddDescription(b, description)
	schema.ModelAddBuffers(b, buffers)
	schema.ModelAddMetadata(b, metadata)
	schema.ModelAddSignatureDefs(b, signatures)
	schema.FinishModelBuffer(b, schema.ModelEnd(b))

	m.tables = b.FinishedBytes()
	return m.linkBuffers(links)
}

// linkBuffers points each buffer's table at its data behind the tables. links count from the end of the tables.
func (m *Model) linkBuffers(links []offset) error {
	const mebibyte = 1 << 20
	m.size = int64(len(m.tables))
	for i, data := range m.buffers {
		link := len(m.tables) - int(links[i])
		start := dataStart(m.size)
		flatbuffers.WriteUOffsetT(m.tables[link:], offset(start-lengthBytes-int64(link)))
		m.size = start + int64(fileSize(data))
	}
	if m.size > limits.PackageBytes {
		return fault.Errorf(fault.ErrLimit,
			"the package would have %d MiB, past the limit of 2 GiB that circle's readers have", m.size/mebibyte)
	}
	return nil
}

func (code opcode) table(b *flatbuffers.Builder) offset {
	var custom offset
	if code.custom != "" {
		custom = b.CreateString(code.custom)
	}
	schema.OperatorCodeStart(b)
	schema.OperatorCodeAddDeprecatedBuiltinCode(b, int8(min(code.builtin, schema.PLACEHOLDER_FOR_GREATER_OP_CODES)))
	schema.OperatorCodeAddCustomCode(b, custom)
	schema.OperatorCodeAddVersion(b, max(leastVersions[code.builtin], 1))
	schema.OperatorCodeAddBuiltinCode(b, int32(code.builtin))
	return schema.OperatorCodeEnd(b)
}

// leastVersions has the operators of which TensorFlow Lite knows no version 1.
var leastVersions = map[schema.Builtin]int32{schema.BROADCAST_TO: 2}

func (s *subgraph) table(shared *tableWriter) offset {
	b := shared.Builder
	tensors := tableVector(b, s.tensors, func(i int, v *ir.Value) offset {
		name := b.CreateString(s.names[i])
		shape := shared.shape(ops.Nominal(v.Shape))
		quantization := shared.quantization(v.Type)
		var signature offset
		if !v.Shape.Static() && !s.unsigned[int32(i)] {
			signature = shared.shape(v.Shape)
		}
		schema.TensorStart(b)
		schema.TensorAddShape(b, shape)
		schema.TensorAddType(b, int8(typeCodes[v.DType]))
		schema.TensorAddBuffer(b, uint32(s.stored[v]))
		schema.TensorAddName(b, name)
		schema.TensorAddQuantization(b, quantization)
		schema.TensorAddShapeSignature(b, signature)
		schema.TensorAddHasRank(b, !ops.IsUnranked(v))
		return schema.TensorEnd(b)
	})
	operators := tableVector(b, s.operators, func(_ int, o operator) offset { return o.table(shared) })
	inputs, outputs := intVector(b, s.inputs), intVector(b, s.outputs)
	schema.SubGraphStart(b)
	schema.SubGraphAddTensors(b, tensors)
	schema.SubGraphAddInputs(b, inputs)
	schema.SubGraphAddOutputs(b, outputs)
	schema.SubGraphAddOperators(b, operators)
	return schema.SubGraphEnd(b)
}

func (o operator) table(shared *tableWriter) offset {
	b := shared.Builder
	options := shared.optionsOf(o)
	var custom offset
	if o.custom != nil {
		custom = b.CreateByteVector(o.custom)
	}
	inputs, outputs := intVector(b, o.inputs), intVector(b, o.outputs)
	schema.OperatorStart(b)
	schema.OperatorAddOpcodeIndex(b, uint32(o.opcode))
	schema.OperatorAddInputs(b, inputs)
	schema.OperatorAddOutputs(b, outputs)
	schema.OperatorAddBuiltinOptionsType(b, o.optionsTag)
	schema.OperatorAddBuiltinOptions(b, options)
	schema.OperatorAddCustomOptions(b, custom)
	return schema.OperatorEnd(b)
}
