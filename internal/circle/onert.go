package circle

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// This file describes the CPU backend of onert 1.31.0, which is ONE's runtime.

// typeSet has a bit for each element type.
type typeSet uint32

const (
	float16s typeSet = 1 << tensor.Float16
	float32s typeSet = 1 << tensor.Float32
	int8s    typeSet = 1 << tensor.Int8
	int16s   typeSet = 1 << tensor.Int16
	int32s   typeSet = 1 << tensor.Int32
	int64s   typeSet = 1 << tensor.Int64
	uint8s   typeSet = 1 << tensor.Uint8
	uint32s  typeSet = 1 << tensor.Uint32
	bools    typeSet = 1 << tensor.Bool

	numbers = float32s | int32s | int64s
	// castable types convert to one another. onert refuses a file with a tensor that is not even loadable.
	castable = numbers | bools | uint8s | uint32s
	loadable = castable | float16s | int8s | int16s
)

func (set typeSet) has(dtype tensor.DType) bool { return set&(1<<dtype) != 0 }

const (
	// onertMaxRank holds for every tensor of a file.
	onertMaxRank = 6
	matrixRank   = 2
	// imageRank is the limit of the kernels that were written for images.
	imageRank = 4
	// stridedMaxRank is the limit of STRIDED_SLICE.
	stridedMaxRank = 5
)

// onert says what ONE's runtime takes for one operator. Each row of the table of operators has one.
type onert struct {
	// types are those of the data, which is the input at dataInput.
	// Arithmetic on bytes is left out, since onert takes them for quantised numbers.
	types     typeSet
	dataInput int
	// The ranks are the highest among the operands and the result. Where they are 0, they set no limit of their own.
	minRank, maxRank, maxBroadcastRank int
	// shapeInputs leave the result's shape to the run, unless they are constant. They are read as int32.
	shapeInputs []int
	// fixedShape marks a kernel whose result keeps the shape in the file, whatever its input.
	fixedShape bool
}

// notInONE is for an operator that onert has no kernel for.
var notInONE = onert{}

// onertTakes gives what onert takes for an op.
func onertTakes(op ir.Op) onert { return builtinsByName[op.Name()].onert }

// hasKernel reports whether onert runs an op on any type.
func hasKernel(op ir.Op) bool { return onertTakes(op).types != 0 }

func dataType(node *ir.Node) tensor.DType { return node.Inputs[onertTakes(node.Op).dataInput].DType }

func highestRank(node *ir.Node) (rank int) {
	for _, v := range slices.Concat(node.Inputs, node.Outputs) {
		rank = max(rank, len(v.Shape))
	}
	return rank
}

// takesType reports whether onert has a kernel for a node's data.
func takesType(node *ir.Node) bool {
	k := onertTakes(node.Op)
	return k.types != 0 && (len(node.Inputs) == 0 || k.types.has(dataType(node)))
}

// takesRank reports whether the kernel's own limits allow a node's ranks. Past them, several are silently wrong.
func takesRank(node *ir.Node) bool {
	k := onertTakes(node.Op)
	rank := highestRank(node)
	switch {
	case rank < k.minRank, k.maxRank != 0 && rank > k.maxRank:
		return false
	case k.maxBroadcastRank != 0 && rank > k.maxBroadcastRank:
		return !mayBroadcast(node.Inputs)
	}
	return true
}

func mayBroadcast(operands []*ir.Value) bool {
	return slices.ContainsFunc(operands, func(v *ir.Value) bool {
		return !v.Shape.Static() || !slices.Equal(v.Shape, operands[0].Shape)
	})
}

// misreadInputs lists the shapes and indices of a node that onert would take for another type.
func misreadInputs(node *ir.Node) (misread []int) {
	mover, ok := node.Op.(ops.Mover)
	if !ok {
		return nil
	}
	understood := int32s
	if _, gathers := node.Op.(ops.Gather); gathers {
		understood |= int64s
	}
	for _, i := range mover.Controls() {
		if !understood.has(node.Inputs[i].DType) {
			misread = append(misread, i)
		}
	}
	return misread
}

// takenForProduct reports whether onert may compute only the first pixel of a convolution.
// It does so where the filter is as large as the image, and a single row or column of padding follows the image.
func takenForProduct(op ops.Conv, image, filter tensor.Shape) bool {
	if !op.Same || op.Dilation != ops.UnitWindow.Dilation {
		return false
	}
	most := 0
	for axis, size := range ops.Kernel(filter) {
		if image[1+axis] != size && image[1+axis] != tensor.Unknown {
			return false
		}
		padding := op.Padding(axis, size, size)
		most = max(most, padding[0]+padding[1])
	}
	return most == 1
}

// unloadable says what makes onert refuse a tensor, such as "of float64", or is empty.
func unloadable(v *ir.Value) string {
	switch {
	case !loadable.has(v.DType):
		return fmt.Sprintf("of %v", v.DType)
	case len(v.Shape) > onertMaxRank:
		return fmt.Sprintf("of rank %d", len(v.Shape))
	}
	return ""
}

// gap names a node that onert would refuse or get wrong as one operator, such as "Abs of int32". Else it is empty.
func (s *subgraph) gap(node *ir.Node) string {
	if op, ok := node.Op.(ops.Quantized); ok {
		return s.integerGap(op, node.Inputs)
	}
	name := node.Op.Name()
	switch {
	case !hasKernel(node.Op):
		return name
	case !takesType(node):
		return fmt.Sprintf("%s of %v", name, dataType(node))
	case !takesRank(node):
		return fmt.Sprintf("%s of rank %d", name, highestRank(node))
	case misreadInputs(node) != nil:
		return fmt.Sprintf("%s by %v", name, node.Inputs[misreadInputs(node)[0]].DType)
	case onertTakes(node.Op).fixedShape && s.mayResize(node.Inputs[0]):
		return name + " of an open size"
	}
	for _, v := range slices.Concat(node.Inputs, node.Outputs) {
		if why := unloadable(v); why != "" {
			return name + " " + why
		}
	}
	if why := operandGap(node); why != "" {
		return name + " " + why
	}
	return ""
}

// operandGap holds the rules that concern a single op.
func operandGap(node *ir.Node) string {
	in := node.Inputs
	switch op := node.Op.(type) {
	case ops.Cast:
		if !castable.has(op.To) {
			return fmt.Sprintf("to %v", op.To)
		}
	case ops.ArgMax:
		if !(int32s | int64s).has(op.Index) {
			return fmt.Sprintf("to %v", op.Index)
		}
	case ops.TopK:
		if !in[1].IsConstant() {
			return "with a computed k"
		}
	case ops.MatMul:
		if in[0].IsConstant() {
			return "of a constant"
		}
	case ops.Conv:
		if in[0].Shape[channelAxis] == tensor.Unknown {
			return "of open channels"
		}
		if takenForProduct(op, in[0].Shape, in[1].Shape) {
			return "with a filter as large as the image"
		}
	}
	return ""
}

// nameIdleTensors names what onert refuses among the tensors that no operator touches, such as an unused input.
func (s *subgraph) nameIdleTensors() {
	touched := make([]bool, len(s.tensors))
	for _, o := range s.operators {
		for _, index := range slices.Concat(o.inputs, o.outputs) {
			touched[index] = true
		}
	}
	for index, v := range s.tensors {
		if why := unloadable(v); why != "" && !touched[index] {
			intern(&s.BeyondONE, "a tensor "+why)
		}
	}
}
