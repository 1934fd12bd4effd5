package emulator

import (
	"encoding/binary"
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// transforming is the job that converts between sticks and dense, big-endian float32.
type transforming Emulator

func (e *transforming) Do(w *kernel.Worker, task int) {
	generic := e.operands.In[0]
	if e.operands.Operation() == isa.Unstickify {
		generic = e.operands.Out[0]
	}
	dense := spanOf(generic).bytes()
	columns := e.in[0].dims[3]
	values := w.Scratch[0].Floats(columns)
	first, end := kernel.Share(e.in[0].pixels(), e.tasks, task)
	for pixel := first; pixel < end; pixel++ {
		row := dense[pixel*columns*floatBytes:]
		switch e.operands.Operation() {
		case isa.Stickify:
			e.stickify(w, pixel, row, values)
		case isa.ToInt8:
			e.toInt8(pixel, row)
		default:
			e.unstickify(w, pixel, row, values)
		}
	}
}

// stickify converts one dense row, by way of the scratch space values.
func (e *transforming) stickify(w *kernel.Worker, pixel int, row []byte, values []float32) {
	saturates := e.operands.Parameters[0]&isa.Saturate != 0
	for i := range values {
		x := math.Float32frombits(binary.BigEndian.Uint32(row[i*floatBytes:]))
		if saturates && !math.IsInf(float64(x), 0) {
			x = min(max(x, -machine.LargestDLFloat), machine.LargestDLFloat)
		}
		values[i] = x
	}
	e.out[0].Take(w, kernel.Matrix(values, 0), pixel, 1, 0, len(values))
}

func (e *transforming) unstickify(w *kernel.Worker, pixel int, row []byte, values []float32) {
	e.in[0].Fill(w, kernel.Matrix(values, 0), pixel, 1)
	for i, x := range values {
		binary.BigEndian.PutUint32(row[i*floatBytes:], math.Float32bits(x))
	}
}

// transposed gives a stack of matrices with rows and columns exchanged, in the emulator's own memory.
func (s *sticks) transposed(space *memory.Buffer) sticks {
	t := layOut(machine.Dims{s.dims[0], 1, s.dims[3], s.dims[2]}, isa.Feature)
	t.data = tensors.Cast[byte](space.Floats(byteSize(t.dims) / floatBytes))
	t.violated = s.violated
	s.pieces(0, s.pixels(), 0, s.dims[3], func(piece kernel.Halves, top, left, rows, width int) {
		for row := range rows {
			stack, column := (top+row)/s.dims[2], (top+row)%s.dims[2]
			group, within := column/stickColumns, column%stickColumns
			from := piece.Data[row*stickBytes:]
			to := t.data[stack*t.stackStep+group*t.groupStep+left*stickBytes+within*cellBytes:]
			for i := range width {
				to[i*stickBytes] = from[i*cellBytes]
				to[i*stickBytes+1] = from[i*cellBytes+1]
			}
		}
	})
	return t
}
