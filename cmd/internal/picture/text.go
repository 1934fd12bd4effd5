package picture

import (
	"fmt"
	"io"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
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
	if m.Calibration != nil {
		notes = append(notes, calibrationNotes(m.Calibration)...)
	}
	if m.Measured != nil {
		notes = append(notes, m.Measured.note())
	}
	return notes
}

// Print writes the model as text, with a line for each op.
func (m *Model) Print(w io.Writer) {
	cli.Printf(w, "%s\n", m.headline())
	for _, note := range m.notes() {
		cli.Printf(w, "%s\n", note)
	}
	m.printProvenance(w)
	for _, t := range m.Inputs {
		cli.Printf(w, "input   %s  %s%v\n", t.Name, t.DType, t.Shape)
	}
	for _, t := range m.Outputs {
		cli.Printf(w, "output  %s  %s%v\n", t.Name, t.DType, t.Shape)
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
	cli.Printf(w, "  about %.1f µs", op.Estimate.TargetUS)
	if op.Error != nil {
		cli.Printf(w, "  error %s", accuracy.SpellError(*op.Error))
	}
	if op.Reason != "" {
		cli.Printf(w, "  (%s)", op.Reason)
	}
	cli.Printf(w, "\n")
}
