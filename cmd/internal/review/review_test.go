package review

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/util"

	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
)

// shown has awkward names, and what a reader should see of each.
var shown = map[string]string{
	"a|b":                      "a|b",
	`a\|b`:                     `a\x5c|b`,
	`a\`:                       `a\`,
	"`a``b":                    "`a``b",
	" a ":                      " a ",
	`<img src="x">&amp;`:       `<img src="x">&amp;`,
	"[a](https://example.com)": "[a](https://example.com)",
	"@team #1 :x: **b** $x$":   "@team #1 :x: **b** $x$",
	"a\n\n::error::b\r":        `a\n\n::error::b\r`,
	"##[error]a":               `#\x23[error]a`,
	"\x1b[2J\x00\xff\u202eé":   `\x1b[2J\x00\xff\u202eé`,
}

func render(t *testing.T, page *Page) string {
	var html bytes.Buffer
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(page.String()), &html))
	return html.String()
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	for name, want := range shown {
		code := "<code>" + string(util.EscapeHTML([]byte(want))) + "</code>"
		var page Page
		page.Table([]Text{"name", "size"}, Row(name, 7), Row(errors.New(name), Text("**8**")))
		html := render(t, &page)
		require.Contains(t, html, "<td>"+code+"</td>\n<td>7</td>")
		require.Contains(t, html, "<td>"+code+"</td>\n<td><strong>8</strong></td>")
	}
}

func TestBlocksStayApart(t *testing.T) {
	var page Page
	page.Heading("model %s", "# a|b")
	page.List(Textf("%.1f of %v", 0.25, []string{"<b>"}))
	page.Table([]Text{"empty"})
	page.Failure(nil)
	page.Failure(errors.New("x\n# y"))
	require.Equal(t, "<h3>model <code># a|b</code></h3>\n<ul>\n<li>0.2 of <code>[&lt;b&gt;]</code></li>\n</ul>\n"+
		"<p><strong>Failed:</strong> <code>x\\n# y</code></p>\n", render(t, &page))
}

func parse(t *testing.T, args ...string) (*Flags, *bytes.Buffer) {
	var f Flags
	var stdout bytes.Buffer
	command := &cobra.Command{Use: "check"}
	command.SetOut(&stdout)
	f.AddWithJUnit(command)
	require.NoError(t, command.ParseFlags(args))
	return &f, &stdout
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestDeliverGivesEveryForm(t *testing.T) {
	t.Chdir(t.TempDir())
	f, stdout := parse(t, "--markdown", "--json-file=r.json", "--junit=r.xml")
	require.NoError(t, f.Deliver(Result{
		JSON:     map[string]int{"rows": 3},
		Plain:    func(io.Writer) { t.Error("the plain form was printed") },
		Markdown: func(page *Page) { page.Paragraph("%d rows", 3) },
		Cases: []Case{
			{Subject: "a", Name: "passes"},
			{Subject: `"<b>`, Name: "\x00\xff", Failure: errors.New("]]>\n&")},
		},
	}))
	require.Equal(t, "3 rows\n\n", stdout.String())
	require.JSONEq(t, `{"rows": 3}`, read(t, "r.json"))
	require.Equal(t, `<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="2" failures="1" errors="0">
  <testsuite name="check" tests="2" failures="1" errors="0">
    <testcase classname="a" name="passes"></testcase>
    <testcase classname="&#34;&lt;b&gt;" name="\x00\xff">
      <failure message="]]&gt;\n&amp;">]]&gt;\n&amp;</failure>
    </testcase>
  </testsuite>
</testsuites>
`, read(t, "r.xml"))
}

func TestAbortReportsTheError(t *testing.T) {
	t.Chdir(t.TempDir())
	f, stdout := parse(t, "--markdown", "--json-file=r.json", "--junit=r.xml")
	require.ErrorIs(t, f.Abort("net", os.ErrNotExist), os.ErrNotExist)
	require.Equal(t, "### check: `net`\n\n**Failed:** `file does not exist`\n\n", stdout.String())
	require.JSONEq(t, `{"failure": "file does not exist"}`, read(t, "r.json"))
	require.Contains(t, read(t, "r.xml"), `<error message="file does not exist">`)
	require.Contains(t, read(t, "r.xml"), `<testsuites tests="1" failures="0" errors="1">`)
}

func TestCheckRefusesConflicts(t *testing.T) {
	source := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(source, nil, 0o600))
	f, _ := parse(t, "--junit", source)
	require.ErrorIs(t, f.Check([]string{source}), files.ErrOverwrite)
	require.NoError(t, f.Check(nil))
	f, _ = parse(t, "--json", "--markdown")
	require.ErrorContains(t, f.Check(nil), "--markdown --json-file FILE")
	f, _ = parse(t, "--json-file=r", "--junit=./r")
	require.ErrorContains(t, f.Check(nil), "would both write")
}
