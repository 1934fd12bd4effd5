package feed

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/table"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// A model may have an input for each feature, and a table gives each the column of its name.

// columnName is an input's name without what TensorFlow adds to it.
func columnName(port Port) string {
	return strings.TrimPrefix(strings.TrimSuffix(port.Name, ":0"), "serving_default_")
}

// goesByHeader reports whether a file is a table whose columns are matched to inputs by their names.
func (r *reader) goesByHeader(start []byte) bool {
	switch {
	case r.port().DType == tensor.String:
		return r.kind == Table
	case !r.kind.IsTable():
		return false
	case r.takesStrings():
		return table.NamesColumns(start, []string{columnName(r.port())}, 1)
	}
	// A table of numbers that names one input alone may have a title, and is read by the rules for numbers.
	const several = 2
	return r.mayShareTable() && table.NamesColumns(start, r.columnNames(), several)
}

// mayShareTable reports whether the file's input could be one column among those of other inputs.
func (r *reader) mayShareTable() bool { return len(r.inputs) > 1 && rowWidth(r.port()) == 1 }

func (r *reader) columnNames() []string {
	names := make([]string, len(r.inputs))
	for i, port := range r.inputs {
		names[i] = columnName(port)
	}
	return names
}

// readNumbers streams a table of numbers, unless its columns go to inputs by their names.
func (r *reader) readNumbers(file io.Reader, yield func(Batch, error) bool) {
	if !r.mayShareTable() {
		r.streamTable(file, yield)
		return
	}
	buffered := bufio.NewReaderSize(file, table.StartBytes)
	start, err := buffered.Peek(table.StartBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		yield(nil, err)
	case r.goesByHeader(start):
		yield(r.readOneInput(buffered))
	default:
		r.streamTable(buffered, yield)
	}
}

// decodeSheet gives the file's own input its column, and so each other input that has a column and no file.
func (r *reader) decodeSheet(data []byte) (Batch, error) {
	names := r.columnNames()
	sheet, err := table.DecodeSheet(data, names)
	if err != nil {
		return nil, err
	}
	if !sheet.HasHeader() {
		return r.batchOf(r.allCells(sheet))
	}
	columns := make([]int, len(r.inputs))
	for i, port := range r.inputs {
		columns[i], err = sheet.Column(names[i])
		if err != nil {
			return nil, err
		}
		if columns[i] >= 0 && port.DType != tensor.String {
			sheet.ExpectNumbers(columns[i])
		}
	}
	if columns[r.Input] < 0 {
		return nil, noColumn(r.port())
	}
	batch := make(Batch, len(r.inputs))
	for i, port := range r.inputs {
		if columns[i] < 0 || i != r.Input && !r.lacks(i) {
			continue
		}
		batch[i], err = r.column(sheet, columns[i], port)
		if err != nil {
			return nil, err
		}
	}
	r.noteEach(sheet.Notes)
	return batch, nil
}

func noColumn(port Port) error {
	return fmt.Errorf("it has no column for input %q, %v; write %s above that column, in a header on the first line",
		port.Name, port.typeOf(), columnName(port))
}

// rowWidth is the number of elements that an input has for each example.
func rowWidth(port Port) int { return ops.Nominal(port.Shape[min(len(port.Shape), 1):]).Elements() }

func (r *reader) column(sheet *table.Sheet, column int, port Port) (values *tensor.Tensor, err error) {
	if rowWidth(port) != 1 {
		return nil, fmt.Errorf("a column has one value a row, and input %q is %v; give that input a file of its own, "+
			"without its name in a header", port.Name, port.typeOf())
	}
	if port.DType == tensor.String {
		values, err = sheet.Strings(column)
	} else {
		values, err = sheet.Numbers(column, !tensors.IsFloat(port.DType))
	}
	if err != nil {
		return nil, err
	}
	values, err = r.laidOut(values, port, "row")
	if err != nil {
		return nil, err
	}
	return r.fit(values, port)
}

// allCells gives a table without a header to an input of strings, if its rows are as wide as the input's.
func (r *reader) allCells(sheet *table.Sheet) (*tensor.Tensor, error) {
	port := r.port()
	cells, err := sheet.All()
	if err != nil {
		return nil, err
	}
	isMatrix := port.typeOf().Covers(ir.TypeOf(cells))
	if !isMatrix && cells.Shape()[1] != rowWidth(port) {
		return nil, noColumn(port)
	}
	r.note("took the first line, which starts with %s, for a row, since it does not name input %q; "+
		"if it is a header, remove it", tensors.Quoted(tensors.Head(cells, 1))[0], port.Name)
	if isMatrix {
		return cells, nil
	}
	return r.laidOut(cells, port, "cell")
}
