package tf2nnpkg

import (
	"context"
	"errors"
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/packtest"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// TestOptions give a package a test of its own, in metadata/tc, which `nnrun test` runs on the target machine.
// The compiler runs it first, in float32 and on the emulator, and gives ErrTestFailed unless both pass.
type TestOptions struct {
	// Inputs are the files of one run: FILE, for the next input in order, or NAME=FILE. They decide the open sizes.
	Inputs []string
	// Expected has a file for each output, in order or as NAME=FILE, or one .npz or .h5 file for all.
	// Without it, the results of float32 on the CPU are expected.
	Expected []string
	// Mean and Std scale an image, as in CalibrationOptions.
	Mean, Std []float64
}

func (o TestOptions) check(bareFile string) error {
	switch {
	case len(o.Inputs) == 0 && len(o.Expected)+len(o.Mean)+len(o.Std) > 0:
		err := fault.Errorf(ErrOption, "the test has no inputs; give them")
		return fault.Advise(err, fault.TestInput.To("FILE"))
	case len(o.Inputs) > 0 && bareFile != "":
		return fault.Errorf(ErrOption, "a bare circle file has no place for a test; write a package")
	}
	return nil
}

// ownTest is a package's test, and how the package did in it.
type ownTest struct {
	inputs, expected []*tensor.Tensor
	// files is nil for a package without a test.
	files *packtest.Test
	// failure is nil, or is ErrTestFailed with its figures.
	failure error
}

// makeTest reads or computes the package's test, and runs it.
func (t *translation) makeTest(ctx context.Context) (err error) {
	if len(t.Test.Inputs) == 0 {
		return nil
	}
	if node := firstNode(t.placed.Graph, isUnseeded); node != nil {
		w := randomWarning(node)
		return t.blame(fault.Advise(fault.Errorf(ErrOption, "it can have no test: %s", w.text), w.advice))
	}
	t.test.inputs, err = t.readTestInputs()
	if err != nil {
		return err
	}
	if err := t.withModel(ctx, infer.CPU, t.testInFloat32); err != nil {
		return err
	}
	t.test.files, err = t.test.encode()
	if err != nil || t.test.failure != nil || t.summary.NNPAOps == 0 {
		return err
	}
	return t.withModel(ctx, infer.Emulator, t.testAsPlaced)
}

func isUnseeded(node *ir.Node) bool {
	op, draws := node.Op.(ops.Random)
	return draws && !op.Seeded()
}

func (t *translation) withModel(
	ctx context.Context, device infer.Device, use func(context.Context, *infer.Model) error,
) (err error) {
	system, err := newMeasuringSystem(device)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, system.Shutdown(context.WithoutCancel(ctx))) }()
	model, err := system.OpenGraph(ctx, t.placed.Graph, t.placed.Target)
	if err != nil {
		return t.blameTest(err)
	}
	return use(ctx, model)
}

func (t *translation) blameTest(err error) error {
	return t.blame(fmt.Errorf("running its test: %w", err))
}

func (t *translation) testInFloat32(ctx context.Context, model *infer.Model) error {
	got, err := model.Run(ctx, t.test.inputs...)
	if err != nil {
		return t.blameTest(err)
	}
	t.test.expected, err = t.expectedResults(ctx, model, got)
	if err != nil {
		return err
	}
	difference := t.firstDifference(got, model.ComputesInIntegers())
	switch {
	case difference == "":
	case len(t.Test.Expected) > 0 && t.Quantize != "":
		t.test.failure = fmt.Errorf("%w: once it is quantised, %s; "+
			"leave out the expected results, so that the test has those of the quantised model",
			ErrTestFailed, difference)
	case len(t.Test.Expected) > 0:
		t.test.failure = fmt.Errorf("%w: in float32, %s; give the results of this model for these inputs",
			ErrTestFailed, difference)
	default:
		t.test.failure = fmt.Errorf("%w: two ways of rounding float32 disagree, as %s; give other test inputs",
			ErrTestFailed, difference)
	}
	return nil
}

func (t *translation) expectedResults(
	ctx context.Context, model *infer.Model, got []*tensor.Tensor,
) ([]*tensor.Tensor, error) {
	if len(t.Test.Expected) > 0 {
		return t.readExpected(got)
	}
	// The last bits of got depend on this CPU, and the package's bytes must not.
	expected, err := model.RunPortably(ctx, t.test.inputs...)
	if err != nil {
		return nil, t.blameTest(err)
	}
	return expected, nil
}

func (t *translation) testAsPlaced(ctx context.Context, model *infer.Model) error {
	session, err := model.NewSession()
	if err != nil {
		return err
	}
	got, err := session.Run(ctx, t.test.inputs...)
	if err != nil {
		return t.blameTest(err)
	}
	report := session.Report()
	if len(report.Fallbacks) > 0 {
		fallback := report.Fallbacks[0]
		t.summary.Warnings = append(t.summary.Warnings, fmt.Sprintf(
			"the test does not check all that is placed on NNPA, since the CPU takes over at node %s: %s",
			fallback.Node, fallback.Reason))
	}
	isRounded := report.Instructions > 0 || model.ComputesInIntegers()
	if difference := t.firstDifference(got, isRounded); difference != "" {
		err := fmt.Errorf("%w: it passes in float32, but on NNPA %s; "+
			"calibrate it with these inputs, or keep some nodes on the CPU", ErrTestFailed, difference)
		t.test.failure = fault.Advise(err, fault.Calibrate.To("FILE"), fault.KeepOnCPU.To("REGEXP"))
	}
	return nil
}

// firstDifference describes the first output that `nnrun test` would not pass, or is "".
func (t *translation) firstDifference(got []*tensor.Tensor, isRounded bool) string {
	for i, name := range t.placed.Graph.OutputNames {
		if packtest.Passes(got[i], t.test.expected[i], isRounded) {
			continue
		}
		q := t.placed.Graph.Outputs[i].Quant
		if q != nil && packtest.PassesQuantized(got[i], t.test.expected[i], q) {
			continue
		}
		d := accuracy.CompareAtAnyScale(got[i], t.test.expected[i])
		if d.Whole || d.Mismatch != "" {
			return fmt.Sprintf("output %q differs: %v", name, d)
		}
		return fmt.Sprintf("output %q is off by up to %.3g: %v", name, d.Absolute, d)
	}
	return ""
}

func (test ownTest) encode() (*packtest.Test, error) {
	input, inputErr := packtest.Encode(test.inputs)
	expected, expectedErr := packtest.Encode(test.expected)
	for _, err := range []error{inputErr, expectedErr} {
		if err != nil {
			return nil, fault.Errorf(ErrUnsupported,
				"the test cannot be stored: %w; give other test inputs, or compile without a test", err)
		}
	}
	return &packtest.Test{Input: input, Expected: expected}, nil
}
