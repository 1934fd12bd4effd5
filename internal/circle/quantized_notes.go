package circle

import (
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Two kinds of composite are about quantisation. Their scales are those of their tensors.
const (
	// quantizedComposite is an op in integers. Its fields are a quantizedFields.
	quantizedComposite = "Quantized"
	// weightsComposite gives the real numbers of a quantised constant. It is no op of the graph.
	weightsComposite = "Weights"
)

// quantizedFields names the op of floats that is computed in integers.
type quantizedFields struct {
	Op     string         `json:"Op"`
	Fields jsontext.Value `json:"Fields"`
	Act    ops.Activation `json:"Act,omitempty"`
}

// compositeFields gives what a note stores of an op.
func compositeFields(op ir.Op) jsontext.Value {
	var stored any = op
	if quantized, ok := op.(ops.Quantized); ok {
		name := reflect.TypeOf(quantized.Op).Name()
		stored = quantizedFields{Op: name, Fields: compositeFields(quantized.Op), Act: quantized.Act}
	}
	fields, err := encodeJSON(stored)
	build.Check(err)
	return fields
}

// readQuantized gives the op of a node whose values are known.
func readQuantized(node *ir.Node, text jsontext.Value) ir.Op {
	var fields quantizedFields
	build.Check(decodeStrictly(text, &fields))
	requireIntact(len(node.Outputs) == 1)
	op := decodeComposite(fields.Op, fields.Fields)
	return build.IntegerForm(op, fields.Act, ops.EncodingOf(node.Outputs[0].Type), node.Inputs)
}

// leastDequantizedBytes is the size from which quantised weights save more than their operators take.
const leastDequantizedBytes = 256

// addWeights stores the constants of some nodes that came from 8 bits in that form, with operators that restore them.
func (s *subgraph) addWeights(nodes []*ir.Node) {
	for _, node := range nodes {
		for _, v := range node.Inputs {
			_, isWritten := s.index[v]
			if !isWritten && v.Stored != nil && v.Stored.DType.Size() == 1 && v.Bytes() >= leastDequantizedBytes {
				s.addDequantized(v)
			}
		}
	}
}

func (s *subgraph) addDequantized(v *ir.Value) {
	first := len(s.operators)
	b := build.New(s.pool)
	floats := s.dequantizedInRun(b, v.Stored)
	for _, node := range b.Nodes {
		s.emit(node)
	}
	s.index[v] = s.tensor(floats)
	s.notes = append(s.notes, note{
		Operators: len(s.operators) - first,
		Device:    ir.CPU,
		Reason:    intern(&s.Model.notes.Reasons, "it restores quantised weights"),
		Composite: &composite{
			Op:      weightsComposite,
			Fields:  jsontext.Value("{}"),
			Inputs:  s.indices([]*ir.Value{v.Stored}),
			Outputs: s.indices([]*ir.Value{v}),
		},
	})
}

// dequantizedInRun spells the real numbers of a constant, with the very bits that ops.RealValues gives.
// onert's DEQUANTIZE knows one scale, so it only converts weights that have several, and arithmetic does the rest.
func (s *subgraph) dequantizedInRun(b *build.Builder, stored *ir.Value) *ir.Value {
	unfolded := func(v *ir.Value) *ir.Value {
		floats := ir.Type{DType: tensor.Float32, Shape: v.Shape}
		return b.Append(ops.Dequantize{From: v.Quant}, []*ir.Value{v}, []ir.Type{floats}).Outputs[0]
	}
	q := stored.Quant
	if !q.PerChannel() {
		return unfolded(stored)
	}
	steps := unfolded(s.view(stored, stored.Shape, ir.PerTensor(1, 0)))
	channels := slices.Repeat([]int{1}, len(stored.Shape)-q.Axis)
	channels[0] = len(q.Scales)
	if !isSymmetric(q) {
		steps = b.Sub(steps, b.Cast(b.Reshape(b.Ints(q.ZeroPoints...), channels...), tensor.Float32))
	}
	scales, err := tensor.New(q.Scales, channels...)
	build.Check(err)
	return b.Mul(steps, b.Constant(scales))
}

func isSymmetric(q *ir.Quantization) bool {
	return !slices.ContainsFunc(q.ZeroPoints, func(point int) bool { return point != 0 })
}

// view gives a constant that shares the buffer of another, and has a shape and a quantisation of its own.
func (m *Model) view(v *ir.Value, shape tensor.Shape, q *ir.Quantization) *ir.Value {
	other := ir.Deferred(ir.Type{DType: v.DType, Shape: shape, Quant: q}, func() *tensor.Tensor {
		data, _ := v.Peek()
		return tensors.Reshaped(data, shape)
	})
	m.store(v)
	m.stored[other] = m.stored[v]
	return other
}

// readWeights undoes addDequantized.
func (s *graphReader) readWeights(c *composite) {
	requireIntact(len(c.Inputs) == 1 && len(c.Outputs) == 1)
	stored := s.use(widen(c.Inputs))[0]
	requireIntact(stored.IsConstant() && stored.Quant != nil)
	s.define(widen(c.Outputs), nil)
	s.values[int(c.Outputs[0])] = build.New(s.pool).Dequantize(stored)
}

// storedInputs gives the inputs of a composite as the file has them, and lists the constants that it has only as uint8.
func (s *subgraph) storedInputs(node *ir.Node) (inputs []*ir.Value, unsigned []int) {
	inputs = slices.Clone(node.Inputs)
	for i, v := range inputs {
		if twin := s.twins[v]; twin != nil {
			inputs[i] = twin
			unsigned = append(unsigned, i)
		}
	}
	return inputs, unsigned
}

// restoreSigns undoes storedInputs.
func (s *graphReader) restoreSigns(node *ir.Node, unsigned []int) {
	for _, i := range unsigned {
		requireIntact(inRange(i, node.Inputs))
		v := node.Inputs[i]
		requireIntact(v.IsConstant() && v.DType == tensor.Uint8 && v.Quant != nil && !v.Quant.PerChannel())
		node.Inputs[i] = s.twins.of(v)
	}
}

// twins has, for 8-bit constants with one scale, the constants of the other 8-bit type that mean the same.
type twins map[*ir.Value]*ir.Value

func (known twins) of(v *ir.Value) *ir.Value {
	if known[v] == nil {
		twin := otherSign(ops.EncodingOf(v.Type)).Type(v.Shape)
		known[v] = ir.Deferred(twin, func() *tensor.Tensor {
			data, _ := v.Peek()
			flipped := tensors.Zeros(twin.DType, twin.Shape)
			for i, x := range data.Bytes() {
				flipped.Bytes()[i] = x ^ signOffset
			}
			return flipped
		})
	}
	return known[v]
}

// signOffset is how much larger a uint8 is than the int8 that stands for the same number.
const signOffset = 128

// otherSign gives the uint8 encoding for an int8 one, and the reverse.
func otherSign(e ops.Encoding) ops.Encoding {
	if e.DType == tensor.Int8 {
		return ops.Encoding{DType: tensor.Uint8, Scale: e.Scale, ZeroPoint: e.ZeroPoint + signOffset}
	}
	return ops.Encoding{DType: tensor.Int8, Scale: e.Scale, ZeroPoint: e.ZeroPoint - signOffset}
}
