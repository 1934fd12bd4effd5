package main

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
)

// calibrationFlags has the numbers that are options only if they are given.
type calibrationFlags struct {
	maxError, minAgreement, threshold float64
}

// addCalibration adds the flags that give real inputs, and say how accurate the model must be on them.
func (f *flags) addCalibration(set *pflag.FlagSet) {
	set.StringArrayVar(&f.Calibrate.Files, "calibrate", nil,
		"real inputs, on which to measure the error: a `FILE` as nnrun -i reads, a folder of them, or NAME=FILE")
	set.Float64Var(&f.maxError, "max-error", 0,
		"the largest relative L2 error of an output, on those inputs (default 0.01, or 0.05 with --quantize)")
	set.Float64Var(&f.minAgreement, "min-agreement", 0.99, "the least share of their decisions that must not change")
	set.Float64Var(&f.threshold, "threshold", 0,
		"a decision is each value's side of this `NUMBER` (default: the top class, or a lone value's side of 0.5)")
	set.Float64SliceVar(&f.Calibrate.Mean, "input-mean", nil,
		"an image is scaled as (x - mean) / std; one `NUMBER`, or one for each channel")
	set.Float64SliceVar(&f.Calibrate.Std, "input-std", nil, "the `NUMBER` that an image is divided by")
	set.Lookup("input-mean").DefValue = "0"
	set.Lookup("input-std").DefValue = "255"
}

// resolveCalibration completes the options of calibration.
func (f *flags) resolveCalibration(set *pflag.FlagSet) error {
	if slices.Contains(f.Calibrate.Files, "") {
		return cli.Usage("--calibrate names no file")
	}
	for _, name := range []string{"max-error", "min-agreement", "threshold", "input-mean", "input-std"} {
		servesTest := strings.HasPrefix(name, "input-") && len(f.Test.Inputs) > 0
		if set.Changed(name) && len(f.Calibrate.Files) == 0 && !servesTest {
			return cli.Usage("--%s is for calibration; give real inputs with --calibrate FILE", name)
		}
	}
	isShare := f.minAgreement >= 0 && f.minAgreement <= 1
	isError := f.maxError >= 0 && f.maxError <= math.MaxFloat64
	switch {
	case !isShare:
		return cli.Usage("--min-agreement is %v, and must be from 0 to 1", f.minAgreement)
	case !isError:
		return cli.Usage("--max-error is %v, and must be a number from 0 up", f.maxError)
	case math.IsNaN(f.threshold) || math.IsInf(f.threshold, 0):
		return cli.Usage("--threshold is %v, and must be a number", f.threshold)
	}
	ifGiven := func(name string, value *float64) *float64 {
		if set.Changed(name) {
			return value
		}
		return nil
	}
	f.Calibrate.MaxError = ifGiven("max-error", &f.maxError)
	f.Calibrate.MinAgreement = ifGiven("min-agreement", &f.minAgreement)
	f.Calibrate.Threshold = ifGiven("threshold", &f.threshold)
	return nil
}

// asWrongCall marks the errors that lie in the flags of calibration, and not in its files.
func asWrongCall(err error) error {
	if _, is := errors.AsType[feed.MatchError](err); is {
		if slices.Contains(fault.AdviceOf(err), fault.TestInput.To("FILE")) {
			return cli.Usage("%w", err)
		}
		return cli.Usage("--calibrate: %w", err)
	}
	if slices.Contains(fault.AdviceOf(err), fault.Quantize.To(tf2nnpkg.QuantizeWeights)) { // int8 has no data
		return cli.Usage("%w", err)
	}
	if _, is := errors.AsType[feed.ScalingError](err); is {
		return cli.Usage("--input-mean and --input-std: %w", err)
	}
	return err
}

func printCalibration(w io.Writer, c *tf2nnpkg.Calibration) {
	if c == nil {
		return
	}
	cli.Printf(w, "  calibrated on %s: error %s (at most %g), agreement %s (at least %g)\n",
		english.Plural(int(c.Rows), "row", ""),
		accuracy.SpellError(c.Error, c.MaxError), c.MaxError,
		accuracy.SpellShare(c.Agreement, c.MinAgreement), c.MinAgreement)
	const mostNames = 5
	names := c.KeptInFloat32
	switch {
	case len(names) > mostNames:
		cli.Printf(w, "  kept in float32 for that: %s and %d more\n",
			strings.Join(names[:mostNames], ", "), len(names)-mostNames)
	case len(names) > 0:
		cli.Printf(w, "  kept in float32 for that: %s\n", strings.Join(names, ", "))
	}
}

func printCalibrationNotes(w io.Writer, c *tf2nnpkg.Calibration) {
	if c == nil {
		return
	}
	for _, note := range c.Notes {
		cli.Printf(w, "%s\n", note)
	}
}
