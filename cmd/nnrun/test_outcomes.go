package main

import (
	"errors"
	"io"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
)

// testOutcome is how one package did in `nnrun test`.
type testOutcome struct {
	path string
	// signature is "" for the default, unless others are tested too.
	signature string
	// report is nil if the test could not run.
	report *report
	err    error
}

func (o testOutcome) couldNotRun() bool { return o.report == nil }

func (o testOutcome) verdict() review.Text {
	switch {
	case o.couldNotRun():
		return "COULD NOT RUN"
	case o.err != nil:
		return "FAILED"
	}
	return "passed"
}

func (o testOutcome) comparisons() []comparison {
	if o.couldNotRun() {
		return nil
	}
	return o.report.Comparisons
}

// testJSON is a run's report, with the package that it is of.
type testJSON struct {
	Package   string `json:"package"`
	Signature string `json:"signature,omitempty"`
	Failure   string `json:"failure,omitempty"`
	Passed    bool   `json:"passed"`
	*report
}

type testOutcomes []testOutcome

// failure has every package's error. A test that could not run decides the exit code, before one that failed.
func (all testOutcomes) failure() error {
	isIncomplete := slices.ContainsFunc(all, testOutcome.couldNotRun)
	var failures []error
	for _, o := range all {
		err := o.err
		if err != nil && isIncomplete && !o.couldNotRun() {
			err = errors.New(err.Error())
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (all testOutcomes) result() review.Result {
	result := review.Result{JSON: all.object(), Plain: all.print, Markdown: all.markdown}
	for _, o := range all {
		c := review.Case{Subject: o.subject(), Name: "test", Failure: o.err}
		if o.couldNotRun() {
			c.Failure, c.Error = nil, o.err
		}
		result.Cases = append(result.Cases, c)
	}
	return result
}

// object is one package's report, or a list of those of several.
func (all testOutcomes) object() any {
	var packages []testJSON
	for _, o := range all {
		entry := testJSON{Package: o.path, Signature: o.signature, Passed: o.err == nil, report: o.report}
		if o.err != nil {
			entry.Failure = o.err.Error()
		}
		packages = append(packages, entry)
	}
	if len(packages) == 1 {
		return packages[0]
	}
	return struct {
		Packages []testJSON `json:"packages"`
		Passed   bool       `json:"passed"`
	}{packages, all.failure() == nil}
}

func (all testOutcomes) print(w io.Writer) {
	for _, o := range all {
		if len(all) > 1 {
			cli.Printf(w, "%s: %s\n", o.subject(), string(o.verdict()))
		}
		printComparisons(w, o.comparisons())
	}
}

func (all testOutcomes) markdown(page *review.Page) {
	page.Heading("nnrun test")
	var rows [][]review.Text
	for _, o := range all {
		if o.couldNotRun() {
			rows = append(rows, review.Row(o.subject(), o.verdict(), review.Text(""), review.Text(""), review.Text("")))
		}
		for _, c := range o.comparisons() {
			rows = append(rows, review.Row(o.subject(), o.verdict(), o.report.ranOn(), c.Name, c.Detail))
		}
	}
	page.Table([]review.Text{"Package", "Verdict", "Ran on", "Output", "Difference"}, rows...)
	for _, o := range all {
		page.Failure(o.err)
	}
}

// ranOn says what a test has checked.
func (r *report) ranOn() review.Text {
	switch {
	case r.Instructions == 0 && r.isRounded():
		return "the CPU, in bfloat16"
	case r.Instructions == 0:
		return "the CPU"
	case r.Emulated:
		return "NNPA, emulated"
	}
	return "NNPA"
}
