// Package table reads numbers from CSV files as people and spreadsheets save them, and writes them.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Table is rows of numbers, each as Go parses it.
type Table struct {
	Cells   []string
	Columns int
	// Skipped has the lines that were taken for a title or a header.
	Skipped []int
	// Ignored has the columns, from 1, that hold no number, or the row numbers of pandas.
	Ignored []int
}

type row struct {
	line  int
	cells []string
}

var (
	tidy         = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u202f", " ", "\u2212", "-", "\u200b", "", "\ufeff", "", "\x1a", "")
	quoted       = regexp.MustCompile(`"[^"]*"`)
	decimalComma = regexp.MustCompile(`^[-+]?\d*,\d+([eE][-+]?\d+)?$`)
	// remark starts a line that is no row. A spreadsheet's errors, such as #N/A, start one that is.
	remark, cellError = regexp.MustCompile("^(#|```)"), regexp.MustCompile(`^#([A-Z/0_]+[!?]|N/A|#+)$`)
	// grouped could be a number of thousands as well.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// separator is the one that most lines have. A semicolon or a tab beats a comma, which is then a decimal one.
func separator(text string) rune {
	lines := strings.FieldsFunc(quoted.ReplaceAllString(text[max(len(text)-1<<20, 0):], "0"), func(r rune) bool { return r == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.ContainsAny(line, "0123456789") || line[0] == '#' })
	for _, candidate := range ";\t|, " {
		count := 0
		for _, line := range lines {
			if strings.ContainsRune(strings.TrimSpace(line), candidate) {
				count++
			}
		}
		if 2*count >= len(lines) && count > 0 {
			return candidate
		}
	}
	return ','
}

func readRows(text string) (rows []row, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator(text), -1, true
	for reader.TrimLeadingSpace = reader.Comma != '\t'; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range cells {
			cells[i] = strings.Trim(cells[i], " \t\"'")
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := reader.FieldPos(0); len(cells) > 0 && (!remark.MatchString(cells[0]) || cellError.MatchString(cells[0])) {
			rows = append(rows, row{line, cells})
		}
	}
}

var truths = map[string]string{"true": "1", "false": "0"}

// number spells a cell for strconv.
func number(cell string) (string, bool) {
	if truth, ok := truths[strings.ToLower(cell)]; ok {
		return truth, true
	}
	if strings.Contains(cell, ",") && decimalComma.MatchString(cell) {
		return strings.Replace(cell, ",", ".", 1), true
	}
	_, err := strconv.ParseFloat(cell, 64)
	return cell, err == nil
}

func isNumber(cell string) bool { _, ok := number(cell); return ok }

// isHeading tells a title or a header from a row that has a bad cell, which must not be dropped in silence.
func isHeading(r row, columns int) bool {
	if cellError.MatchString(r.cells[0]) {
		return false
	}
	return !slices.ContainsFunc(r.cells, isNumber) || !isNumber(r.cells[0]) && (r.cells[0] == "" && len(r.cells) == columns && countsUp(r.cells[1:]) || len(r.cells) != columns)
}

func countsUp(cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// Decode reads a table.
func Decode(data []byte) (t Table, err error) {
	rows, err := readRows(tidy.Replace(string(files.Text(data))))
	if err != nil {
		return t, err
	}
	indexed := false // pandas writes the row numbers under an empty heading
	for len(rows) > 0 && isHeading(rows[0], len(rows[len(rows)-1].cells)) {
		indexed, t.Skipped, rows = rows[0].cells[0] == "", append(t.Skipped, rows[0].line), rows[1:]
	}
	if len(rows) == 0 {
		return t, errors.New("it has no row of numbers")
	}
	first := rows[0]
	if len(t.Skipped) == 0 && len(rows) > 1 && len(first.cells) > 2 && countsUp(first.cells) && !isWhole(rows[1].cells) {
		return t, fmt.Errorf("line %d is 0, 1, 2 and so on, which may be a header; remove it, or write its numbers as 0.0, 1.0", first.line)
	}
	for column := range first.cells {
		hasNumber := slices.ContainsFunc(rows, func(r row) bool { return column < len(r.cells) && isNumber(r.cells[column]) })
		if indexed && column == 0 || !hasNumber && (len(rows) > 1 || len(t.Skipped) > 0) {
			t.Ignored = append(t.Ignored, column+1)
		}
	}
	var commas commaUse
	for _, r := range rows {
		if len(r.cells) != len(first.cells) {
			return t, fmt.Errorf("line %d has %d values, and line %d has %d", r.line, len(r.cells), first.line, len(first.cells))
		}
		for column, cell := range r.cells {
			if _, ignored := slices.BinarySearch(t.Ignored, column+1); ignored {
				continue
			}
			spelt, ok := number(cell)
			if !ok {
				return t, fmt.Errorf("line %d, column %d: %q is not a number; write plain numbers, such as -1234.5", r.line, column+1, cell)
			}
			commas.note(r.line, cell)
			t.Cells = append(t.Cells, spelt)
		}
	}
	t.Columns = len(first.cells) - len(t.Ignored)
	return t, commas.check()
}

func isWhole(cells []string) bool { return !strings.ContainsAny(strings.Join(cells, ""), ".,") }

// commaUse finds out whether the commas within cells are surely decimal ones.
type commaUse struct {
	line         int
	cell         string
	sure, points bool
}

func (c *commaUse) note(line int, cell string) {
	if c.points = c.points || strings.Contains(cell, "."); strings.Contains(cell, ",") {
		c.line, c.cell, c.sure = line, cell, c.sure || !grouped.MatchString(cell)
	}
}

func (c *commaUse) check() error {
	if c.cell != "" && (c.points || !c.sure) {
		return fmt.Errorf("line %d: the comma in %q may be a decimal one or separate thousands; write plain numbers, such as -1234.5", c.line, c.cell)
	}
	return nil
}

// Tensor gives the numbers as a vector. Whole numbers are int64, so that none is rounded.
func (t Table) Tensor(whole bool) (*tensor.Tensor, error) {
	floats, ints := make([]float64, len(t.Cells)), make([]int64, len(t.Cells))
	for i, cell := range t.Cells {
		floats[i], _ = strconv.ParseFloat(cell, 64)
		if !whole {
			continue
		}
		var err error
		if ints[i], err = strconv.ParseInt(cell, 10, 64); err != nil {
			if ints[i] = int64(floats[i]); float64(ints[i]) != floats[i] || max(ints[i], -ints[i]) > 1<<53 {
				return nil, fmt.Errorf("row %d, column %d: %s is not a whole number", i/t.Columns+1, i%t.Columns+1, cell)
			}
		}
	}
	if whole {
		return tensor.New(ints, len(ints))
	}
	return tensor.New(floats, len(floats))
}

// Encode gives a row for each index of the first axis.
func Encode(t *tensor.Tensor) (text []byte) {
	floats, ints, columns := tensors.Floats(t), []int(nil), 1
	if len(t.Shape()) > 1 {
		columns = t.Shape()[1:].Elements()
	}
	if !tensors.IsFloat(t.DType()) {
		ints = tensors.Ints(t)
	}
	for i, x := range floats {
		if ints != nil {
			text = strconv.AppendInt(text, int64(ints[i]), 10)
		} else {
			text = strconv.AppendFloat(text, x, 'g', -1, max(32, 8*t.DType().Size()))
		}
		if text = append(text, ','); (i+1)%columns == 0 {
			text[len(text)-1] = '\n'
		}
	}
	return text
}
