package circle

import (
	"runtime"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
)

// Reading has two steps. This file is the first: it turns the FlatBuffers tables into plain structs, and checks every
// offset and index on the way. The second step builds a graph of those structs, and follows no offset.

// HeadBytes is how much of a file IsModel needs.
const HeadBytes = 8

// IsModel reports whether a file starts as one of circle or TensorFlow Lite does.
func IsModel(data []byte) bool { return hasIdentifier(data, schema.ModelIdentifier) || isLite(data) }

func isLite(data []byte) bool { return hasIdentifier(data, "TFL3") }

func hasIdentifier(data []byte, identifier string) bool {
	return len(data) >= HeadBytes && flatbuffers.BufferHasIdentifier(data, identifier)
}

// Tables can share their vectors, so a small file could ask for endless work. Decoding therefore has a budget, which
// grows with the file. Each element of a vector costs 1.
const (
	budgetPerByte = 4
	leastBudget   = 1 << 16
	costOfTable   = 16
)

// decoder decodes one file. After a failure it decodes no more vectors, and err keeps the reason.
type decoder struct {
	data    []byte
	budget  int
	err     error
	buffers [][]byte
	opcodes []opcode
	// operators counts those of all subgraphs.
	operators int
}

// decode gives the contents of a file. They share data's memory.
func decode(data []byte) (model *storedModel, err error) {
	if !IsModel(data) {
		return nil, errNoModel
	}
	// FlatBuffers' accessors do not check offsets, so Go's own check of bounds is what finds a bad one.
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case runtime.Error:
			model, err = nil, errDamaged
		default:
			panic(caught)
		}
	}()
	d := &decoder{data: slices.Clip(data), budget: leastBudget + budgetPerByte*len(data)}
	model = d.model(schema.GetRootAsModel(d.data, 0))
	if d.err != nil {
		return nil, d.err
	}
	return model, nil
}

// require notes that the file is damaged, unless a condition holds.
func (d *decoder) require(holds bool) {
	if !holds && d.err == nil {
		d.err = errDamaged
	}
}

// afford pays for the elements of a vector, and gives how many of them to decode.
func (d *decoder) afford(count, cost int) int {
	d.budget -= count * cost
	d.require(count >= 0 && d.budget >= 0)
	if d.err != nil {
		return 0
	}
	return count
}

// paidFor gives bytes that are copied or parsed later.
func (d *decoder) paidFor(data []byte) []byte { return data[:d.afford(len(data), 1)] }

// decodeTables decodes each table of a vector. at is the vector's generated accessor.
func decodeTables[Table, Plain any](d *decoder, count int, at func(*Table, int) bool, each func(*Table) Plain) []Plain {
	list := make([]Plain, d.afford(count, costOfTable))
	var table Table
	for i := range list {
		at(&table, i)
		list[i] = each(&table)
	}
	return list
}

func (d *decoder) ints(count int, at func(int) int32) []int {
	values := make([]int, d.afford(count, 1))
	for i := range values {
		values[i] = int(at(i))
	}
	return values
}

func (d *decoder) model(table *schema.Model) *storedModel {
	d.buffers = decodeTables(d, table.BuffersLength(), table.Buffers, d.buffer)
	d.opcodes = decodeTables(d, table.OperatorCodesLength(), table.OperatorCodes, d.opcode)
	return &storedModel{
		description: table.Description(),
		graphs:      decodeTables(d, table.SubgraphsLength(), table.Subgraphs, d.graph),
		metadata:    decodeTables(d, table.MetadataLength(), table.Metadata, d.entry),
		signatures:  decodeTables(d, table.SignatureDefsLength(), table.SignatureDefs, d.signature),
	}
}

func (d *decoder) buffer(table *schema.Buffer) []byte {
	// A large model keeps its data behind the tables. The converter marks an offset that it never filled in.
	const unfilledOffset = 1
	if table.Offset() > unfilledOffset {
		return d.data[table.Offset():][:table.Size()]
	}
	return table.DataBytes()
}

// contents gives the data of a buffer. Buffer 0 is always empty, and a file may leave it out.
func (d *decoder) contents(buffer uint32) []byte {
	if buffer == 0 {
		return nil
	}
	return d.buffers[buffer]
}

func (d *decoder) entry(table *schema.Metadata) storedEntry {
	return storedEntry{name: table.Name(), data: d.contents(table.Buffer())}
}

func (d *decoder) opcode(table *schema.OperatorCode) opcode {
	const absent = 0
	code := schema.Builtin(table.DeprecatedBuiltinCode())
	if code == schema.PLACEHOLDER_FOR_GREATER_OP_CODES || code == absent {
		code = schema.Builtin(table.BuiltinCode())
	}
	return opcode{builtin: code, custom: string(d.paidFor(table.CustomCode()))}
}

func (d *decoder) graph(table *schema.SubGraph) storedGraph {
	d.operators += d.afford(table.OperatorsLength(), 1)
	if d.operators > limits.PackageOperators && d.err == nil {
		d.err = tooManyOperators(limits.PackageOperators)
	}
	g := storedGraph{
		tensors:       decodeTables(d, table.TensorsLength(), table.Tensors, d.tensor),
		operators:     decodeTables(d, table.OperatorsLength(), table.Operators, d.operator),
		inputs:        d.ints(table.InputsLength(), table.Inputs),
		outputs:       d.ints(table.OutputsLength(), table.Outputs),
		channelsFirst: table.DeprecatedDataFormat() != 0,
	}
	d.require(g.hasValidIndices())
	return g
}

func (d *decoder) tensor(table *schema.Tensor) storedTensor {
	quantization := table.Quantization(nil)
	t := storedTensor{
		name:         d.paidFor(table.Name()),
		typeCode:     int32(table.Type()),
		buffer:       table.Buffer(),
		data:         d.contents(table.Buffer()),
		quantization: d.quantization(quantization),
		hasDetails:   quantization != nil && quantization.DetailsType() != 0,
		sparsity:     d.sparsity(table.Sparsity(nil)),
		isVariable:   table.IsVariable(),
		hasRank:      table.HasRank(),
	}
	if table.ShapeSignatureLength() > 0 {
		t.shape = d.ints(table.ShapeSignatureLength(), table.ShapeSignature)
	} else {
		t.shape = d.ints(table.ShapeLength(), table.Shape)
	}
	d.widenNibbles(&t)
	return t
}

func (d *decoder) operator(table *schema.Operator) storedOperator {
	return storedOperator{
		opcode:        d.opcodes[table.OpcodeIndex()],
		inputs:        d.ints(table.InputsLength(), table.Inputs),
		outputs:       d.ints(table.OutputsLength(), table.Outputs),
		options:       d.options(table),
		customOptions: d.paidFor(table.CustomOptionsBytes()),
	}
}

// options finds an operator's table of options. Only its row knows the fields, so they stay as bytes.
func (d *decoder) options(operator *schema.Operator) storedOptions {
	var table flatbuffers.Table
	if !operator.BuiltinOptions(&table) {
		return storedOptions{}
	}
	vtable := offset(flatbuffers.SOffsetT(table.Pos) - table.GetSOffsetT(table.Pos))
	vtableBytes := table.GetVOffsetT(vtable)
	return storedOptions{
		tag:    operator.BuiltinOptionsType(),
		vtable: d.data[vtable:][:vtableBytes],
		table:  d.data[table.Pos:],
	}
}
