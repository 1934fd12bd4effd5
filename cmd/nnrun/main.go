// Command nnrun runs an nnpackage on the NNPA accelerator, on its emulation, or on the CPU.
package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

func main() { cli.Main(newCommand()) }

type flags struct {
	inputs, shapes, expected []string
	output, device, memory   string
	trace                    string
	threads, warmup, runs    int
	maxFallbacks             int
	timeout                  time.Duration
	tolerance                float64
	json, quiet, profile     bool
	hasTolerance             bool
}

func newCommand() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "nnrun PACKAGE",
		Short: "Run an nnpackage on NNPA, on its emulation, or on the CPU",
		Example: `  nnrun inception_v3 -i input.npy -o results
  nnrun inception_v3 -i input.npy --expect expected.npy
  nnrun bert -i input_ids=ids.npy -i input_mask=mask.npy -i segment_ids=segments.npy
  nnrun inception_v3 --device cpu --warmup 2 --runs 20 --profile`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("give one package's folder; %d were given", len(args))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, args[0]) },
	}
	set := command.Flags()
	set.StringArrayVarP(&f.inputs, "input", "i", nil, "a .npy or .wav `FILE`, in order, or NAME=FILE (default: seeded random inputs)")
	set.StringArrayVar(&f.shapes, "shape", nil, "the open sizes of a random input: `NAME=8,224,224,3`")
	set.StringVarP(&f.output, "output", "o", "", "write output_0.npy, output_1.npy and so on to `FOLDER`")
	set.StringVar(&f.device, "device", "", "nnpa, auto, hardware, emulator or cpu (default nnpa; cpu if NNPA_DEVICES=0)")
	set.IntVar(&f.threads, "threads", 0, "the number of threads (default: the CPUs that the process may use)")
	set.IntVarP(&f.warmup, "warmup", "w", 0, "runs that are not timed")
	set.IntVar(&f.runs, "runs", 1, "runs that are timed")
	set.DurationVar(&f.timeout, "timeout", 0, "fail after this long, such as 30s")
	set.StringVar(&f.memory, "max-memory", "8GiB", "the most memory that a run's tensors may take")
	set.StringArrayVar(&f.expected, "expect", nil, "compare the outputs, in order, with this .npy `FILE`; exit 3 if they differ")
	set.Float64Var(&f.tolerance, "tolerance", 0, "the relative L2 error to accept (default 1e-4, or 3e-2 once NNPA ran)")
	set.IntVar(&f.maxFallbacks, "max-fallbacks", -1, "exit 3 if more regions fell back to the CPU")
	set.BoolVar(&f.profile, "profile", false, "print the time, the speed and the device of each op")
	set.StringVar(&f.trace, "trace", "", "write the last run to `FILE`, as a trace for Chrome or Perfetto")
	set.BoolVar(&f.json, "json", false, "print the report as JSON")
	set.BoolVarP(&f.quiet, "quiet", "q", false, "print no messages")
	return command
}

func (f *flags) config(command *cobra.Command) (config infer.Config, err error) {
	devices := []infer.Device{infer.NNPA, infer.Auto, infer.Hardware, infer.Emulator, infer.CPU}
	config = infer.Config{Device: infer.Device(strings.ToLower(f.device)), Threads: f.threads}
	if f.device == "" {
		if config.Device, err = infer.DefaultDevice(infer.NNPA); err != nil {
			return config, cli.Usage("%w", err)
		}
	}
	memory, err := humanize.ParseBytes(f.memory)
	config.MaxMemory, f.hasTolerance = int64(memory), command.Flags().Changed("tolerance")
	switch {
	case !slices.Contains(devices, config.Device):
		return config, cli.Usage("--device is %q, and must be nnpa, auto, hardware, emulator or cpu", f.device)
	case err != nil || config.MaxMemory <= 0:
		return config, cli.Usage("--max-memory is %q, and must be a size such as 16GiB", f.memory)
	case command.Flags().Changed("threads") && (f.threads < 1 || f.threads > 1024):
		return config, cli.Usage("--threads is %d, and must be from 1 to 1024", f.threads)
	case f.runs < 1 || f.warmup < 0:
		return config, cli.Usage("--runs must be at least 1, and --warmup at least 0")
	case command.Flags().Changed("timeout") && f.timeout <= 0:
		return config, cli.Usage("--timeout is %v, and must be positive", f.timeout)
	case !(f.tolerance >= 0 && f.tolerance < 1e30):
		return config, cli.Usage("--tolerance is %v, and must be a number of at least 0", f.tolerance)
	}
	return config, nil
}

// grace is how long a run gets to notice that it must end. One op may take longer, and is then left behind.
const grace = 200 * time.Millisecond

func (f *flags) run(command *cobra.Command, dir string) error {
	config, err := f.config(command)
	if err != nil {
		return err
	}
	ctx := command.Context()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("timed out after %v; raise --timeout, or check that the model's loops end", f.timeout))
		defer cancel()
	}
	done := make(chan error, 1)
	go func() {
		done <- cli.Contain(func() error {
			return (&job{flags: f, command: command, maxMemory: config.MaxMemory}).run(ctx, config, dir)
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
