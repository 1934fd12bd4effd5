package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// StartBytes is the least size of the start of a file, which decides its layout.
const StartBytes = 1 << 20

// startLines is the least number of lines of that start.
const startLines = 16

var totalCell = regexp.MustCompile(`(?i)^(grand )?(totals?|sum):?$`)

// Reader gives a table's rows a batch at a time. It holds no more of the file than its start and one line.
type Reader struct {
	layout
	notation
	source    *lineReader
	separator rune
	// start has the lines that were read ahead, and are still to be given.
	start []line
	// kept and ignored have the columns, from 1, that go to the model and that do not.
	kept, ignored []int
	// emptyRow is the first line since the last row that has only empty cells, or 0.
	// Spreadsheets leave such lines below a table, so it is an error only once a row follows.
	emptyRow int
	lastRow  line
}

// NewReader reads the start of a file.
func NewReader(file io.Reader) (*Reader, error) {
	r := &Reader{source: newLineReader(file)}
	err := r.readStart()
	if err != nil {
		return nil, err
	}
	r.layout, err = layoutOf(r.start)
	if err != nil {
		return nil, err
	}
	for column, role := range r.roles {
		if role == numbers {
			r.kept = append(r.kept, column+1)
		} else {
			r.ignored = append(r.ignored, column+1)
		}
	}
	r.learnNotation()
	return r, nil
}

func (r *Reader) readStart() error {
	for size := 0; size < StartBytes || len(r.start) < startLines; {
		l, err := r.source.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		r.start = append(r.start, l)
		size += len(l.text) + len("\n")
	}
	r.separator = separatorOf(r.start)
	for i := range r.start {
		if err := r.source.split(&r.start[i], r.separator); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) learnNotation() {
	for _, l := range r.start {
		if l.comment || l.number < r.begins {
			continue
		}
		for column, cell := range l.cells[:min(len(l.cells), len(r.roles))] {
			if r.roles[column] == numbers {
				r.learn(cell)
			}
		}
	}
}

// Read gives the next rows, at most so many, or io.EOF if there are none.
func (r *Reader) Read(most int) (Table, error) {
	t := Table{Columns: len(r.kept), Ignored: r.ignored, columns: r.kept}
	for _, heading := range r.headings {
		t.Skipped = append(t.Skipped, heading.number)
	}
	for len(t.lines) < most {
		row, err := r.nextRow()
		switch {
		case errors.Is(err, io.EOF) && len(t.lines) > 0:
			return t, nil
		case errors.Is(err, io.EOF) && r.lastRow.number == 0:
			return Table{}, errNoRows
		case err != nil:
			return Table{}, err
		}
		t.Cells, err = r.appendNumbers(t.Cells, row)
		if err != nil {
			return Table{}, r.withAdvice(err, row)
		}
		t.lines = append(t.lines, row.number)
		r.lastRow = row
	}
	return t, nil
}

func (r *Reader) nextLine() (line, error) {
	if len(r.start) > 0 {
		l := r.start[0]
		r.start = r.start[1:]
		return l, nil
	}
	l, err := r.source.next()
	if err == nil {
		err = r.source.split(&l, r.separator)
	}
	return l, err
}

// nextRow passes over headings, comments and blank lines.
func (r *Reader) nextRow() (line, error) {
	for {
		l, err := r.nextLine()
		switch {
		case err != nil:
			return l, err
		case l.comment && r.couldBeRow(l):
			return l, errorAt(l.number, 1, "it may be a row or a comment; put the cell in quotes, or remove the line")
		case l.comment, l.number < r.begins:
		case l.isBlank() && len(r.roles) > 1: // in a table of one column, that is how an empty cell is saved
		case l.filled() == 0:
			if r.emptyRow == 0 {
				r.emptyRow = l.number
			}
		case r.emptyRow > 0:
			return l, errorAt(r.emptyRow, r.kept[0], "the cell is empty, as is its whole row; fill it in, or remove it")
		default:
			return l, nil
		}
	}
}

// couldBeRow reports whether a comment's # may be the start of a name.
func (r *Reader) couldBeRow(l line) bool {
	isInTable := l.number > r.header.number
	return isInTable && r.roles[0] != numbers && r.fits(l) && slices.ContainsFunc(l.cells, isValue)
}

func (r *Reader) fits(l line) bool { return len(l.cells) >= len(r.roles) && l.filled() <= len(r.roles) }

func (r *Reader) appendNumbers(cells []string, row line) ([]string, error) {
	if !r.fits(row) {
		return nil, errorAt(row.number, min(len(row.cells), len(r.roles))+1,
			"the line has %s, and the table %d; give each row a cell for each column",
			english.Plural(len(row.cells), "cell", ""), len(r.roles))
	}
	for column, role := range r.roles {
		cell := row.cells[column]
		switch {
		case role == numbers:
			spelt, err := r.spell(cell)
			if err != nil {
				return nil, errorAt(row.number, column+1, "%w", err)
			}
			cells = append(cells, spelt)
		case role == text && isNumber(cell):
			return nil, errorAt(row.number, column+1,
				"%q is a number, in a column that began as text; remove the column, or write numbers throughout", cell)
		}
	}
	return cells, nil
}

// withAdvice adds to the error of a line that may not have been meant for a row.
func (r *Reader) withAdvice(err error, row line) error {
	isLikeHeading := r.lastRow.number == 0 && (!r.fits(row) || hasWordForNumber(row, r.roles))
	if isLikeHeading || strings.HasPrefix(row.cells[0], "#") && r.roles[0] == numbers {
		return fmt.Errorf("%w; if the line is a title, a header or a comment, start it with # and a space", err)
	}
	return err
}

// Notes tells, once all rows are read, of what was left out or assumed, other than headings and columns.
func (r *Reader) Notes() (notes []string) {
	if r.assumed && r.separator == ';' {
		notes = append(notes, fmt.Sprintf("took the point in %s for a decimal one, not for thousands", r.shownBy))
	}
	if totalCell.MatchString(r.lastRow.cell(0)) {
		notes = append(notes, fmt.Sprintf("took line %d for a row; if it holds totals, remove it", r.lastRow.number))
	}
	if r.emptyRow > 0 && len(r.roles) > 1 {
		notes = append(notes, fmt.Sprintf("the table ends above line %d, below which all is empty", r.emptyRow))
	}
	return notes
}
