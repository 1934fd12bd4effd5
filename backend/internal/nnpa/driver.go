// Package nnpa is the driver of the accelerator. It lowers a region to instructions on sticks, and issues them
// to the hardware or to its emulator, which it cannot tell apart.
package nnpa

import (
	"context"
	"log/slog"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/logging"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Driver issues the instructions of one goroutine.
type Driver struct {
	executor     isa.Executor
	capabilities isa.Capabilities
	team         *kernel.Team
	weights      *device.Weights
	counts       *device.Counts
	budget       *device.Budget
	trace        *slog.Logger
	vet, vetInt8 func(isa.Function) string
	// control is the parameter block, and then the save area. The regions take turns in the arena.
	control, arena memory.Pages
}

// Query asks a machine what it can do.
func Query(executor isa.Executor) (isa.Capabilities, error) {
	page, err := memory.Map(isa.PageBytes)
	if err != nil {
		return isa.Capabilities{}, err
	}
	defer page.Free()
	outcome := isa.Complete(executor, isa.Query, (*isa.Block)(page.MMap))
	if failure := outcome.Failure(); failure != "" {
		err := fault.Errorf(fault.ErrUnsupported, "%s; choose the device cpu", failure)
		return isa.Capabilities{}, fault.Advise(err, fault.Device.To("cpu"))
	}
	c := isa.Capabilities(page.MMap)
	if !hasBasics(&c) {
		return c, fault.Errorf(fault.ErrUnsupported, "this NNPA lacks the data type, layouts or sizes of z16")
	}
	return c, nil
}

// hasBasics reports whether a machine has what every lowering takes for granted.
func hasBasics(c *isa.Capabilities) bool {
	sizes := c.MaxSize()
	hasLayouts := c.HasLayout(isa.Feature) && c.HasLayout(isa.Kernel)
	return c.HasVersion(0) && c.HasType(isa.DLFloat16) && hasLayouts && slices.Min(sizes[:]) >= stickWidth
}

// Target gives the limits of a machine, for the legality of ops.
func Target(c isa.Capabilities) machine.Target {
	target := machine.Z16
	lacks := func(f isa.Function) bool { return !c.Has(f) }
	if c.HasVersion(1) && !slices.ContainsFunc(isa.Functions(), lacks) {
		target = machine.Z17
	}
	target.MaxSize = c.MaxSize()
	return target
}

// Resources is what a Driver shares with the rest of its session.
type Resources struct {
	Team    *kernel.Team
	Weights *device.Weights
	Counts  *device.Counts
	Budget  *device.Budget
	// Trace, if it is set, is told of each instruction.
	Trace *slog.Logger
	// Vet, if it is set, is asked before a function is used. It says why that must not be, or gives "".
	Vet func(isa.Function) string
	// VetInt8 is asked as well before a product takes int8. It is set if Vet is.
	VetInt8 func(isa.Function) string
}

// New makes a Driver for a machine with the capabilities that Query gave.
func New(executor isa.Executor, capabilities isa.Capabilities, r Resources) (*Driver, error) {
	control, err := memory.Map(isa.PageBytes + isa.SaveAreaBytes)
	return &Driver{
		executor:     executor,
		capabilities: capabilities,
		team:         r.Team,
		weights:      r.Weights,
		counts:       r.Counts,
		budget:       r.Budget,
		trace:        r.Trace,
		vet:          r.Vet,
		vetInt8:      r.VetInt8,
		control:      control,
	}, err
}

// Close frees the Driver's memory.
func (d *Driver) Close() {
	d.control.Free()
	d.arena.Free()
}

// Shrink frees the arena. No region that was prepared before may run afterwards.
func (d *Driver) Shrink() { d.arena.Free() }

// reserve grows the arena. It holds nothing between regions.
func (d *Driver) reserve(bytes int) error {
	if bytes <= len(d.arena.MMap) {
		return nil
	}
	if err := d.budget.Take(bytes - len(d.arena.MMap)); err != nil {
		return err
	}
	larger, err := memory.Map(bytes)
	if err != nil {
		return err
	}
	d.arena.Free()
	d.arena = larger
	memory.Warm(d.arena.MMap)
	return nil
}

func (d *Driver) block() *isa.Block { return (*isa.Block)(d.control.MMap) }

func (d *Driver) saveArea() []byte { return d.control.MMap[isa.PageBytes:] }

// execute issues one instruction, and resumes it until it ends.
func (d *Driver) execute(c *call) isa.Outcome {
	operands := c.operands(d.arena.MMap, d.control.Address()+isa.PageBytes)
	d.block().Fill(&operands)
	d.counts.Instructions++
	outcome := isa.Complete(d.executor, c.function, d.block())
	if d.trace != nil {
		d.trace.LogAttrs(context.Background(), logging.Verbosity(4), "instruction",
			slog.String("function", c.function.String()),
			slog.Any("input", c.in[0].dims),
			slog.Any("output", c.out[0].dims),
			slog.Any("parameters", c.parameters),
			slog.Int("cc", int(outcome.Code)))
	}
	return outcome
}
