package infer

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/selfcheck"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// checking is a Session's part of the accuracy check.
type checking struct {
	// twin runs the model in float32, once that has moved.
	twin *Session
	// inputs and steps are those of a run that is being checked.
	inputs []*tensor.Tensor
	steps  []Step
	// tape is set while the calls of handlers are recorded or replayed.
	tape *tape
	// took is the check's part of the last run's time.
	took atomic.Int64
}

// CheckTime gives the part of the last run's time that the accuracy check took. A benchmark takes it off.
func (s *Session) CheckTime() time.Duration { return time.Duration(s.checking.took.Load()) }

// RunJoined is Run for inputs that were joined from several calls, along the axes that Batching gives.
// calls has the number of rows of each, in order, and any further rows are padding.
// The accuracy check judges each call on its own, so that an odd one changes no other's results.
func (s *Session) RunJoined(ctx context.Context, calls []int, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	return s.run(ctx, inputs, calls)
}

// run computes the outputs where the accuracy check allows it, and checks them if that is due.
func (s *Session) run(ctx context.Context, inputs []*tensor.Tensor, calls []int) (_ []*tensor.Tensor, err error) {
	defer contain(ctx, ErrInput, &err)
	s.checking.took.Store(0)
	a := s.model.auditor
	if a == nil || s.driver == nil {
		return s.runAsPlaced(ctx, inputs)
	}
	if err := s.check(inputs); err != nil {
		return nil, err
	}
	isPicked := a.Picks()
	switch {
	case (isPicked || a.ChecksAll()) && selfcheck.IsReal(inputs):
		return s.runChecked(ctx, inputs, calls, isPicked)
	case a.InFloat32():
		return s.runMoved(ctx, inputs)
	}
	s.dropTwin()
	return s.runAsPlaced(ctx, inputs)
}

// runChecked runs on NNPA, and gives those results only if float32 bears them out.
func (s *Session) runChecked(
	ctx context.Context, inputs []*tensor.Tensor, calls []int, isPicked bool,
) ([]*tensor.Tensor, error) {
	s.checking.inputs = append(s.checking.inputs[:0], s.detached(inputs)...)
	defer clear(s.checking.inputs)
	t := trial{Session: s, inputs: s.checking.inputs, isPicked: isPicked, start: time.Now()}
	defer t.end()
	if err := t.divide(calls); err != nil {
		return nil, err
	}
	outputs, err := t.run(ctx)
	if err != nil {
		return nil, err
	}
	s.checking.took.Store(int64(time.Since(t.start) - t.answering))
	return outputs, nil
}

// runMoved is the run of a model that has moved to float32.
func (s *Session) runMoved(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	outputs, err := s.twin().runAsPlaced(ctx, inputs)
	counts := s.machine.Counts
	counts.Fallbacks = append(counts.Fallbacks, s.model.auditor.removal.Load().fallback)
	return outputs, err
}

// runner gives the Session whose programs the next run will use.
func (s *Session) runner() *Session {
	a := s.model.auditor
	if a != nil && s.driver != nil && a.InFloat32() {
		return s.twin()
	}
	return s
}

// twin gives a Session without NNPA that shares this one's memory and counts.
func (s *Session) twin() *Session {
	if s.checking.twin == nil {
		s.releasePrograms()
		s.checking.twin = s.inFloat32()
	}
	return s.checking.twin
}

func (s *Session) dropTwin() {
	if s.checking.twin != nil {
		s.checking.twin.releasePrograms()
		s.checking.twin = nil
	}
}

func (s *Session) releasePrograms() {
	for len(s.programs) > 0 {
		s.programs.dropOldest().Release()
	}
}

func (s *Session) withoutNNPA(cpu device.Processor, budget *device.Budget) *Session {
	other := &Session{model: s.model, team: s.team, outputs: make([]*tensor.Tensor, len(s.outputs))}
	other.machine.CPU = cpu
	other.machine.Handlers = chain{other}
	other.machine.Counts = s.machine.Counts
	other.machine.Budget = budget
	return other
}

// checkCalls makes sure that joined calls fit their inputs, and gives the axes of their rows.
func (s *Session) checkCalls(calls []int, inputs []*tensor.Tensor) (*rowAxes, error) {
	axes := s.model.rows()
	total := 0
	for _, count := range calls {
		total += count
	}
	if axes == nil || axes.isFixed || slices.Min(calls) < 1 || total > axes.count(inputs) {
		return nil, fault.Errorf(ErrInput, "the inputs were not joined from calls of %v rows", calls)
	}
	return axes, nil
}
