package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/rows"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// resultRow has one row's part of each output. An output that has no rows goes with the first row of its run,
// and is nil for the others.
type resultRow []*tensor.Tensor

// rowRunner gives one side's results row by row. Each side reads the files for itself,
// since the two may differ in their batch, their columns, or the size of their images.
type rowRunner struct {
	*release
	model *infer.Model
	// order lists the side's inputs in the order that files without a name are given in.
	order []int
	// words are those of -i, with the side's own names.
	words []string
	// division has the inputs in that order. batched is the side's input whose first axis is the batch, or -1.
	division feed.Division
	batched  int
}

// newRowRunner matches the files to a side. Those without a name go in the order of the inputs of old.
func newRowRunner(side, other, old *release, words []string) *rowRunner {
	r := &rowRunner{release: side}
	r.order = slices.DeleteFunc(counterparts(old.inputs, side.inputs), func(i int) bool { return i < 0 })
	r.order = append(r.order, unpaired(r.order, len(side.inputs))...)
	r.divide()
	partners := counterparts(other.inputs, side.inputs)
	for _, word := range words {
		name, path, isNamed := strings.Cut(word, "=")
		theirs := slices.Index(namesOf(other.inputs), strings.TrimSuffix(name, ":0"))
		switch {
		case !isNamed || theirs < 0:
			r.words = append(r.words, word)
		case partners[theirs] >= 0:
			r.words = append(r.words, side.inputs[partners[theirs]].Name+"="+path)
		}
	}
	return r
}

func (r *rowRunner) divide() {
	r.division, r.batched = feed.Divide(r.placed.Graph)
	if r.takesOneVector() {
		r.division.HasRows[0] = false
		r.batched = -1
	}
	r.division.Inputs = picked(r.division.Inputs, r.order)
	r.division.HasRows = picked(r.division.HasRows, r.order)
}

// takesOneVector reports whether the only input is one example, even if the classes are as many as its values.
func (r *rowRunner) takesOneVector() bool {
	if len(r.inputs) != 1 || len(r.inputs[0].Shape) != 1 || !r.inputs[0].Shape.Static() {
		return false
	}
	_, err := rows.Prove(r.placed.Graph, []int{0})
	return err != nil
}

func (r *rowRunner) blame(err error) error {
	err = fmt.Errorf("%s: %w", r.Package, inTermsOfFlags(err))
	_, isWrongCall := errors.AsType[feed.MatchError](err)
	if isWrongCall {
		return cli.Usage("%w", err)
	}
	return err
}

// picked gives the items at some indices.
func picked[T any](items []T, indices []int) []T {
	chosen := make([]T, len(indices))
	for k, i := range indices {
		chosen[k] = items[i]
	}
	return chosen
}

// data streams the files of -i. Those that need a flag to say their shape or their kind are read whole.
func (r *rowRunner) data() (feed.Data, error) {
	f := r.flags
	f.inputs = r.words
	if f.loadRaw+f.loadHDF5+f.shapeRun+f.shapePre != "" || len(f.shapes) > 0 {
		inputs, err := f.readInputs(picked(r.inputs, r.order))
		return feed.Data{Batches: [][]*tensor.Tensor{inputs}}, err
	}
	if len(r.words) == 0 {
		return feed.Data{}, cli.Usage("-i names none of its inputs, which are %q", namesOf(r.inputs))
	}
	data := feed.Data{Files: r.words, Mean: f.mean, Note: func(text string) { f.say("%s: %s", r.Package, text) }}
	if f.command.Flags().Changed("input-std") {
		data.Deviation = f.deviation
	}
	return data, nil
}

func (r *rowRunner) rows(yield func(resultRow, error) bool) {
	err := r.eachRow(func(row resultRow) bool { return yield(row, nil) })
	if err != nil {
		yield(nil, err)
	}
}

func (r *rowRunner) eachRow(visit func(resultRow) bool) error {
	data, err := r.data()
	if err != nil {
		return err
	}
	session, err := r.model.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	inputs := make([]*tensor.Tensor, len(r.order))
	for run, err := range data.Runs(r.division) {
		if err != nil {
			return err
		}
		for k, i := range r.order {
			inputs[i] = run.Inputs[k]
		}
		outputs, err := session.Run(r.flags.command.Context(), inputs...)
		if err != nil {
			return fmt.Errorf("on %s: %w", run.Origin, err)
		}
		outputs = realOutputs(outputs, r.model.Outputs())
		r.noteFallbacks(session.Report().Fallbacks)
		count, batch := r.rowsIn(run, inputs, outputs)
		for i := range count {
			if !visit(rowOf(outputs, i, batch)) {
				return nil
			}
		}
	}
	return nil
}

// rowsIn counts the rows of a run, without and with those that only fill a fixed batch.
func (r *rowRunner) rowsIn(run feed.Run, inputs, outputs []*tensor.Tensor) (count, batch int) {
	if r.batched < 0 {
		return 1, 1
	}
	batch = inputs[r.batched].Shape()[0]
	switch {
	case slices.Contains(r.division.HasRows, true):
		return run.Rows, batch
	case slices.ContainsFunc(outputs, func(t *tensor.Tensor) bool { return leadsWith(t, batch) }):
		return batch, batch
	}
	return 1, 1 // the open size is a length, as of a sound
}

func leadsWith(t *tensor.Tensor, size int) bool { return len(t.Shape()) > 0 && t.Shape()[0] == size }

// rowOf gives row i of the outputs for a batch. It is valid until the next run.
func rowOf(outputs []*tensor.Tensor, i, batch int) resultRow {
	row := make(resultRow, len(outputs))
	for k, output := range outputs {
		switch {
		case leadsWith(output, batch):
			row[k] = tensors.Narrow(output, 0, i, 1)
		case i == 0:
			row[k] = output
		}
	}
	return row
}

func (r *rowRunner) noteFallbacks(fallbacks []infer.Fallback) {
	for _, fallback := range fallbacks {
		isKnown := slices.ContainsFunc(r.Fallbacks, func(f infer.Fallback) bool { return f.Node == fallback.Node })
		if !isKnown {
			r.Fallbacks = append(r.Fallbacks, fallback)
		}
	}
	r.InFloat32 = r.InFloat32 || r.model.Accuracy().InFloat32
}

// departures tells of the work that was placed on NNPA, and did not run there.
func (r *rowRunner) departures() (warnings []string) {
	for _, f := range r.Fallbacks {
		warnings = append(warnings,
			fmt.Sprintf("%s: the CPU took over from NNPA at node %s: %s", r.Package, f.Node, f.Reason))
	}
	warning := r.model.Accuracy().Warning
	if warning != nil {
		warnings = append(warnings, fmt.Sprintf("%s: %v", r.Package, warning))
	}
	return warnings
}
