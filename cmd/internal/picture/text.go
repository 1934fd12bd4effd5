package picture

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
)

func (m *Model) headline() string {
	return fmt.Sprintf("%s: %d ops, placed for %s; NNPA has %s of %s",
		m.Package, len(m.Ops), m.Target, accuracy.SpellPercent(m.NNPAShare, 1), cli.Quantity(float64(m.MACs), "MAC"))
}

// notes say what the figures of the text and of the page rest on.
func (m *Model) notes() []string {
	var notes []string
	if m.Signature != "" {
		notes = append(notes, fmt.Sprintf("this is the signature %q of %q", m.Signature, m.Signatures))
	}
	notes = append(notes, m.timeNotes()...)
	notes = append(notes, m.arithmeticNotes()...)
	if m.Calibration != nil {
		notes = append(notes, calibrationNotes(m.Calibration)...)
	}
	if m.Measured != nil {
		notes = append(notes, m.Measured.note())
	}
	return notes
}

// arithmeticNotes sum up a quantised model.
func (m *Model) arithmeticNotes() []string {
	if !slices.ContainsFunc(m.Ops, func(op Op) bool { return quantize.IsQuantized(op.node) }) {
		return nil
	}
	macs := map[string]int64{}
	for _, op := range m.Ops {
		if op.MACs > 0 {
			macs[op.Arithmetic] += op.MACs
		}
	}
	text := "it is quantised"
	for _, arithmetic := range slices.Sorted(maps.Keys(macs)) {
		share := accuracy.SpellPercent(float64(macs[arithmetic])/float64(m.MACs), 1)
		text += fmt.Sprintf("; %s of the MACs are in %s", share, arithmetic)
	}
	return []string{text}
}

// Print writes the model as text, with a line for each op.
func (m *Model) Print(w io.Writer) {
	cli.Printf(w, "%s\n", m.headline())
	for _, note := range m.notes() {
		cli.Printf(w, "%s\n", note)
	}
	m.printProvenance(w)
	for _, t := range m.Inputs {
		cli.Printf(w, "input   %s  %s\n", t.Name, t.typeText())
	}
	for _, t := range m.Outputs {
		cli.Printf(w, "output  %s  %s\n", t.Name, t.typeText())
	}
	for _, warning := range m.Warnings {
		cli.Printf(w, "warning: when it was compiled: %s\n", warning)
	}
	for _, op := range m.Ops {
		op.print(w)
	}
}

func (op Op) print(w io.Writer) {
	indented := strings.Repeat("  ", op.Depth) + op.Op
	cli.Printf(w, "%-4s  %-20s  %s  %s", op.Device, indented, op.Node, strings.Join(op.Results, " "))
	if quantize.HasStoredWeights(op.node) { // a result's type tells the rest
		cli.Printf(w, "  in %s", op.Arithmetic)
	}
	cli.Printf(w, "  about %.1f µs", op.Estimate.TargetUS)
	if op.Error != nil {
		cli.Printf(w, "  error %s", accuracy.SpellError(*op.Error))
	}
	if op.Reason != "" {
		cli.Printf(w, "  (%s)", op.Reason)
	}
	cli.Printf(w, "\n")
}
