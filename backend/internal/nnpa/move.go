package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// move copies elements between sticks on the CPU, as they are. Concatenating, slicing, padding, transposing
// and splitting therefore need no conversion. Without a source, it writes zeros.
type move struct {
	to, from sticks
	runs     []run
	elements int
	// recent is where add looks first.
	recent int

	target, source []uint16
	tasks          int
}

// run is rows of elements that are neighbours in the target. Distances are in elements.
type run struct {
	to, from, count, step int32
	// rows lie a stick apart on both sides.
	rows int32
}

// newMove turns a copy between the two tensors' row-major elements into runs of their sticks.
func newMove(to, from sticks, c strided.Copy) *move {
	m := &move{to: to, from: from, elements: c.Elements()}
	inner := c.Axes[len(c.Axes)-1]
	c.Rows(func(toAt, fromAt int) {
		for done := 0; done < inner.Size; {
			target, count := to.index(toAt+done*inner.To), 1
			if inner.To == 1 {
				count = min(inner.Size-done, to.dims[3]-target[3], stickWidth-target[3]%stickWidth)
			}
			r := run{to: int32(to.position(target) / 2), step: 1, rows: 1}
			if from.buffer != nil {
				source := from.index(fromAt + done*inner.From)
				switch r.from = int32(from.position(source) / 2); inner.From {
				case 0:
					r.step = 0
				case 1:
					count = min(count, from.dims[3]-source[3], stickWidth-source[3]%stickWidth)
				case from.dims[3]:
					r.step, count = stickWidth, min(count, from.dims[2]-source[2])
				default:
					count = 1
				}
			}
			r.count, done = int32(count), done+count
			m.add(r)
		}
	})
	return m
}

// add joins a run to the one for the row above, which is at most a row of groups back.
func (m *move) add(r run) {
	const mostRows = 256
	lookBack := min(len(m.runs), m.to.dims[3]/stickWidth*2+3)
	if m.recent >= len(m.runs) || m.recent < len(m.runs)-lookBack {
		m.recent = len(m.runs) - lookBack
	}
	for range min(lookBack, 64) {
		above := &m.runs[m.recent]
		if m.recent++; m.recent == len(m.runs) {
			m.recent -= lookBack
		}
		gap := above.rows * stickWidth
		if above.to+gap == r.to && (above.from+gap == r.from || m.from.buffer == nil) && above.count == r.count && above.step == r.step && above.rows < mostRows {
			above.rows++
			return
		}
	}
	m.runs = append(m.runs, r)
}

func (m *move) run(team *kernel.Team, arena []byte) {
	if m.target = tensors.Cast[uint16](m.to.bytes(arena)); m.from.buffer != nil {
		m.source = tensors.Cast[uint16](m.from.bytes(arena))
	}
	m.tasks = min(team.Parts(m.elements*kernel.ElementWork/2), len(m.runs))
	team.Run(m.tasks, m)
}

func (m *move) Do(_ *kernel.Worker, task int) {
	first, end := kernel.Share(len(m.runs), m.tasks, task)
	for _, r := range m.runs[first:end] {
		if r.count == stickWidth && r.step == 1 {
			r.count, r.rows = r.count*r.rows, 1
		}
		for row := range r.rows {
			switch target, from := m.target[r.to+row*stickWidth:][:r.count], r.from+row*stickWidth; {
			case m.source == nil:
				clear(target)
			case r.step == 1:
				copy(target, m.source[from:])
			default:
				for i := range target {
					target[i] = m.source[from+int32(i)*r.step]
				}
			}
		}
	}
}
