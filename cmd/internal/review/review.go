// Package review gives a command's result in the forms that CI needs: JSON, Markdown for a pull request, and JUnit.
// A name from a user's file stays text in each.
package review

import (
	"bytes"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
)

// Flags choose the forms of a command's result.
type Flags struct {
	JSON, Markdown      bool
	JSONFile, JUnitFile string

	command *cobra.Command
}

// Result is what a command found, in every form.
type Result struct {
	JSON     any
	Plain    func(io.Writer)
	Markdown func(*Page)
	Cases    []Case
}

// Add adds --json, --markdown and --json-file.
func (f *Flags) Add(command *cobra.Command) {
	f.command = command
	set := command.Flags()
	set.BoolVar(&f.JSON, "json", false, "print the report as JSON")
	set.BoolVar(&f.Markdown, "markdown", false, "print the report as Markdown, for a pull request")
	set.StringVar(&f.JSONFile, "json-file", "", "also write the report as JSON to `FILE`")
}

// AddWithJUnit adds --junit too.
func (f *Flags) AddWithJUnit(command *cobra.Command) {
	f.Add(command)
	command.Flags().StringVar(&f.JUnitFile, "junit", "", "also write the checks as JUnit XML to `FILE`")
}

// Check refuses, before any work, flags that conflict, and a report that would replace a file that the command reads.
func (f *Flags) Check(sources []string) error {
	hasBothFiles := f.JSONFile != "" && f.JUnitFile != ""
	switch {
	case f.JSON && f.Markdown:
		return cli.Usage("--json and --markdown both print the report; for both, give --markdown --json-file FILE")
	case hasBothFiles && files.Resolve(f.JSONFile) == files.Resolve(f.JUnitFile):
		return cli.Usage("--json-file and --junit would both write %s; give one of them another path", f.JUnitFile)
	}
	return files.CheckOutputs([]string{f.JSONFile, f.JUnitFile}, sources)
}

// Deliver prints a result, and writes its files. Call it whether or not a gate failed.
func (f *Flags) Deliver(result Result) error {
	return errors.Join(f.print(result), f.writeJSON(result.JSON), f.writeJUnit(result.Cases))
}

// Abort reports an error that left no result, so that CI shows it, and not an earlier run's files. It returns err.
func (f *Flags) Abort(subject string, err error) error {
	if f.Markdown {
		var page Page
		page.Heading("%s: %s", Text(f.command.CommandPath()), subject)
		page.Failure(err)
		err = errors.Join(err, f.printPage(&page))
	}
	object := map[string]string{"failure": visible(err.Error())}
	cases := []Case{{Subject: subject, Name: f.command.Name(), Error: err}}
	return errors.Join(err, f.writeJSON(object), f.writeJUnit(cases))
}

func (f *Flags) print(result Result) error {
	switch {
	case f.JSON:
		return cli.PrintJSON(f.command.OutOrStdout(), result.JSON)
	case f.Markdown:
		var page Page
		result.Markdown(&page)
		return f.printPage(&page)
	}
	result.Plain(f.command.OutOrStdout())
	return nil
}

func (f *Flags) printPage(page *Page) error {
	_, err := io.WriteString(f.command.OutOrStdout(), page.String())
	return err
}

func (f *Flags) writeJSON(object any) error {
	if f.JSONFile == "" {
		return nil
	}
	var text bytes.Buffer
	if err := cli.PrintJSON(&text, object); err != nil {
		return err
	}
	return files.Write(f.JSONFile, text.Bytes())
}

func (f *Flags) writeJUnit(cases []Case) error {
	if f.JUnitFile == "" {
		return nil
	}
	data, err := junit(f.command.CommandPath(), cases)
	if err != nil {
		return err
	}
	return files.Write(f.JUnitFile, data)
}
