package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
)

func newDevicesCommand() *cobra.Command {
	var f systemFlags
	command := &cobra.Command{
		Use: "devices", Short: "List the devices, with their limits", Args: cobra.NoArgs,
		Example: "  nnrun devices\n  NNPA_DEVICES=0 nnrun devices --json",
	}
	json := command.Flags().Bool("json", false, "print the list as JSON")
	f.add(command, infer.NNPA)
	command.RunE = func(*cobra.Command, []string) error {
		return f.with(func(system *infer.System) error { return listDevices(command, system, *json) })
	}
	return command
}

// probedSystem is what these commands ask of an infer.System.
type probedSystem interface {
	Config() infer.Config
	Topology() []infer.PhysicalDevice
	SelfTest(context.Context) ([]infer.Probe, error)
	Timings(context.Context) ([]infer.Timing, error)
	Conversions() string
}

// inTime asks NNPA something, and gives up after the system's timeout.
func inTime[T any](ctx context.Context, system probedSystem, ask func(context.Context) (T, error)) (T, error) {
	timeout := system.Config().StartupTimeout
	late := fmt.Errorf("NNPA did not answer within %v; raise --startup-timeout", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	return ask(ctx)
}

// listDevices probes the hardware first, so that it lists only the functions that a model would get.
func listDevices(command *cobra.Command, system probedSystem, json bool) error {
	if system.Config().Device == infer.Hardware {
		_, err := inTime(command.Context(), system, system.SelfTest)
		if err != nil {
			return err
		}
	}
	if json {
		return cli.PrintJSON(command.OutOrStdout(), map[string]any{"devices": system.Topology()})
	}
	printDevices(command.OutOrStdout(), system.Topology())
	return nil
}

func printDevices(w io.Writer, devices []infer.PhysicalDevice) {
	for _, d := range devices {
		if d.MaxSizes == nil {
			cli.Printf(w, "%s   %s, %s kernels, %d threads, float32\n", d.Name, runtime.GOARCH, d.Kind, d.Threads)
			continue
		}
		nature := "hardware"
		if d.Emulated {
			nature = "emulated in software"
		}
		cli.Printf(w, "%s  %s, %s, DLFLOAT16\n", d.Name, d.Kind, nature)
		cli.Printf(w, "  limits     sizes up to %v, tensors up to %s\n", d.MaxSizes, humanize.IBytes(d.MaxTensorBytes))
		cli.Printf(w, "  functions  %s\n", cmp.Or(strings.Join(d.Functions, " "), "none"))
		for _, function := range slices.Sorted(maps.Keys(d.Withheld)) {
			cli.Printf(w, "  withheld   %s, since %s\n", function, d.Withheld[function])
		}
	}
}

func newSelfTestCommand() *cobra.Command {
	var f systemFlags
	command := &cobra.Command{
		Use:   "selftest",
		Short: "Hold each NNPA function against a reference, on the hardware where there is one",
		Args:  cobra.NoArgs,
		Long: `Hold each NNPA function against a reference, on the hardware where there is one.
The report holds nothing private: paste it into a bug as it is. It exits 3 if a function is wrong.`,
		Example: "  nnrun selftest\n  nnrun selftest --device hardware --json > report.json",
	}
	json := command.Flags().Bool("json", false, "print the report as JSON, with timings of this machine")
	f.add(command, infer.NNPA)
	command.RunE = func(*cobra.Command, []string) error {
		return f.with(func(system *infer.System) error { return selfTest(command, system, *json) })
	}
	return command
}

func selfTest(command *cobra.Command, system probedSystem, json bool) error {
	w := command.OutOrStdout()
	build := fmt.Sprintf("nnrun %s, %s, %s/%s", command.Root().Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if !json { // first, so that it is there even if the machine ends the process
		cli.Printf(w, "%s\n", build)
		printDevices(w, system.Topology())
		cli.Printf(w, "conversions by %s\n", system.Conversions())
	}
	probes, err := inTime(command.Context(), system, system.SelfTest)
	if err != nil {
		return err
	}
	failed := 0
	for _, p := range probes {
		if !p.Passed {
			failed++
		}
		if !json {
			printProbe(w, p)
		}
	}
	if failed > 0 {
		err = cli.Gate(fmt.Errorf("%d of %d probes failed; please report this output, and use --device cpu meanwhile",
			failed, len(probes)))
	}
	if json {
		result := map[string]any{"build": build, "devices": system.Topology(), "probes": probes, "passed": failed == 0}
		timingErr := addTimings(command.Context(), system, result)
		return errors.Join(err, timingErr, cli.PrintJSON(w, result))
	}
	caveat := ""
	if system.Config().Device == infer.Emulator {
		caveat = ", on the emulator: that says nothing of IBM Z hardware"
	}
	cli.Printf(w, "%d of %d probes passed%s\n", len(probes)-failed, len(probes), caveat)
	return err
}

// addTimings completes the report, so that the owner of a machine can send us one file.
func addTimings(ctx context.Context, system probedSystem, report map[string]any) error {
	note := "measured_us is this machine's time on one core; expected_us is the cost model's, for IBM Z"
	if system.Config().Device == infer.Emulator {
		note += "; the times of NNPA's functions are those of the emulator, and say nothing of IBM Z hardware"
	}
	timings, err := inTime(ctx, system, system.Timings)
	report["host"] = describeHost()
	report["conversions"] = system.Conversions()
	report["timings"] = timings
	report["timings_note"] = note
	return err
}

func printProbe(w io.Writer, p infer.Probe) {
	if p.Finding != "" {
		cli.Printf(w, "note  %-17s  %s: %s\n", p.Function, p.Form, p.Finding)
		return
	}
	verdict, detail := "ok", p.Form
	if !p.Passed {
		verdict = "FAIL"
		detail = strings.TrimSpace(fmt.Sprintf("%s (%s)", p.Form, p.Fault))
	}
	cli.Printf(w, "%-4s  %-17s  error %.1e  %s\n", verdict, p.Function, p.Error, detail)
}
