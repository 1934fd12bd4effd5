package main

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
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
}

// runBoth compares the two on the inputs, and adds what it finds to the report.
func (d *differ) runBoth(system *infer.System, before, after *release, r *diffReport) error {
	for _, path := range d.inputFiles() {
		if files.IsStream(path) {
			return cli.Usage("%s: both sides read the inputs, and a pipe can be read once; save it in a file", path)
		}
	}
	outputs, err := d.pairOutputs(before, after)
	if err != nil {
		return err
	}
	runners := [...]*rowRunner{d.runnerOf(before, after, before), d.runnerOf(after, before, before)}
	for _, runner := range runners {
		runner.model, err = runner.flags.open(d.command.Context(), system, runner.Package)
		if err != nil {
			return err
		}
	}
	d.sayDevice(system)
	stop := cli.Progress(d.command.ErrOrStderr(), d.quiet, "comparing")
	rows, err := compareRows(runners[0], runners[1], outputs)
	stop()
	if err != nil {
		return err
	}
	for _, output := range outputs {
		err := output.finish(rows)
		if err != nil {
			return err
		}
	}
	r.Rows = rows
	r.Outputs = outputs
	for _, output := range outputs {
		r.Changes = append(r.Changes, output.scaleChanges()...)
		r.Warnings = append(r.Warnings, output.warnings()...)
	}
	for _, runner := range runners {
		r.Warnings = append(r.Warnings, runner.departures()...)
	}
	return nil
}

// runnerOf matches the files to a side. Those without a name go in the order of the inputs of old.
func (d *differ) runnerOf(side, other, old *release) *rowRunner {
	r := &rowRunner{release: side}
	r.order = slices.DeleteFunc(counterparts(old.inputs, side.inputs), func(i int) bool { return i < 0 })
	r.order = append(r.order, unpaired(r.order, len(side.inputs))...)
	partners := counterparts(other.inputs, side.inputs)
	for _, word := range d.inputs {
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

// compareRows shows each row of both sides to the outputs, and counts the rows.
func compareRows(before, after *rowRunner, outputs []*outputDiff) (count int, _ error) {
	nextOld, stopOld := iter.Pull2(before.rows)
	defer stopOld()
	nextNew, stopNew := iter.Pull2(after.rows)
	defer stopNew()
	for ; ; count++ {
		was, err, hasOld := nextOld()
		if err != nil {
			return 0, before.blame(err)
		}
		is, err, hasNew := nextNew()
		switch {
		case err != nil:
			return 0, after.blame(err)
		case hasOld != hasNew:
			return 0, fmt.Errorf("%s and %s divide the inputs into different numbers of rows; "+
				"compile both with the same --shape", before.Package, after.Package)
		case !hasOld && count == 0:
			return 0, errors.New("the inputs have no rows, so nothing was compared; give some that have")
		case !hasOld:
			return count, nil
		}
		for _, output := range outputs {
			err := output.add(count, was[output.oldIndex], is[output.newIndex])
			if err != nil {
				return 0, err
			}
		}
	}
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
	division, batched := feed.Divide(r.placed.Graph)
	isCut := slices.Contains(division.HasRows, true)
	division.Inputs = picked(division.Inputs, r.order)
	division.HasRows = picked(division.HasRows, r.order)
	inputs := make([]*tensor.Tensor, len(r.order))
	for run, err := range data.Runs(division) {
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
		r.noteFallbacks(session.Report().Fallbacks)
		batch := 1
		if batched >= 0 {
			batch = inputs[batched].Shape()[0]
		}
		rows := batch
		if isCut {
			rows = run.Rows // the rest only fills a fixed batch
		}
		for i := range rows {
			if !visit(rowOf(outputs, i, batch)) {
				return nil
			}
		}
	}
	return nil
}

// rowOf gives row i of the outputs for a batch. It is valid until the next run.
func rowOf(outputs []*tensor.Tensor, i, batch int) resultRow {
	row := make(resultRow, len(outputs))
	for k, output := range outputs {
		shape := output.Shape()
		switch {
		case len(shape) > 0 && shape[0] == batch:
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
