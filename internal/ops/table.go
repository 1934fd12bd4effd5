package ops

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// tableLength is the number of values that 8 bits have.
const tableLength = 256

// Table is any function of one 8-bit quantised element. The runtime makes it of other ops, and no package holds it.
type Table struct {
	// Entries has the result's byte for each byte of the input.
	Entries [tableLength]byte
	Out     Encoding
}

func (Table) Name() string                 { return "Table" }
func (Table) isElementwise()               {}
func (Table) Follow(in []*ir.Value) Labels { return elementwise(in) }

func (op Table) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the input", anyType, anyRank}); err != nil {
		return nil, err
	}
	if !isQuantizedByte(in[0].Type) {
		return nil, fmt.Errorf("the input is %v, and must be quantised to 8 bits", in[0].Type)
	}
	return []ir.Type{op.Out.Type(in[0].Shape)}, nil
}

func (op Table) Eval(in, out []*tensor.Tensor) error {
	result := out[0].Bytes()
	for i, x := range in[0].Bytes() {
		result[i] = op.Entries[x]
	}
	return nil
}

func isQuantizedByte(t ir.Type) bool { return t.Quant != nil && t.DType.Size() == 1 }

// Tabulate gives the Table that makes the last node's result of the first one's first input. It is false unless both
// have 8 bits, and the nodes are elementwise and read only that input, each other and constants of one element.
func Tabulate(nodes []*ir.Node) (Table, bool) {
	source, result := nodes[0].Inputs[0], nodes[len(nodes)-1].Outputs[0]
	if !isQuantizedByte(source.Type) || !isQuantizedByte(result.Type) || len(source.Shape) != len(result.Shape) {
		return Table{}, false
	}
	everyByte := tensors.Zeros(source.DType, tensor.Shape{tableLength})
	for i := range tableLength {
		everyByte.Bytes()[i] = byte(i)
	}
	columns := map[*ir.Value]*tensor.Tensor{source: everyByte}
	for _, node := range nodes {
		if !tabulateNode(node, columns) {
			return Table{}, false
		}
	}
	return Table{Entries: [tableLength]byte(columns[result].Bytes()), Out: EncodingOf(result.Type)}, true
}

// tabulateNode adds the column of a node's result to those of its inputs.
func tabulateNode(node *ir.Node, columns map[*ir.Value]*tensor.Tensor) bool {
	if _, ok := FloatForm(node.Op).(Elementwise); !ok {
		return false
	}
	in := make([]*tensor.Tensor, len(node.Inputs))
	for i, v := range node.Inputs {
		in[i] = columns[v]
		if v.IsConstant() && v.Shape.Elements() == 1 {
			in[i] = expanded(tensors.Reshaped(v.Tensor(), nil), tensor.Shape{tableLength})
		}
		if in[i] == nil {
			return false
		}
	}
	column := tensors.Zeros(node.Outputs[0].DType, tensor.Shape{tableLength})
	columns[node.Outputs[0]] = column
	return Eval(node.Op, in, []*tensor.Tensor{column}) == nil
}
