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
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
)

// systemFlags set up the accelerator. Every subcommand that runs something has them.
type systemFlags struct {
	modelFlags
	command                        *cobra.Command
	preferred                      infer.Device
	device, emulate, memory, cache string
	precision                      string
	threads                        int
	startupTimeout                 time.Duration
	quiet, noAccuracyCheck         bool
	// compilerWarnings counts those that the model had when it was opened.
	compilerWarnings int
}

func (f *systemFlags) add(command *cobra.Command, preferred infer.Device) {
	f.command, f.preferred = command, preferred
	set := command.Flags()
	set.StringVar(&f.device, "device", "",
		"nnpa, auto, hardware, emulator or cpu (default "+string(preferred)+"; cpu if NNPA_DEVICES=0)")
	set.StringVar(&f.emulate, "emulate", "",
		"the machine that the emulator is: z16 or z17 (default: the package's target)")
	f.addPrecision()
	set.IntVar(&f.threads, "threads", 0, "the number of threads (default: the CPUs that the process may use)")
	set.StringVar(&f.memory, "max-memory", "8GiB", "the most memory that a run's tensors may take")
	set.StringVar(&f.cache, "cache-size", "4GiB", "the most memory for the plans and prepared weights of all models")
	set.DurationVar(&f.startupTimeout, "startup-timeout", 30*time.Second,
		"how long NNPA may take to give its first answer")
	set.BoolVarP(&f.quiet, "quiet", "q", false, "print no messages")
}

// say prints a message, which --quiet hides.
func (f *systemFlags) say(format string, args ...any) {
	if !f.quiet {
		cli.Printf(f.command.ErrOrStderr(), format+"\n", args...)
	}
}

func (f *systemFlags) warn(warnings []string) {
	for _, warning := range warnings {
		f.say("warning: %s", warning)
	}
}

func (f *systemFlags) sayFallbacks(fallbacks []infer.Fallback) {
	for _, fallback := range fallbacks {
		f.say("warning: the CPU took over from NNPA at node %s: %s", fallback.Node, fallback.Reason)
	}
	if slices.ContainsFunc(fallbacks, func(fallback infer.Fallback) bool { return fallback.LacksMemory }) {
		f.say("%s", cli.FlagAdvice(f.command, []fault.Advice{fault.MaxMemory.To("SIZE")}))
	}
}

// open opens a package or a model, and passes on what its compiler warned of.
func (f *systemFlags) open(ctx context.Context, system *infer.System, path string) (*infer.Model, error) {
	model, err := f.openOrCompile(ctx, system, path)
	if err != nil {
		return nil, err
	}
	f.compilerWarnings = len(model.Warnings())
	for _, warning := range model.Warnings() {
		f.say("warning: when it was compiled: %s", warning)
	}
	return model, nil
}

func parseSize(flag, text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || int64(size) <= 0 {
		return 0, cli.Usage("--%s is %q, and must be a size such as 16GiB", flag, text)
	}
	return int64(size), nil
}

func (f *systemFlags) config() (config infer.Config, err error) {
	config = infer.Config{
		Device:          infer.Device(strings.ToLower(f.device)),
		Emulate:         strings.ToLower(f.emulate),
		Threads:         f.threads,
		StartupTimeout:  f.startupTimeout,
		NoAccuracyCheck: f.noAccuracyCheck,
		Logger:          logging.FromEnvironment(f.command.ErrOrStderr()),
	}
	if f.device == "" {
		config.Device, err = infer.DefaultDevice(f.preferred)
		if err != nil {
			return config, cli.Usage("%w", err)
		}
	}
	devices := []infer.Device{infer.NNPA, infer.Auto, infer.Hardware, infer.Emulator, infer.CPU}
	switch {
	case !slices.Contains(devices, config.Device):
		return config, cli.Usage("--device is %q, and must be nnpa, auto, hardware, emulator or cpu", f.device)
	case !slices.Contains([]string{"", "z16", "z17"}, config.Emulate):
		return config, cli.Usage("--emulate is %q, and must be z16 or z17", f.emulate)
	case f.command.Flags().Changed("threads") && (f.threads < 1 || f.threads > 1024):
		return config, cli.Usage("--threads is %d, and must be from 1 to 1024", f.threads)
	case f.startupTimeout <= 0:
		return config, cli.Usage("--startup-timeout is %v, and must be positive", f.startupTimeout)
	}
	config.Precision, err = f.chosenPrecision()
	if err != nil {
		return config, err
	}
	config.MaxMemory, err = parseSize("max-memory", f.memory)
	if err == nil {
		config.CacheBytes, err = parseSize("cache-size", f.cache)
	}
	return config, err
}

// with runs use on the System.
func (f *systemFlags) with(use func(*infer.System) error) error {
	config, err := f.config()
	if err != nil {
		return err
	}
	system, err := infer.Init(config)
	if err != nil {
		return err
	}
	defer system.Shutdown(context.Background()) //nolint:errcheck // the results are out by then
	return use(system)
}

func (f *systemFlags) sayDevice(system *infer.System) {
	config := system.Config()
	switch config.Device {
	case infer.CPU:
		f.say("device: the CPU, with floats in %s", config.Precision)
	case infer.Emulator:
		f.say("device: NNPA, emulated in software; --device cpu is faster here, with floats in %s", config.Precision)
	default:
		f.say("device: the NNPA accelerator")
	}
	f.sayPrecision(system)
}

func onePackage(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one package; %d were given", len(args))
	}
	return nil
}
