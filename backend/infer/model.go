package infer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Info describes an input or an output. A size of tensor.Unknown is open.
type Info struct {
	Name  string
	DType tensor.DType
	Shape tensor.Shape
	// Scale is 0 unless the tensor is quantised. Then an element stands for Scale * (element - ZeroPoint).
	Scale     float32
	ZeroPoint int
}

// Model is an open package, or one of its signatures. Any number of goroutines may use it.
type Model struct {
	system *System
	*source
	// ownsSystem says that Close also ends the use of the default system.
	ownsSystem bool
	ranges     []*calibratedRange
	rounded    []*roundedInput
	// auditor is nil unless the model checks its accuracy.
	auditor *auditor
	monitor atomic.Pointer[func(error)]

	mutex   sync.Mutex
	closed  bool
	running sync.WaitGroup
	idle    []*Session
	freed   sync.Once
}

func describe(names []string, values []*ir.Value) []Info {
	infos := make([]Info, len(values))
	for i, v := range values {
		infos[i] = Info{Name: names[i], DType: v.DType, Shape: append(tensor.Shape{}, v.Shape...)}
		if v.Quant != nil {
			infos[i].Scale, infos[i].ZeroPoint = v.Quant.At(0)
		}
	}
	return infos
}

// Inputs describes what Run takes, in order.
func (m *Model) Inputs() []Info { return describe(m.pkg.Graph.InputNames, m.pkg.Graph.Inputs) }

// Outputs describes what Run gives, in order.
func (m *Model) Outputs() []Info { return describe(m.pkg.Graph.OutputNames, m.pkg.Graph.Outputs) }

// Warnings gives those of the compiler about the model, such as that it draws random numbers on each run.
// A run adds to them if it has to compile a part of the model, and that gives a new one.
// The last is that of the accuracy check, while that keeps the model in float32.
func (m *Model) Warnings() []string {
	m.source.mutex.Lock()
	defer m.source.mutex.Unlock()
	warnings := slices.Clone(m.warnings)
	if moved := m.Accuracy().Warning; moved != nil {
		warnings = append(warnings, moved.Error())
	}
	return warnings
}

// maxWarnings keeps warnings that name an input's sizes from growing with each new input.
const maxWarnings = 1024

// warn adds and logs the warnings that are new.
func (m *Model) warn(warnings []string) {
	for _, warning := range warnings {
		isNew := m.addWarning(warning)
		if isNew {
			m.system.log(slog.LevelWarn, "compiling a part of the model in a run gave a warning", "warning", warning)
		}
	}
}

// addWarning also tells the monitor of a warning that is new.
func (m *Model) addWarning(warning string) (isNew bool) {
	isNew = m.keepWarning(warning)
	if isNew {
		m.tellMonitor(errors.New(warning))
	}
	return isNew
}

func (src *source) keepWarning(warning string) (isNew bool) {
	src.mutex.Lock()
	defer src.mutex.Unlock()
	if len(src.warnings) >= maxWarnings || slices.Contains(src.warnings, warning) {
		return false
	}
	src.warnings = append(src.warnings, warning)
	return true
}

// Run computes the outputs, which are the caller's to keep.
func (m *Model) Run(ctx context.Context, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	s, err := m.borrow()
	if err != nil {
		return nil, err
	}
	defer m.giveBack(s)
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	outputs, err := s.run(ctx, inputs, nil)
	return clones(outputs), err
}

// borrow gives an idle Session, or a new one.
func (m *Model) borrow() (*Session, error) {
	m.mutex.Lock()
	if last := len(m.idle) - 1; last >= 0 {
		defer m.mutex.Unlock()
		s := m.idle[last]
		m.idle = m.idle[:last]
		return s, nil
	}
	m.mutex.Unlock()
	return m.NewSession()
}

func (m *Model) giveBack(s *Session) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.idle = append(m.idle, s)
}

// enter counts a use of the model's memory, which the caller ends with running.Done.
func (m *Model) enter() error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.closed {
		return ErrClosed
	}
	m.running.Add(1)
	return nil
}

// refuse lets no further call start.
func (m *Model) refuse() (wasOpen bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	wasOpen = !m.closed
	m.closed = true
	return wasOpen
}

// free waits for the calls under way.
func (m *Model) free() (err error) {
	m.freed.Do(func() {
		m.running.Wait()
		m.source.mutex.Lock()
		for s := range m.sessions {
			if s.model == m {
				s.free()
			}
		}
		m.source.mutex.Unlock()
		err = fault.Mark(ErrInternal, m.system.cache.release(m.store))
	})
	return err
}

// Close waits for the runs under way, and frees the model and its sessions.
func (m *Model) Close() error {
	if !m.refuse() {
		return nil
	}
	err := m.free()
	m.system.mutex.Lock()
	delete(m.system.models, m)
	m.system.mutex.Unlock()
	if m.ownsSystem {
		err = errors.Join(err, m.system.Shutdown(context.Background()))
	}
	return err
}
