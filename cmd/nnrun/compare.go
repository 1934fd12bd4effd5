package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

type comparer struct {
	inputFlags
	bounds
	maxError float64
	forms    review.Flags
}

// difference is what `nnrun compare --json` prints.
type difference struct {
	Precision  infer.Precision  `json:"precision"`
	Quantized  bool             `json:"quantized,omitempty"`
	Layers     []infer.Layer    `json:"layers"`
	Rows       int              `json:"rows"`
	FallenRows []int            `json:"fallen_rows"`
	Error      float64          `json:"error"`
	Decisions  int              `json:"decisions"`
	Agreement  float64          `json:"agreement"`
	Fallbacks  []infer.Fallback `json:"fallbacks"`
	KeepOnCPU  string           `json:"keep_on_cpu"`
	Cured      float64          `json:"cured_error"`
	// These three are there only with KeepOnCPU.
	CuredAgreement *float64    `json:"cured_agreement,omitempty"`
	Cost           *infer.Cost `json:"cost,omitempty"`
	CuredCost      *infer.Cost `json:"cured_cost,omitempty"`
	Passed         bool        `json:"passed"`

	placed, cured accuracy.Agreement
	hasEmptyInput bool
	areRandom     bool
	onCPU         bool
}

func newCompareCommand() *cobra.Command {
	var c comparer
	command := &cobra.Command{
		Use: "compare PACKAGE", Short: "Compare NNPA, bfloat16 or int8 with float32, by layer", Args: onePackage,
		Example: "  nnrun compare inception_v3 -i cat.jpg\n" +
			"  nnrun compare fraud -i transactions.csv --threshold 0.5 --min-agreement 0.999 --max-fallbacks 0",
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[0]) },
	}
	c.add(command)
	set := command.Flags()
	c.addBounds(set)
	set.Float64Var(&c.maxError, "max-error", 0, "exit 3 if an output's relative L2 error is larger (default: no limit)")
	c.forms.AddWithJUnit(command)
	return command
}

func (c *comparer) run(path string) error {
	sources := slices.Concat([]string{c.info}, modelFiles(path), c.inputFiles())
	err := cmp.Or(c.checkCommonBounds(), checkErrorBound("max-error", c.maxError), c.forms.Check(sources))
	if err != nil {
		return err
	}
	if c.wantsBFloat16() {
		c.preferred = infer.CPU // so that the cost is that of bfloat16 alone
	}
	var d difference
	err = c.with(func(system *infer.System) (err error) {
		d, err = c.compare(system, path)
		return err
	})
	if err != nil {
		return c.forms.Abort(path, err)
	}
	return c.deliver(path, d)
}

func (c *comparer) compare(system *infer.System, path string) (difference, error) {
	config := system.Config()
	if c.wantsBFloat16() && config.Precision != infer.BFloat16 && config.Device == infer.CPU {
		return difference{}, errors.New("this CPU has no instructions for bfloat16, or NNRUN_ISA rules them out, " +
			"so there is nothing to compare; run this on a CPU with AVX-512 BF16")
	}
	ctx := c.command.Context()
	model, err := c.open(ctx, system, path)
	if err != nil {
		return difference{}, err
	}
	inputs, err := c.readInputs(model.Inputs())
	if err != nil {
		return difference{}, err
	}
	c.sayDevice(system)
	session, err := model.NewSession()
	if err != nil {
		return difference{}, err
	}
	stop := cli.Progress(c.command.ErrOrStderr(), c.quiet, "comparing")
	result, err := session.Compare(ctx, inputs...)
	stop()
	if err != nil {
		return difference{}, fmt.Errorf("%s: %w", path, err)
	}
	d := c.describe(result, session.Report())
	d.Precision = config.Precision
	d.onCPU = config.Device == infer.CPU
	d.hasEmptyInput = slices.ContainsFunc(inputs, isEmpty)
	d.areRandom = !c.areReal() && len(inputs) > 0
	return d, nil
}

// deliver reports every gate, and gives the error of the first that is shut.
func (c *comparer) deliver(path string, d difference) error {
	checks := c.judge(d)
	var gate error
	for i, check := range checks {
		checks[i].Subject = path
		gate = cmp.Or(gate, check.Failure)
	}
	d.Passed = gate == nil
	if gate != nil {
		gate = cli.Gate(gate)
	}
	return errors.Join(gate, c.forms.Deliver(review.Result{
		JSON:     d,
		Plain:    func(w io.Writer) { c.print(w, d) },
		Markdown: func(page *review.Page) { c.writeMarkdown(page, path, d, checks) },
		Cases:    checks,
	}))
}

func isEmpty(t *tensor.Tensor) bool { return tensors.Len(t) == 0 }

func (c *comparer) describe(result *infer.Comparison, report infer.Report) difference {
	count, changed, changedIfCured := result.Decisions(c.rule().Threshold)
	d := difference{
		Layers:     append([]infer.Layer{}, result.Layers...),
		Quantized:  result.Quantized,
		Rows:       result.Rows,
		FallenRows: append([]int{}, result.FallenRows...),
		Error:      result.Error,
		Decisions:  count,
		Fallbacks:  report.Fallbacks,
		KeepOnCPU:  result.KeepOnCPU,
		Cured:      result.Cured,
		placed:     accuracy.Agreement{Decisions: count, Changed: changed},
		cured:      accuracy.Agreement{Decisions: count, Changed: changedIfCured},
	}
	d.Agreement = reportedShare(d.placed)
	if d.KeepOnCPU != "" {
		d.CuredAgreement = new(reportedShare(d.cured))
		d.Cost = &result.Cost
		d.CuredCost = &result.CuredCost
	}
	return d
}

func (c *comparer) gatesError() bool { return c.set.Changed("max-error") }

// judge gives a case for each gate that was asked for. If they could test nothing, that is the only case, and fails.
func (c *comparer) judge(d difference) []review.Case {
	var checks []review.Case
	if c.gatesDecisions() {
		checks = append(checks, review.Case{Name: "--min-agreement", Failure: c.judgeAgreement(d.placed)})
	}
	if c.gatesError() {
		checks = append(checks, review.Case{Name: "--max-error", Failure: c.judgeError(d.Error)})
	}
	if c.maxFallbacks != noLimit {
		checks = append(checks, review.Case{Name: "--max-fallbacks", Failure: c.judgeFallbacks(d.Fallbacks)})
	}
	if len(checks) == 0 {
		return []review.Case{{Name: "runs"}}
	}
	if err := c.checkTested(d); err != nil {
		return []review.Case{{Name: "inputs", Failure: err}}
	}
	return checks
}

func (c *comparer) checkTested(d difference) error {
	switch {
	case d.areRandom:
		return errors.New("the gate tested nothing, since random inputs say nothing of real ones; give yours with -i")
	case d.Rows == 0:
		return fmt.Errorf("the gate tested nothing, since %s", d.whyNoRows())
	case d.Decisions == 0 && c.gatesError():
		return errors.New("the gate tested nothing, since the outputs are empty or NaN; give other inputs")
	}
	return nil
}

// judgeError gives the error of --max-error, or nil.
func (c *comparer) judgeError(relative float64) error {
	if !c.gatesError() || relative <= c.maxError {
		return nil
	}
	return fmt.Errorf("an output has a relative L2 error of %s, and --max-error is %g",
		c.spellError(relative), c.maxError)
}

func (c *comparer) spellError(relative float64) string {
	return accuracy.SpellError(relative, c.maxError)
}

// subject names what was compared with float32.
func (d difference) subject() review.Text {
	switch {
	case d.Quantized:
		return "The quantised package"
	case d.onCPU:
		return "bfloat16"
	case d.Precision == infer.BFloat16:
		return "NNPA and bfloat16"
	}
	return "NNPA"
}

// whyNoRows says why NNPA computed no row, and what to do.
func (d difference) whyNoRows() string {
	if len(d.Fallbacks) == 0 && d.hasEmptyInput {
		return "an input is empty, and no op ran on NNPA; give inputs that have rows"
	}
	if len(d.Fallbacks) == 0 && d.Quantized {
		return onlyWeights
	}
	if len(d.Fallbacks) == 0 {
		return "no op ran on NNPA; `nnrun inspect` says where each is placed, and why"
	}
	first := d.Fallbacks[0]
	return fmt.Sprintf("every row fell back to the CPU (at node %s: %s); "+
		"give other inputs, or compile with --keep-on-cpu for what cannot run on NNPA", first.Node, first.Reason)
}
