package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
)

// mapDirectly computes an elementwise function from sticks to sticks, with no floats in memory.
// It reports false if the host has no such kernel, or if that met NINF.
func (e *Emulator) mapDirectly() bool {
	isLeaky := e.function == isa.Relu && e.operands.Version > 0 && scalar(e.operands.Parameters[1]) != 0
	if isCell(e.function) || isLeaky || !e.team.MapsSticks(elementwise[e.function]) {
		return false
	}
	out := &e.out[0]
	e.run(out.pixels(), out.dims.Elements()*kernel.ElementWork/2, (*mappingDirectly)(e))
	return !e.violated.Swap(false)
}

// mappingDirectly is the job of mapDirectly. It shares out pixels, as products do, so a thread finds its own in cache.
type mappingDirectly Emulator

func (e *mappingDirectly) Do(w *kernel.Worker, task int) {
	out := &e.out[0]
	f, inputs := elementwise[e.function], e.function.Signature().Inputs
	bounds := relu(e.operands.Parameters[0])
	first, end := kernel.Share(out.pixels(), e.tasks, task)
	out.strips(first, end-first, 0, out.dims[3], func(strip kernel.Sticks, _, left, rows, width int) {
		start := len(out.data) - len(strip.Data)
		var in [3][]byte
		for i := range inputs {
			if e.function == isa.BatchNorm && i > 0 { // one row serves all
				in[i] = e.in[i].data[left/stickColumns*e.in[i].groupStep:]
			} else {
				in[i] = e.in[i].data[start:]
			}
		}
		if !w.MapSticks(f, bounds, &strip, &in, rows, width) {
			e.violated.Store(true)
		}
	})
}
