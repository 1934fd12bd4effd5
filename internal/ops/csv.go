package ops

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// DecodeCSV cuts each record into fields, and gives a result for each column. After the records, its operands are
// the columns' defaults, which have the results' types. A column whose default is empty is required.
//
// encoding/csv reads another dialect: it drops a carriage return within quotes, and cannot do without quotes.
type DecodeCSV struct {
	Delimiter string `json:"Delimiter"`
	Quotes    bool   `json:"Quotes"`
	// A field that is Missing counts as empty.
	Missing string `json:"Missing"`
	// Columns lists the fields that are wanted, in ascending order. Without it, all are.
	Columns []int `json:"Columns"`
}

func (DecodeCSV) Name() string { return "DecodeCSV" }

func (op DecodeCSV) Infer(in []*ir.Value) (types []ir.Type, err error) {
	if len(in) <= 1 || in[0].DType != tensor.String {
		return nil, errors.New("it needs records that are strings, and a default for each column")
	}
	if len(op.Delimiter) != 1 {
		return nil, fmt.Errorf("its delimiter is %q, and must be one byte", op.Delimiter)
	}
	defaults := in[1:]
	if len(op.Columns) > 0 {
		ascending := slices.Compact(slices.Sorted(slices.Values(op.Columns)))
		if len(op.Columns) != len(defaults) || ascending[0] < 0 || !slices.Equal(ascending, op.Columns) {
			return nil, fmt.Errorf("it needs %d ascending columns, and has %v", len(defaults), op.Columns)
		}
	}
	for i, fallback := range defaults {
		switch fallback.DType {
		case tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64, tensor.String:
		default:
			return nil, fmt.Errorf("it cannot read fields of type %v", fallback.DType)
		}
		if len(fallback.Shape) > 1 {
			return nil, fmt.Errorf("the default of field %d is %v, and must be a scalar or a vector", i, fallback.Type)
		}
		types = append(types, ir.Type{DType: fallback.DType, Shape: in[0].Shape})
	}
	return types, nil
}

func (DecodeCSV) Follow(in []*ir.Value) Labels {
	batch := Axes(len(in[0].Shape))
	labels := ofFirst(in, batch, nil)
	labels.Results = slices.Repeat([][]int{batch}, len(in)-1)
	return labels
}

func (op DecodeCSV) Eval(in, out []*tensor.Tensor) error {
	columns := make([]csvColumn, len(out))
	for i := range columns {
		columns[i] = csvColumn{fallback: in[1+i], out: out[i]}
		if count := tensors.Len(in[1+i]); count > 1 {
			return fmt.Errorf("field %d has %d defaults, and may have one", i, count)
		}
	}
	for row, record := range tensors.EachString(in[0]) {
		if err := op.read(record, row, columns); err != nil {
			return CheckFailure{fmt.Sprintf("record %d: %v", row, err)}
		}
	}
	for i := range columns {
		if out[i].DType() != tensor.String {
			continue
		}
		if err := columns[i].words.Into(out[i]); err != nil {
			return err
		}
	}
	return nil
}

// read puts a record's fields into their columns. What follows the last chosen field is not looked at.
func (op DecodeCSV) read(record []byte, row int, columns []csvColumn) error {
	endsEmpty := bytes.HasSuffix(record, []byte(op.Delimiter))
	choosesAll := len(op.Columns) == 0
	found := 0
	for position := 0; choosesAll || found < len(columns); position++ {
		record = bytes.TrimLeft(record, "\r\n")
		if len(record) == 0 {
			if !endsEmpty {
				break
			}
			endsEmpty = false
		}
		field, rest, err := op.cutField(record)
		if err != nil {
			return err
		}
		record = rest
		if !choosesAll && op.Columns[found] != position {
			continue
		}
		if string(field) == op.Missing {
			field = nil
		}
		if found < len(columns) {
			if err := columns[found].set(row, field); err != nil {
				return fmt.Errorf("field %d: %w", position, err)
			}
		}
		found++
	}
	if found != len(columns) {
		return fmt.Errorf("it has %d fields, and the model reads %d", found, len(columns))
	}
	return nil
}

// cutField gives the first field of a text, and what follows its delimiter.
func (op DecodeCSV) cutField(text []byte) (field, rest []byte, err error) {
	quote, delimiter := []byte(`"`), []byte(op.Delimiter)
	if !op.Quotes || !bytes.HasPrefix(text, quote) {
		field, rest, _ = bytes.Cut(text, delimiter)
		if bytes.ContainsAny(field, "\r\n") || op.Quotes && bytes.Contains(field, quote) {
			return nil, nil, errors.New("a field that holds a quote or a line break must stand in quotes")
		}
		return field, rest, nil
	}
	for rest = text[1:]; ; rest = rest[1:] {
		part, after, isClosed := bytes.Cut(rest, quote)
		field = append(field, part...)
		rest = after
		switch {
		case !isClosed:
			return nil, nil, errors.New("a field lacks its closing quote")
		case len(rest) == 0 || bytes.HasPrefix(rest, delimiter):
			return field, bytes.TrimPrefix(rest, delimiter), nil
		case !bytes.HasPrefix(rest, quote):
			return nil, nil, errors.New("a quote within a field must be doubled")
		}
		field = append(field, quote...)
	}
}

// csvColumn fills one result of a DecodeCSV.
type csvColumn struct {
	fallback, out *tensor.Tensor
	// words has the fields so far, if they are strings.
	words tensors.StringWriter
}

func (c *csvColumn) set(row int, field []byte) error {
	dtype := c.out.DType()
	if len(field) == 0 && tensors.Len(c.fallback) == 0 {
		return errors.New("it is empty, and has no default")
	}
	if dtype == tensor.String {
		if len(field) == 0 {
			field = tensors.StringAt(c.fallback, 0)
		}
		c.words.Add(field)
		return nil
	}
	element := ElementBytes(c.out, row)
	if len(field) == 0 {
		copy(element, c.fallback.Bytes())
		return nil
	}
	word := string(bytes.Trim(field, asciiSpace))
	number := tensors.Wrap(dtype, nil, element)
	if tensors.IsFloat(dtype) {
		if value, ok := parseFloat(word, dtype); ok {
			tensors.SetFloats(number, []float64{value})
			return nil
		}
	} else if value, ok := parseInteger(word, dtype); ok {
		tensors.SetInts(number, []int{value})
		return nil
	}
	return fmt.Errorf("%s is not a number of %v", quotedBriefly(field), dtype)
}
