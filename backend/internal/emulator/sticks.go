package emulator

import (
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// The address arithmetic here is written apart from the driver's, so that an error in one cannot cancel in the other.
const (
	stickColumns = 64
	cellBytes    = 2
	stickBytes   = 128
	pageRows     = 32
)

func groupsOf(columns int) int { return (columns + stickColumns - 1) / stickColumns }

// planeBytes is the size of the sticks of one group of columns, for all of E2.
func planeBytes(d machine.Dims) int { return (d[2] + pageRows - 1) / pageRows * isa.PageBytes }

func byteSize(d machine.Dims) int {
	return tensor.Shape{d[0], d[1], groupsOf(d[3]), planeBytes(d)}.Elements()
}

// sticks is a tensor seen as a matrix: a row for each pixel, that is each (E4, E3, E2), and E1 columns.
type sticks struct {
	dims machine.Dims
	data []byte
	// The distances in bytes to the next index of E4, of E3, and to the next group of columns.
	stackStep, planeStep, groupStep int
	violated                        *atomic.Bool
}

func (e *Emulator) open(d isa.Descriptor) sticks {
	s := layOut(d.Dims, d.Layout)
	s.violated = &e.violated
	if d.Layout != isa.Generic {
		s.data = spanOf(d).bytes()
	}
	return s
}

func layOut(d machine.Dims, layout isa.Layout) sticks {
	s := sticks{dims: d, planeStep: planeBytes(d)}
	allPlanes := d[1] * s.planeStep
	if layout == isa.Kernel { // the groups are outermost
		s.stackStep = allPlanes
		s.groupStep = d[0] * allPlanes
	} else {
		s.groupStep = allPlanes
		s.stackStep = groupsOf(d[3]) * allPlanes
	}
	return s
}

// pieceVisitor takes a piece of a box, with its place in the box and its size.
type pieceVisitor func(piece kernel.Halves, top, left, rows, width int)

func (s *sticks) pixels() int { return s.dims[0] * s.dims[1] * s.dims[2] }

// pieces visits the parts of a box that lie in one plane and one group of columns each.
func (s *sticks) pieces(pixel, pixels, column, columns int, visit pieceVisitor) {
	plane, row := pixel/s.dims[2], pixel%s.dims[2]
	stack, level := plane/s.dims[1], plane%s.dims[1]
	for top := 0; top < pixels; {
		rows := min(s.dims[2]-row, pixels-top)
		start := stack*s.stackStep + level*s.planeStep + row*stickBytes
		for left := 0; left < columns; {
			group, within := (column+left)/stickColumns, (column+left)%stickColumns
			width := min(stickColumns-within, columns-left)
			piece := kernel.Halves{Data: s.data[start+group*s.groupStep+within*cellBytes:], Stride: stickBytes}
			visit(piece, top, left, rows, width)
			left += width
		}
		top += rows
		row = 0
		level++
		if level == s.dims[1] {
			stack++
			level = 0
		}
	}
}

// from gives the memory from a pixel's stick on, in the group of a column.
func (s *sticks) from(pixel, column int) []byte {
	plane, row := pixel/s.dims[2], pixel%s.dims[2]
	stack, level := plane/s.dims[1], plane%s.dims[1]
	return s.data[stack*s.stackStep+level*s.planeStep+column/stickColumns*s.groupStep+row*stickBytes:]
}

// stripVisitor takes a strip of a box, with its place in the box and its size.
type stripVisitor func(strip kernel.Sticks, top, left, rows, width int)

// strips visits the parts of a box that lie in one group of columns each, and whose planes are evenly spaced.
func (s *sticks) strips(pixel, pixels, column, columns int, visit stripVisitor) {
	stackPixels := s.dims[1] * s.dims[2]
	if s.stackStep == s.dims[1]*s.planeStep {
		stackPixels *= s.dims[0]
	}
	for top := 0; top < pixels; {
		stack, inStack := (pixel+top)/stackPixels, (pixel+top)%stackPixels
		plane, row := inStack/s.dims[2], inStack%s.dims[2]
		rows := min(stackPixels-inStack, pixels-top)
		start := stack*s.stackStep + plane*s.planeStep + row*stickBytes
		for left := 0; left < columns; {
			group, within := (column+left)/stickColumns, (column+left)%stickColumns
			width := min(stickColumns-within, columns-left)
			data := s.data[start+group*s.groupStep+within*cellBytes:]
			strip := kernel.Sticks{Data: data, Row: row, PlaneRows: s.dims[2], PlaneStep: s.planeStep}
			visit(strip, top, left, rows, width)
			left += width
		}
		top += rows
	}
}

// read converts a box to float32.
func (s *sticks) read(w *kernel.Worker, to kernel.Operand, pixel, pixels, column, columns int) kernel.Operand {
	s.strips(pixel, pixels, column, columns, func(strip kernel.Sticks, top, left, rows, width int) {
		if w.DecodeSticks(to.Data[top*to.Stride+left:], to.Stride, &strip, rows, width) {
			s.violated.Store(true)
		}
	})
	return to
}

// Take rounds a box of results into the sticks.
func (s *sticks) Take(w *kernel.Worker, from kernel.Operand, pixel, pixels, column, columns int) {
	s.strips(pixel, pixels, column, columns, func(strip kernel.Sticks, top, left, rows, width int) {
		if w.EncodeSticks(&strip, from.Data[top*from.Stride+left:], from.Stride, rows, width) {
			s.violated.Store(true)
		}
	})
}

// Fill reads whole pixels.
func (s *sticks) Fill(w *kernel.Worker, to kernel.Operand, pixel, pixels int) {
	s.read(w, to, pixel, pixels, 0, s.dims[3])
}
