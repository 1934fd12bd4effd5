package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
)

// differ is a call of `nnrun diff`.
type differ struct {
	inputFlags
	bounds
	truths, tasks                            []string
	truthColumn, labels                      string
	maxAccuracyDrop, maxAUCDrop, maxNNPADrop float64
	worst                                    int
	forms                                    review.Flags
}

// diffReport is what `nnrun diff --json` prints.
type diffReport struct {
	Old     releaseFacts `json:"old"`
	New     releaseFacts `json:"new"`
	Changes []change     `json:"changes"`
	// Signatures has those of both sides, but for the default.
	Signatures []signatureShares `json:"signatures,omitempty"`
	// Rows and Outputs are there only if inputs were given.
	Rows     int           `json:"rows,omitempty"`
	Outputs  []*outputDiff `json:"outputs,omitempty"`
	Warnings []string      `json:"warnings"`
	Checks   []diffCheck   `json:"checks"`
	Passed   bool          `json:"passed"`

	// ranOnCPU says that NNPA was not in use for the inputs.
	ranOnCPU bool
}

func newDiffCommand() *cobra.Command {
	var d differ
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Say what changed between two releases of a model, and whether the new one is worse",
		Example: `  nnrun diff released/fraud build/fraud
  nnrun diff released/fraud fraud.keras -i rows.csv --min-agreement 0.99
  nnrun diff released/fraud build/fraud -i rows.csv --truth labels.csv --max-accuracy-drop 0.01 --max-nnpa-drop 0.05`,
		Args: twoReleases,
		RunE: func(_ *cobra.Command, args []string) error { return d.run(args[0], args[1]) },
	}
	d.add(command)
	d.addAccuracyCheck()
	set := command.Flags()
	set.Lookup("input").Usage = "run both on this `FILE` or folder, in OLD's order of inputs, or NAME=FILE"
	d.addBounds(set)
	set.StringArrayVar(&d.truths, "truth", nil,
		"the right answer for each row: a .npy, .npz, .csv or .txt `FILE`, or NAME=FILE for one of several outputs")
	set.StringVar(&d.truthColumn, "truth-column", "", "the `NAME` of the truth's column, in a table that has others")
	set.StringVar(&d.labels, "labels", "", "for a truth of text: the `FILE` that has each class's label on a line")
	set.StringArrayVar(&d.tasks, "task", nil, "the `KIND` of model, or NAME=KIND for one output: "+
		"classification or regression (default: regression if the truth has fractions)")
	set.Float64Var(&d.maxAccuracyDrop, "max-accuracy-drop", 0, "exit 3 if the accuracy falls by more than `X`, "+
		"or a regression's mean errors grow by more than that share (default: no limit)")
	set.Float64Var(&d.maxAUCDrop, "max-auc-drop", 0, "exit 3 if the AUC falls by more than `X` (default: no limit)")
	set.Float64Var(&d.maxNNPADrop, "max-nnpa-drop", 0,
		"exit 3 if the share of the work on NNPA falls by more than `X` (default: no limit)")
	set.IntVar(&d.worst, "worst", 5, "how many of the rows that differ most to show")
	d.forms.AddWithJUnit(command)
	return command
}

func twoReleases(_ *cobra.Command, args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("give two packages or models, the old and then the new; %d were given", len(args))
	}
	return nil
}

// check refuses a flag that would have no effect, and a bound that nothing could break.
func (d *differ) check() error {
	for _, name := range []string{"max-accuracy-drop", "max-auc-drop", "truth-column", "labels"} {
		if d.set.Changed(name) && len(d.truths) == 0 {
			return cli.Usage("--%s needs --truth, which gives the right answer for each row", name)
		}
	}
	for _, name := range []string{"truth", "task", "min-agreement", "threshold", "max-fallbacks", "worst"} {
		if d.set.Changed(name) && !d.areReal() {
			return cli.Usage("--%s needs -i, which gives the rows to run both on", name)
		}
	}
	if d.worst < 0 {
		return cli.Usage("--worst is %d, and must be at least 0", d.worst)
	}
	return cmp.Or(
		d.checkCommonBounds(),
		checkDrop("max-accuracy-drop", d.maxAccuracyDrop, math.Inf(1)), // a regression's error may more than double
		checkDrop("max-auc-drop", d.maxAUCDrop, 1),
		checkDrop("max-nnpa-drop", d.maxNNPADrop, 1),
	)
}

func checkDrop(flag string, drop, limit float64) error {
	if drop >= 0 && drop < limit {
		return nil
	}
	return cli.Usage("--%s is %v, and must be a share, such as 0.01 for one in a hundred", flag, drop)
}

func (d *differ) run(oldPath, newPath string) error {
	sources := slices.Concat(
		modelFiles(oldPath), modelFiles(newPath), d.inputFiles(), filesNamedBy(d.truths), []string{d.labels, d.info})
	err := cmp.Or(d.check(), d.forms.Check(sources))
	if err != nil {
		return err
	}
	r, err := d.compare(oldPath, newPath)
	if err != nil {
		return d.forms.Abort(newPath, err)
	}
	gate := d.judge(r)
	result := review.Result{JSON: r, Plain: r.print, Markdown: r.markdown, Cases: r.cases()}
	return errors.Join(gate, d.forms.Deliver(result))
}

func (d *differ) compare(oldPath, newPath string) (*diffReport, error) {
	before, err := d.loadRelease(oldPath, newPath)
	if err != nil {
		return nil, err
	}
	defer before.placed.Close()
	after, err := d.loadRelease(newPath, oldPath)
	if err != nil {
		return nil, err
	}
	defer after.placed.Close()

	r := &diffReport{Changes: interfaceChanges(before.placed.Graph, after.placed.Graph), Warnings: []string{}}
	err = d.compareSignatures(before, after, r)
	if err != nil {
		return nil, err
	}
	if d.areReal() {
		err = d.with(func(system *infer.System) error { return d.runBoth(system, before, after, r) })
	}
	switch {
	case err == nil:
	case r.breaksCaller() && !errors.Is(err, context.Canceled): // the break is the likely cause, and matters more
		r.Warnings = append(r.Warnings, fmt.Sprintf("the two could not be compared on the inputs: %v", err))
	default:
		return nil, err
	}
	r.Old = before.releaseFacts
	r.New = after.releaseFacts
	return r, nil
}
