package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// conversion turns floats into sticks, or back. The floats' dimensions lie strides apart.
type conversion struct {
	sticks  sticks
	strides machine.Dims
	back    bool

	memory []byte
	floats []float32
	// stored takes the place of floats, for a quantised argument.
	stored  []byte
	codec   *codec
	largest []float32 // for each task
}

func denseStrides(d machine.Dims) machine.Dims { return machine.Dims(strided.Strides(d[:])) }

// bandRows is how many rows are converted together: so few that all their columns stay in the cache.
const bandRows = 64

func (c *conversion) bandsPerPlane() int { return machine.Up(c.sticks.dims[2], bandRows) / bandRows }

func (c *conversion) bands() int { return c.sticks.dims[0] * c.sticks.dims[1] * c.bandsPerPlane() }

// run converts, and gives the largest magnitude that went into the sticks.
func (c *conversion) run(team *kernel.Team, arena []byte, floats []float32) (largest float32) {
	c.memory = c.sticks.bytes(arena)
	c.floats = floats
	tasks := min(team.Parts(c.sticks.dims.Elements()*kernel.ElementWork), c.bands())
	c.largest = append(c.largest[:0], make([]float32, tasks)...) // allocates only the first time
	team.Run(tasks, c)
	for _, x := range c.largest {
		largest = max(largest, x)
	}
	return largest
}

func (c *conversion) Do(w *kernel.Worker, task int) {
	d, strides := c.sticks.dims, c.strides
	perPlane := c.bandsPerPlane()
	first, end := kernel.Share(c.bands(), len(c.largest), task)
	var largest float32 // the tasks' places share a cache line, so each is written once
	for band := first; band < end; band++ {
		plane := band / perPlane
		index := machine.Dims{plane / d[1], plane % d[1], band % perPlane * bandRows}
		rows := min(bandRows, d[2]-index[2])
		bandStart := index[0]*strides[0] + index[1]*strides[1] + index[2]*strides[2]
		for ; index[3] < d[3]; index[3] += stickWidth {
			columns := min(stickWidth, d[3]-index[3])
			halves := kernel.Halves{Data: c.memory[c.sticks.position(index):], Stride: stickBytes}
			start := bandStart + index[3]*strides[3]
			if c.codec != nil {
				c.convertStored(w, halves, c.stored[start:], rows, columns)
				continue
			}
			floats := kernel.Matrix(c.floats[start:], strides[2])
			if c.back {
				w.Decode(floats, halves, rows, columns)
				continue
			}
			if strides[3] != 1 {
				floats = c.gather(w, floats.Data, rows, columns)
			}
			largest = max(largest, w.Encode(halves, floats, rows, columns))
		}
	}
	c.largest[task] = largest
}

// gather copies a box of floats into scratch space, since the kernel needs the elements of a row side by side.
func (c *conversion) gather(w *kernel.Worker, floats []float32, rows, columns int) kernel.Operand {
	const floatBytes = 4
	gathered := w.Scratch[0].Floats(rows * columns)
	axes := [2]strided.Axis{
		{Size: rows, From: c.strides[2], To: columns},
		{Size: columns, From: c.strides[3], To: 1},
	}
	strided.Copy{Axes: axes[:]}.Run(tensors.Cast[byte](gathered), tensors.Cast[byte](floats), floatBytes)
	return kernel.Matrix(gathered, columns)
}
