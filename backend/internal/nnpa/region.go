package nnpa

import (
	"fmt"
	"time"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// step is one of: an instruction, a move, or a conversion of an argument.
type step struct {
	node       *ir.Node
	call       *call
	move       *move
	conversion *conversion
	argument   argument
	witness    *witness
}

// Prepare lowers a region.
func (d *Driver) Prepare(region *ir.Graph, in, out []device.Argument) (device.Kernel, error) {
	l := d.newLowering()
	if err := l.region(region, in, out); err != nil {
		return nil, err
	}
	steps := l.steps
	arenaBytes := plan(l.buffers, len(steps))
	if err := d.reserve(arenaBytes); err != nil {
		l.lackRoom("sticks", err)
		return nil, l.err
	}
	return func() error { return d.run(steps) }, nil
}

// run performs a region's steps, up to the first that makes it fall back.
func (d *Driver) run(steps []step) error {
	start := d.counts.Now()
	var converting time.Duration
	for i := range steps {
		node := steps[i].node
		stepStart := d.counts.Now()
		reason, violated := d.perform(&steps[i])
		if steps[i].conversion != nil {
			converting += d.counts.Now().Sub(stepStart)
		}
		if reason != "" {
			return &device.Fallback{Node: device.NodeName(node), Reason: reason}
		}
		if violated {
			return d.violation(steps, i)
		}
		endsNode := i+1 == len(steps) || steps[i+1].node != node
		if endsNode && d.counts.Observe != nil {
			d.counts.Tell(device.Step{
				Node: node, Device: ir.NNPA, MACs: ops.MACs(node), Start: start,
				Converting: converting,
			})
			start = d.counts.Now()
			converting = 0
		}
	}
	return nil
}

// plan gives each buffer its place in the arena, and gives the arena's size.
func plan(buffers []*buffer, steps int) int {
	var planner memory.Planner
	born, dying := make([][]*buffer, steps), make([][]*buffer, steps)
	for _, b := range buffers {
		born[b.born] = append(born[b.born], b)
		dying[b.lastUsed] = append(dying[b.lastUsed], b)
	}
	for i := range steps {
		for _, b := range born[i] {
			b.offset = planner.Take(b.size)
		}
		for _, b := range dying[i] {
			planner.Release(b.offset, b.size)
		}
	}
	return planner.Size
}

// faintest is the largest magnitude at which a tensor is still refused.
const faintest = device.Faintest

// outOfRange says why floats with this largest magnitude cannot be sticks, or gives "".
func outOfRange(what string, largest float32) string {
	switch {
	case kernel.Overflows(largest):
		return fmt.Sprintf("%s holds %g, which is beyond the range of DLFLOAT16", what, largest)
	case largest > 0 && largest <= faintest:
		return fmt.Sprintf("%s holds nothing above %g, which is below the range of DLFLOAT16", what, largest)
	}
	return ""
}

// perform does one step. The region must fall back if there is a reason, or if an instruction left the range.
func (d *Driver) perform(s *step) (reason string, violated bool) {
	switch {
	case s.move != nil:
		s.move.run(d.team, d.arena.MMap)
		return "", false
	case s.conversion != nil:
		d.counts.Conversions++
		largest := s.argument.convert(d, s.conversion)
		return outOfRange("an input", largest), false
	}
	outcome := d.execute(s.call)
	return outcome.Failure(), outcome.RangeViolation()
}
