// Command tf2nnpkg compiles a TensorFlow, Keras or TensorFlow Lite model into an nnpackage.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

func main() {
	tuneHeap()
	cli.Main(newCommand())
}

func newCommand() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "tf2nnpkg MODEL -o FOLDER",
		Short: "Compile a TensorFlow, Keras or TensorFlow Lite model into an nnpackage",
		Long: `Compile a model into an nnpackage, which nnrun and Samsung ONE run.

MODEL is a SavedModel's folder, a .keras, .h5 or .tflite file, or a frozen graph.
A frozen graph needs an .info file, which names the inputs and outputs, one on a line:

  input,  input:0,       TF_FLOAT, [1, 299, 299, 3]
  output, predictions:0, TF_FLOAT, [1, 1001]`,
		Example: `  tf2nnpkg --graphdef inception_v3.pb --info inception_v3.info -o .
  tf2nnpkg fraud.keras -o .
  tf2nnpkg exported -o build
  tf2nnpkg exported -o build --calibrate rows.csv --min-agreement 0.999
  tf2nnpkg exported -o build --target cpu --quantize int8 --calibrate rows.csv
  tf2nnpkg fraud.keras -o fraud.zip --test-input rows.csv --require-one
  tf2nnpkg info net.pb > net.info
  tf2nnpkg --graphdef net.pb --info net.info -o build --set keep_prob=1 --shape input=8,28,28,1
  tf2nnpkg --graphdef net.pb --info net.info --check --min-nnpa-share 0.9 --json`,
		Args: oneModel,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				f.Model = args[0]
			}
			return f.run(command)
		},
	}
	f.addModel(command.Flags())
	f.addPlacement(command.Flags())
	f.addQuantize(command.Flags())
	f.addCalibration(command.Flags())
	f.addProofs(command.Flags())
	f.addOutput(command.Flags())
	f.forms.Add(command)
	f.addONE(command.Flags())
	command.AddCommand(newInfoCommand(), newOpsCommand())
	return command
}

// oneModel takes at most one argument. A word that names no file, and is close to a command, is taken for a slip.
func oneModel(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	_, err := os.Stat(args[0])
	command.SuggestionsMinimumDistance = 2
	if near := command.SuggestionsFor(args[0]); err != nil && len(near) > 0 {
		return fmt.Errorf("%q is neither a model nor a command; did you mean %q?", args[0], near[0])
	}
	if len(args) > 1 {
		return fmt.Errorf("give one model; %d were given: %q", len(args), args)
	}
	return nil
}

func (f *flags) run(command *cobra.Command) error {
	if err := f.resolve(); err != nil {
		return err
	}
	if err := f.resolveQuantize(command.Flags()); err != nil {
		return err
	}
	if err := f.resolveCalibration(command.Flags()); err != nil {
		return err
	}
	if err := f.resolveTest(); err != nil {
		return err
	}
	if err := f.forms.Check(f.sources()); err != nil {
		return err
	}
	describe, stop := cli.ChangingProgress(command.ErrOrStderr(), f.quiet, "compiling")
	f.Calibrate.Progress = describe
	summary, err := tf2nnpkg.Compile(command.Context(), f.Options)
	stop()
	if tf2nnpkg.IsGate(err) {
		return errors.Join(cli.Gate(err), f.report(command, summary, err))
	}
	if err != nil {
		return f.forms.Abort(cmp.Or(f.Model, f.GraphDef, f.SavedModel), asWrongCall(err))
	}
	return f.report(command, summary, nil)
}
