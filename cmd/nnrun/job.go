package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// job is one call of the command.
type job struct {
	*flags
	report     report
	profile    profile
	phases     []phase
	times      []float64
	labelNames []string
	// inner is the file of --expect if that holds tensors from within the model, and tensors the verdict on those.
	inner   *tensorFile
	tensors tensorVerdict
	// lacksNames says that the file may hold tensors whose names the package does not know.
	lacksNames, hasWarnedOfNames bool
}

func milliseconds(d time.Duration) float64 { return float64(d.Nanoseconds()) / 1e6 }

func (j *job) run(ctx context.Context, system *infer.System, path string) error {
	if err := system.Wait(ctx); err != nil {
		return err
	}
	start := time.Now()
	model, err := j.open(ctx, system, path)
	if err != nil {
		return err
	}
	j.endPhase("MODEL_LOAD", time.Since(start))
	inputs, err := j.readInputs(model.Inputs())
	if err != nil {
		return err
	}
	expected, err := j.readExpected(model)
	defer j.inner.close()
	if err == nil && j.labels != "" {
		j.labelNames, err = readLabels(j.labels)
	}
	if err != nil {
		return err
	}
	j.sayDevice(system)
	outputs, ran, err := j.measure(ctx, model, inputs)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	j.report.describe(system.Config(), ran, model, outputs)
	if j.json { // the digest takes as long as loading the package does
		j.report.SHA256 = model.SHA256()
	}
	if err := j.addProfile(model, inputs); err != nil {
		return err
	}
	gate := j.judge(&j.report, outputs, expected)
	j.sayRunWarnings(model, &j.report)
	j.warn(j.warnings(&j.report))
	if err := j.watchTensors(ctx, model, inputs); err != nil {
		return err
	}
	gate = cmp.Or(j.judgeTensors(), gate)
	err = j.write(inputs, outputs)
	if err == nil && j.labels != "" {
		err = j.label(outputs)
	}
	if err == nil {
		err = j.publish(path, outputs)
	}
	return cmp.Or(err, gate)
}

func (j *job) measure(
	ctx context.Context, model *infer.Model, inputs []*tensor.Tensor,
) (outputs []*tensor.Tensor, ran infer.Report, err error) {
	defer cli.Progress(j.command.ErrOrStderr(), j.quiet, "running")()
	start := time.Now()
	session, err := model.NewSession()
	if err == nil {
		err = session.Prepare(inputs...)
	}
	if err != nil {
		return nil, ran, err
	}
	j.endPhase("PREPARE", time.Since(start))
	var total time.Duration
	for run := -j.warmup; run < j.runs; run++ {
		if run >= 0 && (j.flags.profile || j.trace != "") {
			session.Observe(j.profile.startRun())
		}
		start := time.Now()
		outputs, err = session.Run(ctx, inputs...)
		if err != nil {
			return nil, ran, err
		}
		took := runTime(session, start)
		if run >= 0 {
			j.times = append(j.times, milliseconds(took))
			total += took
		}
		if run < j.runs-1 {
			time.Sleep(time.Duration(j.delay) * time.Microsecond)
		}
	}
	j.endPhase("EXECUTE", total/time.Duration(j.runs))
	j.report.LoadMS = milliseconds(j.phases[loading].took + j.phases[preparing].took)
	j.report.LatencyMS = latencyOf(j.times)
	return outputs, session.Report(), nil
}

func latencyOf(times []float64) latency {
	sorted := slices.Sorted(slices.Values(times))
	count := len(sorted)
	rank99 := (99*count + 99) / 100 // 99% of the count, rounded up
	return latency{
		Min:    sorted[0],
		Median: (sorted[(count-1)/2] + sorted[count/2]) / 2,
		P99:    sorted[rank99-1],
	}
}
