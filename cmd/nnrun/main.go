// Command nnrun runs an nnpackage on the NNPA accelerator, on its emulation, or on the CPU.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

func main() {
	if os.Getenv("GOGC") == "" {
		delayFirstCollection()
	}
	cli.Main(newCommand())
}

type flags struct {
	inputFlags
	onertFlags
	gates
	expected         []string
	format, labels   string
	top, labelOffset int
	output, trace    string
	dumpTensors      string
	warmup, runs     int
	timeout          time.Duration
	json, profile    bool
}

func newCommand() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "nnrun PACKAGE|MODEL",
		Short: "Run an nnpackage on NNPA, on its emulation, or on the CPU",
		Example: `  nnrun inception_v3 -i input.npy -o results
  nnrun inception_v3 -i cat.jpg --labels labels.txt
  nnrun inception_v3 -i input.npy --expect expected.npy
  nnrun fraud.keras -i rows.csv
  nnrun bert -i input_ids=ids.npy -i input_mask=mask.npy -i segment_ids=segments.npy
  nnrun inception_v3 --device cpu --warmup 2 --runs 20 --profile`,
		Args: cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	f.add(command)
	f.addAccuracyCheck()
	set := command.Flags()
	set.StringVarP(&f.output, "output", "o", "",
		"write output_0.npy, output_1.npy and so on to `FOLDER`, or all to one file that ends in .npz or .h5")
	set.StringVar(&f.format, "format", "npy", "the files in that folder: npy, csv or raw")
	set.StringVar(&f.labels, "labels", "", "name the largest outputs from `FILE`, which has a label on each line")
	set.IntVar(&f.top, "top", 5, "how many of the largest outputs to print")
	set.IntVar(&f.labelOffset, "label-offset", 0, "the class of the first label")
	set.IntVarP(&f.warmup, "warmup", "w", 0, "runs that are not timed")
	set.IntVar(&f.runs, "runs", 1, "runs that are timed")
	set.DurationVar(&f.timeout, "timeout", 0, "fail after this long, such as 30s")
	set.StringArrayVar(&f.expected, "expect", nil,
		"exit 3 if the outputs differ: a .npy or .csv `FILE` for each, one .npz or .h5 for all, or NAME=FILE for some")
	set.StringVar(&f.dumpTensors, "dump-tensors", "",
		"write every op's result to `FILE.npz`, named as the source's tensor that it equals")
	f.addGates(set, "1e-4")
	set.BoolVar(&f.profile, "profile", false, "print the time, the speed and the device of each op")
	set.StringVar(&f.trace, "trace", "", "write the last run to `FILE`, as a trace for Chrome or Perfetto")
	set.BoolVar(&f.json, "json", false, "print the report as JSON")
	f.addONE(set)
	command.AddCommand(
		newDevicesCommand(), newInspectCommand(), newCompareCommand(), newDiffCommand(),
		newTestCommand(), newSelfTestCommand(), newServeCommand(),
	)
	return command
}

func (f *flags) check() error {
	f.format = strings.ToLower(f.format)
	switch {
	case encoders[f.format] == nil:
		return cli.Usage("--format is %q, and must be npy, csv or raw", f.format)
	case f.command.Flags().Changed("dump-tensors") && extension(f.dumpTensors) != ".npz":
		return cli.Usage("--dump-tensors is %q, and must name a file that ends in .npz", f.dumpTensors)
	case f.top < 1:
		return cli.Usage("--top is %d, and must be at least 1", f.top)
	case f.runs < 1 || f.warmup < 0:
		return cli.Usage("--runs must be at least 1, and --warmup at least 0")
	case f.command.Flags().Changed("timeout") && f.timeout <= 0:
		return cli.Usage("--timeout is %v, and must be positive", f.timeout)
	}
	for _, name := range []string{"tolerance", "integer-tolerance", "min-agreement", "threshold"} {
		if f.command.Flags().Changed(name) && len(f.expected) == 0 {
			return cli.Usage("--%s needs --expect, which gives the outputs to compare with", name)
		}
	}
	return f.checkBounds()
}

// grace is how long a run gets to notice that it must end. One op may take longer, and is then left behind.
const grace = 200 * time.Millisecond

func (f *flags) run(args []string) error {
	dir, err := f.packageIn(args)
	if err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	if err := f.checkOverwrites(dir); err != nil {
		return err
	}
	f.noAccuracyCheck = f.noAccuracyCheck || !f.areReal() // random inputs say nothing of the user's data
	ctx := f.command.Context()
	if f.timeout > 0 {
		late := fmt.Errorf("timed out after %v; raise --timeout, or check that the model's loops end", f.timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, late)
		defer cancel()
	}
	done := make(chan error, 1)
	go func() {
		done <- fault.Contain(func() error {
			return f.with(func(system *infer.System) error { return (&job{flags: f}).run(ctx, system, dir) })
		})
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return fmt.Errorf("%s: %w", dir, context.Cause(ctx))
	}
}
