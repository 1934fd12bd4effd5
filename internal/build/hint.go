package build

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func settled(hint *tensor.Tensor) bool { return !slices.Contains(tensors.Ints(hint), ir.Unsettled) }

func canHint(t ir.Type) bool {
	isIndex := t.DType == tensor.Int32 || t.DType == tensor.Int64
	return isIndex && t.Quant == nil && t.Shape.Static() && t.Shape.Elements() <= 2*limits.Rank
}

// hint carries the known elements of shapes through the ops that rearrange them, so that
// Reshape(x, [batch, 7, 7, 64]) has three known sizes.
func (b *Builder) hint(op ir.Op, in []*ir.Value, types []ir.Type) *tensor.Tensor {
	if len(types) != 1 || !canHint(types[0]) {
		return nil
	}
	var controls []int
	switch op := op.(type) {
	case ops.Shape:
		sizes := slices.Clone(in[0].Shape)
		for i, size := range sizes {
			if size == tensor.Unknown {
				sizes[i] = ir.Unsettled
			}
		}
		return tensors.FromInts(tensor.Int32, types[0].Shape, sizes...)
	case ops.Mover:
		controls = op.Controls()
	case ops.Cast, ops.Binary:
	default:
		return nil
	}
	data := make([]*tensor.Tensor, len(in))
	for i, v := range in {
		if !canHint(v.Type) || slices.Contains(controls, i) && !v.IsConstant() {
			return nil
		}
		known, _ := ops.KnownInts(v)
		data[i] = tensors.FromInts(v.DType, v.Shape, known...)
	}
	out := allocate(types)
	err := ops.Eval(op, data, out)
	if err != nil {
		return nil
	}
	if _, ok := op.(ops.Binary); ok {
		unsettle(out[0], data)
	}
	return out[0]
}

// unsettle marks the elements of a result that come from an unsettled operand.
func unsettle(result *tensor.Tensor, operands []*tensor.Tensor) {
	values, spread := tensors.Ints(result), tensors.Clone(result)
	for _, operand := range operands {
		Check(ops.Eval(ops.BroadcastTo{}, []*tensor.Tensor{operand}, []*tensor.Tensor{spread}))
		for i, element := range tensors.Ints(spread) {
			if element == ir.Unsettled {
				values[i] = ir.Unsettled
			}
		}
	}
	tensors.SetInts(result, values)
}
