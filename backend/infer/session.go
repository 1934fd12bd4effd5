package infer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/cpu"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/engine"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/nnpa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Session is one goroutine's memory for running a Model. A warm run with known shapes allocates nothing.
// A call fails if another is under way.
type Session struct {
	model    *Model
	machine  engine.Machine
	team     *kernel.Team
	driver   *nnpa.Driver
	programs recent[*engine.Program]
	outputs  []*tensor.Tensor
	// given has the inputs of a run that may have to start again, and copies those of them that it would overwrite.
	given, copies []*tensor.Tensor
	exclusive     exclusive
	checking      checking
}

// NewSession makes a Session.
func (m *Model) NewSession() (*Session, error) {
	if err := m.enter(); err != nil {
		return nil, err
	}
	defer m.running.Done()
	m.source.mutex.Lock() // so that Disconnect sees the session, or has been seen
	defer m.source.mutex.Unlock()
	system := m.system
	resources := nnpa.Resources{
		Team:    kernel.NewTeam(system.pool, system.set),
		Weights: m.weights,
		Counts:  &device.Counts{},
		Budget:  &device.Budget{Limit: system.config.MaxMemory},
	}
	s := &Session{
		model:   m,
		team:    resources.Team,
		outputs: make([]*tensor.Tensor, len(m.pkg.Graph.Outputs)),
		copies:  make([]*tensor.Tensor, len(m.pkg.Graph.Inputs)),
	}
	s.machine = engine.Machine{
		CPU:      &cpu.Device{Team: resources.Team, Weights: m.weights, Narrowing: m.narrowing},
		Handlers: chain{s},
		Counts:   resources.Counts,
		Budget:   resources.Budget,
	}
	if system.accelerates() {
		driver, err := system.newDriver(m.capabilities, resources)
		if err != nil {
			return nil, fault.Mark(ErrInternal, err)
		}
		s.driver = driver
		s.machine.NNPA = driver
	}
	m.sessions[s] = true
	return s, nil
}

// Run computes the outputs. They are the Session's own: they stay valid until it runs again or is closed.
func (s *Session) Run(ctx context.Context, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	return s.run(ctx, inputs, nil)
}

// enter keeps the Session for one call, the model open, and its part of the cache in place, until leave.
func (s *Session) enter() error {
	err := s.model.enter()
	if err != nil {
		return err
	}
	err = s.exclusive.take(s.machine.Counts)
	if err != nil {
		s.model.running.Done()
		return err
	}
	s.model.use.RLock()
	return nil
}

func (s *Session) leave() {
	m := s.model
	m.system.cache.account(m.store)
	m.use.RUnlock()
	m.system.trim(m.store)
	s.exclusive.release(s.machine.Counts)
	m.running.Done()
}

func (s *Session) devicesWithoutNNPA() engine.Devices {
	return engine.Devices{CPU: s.machine.CPU, Routes: s.model.routes}
}

func (s *Session) devices() engine.Devices {
	devices := s.devicesWithoutNNPA()
	if s.driver != nil {
		devices.NNPA = new(s.driver.Target())
	}
	return devices
}

// load makes a program of a graph that is not the package's own.
func (s *Session) load(
	ctx context.Context, g *ir.Graph, types []ir.Type, devices engine.Devices,
) (*engine.Program, error) {
	plan, err := engine.NewPlan(ctx, g, types, devices)
	if err != nil {
		return nil, err
	}
	return s.machine.Load(ctx, plan)
}

func typesOf(inputs []*tensor.Tensor) []ir.Type {
	types := make([]ir.Type, len(inputs))
	for i, t := range inputs {
		types[i] = ir.TypeOf(t)
	}
	return types
}

// Prepare does all that the first run with inputs of these shapes would do before it computes:
// it plans, and packs weights.
func (s *Session) Prepare(inputs ...*tensor.Tensor) (err error) {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	ctx := context.Background()
	defer contain(ctx, ErrInput, &err)
	_, err = s.runner().program(ctx, inputs)
	return err
}

// runAsPlaced runs each op on the device that the package gives it, if the Session has that.
func (s *Session) runAsPlaced(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	program, err := s.program(ctx, inputs)
	if err != nil {
		return nil, err
	}
	if err := s.model.checkFinite(s.team.Caller(), inputs); err != nil {
		return nil, err
	}
	s.model.checkRanges(s.team.Caller(), inputs)
	s.machine.Counts.Reset()
	s.model.system.pool.Enter()
	defer s.model.system.pool.Leave()
	if err := s.execute(ctx, program, inputs); err != nil {
		return nil, err
	}
	for _, f := range s.machine.Counts.Fallbacks {
		s.model.system.log(slog.LevelWarn, "the CPU took over from NNPA", "node", f.Node, "reason", f.Reason)
	}
	return s.outputs, nil
}

func (s *Session) check(inputs []*tensor.Tensor) error {
	g := s.model.pkg.Graph
	if s.machine.CPU == nil {
		return ErrClosed
	}
	if len(inputs) != len(g.Inputs) {
		return fault.Errorf(ErrInput, "the model takes %d inputs, %q, and was given %d",
			len(g.Inputs), g.InputNames, len(inputs))
	}
	for i, t := range inputs {
		if t == nil || !g.Inputs[i].Plain().Covers(ir.TypeOf(t)) {
			return fault.Errorf(ErrInput, "input %q is %v, and the model takes %v",
				g.InputNames[i], t, g.Inputs[i].Type)
		}
	}
	return nil
}

// program gives the program for the shapes of some inputs, and loads it if the Session has none.
func (s *Session) program(ctx context.Context, inputs []*tensor.Tensor) (*engine.Program, error) {
	if err := s.check(inputs); err != nil {
		return nil, err
	}
	program, found := s.programs.find(func(types []ir.Type) bool { return slices.EqualFunc(types, inputs, isShapeOf) })
	if found {
		s.model.system.cache.hits.Add(1)
		return program, nil
	}
	plan, err := s.plan(ctx, inputs)
	if err != nil {
		return nil, err
	}
	for s.isCrowded() {
		s.programs.dropOldest().Release()
	}
	program, err = s.machine.Load(ctx, plan)
	if err != nil {
		return nil, err
	}
	s.programs.add(typesOf(inputs), program, keptPrograms)
	return program, nil
}

func isShapeOf(t ir.Type, input *tensor.Tensor) bool { return slices.Equal(t.Shape, input.Shape()) }

// plan gives the model's plan for the shapes of some inputs.
func (s *Session) plan(ctx context.Context, inputs []*tensor.Tensor) (*engine.Plan, error) {
	devices := s.devices()
	if axes := s.severalRows(inputs); axes != nil {
		devices.RowAxes = axes.inputs
		if axes.within != nil {
			devices.InnerRowAxes = axes.within.inputs
		}
	}
	system := s.model.system
	types := typesOf(inputs)
	plan, made, err := system.cache.plan(ctx, s.model.source, types, devices)
	if made {
		system.log(logging.Verbosity(1), "made a plan", "inputs", fmt.Sprint(types), "nnpa", s.driver != nil)
		plan.Log(system.logger)
	}
	return plan, err
}

// isCrowded reports whether an older program should make room for a new one:
// there are too many, or they hold more than a quarter of the memory.
func (s *Session) isCrowded() bool {
	budget := s.machine.Budget
	holdsMuch := len(s.programs) > 0 && budget.Used > budget.Limit/4
	return len(s.programs) >= keptPrograms || holdsMuch
}

func (s *Session) disconnect() {
	if s.driver != nil {
		s.driver.Close()
	}
	s.driver = nil
	s.programs = nil
	s.checking.twin = nil
}

// free needs the source's mutex.
func (s *Session) free() {
	s.disconnect()
	s.machine.CPU = nil
	delete(s.model.sessions, s)
}

// Close frees the Session's memory, unless another call is using it.
func (s *Session) Close() error {
	s.model.source.mutex.Lock()
	defer s.model.source.mutex.Unlock()
	err := s.exclusive.take(s.machine.Counts)
	if err != nil {
		return err
	}
	defer s.exclusive.release(s.machine.Counts)
	s.free()
	return nil
}
