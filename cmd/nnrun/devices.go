package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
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
		return f.with(func(system *infer.System) error {
			if *json {
				return cli.PrintJSON(command.OutOrStdout(), map[string]any{"devices": system.Topology()})
			}
			printDevices(command.OutOrStdout(), system.Topology())
			return nil
		})
	}
	return command
}

func printDevices(w io.Writer, devices []infer.PhysicalDevice) {
	for _, d := range devices {
		if d.Functions == nil {
			cli.Printf(w, "%s   %s, %s kernels, %d threads, float32\n", d.Name, runtime.GOARCH, d.Kind, d.Threads)
			continue
		}
		cli.Printf(w, "%s  %s, %s, DLFLOAT16\n", d.Name, d.Kind, map[bool]string{true: "emulated in software", false: "hardware"}[d.Emulated])
		cli.Printf(w, "  limits     sizes up to %v, tensors up to %s\n", d.MaxSizes, humanize.IBytes(d.MaxTensorBytes))
		cli.Printf(w, "  functions  %s\n", strings.Join(d.Functions, " "))
	}
}

func newSelfTestCommand() *cobra.Command {
	var f systemFlags
	command := &cobra.Command{
		Use: "selftest", Short: "Hold each NNPA function against a reference, on the hardware where there is one", Args: cobra.NoArgs,
		Long: `Hold each NNPA function against a reference, on the hardware where there is one.
The report holds nothing private: paste it into a bug as it is. It exits 3 if a function is wrong.`,
		Example: "  nnrun selftest\n  nnrun selftest --device hardware",
	}
	json := command.Flags().Bool("json", false, "print the report as JSON")
	f.add(command, infer.NNPA)
	command.RunE = func(*cobra.Command, []string) error {
		return f.with(func(system *infer.System) error { return selfTest(command, system, *json) })
	}
	return command
}

func selfTest(command *cobra.Command, system *infer.System, json bool) error {
	w, timeout := command.OutOrStdout(), system.Config().StartupTimeout
	build := fmt.Sprintf("nnrun %s, %s, %s/%s", command.Root().Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if !json { // first, so that it is there even if the machine ends the process
		cli.Printf(w, "%s\n", build)
		printDevices(w, system.Topology())
	}
	ctx, cancel := context.WithTimeoutCause(command.Context(), timeout, fmt.Errorf("NNPA did not answer within %v; raise --startup-timeout", timeout))
	defer cancel()
	probes, err := system.SelfTest(ctx)
	if err != nil {
		return err
	}
	failed := 0
	for _, p := range probes {
		if !p.Passed {
			failed++
		}
		if !json {
			cli.Printf(w, "%-4s  %-17s  error %.1e  %s\n", map[bool]string{true: "ok", false: "FAIL"}[p.Passed], p.Function, p.Error, strings.TrimSpace(p.Form+" "+p.Fault))
		}
	}
	if failed > 0 {
		err = cli.Gate(fmt.Errorf("%d of %d probes failed; please report this output, and use --device cpu meanwhile", failed, len(probes)))
	}
	if json {
		return errors.Join(err, cli.PrintJSON(w, map[string]any{"build": build, "devices": system.Topology(), "probes": probes, "passed": failed == 0}))
	}
	cli.Printf(w, "%d of %d probes passed%s\n", len(probes)-failed, len(probes),
		map[bool]string{true: ", on the emulator: that says nothing of IBM Z hardware"}[system.Config().Device == infer.Emulator])
	return err
}
