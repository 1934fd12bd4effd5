package picture

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize/english"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// howToMeasure is for a model whose ops have no errors.
const howToMeasure = "to measure the errors, give nnrun inspect your inputs with -i FILE, " +
	"or compile with tf2nnpkg --calibrate FILE"

// Measured is what comparing NNPA with float32 showed on the inputs that were given.
type Measured struct {
	// Rows counts the rows that ran on NNPA, and FallenRows those on which the CPU took over, which are left out.
	Rows       int `json:"rows"`
	FallenRows int `json:"fallen_rows"`
	// Error is the relative L2 error of the worst output.
	Error float64 `json:"error"`
	// Quantized says that the errors leave out what the model's rounded weights and its ranges cost.
	Quantized bool `json:"quantized,omitempty"`
}

// takeCalibration gives the ops the errors that calibration measured.
// An op that it did not measure is taken to pass the error of its inputs on.
func (m *Model) takeCalibration(r record.Record) {
	m.Calibration = r.Calibration
	errors := r.OpErrors()
	passed := make([]float64, len(m.Ops))
	for i, op := range m.Ops {
		for _, from := range op.from {
			if from >= 0 {
				passed[i] = max(passed[i], passed[from])
			}
		}
		if measured, ok := errors[record.KeyOf(op.node)]; ok {
			m.Ops[i].Error = &measured
			m.Ops[i].Added = new(max(measured-passed[i], 0))
			passed[i] = measured
		}
	}
}

// TakeComparison gives the ops the errors of a comparison, in place of any that calibration measured.
func (m *Model) TakeComparison(c *infer.Comparison) {
	m.Measured = &Measured{Rows: c.Rows, FallenRows: len(c.FallenRows), Error: finite(c.Error), Quantized: c.Quantized}
	layers := map[record.OpKey][]infer.Layer{}
	for _, layer := range c.Layers {
		key := record.OpKey{Node: layer.Node, Op: layer.Op}
		layers[key] = append(layers[key], layer)
	}
	namesakes := map[record.OpKey][]*Op{}
	for i := range m.Ops {
		op := &m.Ops[i]
		op.Error, op.Added = nil, nil
		if op.node.Device == ir.NNPA || quantize.Rounds(op.node) {
			key := record.OpKey{Node: op.Node, Op: op.Op}
			namesakes[key] = append(namesakes[key], op)
		}
	}
	for key, ops := range namesakes {
		// Ops of one name are told apart by their order, which says nothing if some of them did not run.
		if len(ops) != len(layers[key]) {
			continue
		}
		for i, layer := range layers[key] {
			ops[i].Error = new(finite(layer.Error))
			ops[i].Added = new(finite(layer.Added))
		}
	}
}

// finite gives the largest number for an error that JSON could not hold.
func finite(measured float64) float64 {
	if measured < math.MaxFloat64 {
		return measured
	}
	return math.MaxFloat64
}

// calibrationNotes say what calibration found.
func calibrationNotes(c *record.Calibration) []string {
	notes := []string{fmt.Sprintf(
		"calibrated on %s: error %s (at most %g), agreement %s (at least %g), with %s kept in float32",
		english.Plural(int(c.Rows), "row", ""),
		accuracy.SpellError(c.Error, c.Bounds.MaxError), c.Bounds.MaxError,
		accuracy.SpellShare(c.Agreement, c.Bounds.MinAgreement), c.Bounds.MinAgreement,
		english.Plural(len(c.KeptInFloat32), "node", ""),
	)}
	for _, r := range c.Ranges {
		notes = append(notes, fmt.Sprintf("in that data, input %s was from %.4g to %.4g", r.Input, r.Min, r.Max))
	}
	return notes
}

// note says what the ops' errors were measured on.
func (m *Measured) note() string {
	text := "no row of the given inputs ran on NNPA, so no error was measured"
	if m.Rows > 0 {
		text = fmt.Sprintf("the ops' errors are for %s of the given inputs, where the outputs' error is %s",
			english.Plural(m.Rows, "row", ""), accuracy.SpellError(m.Error))
	}
	if m.Quantized {
		text += "; what the rounded weights and the ranges cost is left out, and `nnrun diff` measures it"
	}
	if m.FallenRows > 0 {
		text += fmt.Sprintf("; the CPU took over on %s, and `nnrun compare` says why",
			english.Plural(m.FallenRows, "row", ""))
	}
	return text
}
