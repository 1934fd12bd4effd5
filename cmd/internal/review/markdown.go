package review

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Text is Markdown that is safe to print: our own words, or what Textf gives. Never convert a user's string to it.
type Text string

// Textf is fmt.Sprintf for Markdown. Numbers, bools and Text are printed as they are. Any other argument may come
// from a user, and becomes a code span: GitHub finds mentions, links and emoji in all other text, even if escaped.
func Textf(format string, args ...any) Text {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = arg
		if !isOurs(arg) {
			safe[i] = codeSpan(fmt.Sprint(arg))
		}
	}
	return Text(fmt.Sprintf(format, safe...))
}

func isOurs(arg any) bool {
	switch arg.(type) {
	case Text, bool:
		return true
	case error, fmt.Stringer, nil:
		return false
	}
	value := reflect.ValueOf(arg)
	return value.CanInt() || value.CanUint() || value.CanFloat()
}

// codeSpan fences text with more backticks than it has in a row.
func codeSpan(text string) string {
	if text == "" {
		return ""
	}
	text = visible(text)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	// Markdown drops one space from each end, unless there are only spaces.
	needsPadding := strings.Trim(text, "` ") != text && strings.Trim(text, " ") != ""
	if needsPadding {
		text = " " + text + " "
	}
	return fence + text + fence
}

// visible spells as Go does what would not show, or would act: control characters, bytes that are no UTF-8, and the
// "##" with which CI systems start a command anywhere in a line of a log.
func visible(text string) string {
	quoted := strconv.Quote(text)
	return respelling.Replace(quoted[1 : len(quoted)-1])
}

var respelling = strings.NewReplacer(`\"`, `"`, `\\`, `\`, "##", `#\x23`)

// inCell keeps a pipe from ending a table's cell. Parsers disagree on a pipe after two backslashes, so none is left.
var inCell = strings.NewReplacer(`\|`, `\x5c\|`, `|`, `\|`)

// Page is a report in GitHub's Markdown. Its methods treat their arguments as Textf does.
// Each block ends with an empty line, so that the pages of several commands can be appended to one file.
type Page struct {
	text strings.Builder
}

// Heading starts a report, or a part of one.
func (p *Page) Heading(format string, args ...any) {
	p.block("### " + Textf(format, args...))
}

// Paragraph adds a sentence, or a few.
func (p *Page) Paragraph(format string, args ...any) {
	p.block(Textf(format, args...))
}

// Failure says why a gate is shut. It adds nothing for nil.
func (p *Page) Failure(gate error) {
	if gate != nil {
		p.Paragraph("**Failed:** %v", gate)
	}
}

// List adds a bullet for each item.
func (p *Page) List(items ...Text) {
	var lines []Text
	for _, item := range items {
		lines = append(lines, "- "+item)
	}
	p.block(lines...)
}

// Quote adds a bullet for each line of a plain report, which may hold the user's names anywhere.
func (p *Page) Quote(plain string) {
	var items []Text
	for line := range strings.Lines(plain) {
		items = append(items, Textf("%s", strings.TrimSpace(line)))
	}
	p.List(items...)
}

// Row gives the cells of a table's row, each as Textf prints it with %v.
func Row(values ...any) []Text {
	var cells []Text
	for _, value := range values {
		cells = append(cells, Textf("%v", value))
	}
	return cells
}

// Table adds a table, unless it has no rows.
func (p *Page) Table(header []Text, rows ...[]Text) {
	if len(rows) == 0 {
		return
	}
	rule := Text("|" + strings.Repeat("---|", len(header)))
	lines := []Text{tableLine(header), rule}
	for _, row := range rows {
		lines = append(lines, tableLine(row))
	}
	p.block(lines...)
}

func tableLine(cells []Text) Text {
	line := "|"
	for _, cell := range cells {
		line += " " + inCell.Replace(string(cell)) + " |"
	}
	return Text(line)
}

func (p *Page) block(lines ...Text) {
	if len(lines) == 0 {
		return
	}
	for _, line := range lines {
		p.text.WriteString(string(line) + "\n")
	}
	p.text.WriteString("\n")
}

// String gives the page's Markdown.
func (p *Page) String() string { return p.text.String() }
