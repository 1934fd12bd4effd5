package kernel

import (
	"unsafe"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// Conversions converts many small matrices, all in one direction, and tells whether it met NINF.
//
// To read a kernel's total at once is to wait for all of its loads and stores, which takes longer than a small matrix
// does. So each call has arguments of its own, and the totals are read later.
type Conversions struct {
	w      *Worker
	kernel func(*mapArgs)
	calls  []mapArgs
	// bias carries a total into the sign bit if it stands for NINF. It has two lanes.
	bias    uint64
	metNINF bool
}

const (
	mostPendingCalls = 32
	bothLanes        = 1<<32 + 1
	// leastOverflow is the bits of the least float32 that rounds to NINF.
	leastOverflow = (NINF+exponentGap)<<droppedBits - 1<<(droppedBits-1)
)

// decodings starts conversions from DLFLOAT16. The Worker must do nothing else until MetNINF.
func (w *Worker) decodings() Conversions { return w.conversions(w.decode, NINF<<16) }

// encodings is decodings for the other direction.
func (w *Worker) encodings() Conversions { return w.conversions(w.encode, leastOverflow) }

func (w *Worker) conversions(kernel func(*mapArgs), leastNINF uint64) Conversions {
	space := w.edge.Floats(mostPendingCalls * int(unsafe.Sizeof(mapArgs{})) / floatBytes)
	calls := tensors.Cast[mapArgs](space)
	return Conversions{w: w, kernel: kernel, calls: calls[:0], bias: (floatSignBit - leastNINF) * bothLanes}
}

// Decode is like the Worker's, but may give any number for NINF. The matrices must not be on the stack.
func (c *Conversions) Decode(to []float32, stride int, from Halves, rows, columns int) {
	done := c.start(outputSide, to, stride, from, rows, columns)
	if done < columns {
		from.Data = from.Data[done*halfBytes:]
		largest := c.w.Decode(Matrix(to[done:], stride), from, rows, columns-done)
		c.metNINF = c.metNINF || largest == NINF
	}
}

// Encode is like the Worker's. The matrices must not be on the stack.
func (c *Conversions) Encode(to Halves, from []float32, stride, rows, columns int) {
	done := c.start(inputSide, from, stride, to, rows, columns)
	if done < columns {
		to.Data = to.Data[done*halfBytes:]
		largest := c.w.Encode(to, Matrix(from[done:], stride), rows, columns-done)
		c.metNINF = c.metNINF || Overflows(largest)
	}
}

// start converts the whole vectors of each row, and gives their columns.
func (c *Conversions) start(floatSide int, floats []float32, stride int, halves Halves, rows, columns int) (done int) {
	lanes := c.w.lanes
	done = columns &^ (lanes - 1)
	if c.kernel == nil || done == 0 || rows == 0 {
		return 0
	}
	if len(c.calls) == mostPendingCalls {
		c.MetNINF()
	}
	c.calls = c.calls[:len(c.calls)+1]
	a := &c.calls[len(c.calls)-1]
	a.rows = rows
	a.vectors = int(uint32(done) / uint32(lanes))
	floatsAt := address(floats, extent(rows, stride, done))
	halvesAt := address(halves.Data, extent(rows, halves.Stride, halfBytes*done))
	a.bind(floatSide, floatsAt, floatBytes*lanes, floatBytes*stride)
	a.bind(1-floatSide, halvesAt, halfBytes*lanes, halves.Stride)
	c.kernel(a)
	return done
}

// MetNINF reports whether any conversion so far has read or written NINF.
func (c *Conversions) MetNINF() bool {
	var carried uint64
	for i := range c.calls {
		for _, pair := range tensors.Cast[uint64](c.calls[i].total[:c.w.lanes]) {
			carried |= pair + c.bias
		}
	}
	c.calls = c.calls[:0]
	c.metNINF = c.metNINF || carried&(floatSignBit*bothLanes) != 0
	return c.metNINF
}
