package ops

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// StringFormat gives one string: its Template, with an operand spelt out in place of each Placeholder.
type StringFormat struct {
	Template    string `json:"Template"`
	Placeholder string `json:"Placeholder"`
	// Ends is how many entries are shown at each end of an axis. If it is negative, all are.
	Ends int `json:"Ends"`
}

func (StringFormat) Name() string { return "StringFormat" }

// Wording gives the op's own text, for the message of a check.
func (op StringFormat) Wording() string { return op.Template }

func (op StringFormat) Infer(in []*ir.Value) ([]ir.Type, error) {
	places := strings.Count(op.Template, op.Placeholder)
	if op.Placeholder == "" || places != len(in) {
		return nil, fmt.Errorf("its template has %d placeholders for %d inputs", places, len(in))
	}
	for _, v := range in {
		switch v.DType {
		case tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64, tensor.Bool, tensor.String:
		default:
			return nil, fmt.Errorf("it cannot spell %v; cast that to float32, int32 or int64 first", v.DType)
		}
	}
	return one(tensor.String, tensor.Shape{})
}

func (op StringFormat) Eval(in, out []*tensor.Tensor) error {
	var w tensors.StringWriter
	for i, words := range strings.Split(op.Template, op.Placeholder) {
		text := &spelling{out: &w}
		text.write(words)
		if i < len(in) {
			text.tensor(in[i], op.Ends)
		}
		if text.err != nil {
			return text.err
		}
	}
	w.End()
	return w.Into(out[0])
}

// spelling writes a tensor as tf.print does. It stops at the first error.
type spelling struct {
	out     io.Writer
	err     error
	ends    int
	element func(i int) string
}

func (s *spelling) write(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.out, text)
	}
}

func (s *spelling) tensor(t *tensor.Tensor, ends int) {
	s.element = elementSpeller(t)
	s.ends = tensors.Len(t)
	if ends >= 0 {
		s.ends = min(ends, s.ends)
	}
	switch {
	case s.ends == 0 && t.DType() == tensor.Bool: // TensorFlow writes nothing at all
	case s.ends == 0 && len(t.Shape()) == 0:
		s.write("...")
	default:
		s.block(t.Shape(), 0, 0)
	}
}

// block writes one of the blocks that span the axes from some axis on.
func (s *spelling) block(shape tensor.Shape, axis, number int) {
	if axis == len(shape) {
		s.write(s.element(number))
		return
	}
	gap := " "
	if inner := len(shape) - axis - 1; inner > 0 {
		gap = strings.Repeat("\n", inner) + strings.Repeat(" ", axis+1)
	}
	size := shape[axis]
	s.write("[")
	for i := 0; i < size && s.err == nil; i++ {
		isLeftOut := s.ends <= i && i < size-s.ends
		if i > 0 || isLeftOut {
			s.write(gap)
		}
		if isLeftOut {
			s.write("...")
			i = size - s.ends - 1
			continue
		}
		s.block(shape, axis+1, number*size+i)
	}
	s.write("]")
}

func elementSpeller(t *tensor.Tensor) func(i int) string {
	switch dtype := t.DType(); {
	case dtype == tensor.String:
		return func(i int) string { return quotedAsInC(tensors.StringAt(t, i)) }
	case tensors.IsFloat(dtype):
		values := tensors.Floats(t)
		return func(i int) string { return briefFloat(values[i], dtype) }
	default:
		values := tensors.Ints(t)
		return func(i int) string { return strconv.Itoa(values[i]) }
	}
}

// briefFloat spells a number with the digits that its type always keeps, or else with all that it needs.
func briefFloat(x float64, dtype tensor.DType) string {
	const (
		floatBits, fewOfFloat, allOfFloat    = 32, 6, 9
		doubleBits, fewOfDouble, allOfDouble = 64, 15, 17
	)
	bits, few, all := floatBits, fewOfFloat, allOfFloat
	if dtype == tensor.Float64 {
		bits, few, all = doubleBits, fewOfDouble, allOfDouble
	}
	brief := string(AsString{Shortest: true, Precision: few}.float(nil, x))
	again, _ := strconv.ParseFloat(brief, bits) // what is out of range differs from x
	if again == x || math.IsNaN(x) {
		return brief
	}
	return string(AsString{Shortest: true, Precision: all}.float(nil, x))
}

// quotedAsInC escapes the quotes and the controls of ASCII, and leaves all other bytes as they are.
func quotedAsInC(text []byte) string {
	const (
		named, names = "\n\r\t\"'\\", `nrt"'\`
		deleteCode   = 0x7f
	)
	quoted := []byte{'"'}
	for _, c := range text {
		switch i := strings.IndexByte(named, c); {
		case i >= 0:
			quoted = append(quoted, '\\', names[i])
		case c < ' ' || c == deleteCode:
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
