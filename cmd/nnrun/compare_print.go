package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
)

// mostRowsListed bounds the rows that a line names. --json has them all.
const mostRowsListed = 10

func (c *comparer) print(w io.Writer, d difference) {
	if d.Rows == 0 {
		cli.Printf(w, "nothing was compared, since %s\n", d.whyNoRows())
		return
	}
	describe := func(op, arithmetic string) string {
		if d.Quantized {
			return fmt.Sprintf("%-18s  %-23s", op, arithmetic)
		}
		return fmt.Sprintf("%-14s", op)
	}
	cli.Printf(w, "%8s  %8s  %s  %s\n", "error", "added", describe("op", "arithmetic"), "node")
	for _, layer := range d.Layers {
		cli.Printf(w, "%8.1e  %8.1e  %s  %s\n",
			layer.Error, layer.Added, describe(layer.Op, layer.Arithmetic), layer.Node)
	}
	for _, f := range d.Fallbacks {
		cli.Printf(w, "the CPU took over at node %s: %s\n", f.Node, f.Reason)
	}
	if len(d.FallenRows) > 0 {
		cli.Printf(w, "%d of %d rows fell back to the CPU, and are not counted (from 0: %s)\n",
			len(d.FallenRows), len(d.FallenRows)+d.Rows, listRows(d.FallenRows))
	}
	cli.Printf(w, "outputs: relative L2 error %s; %v\n", c.spellError(d.Error), d.placed)
	if d.Quantized {
		cli.Printf(w, "%s\n%s\n", quantizedScope, quantizedAdvice)
		return
	}
	isAccepted := c.gatesError() && d.Passed
	if d.Error > 0 && !isAccepted {
		c.printAdvice(w, d)
	}
}

func listRows(rows []int) string {
	var words []string
	for _, row := range rows[:min(len(rows), mostRowsListed)] {
		words = append(words, strconv.Itoa(row))
	}
	if len(rows) > mostRowsListed {
		words = append(words, "...")
	}
	return strings.Join(words, ", ")
}

func (c *comparer) printAdvice(w io.Writer, d difference) {
	if d.Precision == infer.BFloat16 {
		cli.Printf(w, "to keep a layer in float32, compile again and add --keep-on-cpu with its node\n")
		return
	}
	cli.Printf(w, "to find the cheapest layers to keep in float32 for your data, compile with %s\n",
		c.calibrationFlags())
	if d.KeepOnCPU == "" {
		cli.Printf(w, "keeping the worst few layers on the CPU did little for the error\n")
		return
	}
	shortfall := ""
	if c.judgeAgreement(d.cured) != nil || c.judgeError(d.Cured) != nil {
		shortfall = ", which still fails the gate"
	}
	cli.Printf(w, "or keep the worst layers on the CPU:\n")
	cli.Printf(w, "  the error falls to %s, and %v%s\n", c.spellError(d.Cured), d.cured, shortfall)
	cli.Printf(w, "  NNPA's share of the work goes from %s to %s\n",
		accuracy.SpellPercent(d.Cost.NNPAShare, 1), accuracy.SpellPercent(d.CuredCost.NNPAShare, 1))
	cli.Printf(w, "  by our model of the target, the estimated time for these inputs goes from %.3g ms to %.3g ms\n",
		d.Cost.TargetMS, d.CuredCost.TargetMS)
	cli.Printf(w, "  for that, compile again and add --keep-on-cpu '%s'\n",
		strings.ReplaceAll(d.KeepOnCPU, "'", `'\''`))
}

// calibrationFlags gives the flags of tf2nnpkg that calibrate for the bounds of this call,
// and scale images as it does.
func (c *comparer) calibrationFlags() string {
	flags := "--calibrate FILE"
	if c.gatesError() {
		flags += fmt.Sprintf(" --max-error %g", c.maxError)
	}
	if c.gatesDecisions() {
		flags += fmt.Sprintf(" --min-agreement %g", c.minAgreement)
	}
	if c.rule().Threshold != nil {
		flags += fmt.Sprintf(" --threshold %g", c.threshold)
	}
	if c.set.Changed("input-mean") {
		flags += " --input-mean " + listNumbers(c.mean)
	}
	if c.set.Changed("input-std") {
		flags += " --input-std " + listNumbers(c.deviation)
	}
	return flags
}

func listNumbers(numbers []float64) string {
	var words []string
	for _, number := range numbers {
		words = append(words, fmt.Sprint(number))
	}
	return strings.Join(words, ",")
}
