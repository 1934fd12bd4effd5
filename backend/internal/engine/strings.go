package engine

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Strings never lie in the arena, and no device sees them. Their spans are in a buffer of the pool, and their text
// is on the heap. The buffer keeps the text, and has it counted against the budget until its last holder lets go.

const (
	// A text is packed when it is wasteFactor times as long as its strings, and longer than smallText.
	wasteFactor = 2
	smallText   = 4 << 10
	// spanType is a type of numbers as wide as a span.
	spanType = tensor.Int64
)

// heldText is the text that a buffer's spans point into. Only that buffer may append to it.
type heldText struct {
	text    []byte
	charged int
	budget  *device.Budget
}

// drop gives a text's share of the budget back.
func (h *heldText) drop() {
	if h.budget != nil {
		h.budget.Used -= int64(h.charged)
		*h = heldText{}
	}
}

func isStrings(v *ir.Value) bool { return v.DType == tensor.String }

// showStrings makes a slot's tensor of the strings in its buffer.
func (s *slot) showStrings(shape tensor.Shape) {
	spans := tensors.Cast[tensor.Span](s.held.data)[:shape.Elements()]
	t, err := tensor.FromText(shape, spans, s.held.strings.text)
	if err != nil {
		panic(err)
	}
	*s.Tensor = *t
}

func (s *slot) emptyStrings() {
	clear(s.Bytes())
	s.held.strings.drop()
	s.showStrings(s.Shape())
}

// keepText gives a slot's buffer the text of its new strings. That is packed if most of it belongs to no string,
// or else a loop could make it grow for ever. A string counts as often as it occurs, since its readers pay for each.
func (m *Machine) keepText(s *slot, text []byte) error {
	s.held.strings.drop()
	needed := tensors.StringBytes(s.Tensor)
	if needed > limits.TensorBytes {
		s.emptyStrings()
		return tensors.ErrTextTooLong
	}
	if len(text) > max(wasteFactor*needed, smallText) {
		tensors.Copy(s.Tensor, tensors.Clone(s.Tensor))
		_, text = s.Text()
	}
	charged := max(needed, len(text))
	err := m.Budget.Take(charged)
	if err != nil {
		s.emptyStrings()
		return err
	}
	s.held.strings = heldText{text: text, charged: charged, budget: m.Budget}
	return nil
}

// assignStrings is assign for strings, whose text the slot shares.
func (m *Machine) assignStrings(s *slot, t *tensor.Tensor) error {
	if Overlap(s.Tensor, t) { // resizing empties the slot
		t = tensors.Clone(t)
	}
	err := m.resize(s, ir.TypeOf(t))
	if err != nil {
		return err
	}
	tensors.Copy(s.Tensor, t)
	_, text := t.Text()
	return m.keepText(s, text)
}

// stringKernel evaluates an op that reads or makes strings.
func (p *Program) stringKernel(node *ir.Node, in, out []*slot) (device.Kernel, error) {
	inputs := tensorsOf(in)
	outputs := tensorsOf(out)
	evaluate := func() error { return ops.Eval(node.Op, inputs, outputs) }
	if _, isLookup := node.Op.(ops.Lookup); isLookup { // the CPU device keeps the index of its table
		var err error
		evaluate, err = p.CPU.Prepare(node, argumentsOf(in), argumentsOf(out))
		if err != nil {
			return nil, err
		}
	}
	return func() error {
		err := evaluate()
		for _, s := range out {
			if s.DType() != tensor.String {
				continue
			}
			if err != nil {
				s.emptyStrings()
				continue
			}
			_, text := s.Text()
			err = p.keepText(s, text)
		}
		return err
	}, nil
}

// withRoomForStrings gives the strings of a node of static shapes their memory, before its kernel runs.
func (p *Program) withRoomForStrings(node *ir.Node, k device.Kernel, out []*slot) device.Kernel {
	return func() error {
		for i, v := range node.Outputs {
			err := p.resize(out[i], v.Type)
			if err != nil {
				return err
			}
		}
		return k()
	}
}

// editStrings changes a list of strings where it is. New strings are appended to its text, so a turn copies no others.
func (p *Program) editStrings(op ir.Op, in []*slot, out *slot, t ir.Type) error {
	list := in[0].held
	operands := tensorsOf(in)
	operands[0] = tensors.Wrap(spanType, in[0].Shape(), in[0].Bytes())
	for i, operand := range operands {
		if operand.DType() != tensor.String {
			continue
		}
		if len(list.strings.text)+tensors.StringBytes(operand) > limits.TensorBytes {
			return tensors.ErrTextTooLong
		}
		operands[i] = list.strings.append(operand)
	}
	err := p.editor.Apply(op, operands, tensors.Wrap(spanType, t.Shape, list.data[:t.Bytes()]))
	if err != nil {
		return err
	}
	p.spare.hold(out, list, t)
	return p.keepText(out, list.strings.text)
}

// append adds strings to the text, and gives their new spans as numbers.
func (h *heldText) append(t *tensor.Tensor) *tensor.Tensor {
	spans := make([]tensor.Span, tensors.Len(t))
	for i, value := range tensors.EachString(t) {
		spans[i] = tensor.Span{Start: uint32(len(h.text)), Length: uint32(len(value))}
		h.text = append(h.text, value...)
	}
	return tensors.Wrap(spanType, t.Shape(), tensors.Cast[byte](spans))
}

// forgetStrings gives the budget back what a released program's strings took. Their memory does not return to the
// pool, since the caller may still feed them to another program.
func (p *Program) forgetStrings() {
	for v, s := range p.slots {
		if !isStrings(v) || s.held == nil {
			continue
		}
		s.held.holders--
		if s.held.holders == 0 {
			s.held.strings.drop()
			p.Budget.Used -= int64(len(s.held.data))
		}
		s.held = nil
	}
}
