package main

import (
	"errors"
	"fmt"
	"iter"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

// runBoth compares the two on the inputs, and adds what it finds to the report.
func (d *differ) runBoth(system *infer.System, before, after *release, r *diffReport) error {
	var copies pipeCopies
	defer copies.remove()
	words, err := copies.replace(d.inputs)
	if err != nil {
		return err
	}
	outputs, err := d.pairOutputs(before, after)
	if err != nil {
		return err
	}
	runners := [...]*rowRunner{newRowRunner(before, after, before, words), newRowRunner(after, before, before, words)}
	for _, runner := range runners {
		// An output without rows depends on how the data is cut, so both cut it alike.
		runner.division.MostRows = min(runners[0].division.MostRows, runners[1].division.MostRows)
		runner.model, err = runner.flags.open(d.command.Context(), system, runner.Package)
		if err != nil {
			return err
		}
	}
	d.sayDevice(system)
	stop := cli.Progress(d.command.ErrOrStderr(), d.quiet, "comparing")
	count, err := compareRows(runners[0], runners[1], outputs)
	stop()
	if err != nil {
		return err
	}
	for _, output := range outputs {
		err := output.finish(count)
		if err != nil {
			return err
		}
	}
	r.ranOnCPU = system.Config().Device == infer.CPU
	r.Rows = count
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
