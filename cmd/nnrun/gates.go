package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// gates are the bounds that a run and `nnrun test` hold their results to.
type gates struct {
	bounds
	tolerance        float64
	integerTolerance float64
	// absolute, if it is not 0, also bounds each float's error in a run without NNPA, unless --tolerance is given.
	absolute float64
	// isCompilersTest lets that bound grow with large values.
	isCompilersTest bool
	// inIntegers lifts it from such a test: a last bit, which depends on the CPU, can move a value by a whole step.
	inIntegers bool
}

// comparison is the verdict on one output.
type comparison struct {
	Name      string  `json:"name"`
	Error     float64 `json:"error"`
	Tolerance float64 `json:"tolerance"`
	Passed    bool    `json:"passed"`
	Detail    string  `json:"detail"`

	// agreement is counted only for --min-agreement.
	agreement accuracy.Agreement
	// bound names what the output was held to, and advice ends the message of its failure. Either may be "".
	bound, advice string
	// ofClasses says that the output holds scores, and its file classes.
	ofClasses bool
}

// addGates adds the flags. defaultTolerance describes what holds without --tolerance.
func (g *gates) addGates(set *pflag.FlagSet, defaultTolerance string) {
	g.addBounds(set)
	set.Float64Var(&g.tolerance, "tolerance", 0,
		"the relative L2 error to accept in floats (default "+defaultTolerance+", or 3e-2 on NNPA or in bfloat16)")
	set.Float64Var(&g.integerTolerance, "integer-tolerance", 0,
		"the `SHARE` of an output's integers or bools that may differ, such as 0.01 (default: none)")
}

// checkBounds refuses the bounds that no result could break. It words each test so that NaN fails it.
func (g *gates) checkBounds() error {
	switch {
	case !(g.integerTolerance >= 0 && g.integerTolerance < 1):
		return cli.Usage("--integer-tolerance is %v, and must be a share of at least 0 and below 1", g.integerTolerance)
	case g.set.Changed("threshold") && !g.set.Changed("min-agreement"):
		return cli.Usage("--threshold needs --min-agreement, which says how many of the decisions must agree")
	}
	return cmp.Or(checkErrorBound("tolerance", g.tolerance), g.checkCommonBounds())
}

// judge fills in the report's comparisons and verdict, and gives the first gate that is shut.
func (g *gates) judge(r *report, outputs []*tensor.Tensor, expected []expectation) error {
	var differs error
	var agreement accuracy.Agreement
	for _, e := range expected {
		var c comparison
		if o := r.Outputs[e.output]; o.Scale != 0 {
			c = g.compareQuantized(e, outputs[e.output], o, r.isRounded())
		} else {
			c = g.compare(e, outputs[e.output], r.isRounded())
		}
		c.Name = r.Outputs[e.output].Name
		r.Comparisons = append(r.Comparisons, c)
		agreement = agreement.Plus(c.agreement)
		if !c.Passed && differs == nil {
			differs = fmt.Errorf("output %q differs from %s: %s%s", c.Name, e.file, c.Detail, c.advice)
		}
	}
	if g.gatesDecisions() {
		r.Decisions = new(agreement.Decisions)
		r.Agreement = new(reportedShare(agreement))
	}
	disagrees := g.judgeAgreement(agreement)
	for i, c := range r.Comparisons {
		if disagrees != nil && c.agreement.Changed > 0 {
			r.Comparisons[i].Passed = false
		}
	}
	gate := cmp.Or(differs, disagrees, g.judgeFallbacks(r.Fallbacks))
	r.Passed = gate == nil
	if r.Passed {
		return nil
	}
	return cli.Gate(gate)
}

// compare judges one output by all but --min-agreement, which counts the decisions of all outputs together.
func (g *gates) compare(e expectation, got *tensor.Tensor, isRounded bool) comparison {
	classes := g.classesFor(e, got)
	if classes != nil {
		return g.compareClasses(e, got, classes)
	}
	want := e.valuesFor(got)
	d := accuracy.CompareAtAnyScale(got, want)
	c := g.compareValues(got, want, d, isRounded)
	if d.Mismatch != "" {
		c.advice = ""
		return c
	}
	if !g.gatesDecisions() {
		return c
	}
	agreement := e.rule.Agree(got, want)
	if d.Whole && !g.set.Changed("integer-tolerance") {
		// Integers are decisions. If they had to be equal too, --min-agreement could allow nothing.
		return g.byDecisionsAlone(agreement)
	}
	c.agreement = agreement
	c.Detail += "; " + agreement.String()
	c.bound += fmt.Sprintf(", least agreement %g", g.minAgreement)
	return c
}

// byDecisionsAlone is the comparison of an output that has no other bound than --min-agreement.
func (g *gates) byDecisionsAlone(a accuracy.Agreement) comparison {
	return comparison{
		Error:     1 - a.Share(),
		Tolerance: 1 - g.minAgreement,
		Passed:    true,
		Detail:    a.String(),
		agreement: a,
		bound:     fmt.Sprintf("least agreement %g", g.minAgreement),
	}
}

func (g *gates) compareValues(got, want *tensor.Tensor, d accuracy.Difference, isRounded bool) comparison {
	c := comparison{Error: d.Error}
	switch {
	case d.Whole:
		c.Tolerance = g.integerTolerance
		c.Passed = d.Error <= c.Tolerance
		c.Detail = d.String()
	case g.holdsAbsolutely(d, isRounded):
		c.Error = d.Absolute
		c.Tolerance = g.absolute
		wording := "off by at most %s; %v"
		if g.isCompilersTest && d.Absolute > g.absolute {
			c.Error, c.Tolerance = packtest.Farthest(got, want)
			wording = "the worst value for its size is off by %s; %v"
		}
		c.Passed = c.Error <= c.Tolerance
		c.Detail = fmt.Sprintf(wording, accuracy.SpellError(c.Error, c.Tolerance), d)
	default:
		c.Tolerance = g.relativeTolerance(isRounded)
		c.Passed = d.Within(c.Tolerance)
		c.Detail = d.Spell(c.Tolerance)
	}
	c.bound = fmt.Sprintf("tolerance %g", c.Tolerance)
	c.advice = fmt.Sprintf(", with a tolerance of %g; --tolerance sets another", c.Tolerance)
	if d.Whole {
		c.advice = fmt.Sprintf(", and --integer-tolerance allows a share of %g", c.Tolerance)
	}
	return c
}

// holdsAbsolutely reports whether the absolute bound decides. The relative one comes first, since an absolute bound
// alone would pass anything in place of small values, such as probabilities.
func (g *gates) holdsAbsolutely(d accuracy.Difference, isRounded bool) bool {
	if g.isCompilersTest && g.inIntegers {
		return false
	}
	return g.absolute != 0 && !isRounded && !g.set.Changed("tolerance") && d.Within(accuracy.DLFloat16)
}

func (g *gates) relativeTolerance(isRounded bool) float64 {
	switch {
	case g.set.Changed("tolerance"):
		return g.tolerance
	case isRounded || g.absolute != 0:
		return accuracy.DLFloat16
	}
	return accuracy.Float32
}

// warnings names the gates that could not have shut.
func (g *gates) warnings(r *report) []string {
	var warnings []string
	if g.maxFallbacks != noLimit && r.Device == cpuDevice {
		warnings = append(warnings, "--max-fallbacks checks nothing while NNPA is not in use; give --device nnpa")
	}
	for _, c := range r.Comparisons {
		if c.ofClasses && g.set.Changed("tolerance") {
			warnings = append(warnings,
				fmt.Sprintf("--tolerance does not check output %q, since classes are expected of it", c.Name))
		}
	}
	return warnings
}

func printComparisons(w io.Writer, comparisons []comparison) {
	for _, c := range comparisons {
		verdict := "DIFFERS"
		if c.Passed {
			verdict = "matches"
		}
		detail := c.Detail
		if c.bound != "" {
			detail += " (" + c.bound + ")"
		}
		cli.Printf(w, "%s  %s  %s\n", c.Name, verdict, detail)
	}
}
