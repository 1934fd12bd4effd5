package main

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

// addProofs adds the flags that say what a package must prove before it is written.
func (f *flags) addProofs(set *pflag.FlagSet) {
	set.BoolVar(&f.RequireONE, "require-one", false, "exit 3 if ONE's runtime would not run the package")
	set.StringArrayVar(&f.Test.Inputs, "test-input", nil,
		"store a test in the package, for nnrun test: the inputs of one run, as a `FILE` or NAME=FILE")
	set.StringArrayVar(&f.Test.Expected, "test-expect", nil,
		"the `FILE` with that test's results; exit 3 unless the package gives them (default: those of float32)")
}

// resolveTest completes the options of the package's test.
func (f *flags) resolveTest() error {
	hasTest := len(f.Test.Inputs) > 0
	switch {
	case slices.Contains(f.Test.Inputs, ""):
		return cli.Usage("--test-input names no file")
	case slices.Contains(f.Test.Expected, ""):
		return cli.Usage("--test-expect names no file")
	case !hasTest && len(f.Test.Expected) > 0:
		return cli.Usage("--test-expect needs --test-input, which gives the inputs of those results")
	case hasTest && f.Circle != "":
		return cli.Usage("--output_path writes a bare circle file, which has no place for --test-input; give -o")
	case !hasTest:
		return nil
	}
	// The flags that scale an image serve both calibration and the test.
	f.Test.Mean = f.Calibrate.Mean
	f.Test.Std = f.Calibrate.Std
	if len(f.Calibrate.Files) == 0 {
		f.Calibrate.Mean = nil
		f.Calibrate.Std = nil
	}
	return nil
}
