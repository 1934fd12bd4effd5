package infer

import (
	"context"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/engine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/rows"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// mostRowsInAPart bounds the memory that the results of all layers take at once.
const mostRowsInAPart = 4096

// countedRows says which rows of a run were on NNPA.
type countedRows struct {
	inputs []*tensor.Tensor
	// axes is nil if the run counts as one row.
	axes           *rowAxes
	total          int
	onNNPA, fallen []int
}

// countRows describes the last run, which had these inputs.
func (s *Session) countRows(inputs []*tensor.Tensor) *countedRows {
	fell, layouts := s.fallenRows(inputs)
	counted := &countedRows{inputs: inputs, total: len(fell)}
	if layouts != nil {
		counted.axes = s.severalRows(inputs)
	}
	for row, hasFallen := range fell {
		switch {
		case hasFallen:
			counted.fallen = append(counted.fallen, row)
		case s.machine.Counts.Instructions > 0 || s.model.narrowing != nil:
			counted.onNNPA = append(counted.onNNPA, row)
		}
	}
	return counted
}

// countedPart is some rows that NNPA takes together, so that a run of them needs no division.
type countedPart struct {
	of     *countedRows
	rows   []int
	inputs []*tensor.Tensor
}

// partsOf halves some rows until each part is small enough.
func (s *Session) partsOf(ctx context.Context, counted *countedRows, some []int) ([]countedPart, error) {
	part := countedPart{of: counted, rows: some, inputs: counted.inputs}
	axes := counted.axes
	switch {
	case axes == nil:
		return []countedPart{part}, nil
	case axes.isFixed:
		part.inputs = axes.isolate(counted.inputs, some)
		return []countedPart{part}, nil
	case len(some) <= mostRowsInAPart:
		part.inputs = counted.gather(some)
		tooLarge, err := s.isTooLarge(ctx, part)
		if err != nil || !tooLarge {
			return []countedPart{part}, err
		}
	}
	half := len(some) / 2
	first, err := s.partsOf(ctx, counted, some[:half])
	if err != nil {
		return nil, err
	}
	second, err := s.partsOf(ctx, counted, some[half:])
	return append(first, second...), err
}

// isTooLarge reports whether NNPA refuses for a part's size what it takes for one row.
func (s *Session) isTooLarge(ctx context.Context, part countedPart) (bool, error) {
	if len(part.rows) == 1 {
		return false, nil
	}
	program, err := s.program(ctx, part.inputs)
	if err != nil {
		return false, err
	}
	return program.IsTooLarge(func() (*engine.Program, error) {
		return s.load(ctx, s.model.graph, typesOf(part.of.gather(part.rows[:1])), s.devices())
	})
}

// gather gives inputs that hold only some rows.
func (c *countedRows) gather(some []int) []*tensor.Tensor {
	gathered := slices.Clone(c.inputs)
	for i, axis := range c.axes.inputs {
		if axis != rows.None {
			gathered[i] = pickRows(c.inputs[i], rows.Layout{Axis: axis, InOrder: true}, c.total, some)
		}
	}
	return gathered
}

// fromWhole gives the part's rows of the outputs for all the inputs.
func (p countedPart) fromWhole(outputs []*tensor.Tensor) []*tensor.Tensor {
	return p.pick(outputs, p.of.total, p.rows)
}

// fromOwn gives the part's rows of the outputs for its own inputs.
func (p countedPart) fromOwn(outputs []*tensor.Tensor) []*tensor.Tensor {
	if p.of.axes != nil && p.of.axes.isFixed {
		return p.fromWhole(outputs)
	}
	return p.pick(outputs, len(p.rows), ops.Axes(len(p.rows)))
}

// pick gives some rows of outputs that hold so many.
func (p countedPart) pick(outputs []*tensor.Tensor, held int, some []int) []*tensor.Tensor {
	if p.of.axes == nil {
		return outputs
	}
	isFirst := p.rows[0] == p.of.onNNPA[0]
	picked := slices.Clone(outputs)
	for i, layout := range p.of.axes.Outputs {
		switch {
		case layout.Axis != rows.None:
			picked[i] = pickRows(outputs[i], layout, held, some)
		case !isFirst: // an output without rows must count only once
			picked[i] = tensors.Zeros(outputs[i].DType(), tensor.Shape{0})
		}
	}
	return picked
}

// pickRows copies some rows of a tensor that holds so many.
func pickRows(t *tensor.Tensor, layout rows.Layout, held int, some []int) *tensor.Tensor {
	picked := tensors.Resized(t, layout.Axis, t.Shape()[layout.Axis]/held*len(some))
	if tensors.Len(t) == 0 {
		return picked
	}
	to := asRows(picked, layout, len(some))
	from := asRows(t, layout, held)
	for i, row := range some {
		tensors.CopyRows(to, i, from, row, 1, 1)
	}
	return tensors.Reshaped(to, picked.Shape()) // strings are in the view's text
}
