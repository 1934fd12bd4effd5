package main

import (
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
)

// writeMarkdown gives the summary for a pull request.
func (f *flags) writeMarkdown(page *review.Page, s *tf2nnpkg.Summary, gate error) {
	page.Heading("tf2nnpkg: %s", s.Package)
	page.Failure(gate)
	if gate != nil || f.Check {
		page.Paragraph("The package was checked, and not written.")
	}
	page.Paragraph("It takes %s, and is placed for %s. The SHA-256 of its circle file is %s.",
		review.Text(cli.Quantity(float64(s.Bytes), "B")), s.Target, s.SHA256)
	for _, p := range partsOf(s) {
		if p.title != "" {
			page.Paragraph("The %s:", p.title)
		}
		f.writeFigures(page, p.Summary)
	}
	if hasCommonNeeds(s) {
		var needs strings.Builder
		printNeeds(&needs, s)
		page.Paragraph("The whole package:")
		page.Quote(needs.String())
	}
	var warnings []review.Text
	for _, warning := range s.Warnings {
		warnings = append(warnings, review.Textf("**Warning:** %s", warning))
	}
	page.List(warnings...)
}

func (f *flags) writeFigures(page *review.Page, s *tf2nnpkg.Summary) {
	var ends [][]review.Text
	for _, input := range s.Inputs {
		ends = append(ends, review.Row(review.Text("input"), input.Name, input.DType, input.Shape))
	}
	for _, output := range s.Outputs {
		ends = append(ends, review.Row(review.Text("output"), output.Name, output.DType, output.Shape))
	}
	page.Table([]review.Text{"Kind", "Name", "Type", "Shape"}, ends...)
	share := review.Text(accuracy.SpellPercent(s.NNPAShare, 1, f.MinNNPAShare))
	work := review.Text(cli.Quantity(float64(s.MACs), "MAC"))
	page.Paragraph("On NNPA: %d of %d ops, and **%s** of %s.", s.NNPAOps, s.Ops, share, work)
	var details strings.Builder
	printDetails(&details, s)
	page.Quote(details.String())
}
