package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
)

// roundingSlack lets a drop of exactly the bound pass: in floats, 0.93 - 0.92 is more than 0.01.
const roundingSlack = 1e-12

// diffCheck is the verdict of one gate.
type diffCheck struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	// Failure says why it did not pass.
	Failure string `json:"failure,omitempty"`
}

// judge fills in the report's checks, and gives the error of those that failed.
func (d *differ) judge(r *diffReport) error {
	var failures []string
	check := func(name string, err error) {
		verdict := diffCheck{Name: name, Passed: err == nil}
		if err != nil {
			verdict.Failure = err.Error()
			failures = append(failures, verdict.Failure)
		}
		r.Checks = append(r.Checks, verdict)
	}
	checkRows := func(name string, isAsked bool, judge func([]*outputDiff) error) {
		switch {
		case isAsked && len(r.Outputs) == 0:
			check(name, fmt.Errorf("no output was compared, so the check of %s tested nothing", name))
		case isAsked:
			check(name, judge(r.Outputs))
		}
	}
	check("interface", judgeChanges(r.Changes))
	if d.set.Changed("max-nnpa-drop") {
		check("NNPA share", d.judgeShares(r))
	}
	checkRows("finite results", len(r.Outputs) > 0, judgeFinite)
	checkRows("accuracy", d.set.Changed("max-accuracy-drop"), d.judgeAccuracies)
	checkRows("AUC", d.set.Changed("max-auc-drop"), d.judgeAUCs)
	checkRows("agreement", d.gatesDecisions(), d.judgeAgreements)
	checkRows("fallbacks", d.maxFallbacks != noLimit, func([]*outputDiff) error {
		if r.ranOnCPU {
			return errors.New("NNPA was not in use, so --max-fallbacks tested nothing; give --device nnpa")
		}
		return d.judgeFallbacks(r.New.Fallbacks)
	})
	r.Passed = len(failures) == 0
	if r.Passed {
		return nil
	}
	return cli.Gate(fmt.Errorf("%s: %s", r.New.Package, strings.Join(failures, "; and ")))
}

func judgeChanges(changes []change) error {
	var breaks []string
	for _, c := range changes {
		if c.Breaks {
			breaks = append(breaks, c.String())
		}
	}
	if len(breaks) == 0 {
		return nil
	}
	return fmt.Errorf("a caller would break: %s", strings.Join(breaks, ", "))
}

func (d *differ) judgeShares(r *diffReport) error {
	for _, s := range r.Signatures {
		err := d.judgeShare(s.Old, s.New)
		if err != nil {
			return fmt.Errorf("signature %q: %w", s.Key, err)
		}
	}
	if r.New.InFloat32 && !r.Old.InFloat32 && r.Old.NNPAShare > d.maxNNPADrop {
		return errors.New("the accuracy check moved it off NNPA on these inputs; compile it with --calibrate")
	}
	return d.judgeShare(r.Old.NNPAShare, r.New.NNPAShare)
}

func (d *differ) judgeShare(before, after float64) error {
	if before-after <= d.maxNNPADrop+roundingSlack {
		return nil
	}
	return fmt.Errorf("the share on NNPA fell from %s to %s, and --max-nnpa-drop is %g; `nnrun inspect` says why",
		accuracy.SpellPercent(before, 1), accuracy.SpellPercent(after, 1, before-d.maxNNPADrop), d.maxNNPADrop)
}

func judgeFinite(outputs []*outputDiff) error {
	for _, o := range outputs {
		if o.Spoiled > 0 {
			return fmt.Errorf("output %q has NaN or an infinity in %s where the old has a number",
				o.Name, english.Plural(o.Spoiled, "row", ""))
		}
	}
	return nil
}

// judgeAgreements takes each output on its own, so that one of many decisions cannot hide one of few.
func (d *differ) judgeAgreements(outputs []*outputDiff) error {
	verdict := errors.New("a regression has no decisions for --min-agreement to check; give --threshold")
	for _, o := range outputs {
		if !o.decides() {
			continue
		}
		if o.hasBlindThreshold() {
			return o.checkThreshold()
		}
		verdict = d.judgeAgreement(o.agreement)
		if verdict != nil {
			return fmt.Errorf("output %q: %w", o.Name, verdict)
		}
	}
	return verdict
}

func (d *differ) judgeAccuracies(outputs []*outputDiff) error {
	verdict := errors.New("no output that has a truth is on both sides, so --max-accuracy-drop tested nothing")
	for _, o := range outputs {
		if o.grader == nil {
			continue
		}
		verdict = d.judgeAccuracy(o)
		if verdict != nil {
			return fmt.Errorf("output %q: %w", o.Name, verdict)
		}
	}
	return verdict
}

func (d *differ) judgeAccuracy(o *outputDiff) error {
	switch {
	case o.New.NaNRows > 0 || o.Task == regression && o.New.MAE == nil:
		return errors.New("some results are not finite, so --max-accuracy-drop cannot judge them; " +
			"mend the model, or take those rows out")
	case o.Task == regression:
		return cmp.Or(
			d.judgeGrowth("mean absolute error", *o.Old.MAE, *o.New.MAE),
			d.judgeGrowth("root mean squared error", *o.Old.RMSE, *o.New.RMSE),
		)
	case o.grader.hasOneClass():
		return errors.New("the truth has only one class, so --max-accuracy-drop cannot tell a model from a constant; " +
			"add rows of the others")
	}
	return judgeDrop("accuracy", *o.Old.Accuracy, *o.New.Accuracy, "max-accuracy-drop", d.maxAccuracyDrop)
}

func (d *differ) judgeGrowth(metric string, before, after float64) error {
	if after <= before*(1+d.maxAccuracyDrop+roundingSlack) {
		return nil
	}
	return fmt.Errorf("the %s grew from %.6g to %.6g, and --max-accuracy-drop %g allows %.6g",
		metric, before, after, d.maxAccuracyDrop, before*(1+d.maxAccuracyDrop))
}

func judgeDrop(metric string, before, after float64, flag string, most float64) error {
	if before-after <= most+roundingSlack {
		return nil
	}
	return fmt.Errorf("the %s fell from %s to %s, and --%s is %g",
		metric, accuracy.SpellShare(before, after+most), accuracy.SpellShare(after, before-most), flag, most)
}

func (d *differ) judgeAUCs(outputs []*outputDiff) error {
	verdict := errors.New("no output has an AUC, so --max-auc-drop tested nothing; it needs the scores of two classes")
	for _, o := range outputs {
		if o.grader == nil || o.Old.Recall == nil && !o.grader.hasOneClass() { // it has no two classes
			continue
		}
		if o.Old.AUC == nil || o.New.AUC == nil {
			return fmt.Errorf("output %q has no AUC for --max-auc-drop; give rows of both classes, without NaN", o.Name)
		}
		verdict = judgeDrop("AUC", *o.Old.AUC, *o.New.AUC, "max-auc-drop", d.maxAUCDrop)
		if verdict != nil {
			return fmt.Errorf("output %q: %w", o.Name, verdict)
		}
	}
	return verdict
}
