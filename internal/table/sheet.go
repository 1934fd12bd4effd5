package table

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Sheet is a table that may hold strings. Nothing tells a string from a header or a title,
// so the header is the line that has the names that the caller asks for.
type Sheet struct {
	// header has no cells if no line has any of the names.
	header    line
	separator rune
	width     int
	rows      []line
	notation  notation
	// Notes tell the user what was left out, and what may be a mistake.
	Notes []string
}

// sheetSeparators lacks the space, which is part of many strings.
const sheetSeparators = ",;\t|"

// DecodeSheet reads a whole table, whose header may have some of the names.
func DecodeSheet(data []byte, names []string) (*Sheet, error) {
	text, err := exactText(data)
	if err != nil {
		return nil, err
	}
	s := &Sheet{}
	below := s.findHeader(text, names)
	if !s.HasHeader() {
		s.separator = commonestSeparator(text)
	}
	if s.header.number > 1 {
		s.note("took line %d for the header, and left out what is above it", s.header.number)
	}
	return s, s.readRows(below)
}

// NamesColumns reports whether a table starts with a header that has at least so many of the names.
func NamesColumns(data []byte, names []string, least int) bool {
	var s Sheet
	s.findHeader(lineEnds.Replace(string(files.Text(data[:min(len(data), StartBytes)]))), names)
	return countNames(s.header.cells, names) >= least
}

func (s *Sheet) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// HasHeader reports whether a line has one of the names.
func (s *Sheet) HasHeader() bool { return s.header.cells != nil }

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	return reader
}

// cellsOf gives the cells of a lone line, without their padding.
func cellsOf(text string, separator rune) []string {
	reader := newCSVReader(text, separator)
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = separator != '\t'
	cells, _ := reader.Read() // a blank line has none
	for i, cell := range cells {
		cells[i] = tidied(cell)
	}
	return cells
}

// findHeader takes the first line near the top that has the most of the names, and gives the text below it.
func (s *Sheet) findHeader(text string, names []string) (below string) {
	below = text
	most := 0
	for number := 1; number <= startLines; number++ {
		var first string
		first, text, _ = strings.Cut(text, "\n")
		for _, separator := range sheetSeparators {
			cells := cellsOf(first, separator)
			count := countNames(cells, names)
			if count > most {
				most = count
				below = text
				s.separator = separator
				s.header = line{number: number, text: first, cells: cells}
			}
		}
	}
	return below
}

func countNames(cells, names []string) (count int) {
	for _, name := range names {
		if len(columnsNamed(cells, name)) > 0 {
			count++
		}
	}
	return count
}

// columnsNamed heeds the case of letters only if some cell agrees in that too.
func columnsNamed(cells []string, name string) (columns []int) {
	isExact := slices.Contains(cells, name)
	for column, cell := range cells {
		if cell == name || !isExact && strings.EqualFold(cell, name) {
			columns = append(columns, column)
		}
	}
	return columns
}

// commonestSeparator gives the one that cuts the first line into the most cells.
func commonestSeparator(text string) rune {
	first, _, _ := strings.Cut(text, "\n")
	first = quoted.ReplaceAllString(first, "")
	return slices.MaxFunc([]rune(sheetSeparators), func(a, b rune) int {
		return strings.Count(first, string(a)) - strings.Count(first, string(b))
	})
}

func (s *Sheet) readRows(text string) error {
	text = strings.TrimRight(text, "\n")
	reader := newCSVReader(text, s.separator)
	// A header that is typed with a space after its separators shows that such spaces are not data.
	reader.TrimLeadingSpace = s.separator != '\t' && strings.Contains(s.header.text, string(s.separator)+" ")
	s.width = s.header.filled()
	for {
		skipsBlank := strings.HasPrefix(text[reader.InputOffset():], "\n")
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if misquoted, isMisquoted := errors.AsType[*csv.ParseError](err); isMisquoted {
			return fault.Errorf(fault.ErrDamaged, `line %d: a quote is out of place or not closed; `+
				`put the cell in quotes, and write a quote within it as ""`, s.header.number+misquoted.StartLine)
		}
		number, _ := reader.FieldPos(0)
		row := line{number: s.header.number + number, cells: cells}
		s.width = cmp.Or(s.width, len(cells))
		if skipsBlank && s.width == 1 {
			return fmt.Errorf(`line %d is blank; remove it, or write "" for an empty string`, row.number-1)
		}
		isOnlySpaces := len(cells) == 1 && s.width > 1 && strings.TrimSpace(cells[0]) == ""
		if !isOnlySpaces {
			s.rows = append(s.rows, row)
		}
	}
	s.dropEmptyEnd()
	return s.checkRows()
}

// dropEmptyEnd drops the lines of bare separators that spreadsheets leave below a table.
func (s *Sheet) dropEmptyEnd() {
	count := len(s.rows)
	for s.HasHeader() && count > 0 && len(s.rows[count-1].cells) > 1 && s.rows[count-1].filled() == 0 {
		count--
	}
	if count < len(s.rows) {
		s.note("the table ends above line %d, below which all is empty", s.rows[count].number)
	}
	s.rows = s.rows[:count]
}

func (s *Sheet) checkRows() error {
	if len(s.rows) == 0 {
		return errors.New("it has no rows")
	}
	last := s.rows[len(s.rows)-1]
	if s.width > 1 && totalCell.MatchString(last.cell(0)) {
		s.note("took line %d for a row; if it holds totals, remove it", last.number)
	}
	for _, row := range s.rows {
		if len(row.cells) < s.width || row.filled() > s.width {
			return errorAt(row.number, min(len(row.cells), s.width)+1,
				"the line has %s, and the table %d; give each row a cell for each column, "+
					"and put a cell in quotes if it has a %q",
				english.Plural(len(row.cells), "cell", ""), s.width, s.separator)
		}
		if slices.Equal(row.cells, s.header.cells) && s.width > 1 {
			return fmt.Errorf("line %d repeats the header; remove it", row.number)
		}
	}
	return nil
}

// Column finds the column of a name. It gives -1 if there is none.
func (s *Sheet) Column(name string) (int, error) {
	columns := columnsNamed(s.header.cells, name)
	switch len(columns) {
	case 0:
		return -1, nil
	case 1:
		return columns[0], nil
	}
	return -1, fmt.Errorf("the columns %d and %d are both named %q; keep one", columns[0]+1, columns[1]+1, name)
}

// Strings gives a column as a vector of strings.
func (s *Sheet) Strings(column int) (*tensor.Tensor, error) {
	cells := make([]string, len(s.rows))
	for i, row := range s.rows {
		cells[i] = row.cells[column]
	}
	padded := slices.IndexFunc(cells, func(cell string) bool { return cell != strings.TrimSpace(cell) })
	if padded >= 0 {
		s.note("kept the spaces around strings, such as %.40q on line %d", cells[padded], s.rows[padded].number)
	}
	return tensor.FromStrings(cells, len(cells))
}

func tidied(cell string) string { return strings.TrimFunc(tidy.Replace(cell), isPadding) }

// ExpectNumbers lets a column decide the table's decimal mark. Call it for all such columns before reading any.
func (s *Sheet) ExpectNumbers(column int) {
	for _, row := range s.rows {
		s.notation.learn(tidied(row.cells[column]))
	}
}

// Numbers gives a column as Table.Tensor does.
func (s *Sheet) Numbers(column int, whole bool) (*tensor.Tensor, error) {
	n := s.notation
	t := Table{Columns: 1, columns: []int{column + 1}}
	for _, row := range s.rows {
		spelt, err := n.spell(tidied(row.cells[column]))
		if err != nil {
			return nil, errorAt(row.number, column+1, "%w", err)
		}
		t.Cells = append(t.Cells, spelt)
		t.lines = append(t.lines, row.number)
	}
	if n.assumed && s.separator == ';' {
		s.note("took the point in %s for a decimal one, not for thousands", n.shownBy)
	}
	return t.Tensor(whole)
}

// All gives every cell, as [rows, columns] of strings.
func (s *Sheet) All() (*tensor.Tensor, error) {
	return tensor.FromStrings(s.allCells(), len(s.rows), s.width)
}

func (s *Sheet) allCells() (cells []string) {
	for _, row := range s.rows {
		cells = append(cells, row.cells[:s.width]...)
	}
	return cells
}
