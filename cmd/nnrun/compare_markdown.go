package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
)

// mostLayersListed keeps a report short enough for a pull request. --json has them all.
const mostLayersListed = 10

// writeMarkdown gives the comparison for a pull request.
func (c *comparer) writeMarkdown(page *review.Page, path string, d difference, checks []review.Case) {
	page.Heading("nnrun compare: %s", path)
	for _, check := range checks {
		page.Failure(check.Failure)
	}
	if d.Rows == 0 {
		page.Paragraph("Nothing was compared: %s", d.whyNoRows())
		return
	}
	page.Paragraph("%s against float32: the outputs have a relative L2 error of %s, and %s.",
		d.subject(), review.Text(c.spellError(d.Error)), review.Text(d.placed.String()))
	var fallbacks []review.Text
	for _, f := range d.Fallbacks {
		fallbacks = append(fallbacks, review.Textf("The CPU took over at node %s: %s", f.Node, f.Reason))
	}
	page.List(fallbacks...)
	if len(d.FallenRows) > 0 {
		page.Paragraph("%d of %d rows fell back to the CPU, and are not counted.",
			len(d.FallenRows), len(d.FallenRows)+d.Rows)
	}
	writeWorstLayers(page, d.Layers)
	if d.Quantized {
		page.Quote(quantizedScope + "\n" + quantizedAdvice + "\n")
		return
	}
	if !d.Passed && d.Error > 0 {
		var advice strings.Builder
		c.printAdvice(&advice, d)
		page.Quote(advice.String())
	}
}

func writeWorstLayers(page *review.Page, layers []infer.Layer) {
	worstFirst := slices.Clone(layers)
	slices.SortStableFunc(worstFirst, func(a, b infer.Layer) int { return cmp.Compare(b.Added, a.Added) })
	var rows [][]review.Text
	for _, layer := range worstFirst[:min(len(layers), mostLayersListed)] {
		added := review.Textf("%.1e", layer.Added)
		rows = append(rows, review.Row(layer.Node, layer.Op, added, review.Textf("%.1e", layer.Error)))
	}
	page.Table([]review.Text{"Node", "Op", "Error that it adds", "Error after it"}, rows...)
	if len(layers) > len(rows) {
		page.Paragraph("These are the worst %d of %d layers.", len(rows), len(layers))
	}
}
