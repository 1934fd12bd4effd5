package main

import (
	"errors"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
)

func (r *diffReport) markdown(p *review.Page) {
	p.Heading("%s against %s", r.New.Package, r.Old.Package)
	for _, c := range r.cases() {
		p.Failure(c.Failure)
	}
	if r.Passed {
		p.Paragraph("**Passed.**")
	}
	addTable(p, r.factsTable())
	if len(r.Changes) == 0 {
		p.Paragraph("The inputs and the outputs are the same.")
	}
	var changes, warnings []review.Text
	for _, c := range r.Changes {
		changes = append(changes, review.Textf("%s", c.withVerdict()))
	}
	p.List(changes...)
	for _, o := range r.Outputs {
		p.Paragraph("Output %s: %s.", o.Name, o.summary(r.Rows))
		addTable(p, o.metricsTable())
		addTable(p, o.worstTable())
	}
	for _, warning := range r.Warnings {
		warnings = append(warnings, review.Textf("Warning: %s", warning))
	}
	p.List(warnings...)
}

func addTable(p *review.Page, table diffTable) {
	var header []review.Text
	for _, title := range table[0] {
		header = append(header, review.Text(fmt.Sprint(title)))
	}
	var rows [][]review.Text
	for _, row := range table[1:] {
		rows = append(rows, review.Row(row...))
	}
	p.Table(header, rows...)
}

func (r *diffReport) cases() (cases []review.Case) {
	for _, check := range r.Checks {
		c := review.Case{Subject: r.New.Package, Name: check.Name}
		if !check.Passed {
			c.Failure = errors.New(check.Failure)
		}
		cases = append(cases, c)
	}
	return cases
}
