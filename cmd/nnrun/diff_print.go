package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
)

// diffTable has a header, which is in our own words, and then the rows. A cell of our own is a review.Text.
type diffTable [][]any

func (r *diffReport) print(w io.Writer) {
	printColumns(w, r.factsTable())
	cli.Printf(w, "\n")
	if len(r.Changes) == 0 {
		cli.Printf(w, "the inputs and the outputs are the same\n")
	}
	for _, c := range r.Changes {
		cli.Printf(w, "%s\n", c.withVerdict())
	}
	for _, o := range r.Outputs {
		cli.Printf(w, "\noutput \"%s\": %s\n", o.Name, o.summary(r.Rows))
		for _, table := range []diffTable{o.metricsTable(), o.worstTable()} {
			if len(table) > 1 {
				cli.Printf(w, "\n")
				printColumns(w, table)
			}
		}
	}
	for _, warning := range r.Warnings {
		cli.Printf(w, "warning: %s\n", warning)
	}
}

func printColumns(w io.Writer, rows diffTable) {
	const gap = 2
	columns := tabwriter.NewWriter(w, 0, 0, gap, ' ', 0)
	for _, row := range rows {
		last := len(row) - 1
		for _, cell := range row[:last] {
			cli.Printf(columns, "%s\t", fmt.Sprint(cell))
		}
		cli.Printf(columns, "%s\n", fmt.Sprint(row[last]))
	}
	_ = columns.Flush() // cli.Run reports a failed write
}

func (c change) withVerdict() string {
	if c.Breaks {
		return c.String() + ", which breaks a caller"
	}
	return c.String()
}

func (r *diffReport) factsTable() diffTable {
	row := func(name review.Text, spell func(releaseFacts) string) []any {
		return []any{name, review.Text(spell(r.Old)), review.Text(spell(r.New))}
	}
	return diffTable{
		{"", "old", "new"},
		{review.Text("package"), r.Old.Package, r.New.Package},
		{review.Text("target"), r.Old.Target, r.New.Target},
		row("size", func(f releaseFacts) string { return cli.Quantity(float64(f.Bytes), "B") }),
		row("share on NNPA", func(f releaseFacts) string { return accuracy.SpellPercent(f.NNPAShare, 1) }),
		row("estimated time", func(f releaseFacts) string { return cli.Milliseconds(f.Estimate.TargetMS) }),
	}
}

// summary holds nothing of the user's.
func (o *outputDiff) summary(rows int) review.Text {
	counted := fmt.Sprint(rows, " ", english.PluralWord(rows, "row", ""))
	text := "a regression on " + counted
	if o.decides() {
		text = fmt.Sprintf("%d of %d decisions differ, in %s", o.Changed, o.Decisions, counted)
	}
	if o.Old.width > 0 {
		text += "; the relative L2 difference is " + accuracy.SpellError(o.Error)
	}
	return review.Text(text)
}

func (o *outputDiff) metricsTable() diffTable {
	rows := diffTable{{"by the truth", "old", "new"}}
	add := func(name review.Text, before, after *float64, spell func(float64) string) {
		cell := func(value *float64) review.Text {
			if value == nil {
				return "undefined"
			}
			return review.Text(spell(*value))
		}
		if before != nil || after != nil {
			rows = append(rows, []any{name, cell(before), cell(after)})
		}
	}
	share := func(x float64) string { return accuracy.SpellShare(x) }
	amount := func(x float64) string { return fmt.Sprintf("%.6g", x) }
	add("accuracy", o.Old.Accuracy, o.New.Accuracy, share)
	add("precision", o.Old.Precision, o.New.Precision, share)
	add("recall", o.Old.Recall, o.New.Recall, share)
	add("AUC", o.Old.AUC, o.New.AUC, share)
	add("mean absolute error", o.Old.MAE, o.New.MAE, amount)
	add("root mean squared error", o.Old.RMSE, o.New.RMSE, amount)
	return rows
}

func (o *outputDiff) worstTable() diffTable {
	rows := diffTable{{"worst rows, from 0", "old", "new"}}
	if o.grader != nil {
		rows[0] = append(rows[0], "truth")
	}
	for _, row := range o.Worst {
		cells := []any{row.Row, row.Old, row.New, row.Truth}
		rows = append(rows, cells[:len(rows[0])])
	}
	return rows
}
