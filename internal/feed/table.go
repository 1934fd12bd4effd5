package feed

import (
	"errors"
	"fmt"
	"io"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/table"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// decodeTable takes a whole table for one array.
func (r *reader) decodeTable(data []byte) (*tensor.Tensor, error) {
	rows, err := table.Decode(data)
	if err != nil {
		return nil, err
	}
	r.noteLayout(rows)
	r.noteEach(rows.Notes)
	return arrayOf(rows, r.port())
}

// streamTable holds no more of a table than its start and one batch.
func (r *reader) streamTable(file io.Reader, yield func(Batch, error) bool) {
	source, err := table.NewReader(file)
	if err != nil {
		yield(nil, err)
		return
	}
	for first := true; ; first = false {
		rows, err := source.Read(r.Rows)
		if errors.Is(err, io.EOF) {
			r.noteEach(source.Notes())
			return
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if first {
			r.noteLayout(rows)
		}
		batch, err := r.batchOf(arrayOf(rows, r.port()))
		more := yield(batch, err)
		if !more || err != nil {
			return
		}
	}
}

func (r *reader) noteLayout(rows table.Table) {
	if len(rows.Skipped) > 0 {
		r.note("took the lines %v for a title or a header; "+
			"a model has no names for columns, so they count in the file's order", rows.Skipped)
	}
	if len(rows.Ignored) > 0 {
		r.note("left out the columns %v, which hold text or row numbers", rows.Ignored)
	}
}

func (r *reader) noteEach(notes []string) {
	for _, text := range notes {
		r.note("%s", text)
	}
}

// arrayOf gives a table's numbers in an input's shape.
func arrayOf(rows table.Table, port Port) (*tensor.Tensor, error) {
	shape, err := shapeFor(port, len(rows.Cells))
	if err != nil || !rowFits(rows.Columns, shape, port.Shape.Static()) {
		err := fmt.Errorf("it has %d rows of %d numbers, and input %q is %v; "+
			"give a row for each example, and the sizes if several are open",
			len(rows.Cells)/max(rows.Columns, 1), rows.Columns, port.Name, port.typeOf())
		return nil, fault.Advise(err, fault.Shape.To(port.Name+"=SIZES"))
	}
	values, err := rows.Tensor(!tensors.IsFloat(port.DType))
	if err != nil && port.Scale != 0 {
		return nil, fmt.Errorf("%w; %s", err, port.howToStore())
	}
	if err != nil {
		return nil, err
	}
	return tensors.Wrap(values.DType(), shape, values.Bytes()), nil
}

// rowFits asks that a row be whole trailing axes, so that a column too many cannot pass for another batch size.
// If there is no batch size to mistake, one row or one column may hold everything.
func rowFits(columns int, shape tensor.Shape, static bool) bool {
	unmistakable := static || len(shape) == 1 || shape[0] == 1
	if unmistakable && columns == 1 {
		return true
	}
	for axis := range shape {
		if shape[axis:].Elements() == columns && (axis > 0 || unmistakable) {
			return true
		}
	}
	return false
}
