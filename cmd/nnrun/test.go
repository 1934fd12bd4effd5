package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/review"
	"github.com/tf2nnpkg/tf2nnpkg/frontend"
	"github.com/tf2nnpkg/tf2nnpkg/internal/feed"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

// These say how to make each file.
const (
	testInputAdvice = "compile the package with `tf2nnpkg --test-input FILE` (KEY:FILE for a further signature), " +
		"or give it an HDF5 file with the inputs as /value/0, /value/1 and so on"
	testResultAdvice = "`nnrun PACKAGE --device cpu --load INPUTS.h5 --dump FILE` writes such a file"
)

type tester struct {
	systemFlags
	gates
	forms review.Flags
}

func newTestCommand() *cobra.Command {
	t := tester{gates: gates{absolute: packtest.AbsoluteInONE}}
	command := &cobra.Command{
		Use:   "test PACKAGE...",
		Short: "Run each package on its own metadata/tc/input.h5, and compare with expected.h5",
		Long: `Run each package on its own metadata/tc/input.h5, and compare with expected.h5.
tf2nnpkg --test-input writes those. It goes on after a failure, and exits 3 if any results differ.
Integers and bools must be equal. Floats may have a relative L2 error of 3e-2, and in float32
each may be off by at most 0.001, as in ONE; a test that tf2nnpkg wrote allows large values more.
--tolerance replaces both bounds. --min-agreement also counts the decisions that agree.`,
		Example: `  nnrun test while_dynamic --device cpu
  nnrun test fraud --tolerance 1e-2 --max-fallbacks 0
  nnrun test dist/*.zip --device hardware --junit tests.xml`,
		Args: somePackages,
		RunE: func(_ *cobra.Command, args []string) error { return t.run(args) },
	}
	t.forms.AddWithJUnit(command)
	t.add(command, infer.NNPA)
	t.addSignature(command.Flags())
	t.addAccuracyCheck()
	t.addGates(command.Flags(), "0.001 in each value")
	return command
}

func somePackages(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("give one package or more; none was given")
	}
	return nil
}

func (t *tester) run(paths []string) error {
	if err := t.checkBounds(); err != nil {
		return err
	}
	if err := t.forms.Check(testSources(paths)); err != nil {
		return err
	}
	var outcomes testOutcomes
	err := t.with(func(system *infer.System) error {
		t.sayDevice(system)
		for _, path := range paths {
			outcomes = append(outcomes, t.testSignatures(system, path)...)
			if err := t.command.Context().Err(); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(outcomes) == 1 && outcomes[0].report == nil {
		err = outcomes[0].err
	}
	if err != nil {
		return t.forms.Abort(paths[0], err)
	}
	return errors.Join(outcomes.failure(), t.forms.Deliver(outcomes.result()))
}

// testSources lists the files that the tests read.
func testSources(paths []string) (sources []string) {
	for _, path := range paths {
		sources = append(sources, nnpkg.Files(path)...)
		sources = append(sources, filepath.Join(path, packtest.InputPath), filepath.Join(path, packtest.ExpectedPath))
		for _, name := range packtest.FurtherPaths(os.DirFS(path)) {
			sources = append(sources, filepath.Join(path, name))
		}
	}
	return sources
}

// test gives a report if the package ran. The error is then that of a gate.
func (t *tester) test(system *infer.System, path string) (*report, error) {
	ctx := t.command.Context()
	if frontend.NeedsCompiling(path) {
		return nil, cli.Usage("%s is not compiled, so it holds no test; "+
			"compile it with `tf2nnpkg --test-input FILE`, or give nnrun -i INPUT --expect OUTPUT", path)
	}
	model, err := t.open(ctx, system, path)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	inputs, expected, err := readTest(path, model)
	if err != nil {
		return nil, err
	}
	setRules(expected, t.rule(), model)
	session, err := model.NewSession()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	start := time.Now()
	outputs, err := session.Run(ctx, inputs...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	took := milliseconds(runTime(session, start))
	r := &report{LatencyMS: latency{took, took, took}, SHA256: model.SHA256()}
	r.describe(system.Config(), session.Report(), model, outputs)
	t.isCompilersTest = hasCompilersTest(path, model)
	t.inIntegers = model.ComputesInIntegers()
	gate := t.judge(r, outputs, expected)
	// The compiler has seen this test pass on NNPA, so float32 must not stand in for an accelerator that fails it.
	if moved := model.Accuracy().Warning; gate == nil && moved != nil && t.isCompilersTest {
		gate = cli.Gate(fmt.Errorf("NNPA fails a test that its emulation passed: %w", moved))
		r.Passed = false
	}
	t.sayRunWarnings(model, r)
	t.warn(t.warnings(r))
	t.sayFallbacks(r.Fallbacks)
	if gate != nil {
		return r, fmt.Errorf("%s: %w", path, gate)
	}
	return r, nil
}

// hasCompilersTest reports whether a package's test is as tf2nnpkg wrote it.
func hasCompilersTest(path string, model *infer.Model) (isOurs bool) {
	inputPath, expectedPath := testPathsOf(model)
	_ = nnpkg.Browse(path, func(fsys fs.FS) error { // it has just been read
		isOurs = packtest.IsOurs(fsys, inputPath) && packtest.IsOurs(fsys, expectedPath)
		return nil
	})
	return isOurs
}

// readTest reads a package's metadata/tc.
func readTest(path string, model *infer.Model) (inputs []*tensor.Tensor, expected []expectation, err error) {
	inputPath, expectedPath := testPathsOf(model)
	infos := model.Inputs()
	inputs, err = readTestData(path, inputPath, testInputAdvice, infos)
	if err != nil {
		return nil, nil, err
	}
	for i, info := range infos {
		inputs[i], err = feed.Fit(inputs[i], feed.Port(info))
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %s: %w", path, inputPath, err)
		}
	}
	outputs, err := readTestData(path, expectedPath, testResultAdvice, model.Outputs())
	if err != nil {
		return nil, nil, err
	}
	return inputs, expectAll(outputs, expectedPath), nil
}

func readTestData(path, name, advice string, infos []infer.Info) (arrays []*tensor.Tensor, err error) {
	err = nnpkg.Browse(path, func(fsys fs.FS) error {
		file, err := files.OpenRegular(fsys, name)
		if err == nil {
			defer file.Close()
			arrays, err = feed.Arrays(file, feed.HDF5, portsOf(infos))
		}
		if err != nil {
			return fmt.Errorf("%s: %w; %s", name, err, advice)
		}
		return nil
	})
	return arrays, err
}
