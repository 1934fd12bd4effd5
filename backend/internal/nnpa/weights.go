package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// weights describes sticks that are made of a constant, or of zeros if there is no source.
type weights struct {
	source *ir.Value
	// Element (i4, i3, i2, i1) is at first + each index times its stride.
	first         int
	dims, strides machine.Dims
	layout        isa.Layout
	// With gates, E1 is that many equal parts of the source, each padded to whole groups.
	gates, units int
	// With several groups, E2 and E1 each hold that many, and the source has only the blocks on the diagonal.
	groups int
	// scales says that the constant multiplies, so that a result is as faint as it is.
	scales bool
}

// vector gives count elements of a constant from first on. A constant with one element gives that count times.
func vector(v *ir.Value, first, count int) weights {
	dims := machine.Dims{1, 1, 1, count}
	if v != nil && v.Shape.Elements() == 1 {
		return weights{source: v, dims: dims}
	}
	return weights{source: v, first: first, dims: dims, strides: machine.Dims{3: 1}}
}

// converted is weights in sticks, with their largest magnitude.
type converted struct {
	sticks  sticks
	largest float32
}

// constant converts weights, once for all sessions.
func (l *lowering) constant(w weights) sticks {
	s := sticks{buffer: &buffer{}, dims: w.dims, layout: w.layout}
	if l.sketch || l.err != nil {
		return s
	}
	c, err := device.Form(l.weights, w, func() (converted, error) { return l.convertWeights(s, w) })
	if err != nil {
		l.lackRoom("weights", err)
		return s
	}
	// A faint bias or epsilon is lost beside what it is added to, but faint weights would lose the whole result.
	harmless := c.largest <= faintest && !w.scales
	if reason := outOfRange("a constant", c.largest); reason != "" && !harmless {
		l.fallBack("%s", reason)
	}
	return c.sticks
}

// floatsOf gives a constant's numbers. It does not keep those of a quantised one, which take four times its memory.
func floatsOf(v *ir.Value) []float32 {
	if v.Stored == nil {
		return tensors.F32(v.Tensor())
	}
	floats, _ := v.Peek()
	return tensors.F32(floats)
}

// convertWeights gives memory to sticks that have none yet, and fills it.
func (d *Driver) convertWeights(s sticks, w weights) (converted, error) {
	pages, err := d.weights.Pages(w.dims.Bytes())
	if err != nil {
		return converted{}, err
	}
	s.constant = pages
	c := converted{sticks: s}
	if w.source == nil {
		return c, nil
	}
	floats := floatsOf(w.source)
	if w.groups > 1 {
		floats = w.diagonal(floats)
		w.first = 0
		w.strides = denseStrides(w.dims)
	}
	for gate := range max(w.gates, 1) {
		part := conversion{sticks: s, strides: w.strides}
		if w.gates > 0 {
			origin := machine.Dims{3: gate * machine.Up(w.units, stickWidth)}
			part.sticks = s.at(origin, machine.Dims{1, 1, w.dims[2], w.units})
		}
		first := w.first + gate*w.units*w.strides[3]
		c.largest = max(c.largest, part.run(d.team, nil, floats[first:]))
	}
	return c, nil
}
