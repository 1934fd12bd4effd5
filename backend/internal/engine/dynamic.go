package engine

import (
	"math/bits"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func newDynamicSlot() *slot {
	return &slot{Argument: device.Argument{Tensor: new(tensor.Tensor)}, dynamic: true}
}

// heapPool keeps the memory of values whose size depends on the data, in sizes that are powers of two.
type heapPool [bits.UintSize][][]byte

func (h *heapPool) release(s *slot) {
	if s.owned != nil {
		class := bits.Len(uint(len(s.owned) - 1))
		h[class], s.owned = append(h[class], s.owned), nil
	}
}

func (h *heapPool) resize(s *slot, t ir.Type, budget *device.Budget) error {
	if s.owned != nil && ops.Covers(ops.TypeOf(s.Tensor), t) {
		return nil
	}
	if err := limits.CheckTensor(t.DType, t.Shape); err != nil {
		return err
	}
	bytes := build.Bytes(t)
	class := bits.Len(uint(max(bytes, memory.Line) - 1))
	if h.release(s); len(h[class]) == 0 {
		if err := budget.Take(1 << class); err != nil {
			return err
		}
		h[class] = append(h[class], memory.Aligned(1<<class))
	}
	last := len(h[class]) - 1
	s.owned, h[class] = h[class][last], h[class][:last]
	*s.Tensor = *tensors.Wrap(t.DType, t.Shape, s.owned[:bytes])
	return nil
}

// dynamic infers a node's shapes from its inputs on each run, and prepares a kernel again when they change.
func (p *Program) dynamic(s *step, in, out []*slot) device.Kernel {
	var prepared []ir.Type
	var k device.Kernel
	inputs := tensorsOf(in)
	return func() error {
		values := ops.Constants(inputs)
		types, err := s.node.Op.Infer(values)
		for i := 0; err == nil && i < len(types); i++ {
			err = p.resize(out[i], types[i])
		}
		if err != nil {
			return err
		}
		if current := append(build.Types(values), types...); k == nil || !slices.EqualFunc(prepared, current, ops.Covers) {
			node := specialised(s.node, current)
			if k, err = p.kernel(node, in, out); err != nil {
				k = nil
				return err
			}
			prepared, s.macs = current, ops.MACs(node)
		}
		return k()
	}
}

// specialised copies a node with the given types for its inputs and then its outputs.
func specialised(node *ir.Node, types []ir.Type) *ir.Node {
	values := slices.Concat(node.Inputs, node.Outputs)
	for i, v := range values {
		if !v.IsConstant() {
			values[i] = &ir.Value{Type: types[i]}
		}
	}
	return &ir.Node{Op: node.Op, Inputs: values[:len(node.Inputs)], Outputs: values[len(node.Inputs):], Sources: node.Sources}
}
