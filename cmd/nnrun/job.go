package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/internal/accuracy"
	"github.com/tf2nnpkg/tf2nnpkg/internal/npy"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// job is one call of the command.
type job struct {
	*flags
	report  report
	profile profile
}

func milliseconds(d time.Duration) float64 { return float64(d.Nanoseconds()) / 1e6 }

func (j *job) run(ctx context.Context, system *infer.System, dir string) error {
	if err := system.Wait(ctx); err != nil {
		return err
	}
	start := time.Now()
	model, err := system.Open(ctx, dir)
	if err != nil {
		return err
	}
	loading := time.Since(start)
	inputs, err := j.readInputs(model.Inputs())
	if err != nil {
		return err
	}
	expected, err := j.readExpected(model)
	if err != nil {
		return err
	}
	j.describeDevice(system)
	start = time.Now()
	session, err := model.NewSession()
	if err == nil {
		err = session.Prepare(inputs...)
	}
	j.report.LoadMS = milliseconds(loading + time.Since(start))
	var outputs []*tensor.Tensor
	if err == nil {
		outputs, err = j.measure(ctx, session, inputs)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	j.report.describe(session.Report(), model.Outputs(), outputs)
	gate := j.judge(outputs, expected)
	if err := j.publish(outputs); err != nil {
		return err
	}
	return gate
}

func (j *job) describeDevice(system *infer.System) {
	config := system.Config()
	j.report.Device, j.report.Emulated, j.report.Threads = "NNPA:0", config.Device == infer.Emulator, config.Threads
	if j.sayDevice(system); config.Device == infer.CPU {
		j.report.Device = "CPU:0"
	}
}

func (j *job) measure(ctx context.Context, session *infer.Session, inputs []*tensor.Tensor) (outputs []*tensor.Tensor, err error) {
	defer cli.Progress(j.command.ErrOrStderr(), j.quiet, "running")()
	var times []float64
	for run := -j.warmup; run < j.runs; run++ {
		if run >= 0 && (j.flags.profile || j.trace != "") {
			session.Observe(j.profile.startRun())
		}
		start := time.Now()
		if outputs, err = session.Run(ctx, inputs...); err != nil {
			return nil, err
		}
		if run >= 0 {
			times = append(times, milliseconds(time.Since(start)))
		}
	}
	slices.Sort(times)
	last := len(times) - 1
	j.report.LatencyMS = latency{times[0], (times[last/2] + times[(last+1)/2]) / 2, times[(99*len(times)+99)/100-1]}
	return outputs, nil
}

func (j *job) readExpected(model *infer.Model) ([]*tensor.Tensor, error) {
	switch {
	case len(j.expected) > 0 && len(j.inputs) == 0 && len(model.Inputs()) > 0:
		return nil, cli.Usage("--expect needs real inputs; give them with -i")
	case len(j.expected) > len(model.Outputs()):
		return nil, cli.Usage("--expect is given %d times, and the model has %d outputs", len(j.expected), len(model.Outputs()))
	}
	expected := make([]*tensor.Tensor, len(j.expected))
	for i, path := range j.expected {
		var err error
		if expected[i], err = npy.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return expected, nil
}

// judge fills in the comparisons, and gives the first gate that is shut.
func (j *job) judge(outputs, expected []*tensor.Tensor) (gate error) {
	tolerance := j.tolerance
	if !j.command.Flags().Changed("tolerance") {
		tolerance = map[bool]float64{false: accuracy.Float32, true: accuracy.DLFloat16}[j.report.Instructions > 0]
	}
	for i, want := range expected {
		name, difference := j.report.Outputs[i].Name, accuracy.Compare(outputs[i], want)
		c := comparison{name, difference.Error, tolerance, difference.Within(tolerance), difference.String()}
		if j.report.Comparisons = append(j.report.Comparisons, c); !c.Passed && gate == nil {
			gate = cli.Gate(fmt.Errorf("output %q differs from %s: %v, with a tolerance of %g", name, j.expected[i], difference, tolerance))
		}
	}
	if count := len(j.report.Fallbacks); gate == nil && j.maxFallbacks >= 0 && count > j.maxFallbacks {
		gate = cli.Gate(fmt.Errorf("%d regions fell back to the CPU, and --max-fallbacks is %d", count, j.maxFallbacks))
	}
	return gate
}

func (j *job) publish(outputs []*tensor.Tensor) (err error) {
	if j.output != "" {
		err = os.MkdirAll(j.output, 0o777)
		for i := 0; err == nil && i < len(outputs); i++ {
			err = npy.WriteFile(filepath.Join(j.output, fmt.Sprintf("output_%d.npy", i)), outputs[i])
		}
	}
	if j.trace != "" {
		err = errors.Join(err, j.profile.writeTrace(j.trace))
	}
	if err != nil {
		return fmt.Errorf("cannot write the results: %v", err) //nolint:errorlint // a folder that is missing here is no wrong call
	}
	for _, fallback := range j.report.Fallbacks {
		j.say("warning: the CPU took over from NNPA at node %s: %s", fallback.Node, fallback.Reason)
	}
	if j.flags.profile {
		j.report.Profile = j.profile.rows()
	}
	if j.json {
		return cli.PrintJSON(j.command.OutOrStdout(), j.report)
	}
	j.print(outputs)
	return nil
}
