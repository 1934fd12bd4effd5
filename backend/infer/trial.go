package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/rows"
	"github.com/tf2nnpkg/tf2nnpkg/internal/selfcheck"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// trial is one run that is checked. Only the work that gives its results is counted, timed and observed.
type trial struct {
	*Session
	inputs []*tensor.Tensor
	// calls and joined are nil unless the inputs were joined from several calls.
	calls  []call
	joined *rowAxes
	// isPicked says that the run is checked whatever other runs find meanwhile.
	isPicked bool

	start time.Time
	// answering is the time of the work that gave the results.
	answering time.Duration
	reference *reference
}

// call is a stretch of rows that one caller sent. Its zero value stands for the whole run.
type call struct{ first, rows int }

// failure is a call whose results on NNPA were too far off.
type failure struct {
	call
	sample selfcheck.Sample
}

func (t *trial) divide(calls []int) (err error) {
	if len(calls) < 2 {
		return nil
	}
	t.joined, err = t.checkCalls(calls, t.inputs)
	first := 0
	for _, count := range calls {
		t.calls = append(t.calls, call{first: first, rows: count})
		first += count
	}
	return err
}

func (t *trial) end() {
	t.checking.tape = nil
	if t.reference != nil {
		t.reference.free()
	}
}

func (t *trial) run(ctx context.Context) ([]*tensor.Tensor, error) {
	a := t.model.auditor
	err := t.attempt(ctx)
	var failures []failure
	if err == nil && t.machine.Counts.Instructions > 0 {
		failures, err = t.judge(ctx)
	}
	switch {
	case a.InFloat32() && ctx.Err() == nil:
		return t.answerMoved(ctx)
	case err != nil:
		return nil, err
	case len(failures) > 0:
		return t.answerFailures(ctx, failures)
	}
	t.exclusive.tell(t.checking.steps)
	return t.outputs, nil
}

// attempt runs the model as it is placed. It holds the steps back, since these results may not be the answer.
func (t *trial) attempt(ctx context.Context) error {
	s, counts := t.Session, t.machine.Counts
	s.checking.steps = s.checking.steps[:0]
	if observe := counts.Observe; observe != nil {
		defer func() { counts.Observe = observe }()
		counts.Observe = func(step device.Step) { s.checking.steps = append(s.checking.steps, stepOf(step)) }
	}
	if len(s.model.kernels) > 0 {
		s.checking.tape = newTape()
	}
	_, err := s.runAsPlaced(ctx, t.inputs)
	t.answering = time.Since(t.start)
	return err
}

// judge measures the attempt, adds that to the model's evidence, and gives the calls that were off.
func (t *trial) judge(ctx context.Context) ([]failure, error) {
	a := t.model.auditor
	if err := a.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer a.endTurn()
	if !t.isPicked && !a.ChecksAll() {
		return nil, nil // the run that had the turn before has settled it
	}
	whole, fallen := t.describe()
	var err error
	t.reference = t.newReference()
	whole.Got, whole.Want, err = t.reference.compare(ctx, t.inputs)
	isAstray := errors.Is(err, errAstray)
	if err != nil && !isAstray {
		return nil, checkFailed(ctx, err)
	}
	if t.calls != nil && (!t.hasAllRows(whole.Got) || !t.hasAllRows(whole.Want)) {
		return nil, fault.Errorf(ErrInput, "an output does not have one result for each row; run each call alone")
	}
	var failures []failure
	for _, c := range t.eachCall() {
		part := t.narrow(whole, fallen, c)
		if !selfcheck.IsReal(part.Inputs) {
			continue
		}
		sample := selfcheck.Astray(len(t.outputs))
		if !isAstray {
			part.Got = realNumbers(t.model.pkg.Graph, part.Got)
			part.Want = realNumbers(t.model.pkg.Graph, part.Want)
			sample = selfcheck.Measure(part)
		}
		a.Add(sample, t.model.announce)
		if sample.IsOff() {
			failures = append(failures, failure{call: c, sample: sample})
		}
	}
	return failures, nil
}

// checkFailed words the error of a run in float32. Results that could not be checked are not given out.
func checkFailed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !errors.Is(err, ErrLimit) {
		return err
	}
	err = fmt.Errorf("the accuracy check could not run the model in float32, and can be turned off: %w", err)
	return fault.Advise(err, fault.NoAccuracyCheck.On())
}

// describe gives what is known of the attempt but for its results, and which of its rows fell back.
func (t *trial) describe() (whole selfcheck.Run, fallen []bool) {
	fallen, layouts := t.fallenRows(t.inputs)
	whole.Inputs = t.inputs
	for _, layout := range layouts {
		whole.Axes = append(whole.Axes, layout.Axis)
	}
	return whole, fallen
}

func (t *trial) eachCall() []call {
	if t.calls == nil {
		return []call{{}}
	}
	return t.calls
}

func (t *trial) hasAllRows(outputs []*tensor.Tensor) bool {
	count := t.joined.count(t.inputs)
	for i, layout := range t.joined.Outputs {
		if outputs == nil || layout.Axis == rows.None || outputs[i].Shape()[layout.Axis] != count {
			return false
		}
	}
	return true
}

// narrow gives one call's part of a run.
func (t *trial) narrow(whole selfcheck.Run, fallen []bool, c call) selfcheck.Run {
	if t.calls == nil {
		whole.FellBack = areMost(fallen)
		return whole
	}
	if len(fallen) > 1 {
		fallen = fallen[c.first : c.first+c.rows]
	}
	part := selfcheck.Run{Inputs: t.joined.narrow(t.inputs, c.first, c.rows), FellBack: areMost(fallen)}
	for i, layout := range t.joined.Outputs {
		part.Got = append(part.Got, tensors.Narrow(whole.Got[i], layout.Axis, c.first, c.rows))
		part.Want = append(part.Want, tensors.Narrow(whole.Want[i], layout.Axis, c.first, c.rows))
		part.Axes = append(part.Axes, layout.Axis)
	}
	return part
}

func areMost(marks []bool) bool {
	count := 0
	for _, isMarked := range marks {
		if isMarked {
			count++
		}
	}
	return 2*count > len(marks)
}

// answerMoved computes the results anew, as every later run will.
func (t *trial) answerMoved(ctx context.Context) ([]*tensor.Tensor, error) {
	if _, err := t.twin().program(ctx, t.inputs); err != nil {
		return nil, err
	}
	start := time.Now()
	outputs, err := t.runMoved(ctx, t.inputs)
	t.answering = time.Since(start)
	return outputs, err
}

// answerFailures gives the calls that were off the results of float32, while the model stays on NNPA.
func (t *trial) answerFailures(ctx context.Context, failures []failure) ([]*tensor.Tensor, error) {
	counts := t.machine.Counts
	attempted := snapshot(counts)
	outputs, took, err := t.reference.answer(ctx, t.inputs)
	if err != nil {
		return nil, checkFailed(ctx, err)
	}
	if t.calls != nil && len(failures) < len(t.calls) {
		outputs = t.merge(outputs, failures, attempted)
	} else {
		t.answering = took
	}
	output, relative := failures[0].sample.Worst()
	reason := t.model.spell(selfcheck.Finding{Output: output, Error: relative})
	counts.Fallbacks = append(counts.Fallbacks, device.Fallback{Node: t.model.auditor.node, Reason: reason})
	return outputs, nil
}

// merge takes the rows of the calls that failed from float32, and the others from the attempt. So do the counts.
func (t *trial) merge(inFloat32 []*tensor.Tensor, failures []failure, attempted device.Counts) []*tensor.Tensor {
	merged := clones(t.outputs)
	failedRows := 0
	for _, f := range failures {
		failedRows += f.rows
		for i, layout := range t.joined.Outputs {
			tensors.CopyRows(merged[i], f.first, inFloat32[i], f.first, layout.Axis, f.rows)
		}
	}
	all, failed := int64(t.joined.count(t.inputs)), int64(failedRows)
	counts := t.machine.Counts
	attempted.NNPAMACs = attempted.NNPAMACs * (all - failed) / all
	attempted.CPUMACs = (attempted.CPUMACs*(all-failed) + counts.CPUMACs*failed) / all
	*counts = attempted
	t.exclusive.tell(t.checking.steps)
	return merged
}

// snapshot gives a copy of some counts that the next run leaves alone.
func snapshot(counts *device.Counts) device.Counts {
	kept := *counts
	kept.Fallbacks = slices.Clone(counts.Fallbacks)
	return kept
}
