package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/hdf5"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/nnpkg"
)

func newTestCommand() *cobra.Command {
	var f systemFlags
	command := &cobra.Command{
		Use: "test PACKAGE", Short: "Run a package on its own metadata/tc/input.h5, and compare with expected.h5", Args: onePackage,
		Long: `Run a package on its own metadata/tc/input.h5, and compare with expected.h5.
As in ONE, each value may be off by 0.001; once NNPA has run, a relative L2 error of 3e-2 passes too. It exits 3 otherwise.`,
		Example: "  nnrun test while_dynamic --device cpu",
	}
	json := command.Flags().Bool("json", false, "print the report as JSON")
	f.add(command, infer.NNPA)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return f.with(func(system *infer.System) error {
			r, err := testPackage(command, system, args[0])
			if err != nil {
				return err
			}
			f.sayDevice(system)
			for _, c := range r.Comparisons {
				if !c.Passed {
					err = cli.Gate(fmt.Errorf("%s: output %q differs from metadata/tc/expected.h5: %s", args[0], c.Name, c.Detail))
				}
			}
			if *json {
				return errors.Join(err, cli.PrintJSON(command.OutOrStdout(), r))
			}
			printComparisons(command.OutOrStdout(), r.Comparisons)
			return err
		})
	}
	return command
}

func readTestData(path, name string, count int) (values []*tensor.Tensor, err error) {
	err = nnpkg.Browse(path, func(fsys fs.FS) error {
		data, err := files.ReadRegular(fsys, name, limits.TensorBytes)
		if err == nil {
			values, err = hdf5.Decode(data)
		}
		if err == nil && len(values) != count {
			err = fmt.Errorf("it holds %d tensors, and the model has %d", len(values), count)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; `nnrun --dump` writes such a file", name, err)
		}
		return nil
	})
	return values, err
}

func testPackage(command *cobra.Command, system *infer.System, path string) (*report, error) {
	model, err := system.Open(command.Context(), path)
	if err != nil {
		return nil, err
	}
	inputs, err := readTestData(path, "metadata/tc/input.h5", len(model.Inputs()))
	for i := 0; err == nil && i < len(inputs); i++ {
		if inputs[i], err = fit(inputs[i], model.Inputs()[i]); err != nil {
			err = fmt.Errorf("%s: metadata/tc/input.h5: %w", path, err)
		}
	}
	expected, missing := readTestData(path, "metadata/tc/expected.h5", len(model.Outputs()))
	session, closed := model.NewSession()
	if err = cmp.Or(err, missing, closed); err != nil {
		return nil, err
	}
	outputs, err := session.Run(command.Context(), inputs...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := &report{}
	r.describe(system.Config(), session.Report(), model.Outputs(), outputs)
	for i, want := range expected {
		const absolute = 0.001
		d, worst, got := accuracy.Compare(outputs[i], want), 0.0, tensors.Floats(outputs[i])
		for k, x := range tensors.Floats(want) {
			if d.Mismatch == "" && math.Abs(got[k]-x) > worst {
				worst = math.Abs(got[k] - x)
			}
		}
		c := comparison{r.Outputs[i].Name, min(worst, math.MaxFloat32), absolute, d.Mismatch == "" && worst <= absolute, cmp.Or(d.Mismatch, fmt.Sprintf("off by at most %.2e", worst))}
		if !c.Passed && r.Instructions > 0 {
			c = comparison{c.Name, d.Error, accuracy.DLFloat16, d.Within(accuracy.DLFloat16), d.String()}
		}
		r.Comparisons = append(r.Comparisons, c)
	}
	return r, nil
}
