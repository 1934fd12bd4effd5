package emulator

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

var transformations = []uint32{isa.Stickify, isa.ToInt8, isa.Unstickify}

// check gives the response with which the machine would refuse the instruction, or 0.
func (e *Emulator) check() isa.Response {
	o := &e.operands
	switch {
	case !e.capabilities.Has(e.function):
		return isa.NotInstalled
	case !e.capabilities.HasVersion(o.Version) || o.Version < e.function.Version():
		return isa.BadVersion
	case e.function == isa.Transform && !slices.Contains(transformations, o.Operation()),
		e.function == isa.Reduce && o.Operation() > isa.ReduceArgMax:
		return isa.FunctionSpecific
	case o.NeedsSaveArea(e.function) && o.SaveArea%isa.PageBytes != 0:
		return isa.SaveAreaMisaligned
	}
	signature := e.function.Signature()
	for i, d := range o.In[:signature.Inputs] {
		if response := e.checkTensor(d, i); response != 0 {
			return response
		}
	}
	for i, d := range o.Out[:signature.Outputs] {
		if response := e.checkTensor(d, signature.Inputs+i); response != 0 {
			return response
		}
	}
	if e.mentionsInt8() {
		return e.checkInt8Product()
	}
	return e.checkParameters()
}

// form gives the layout and type that the function needs of an operand. The outputs follow the inputs.
func (e *Emulator) form(operand int) (isa.Layout, isa.DataType) {
	operation := e.operands.Operation()
	switch {
	case e.function == isa.Convolution && operand == 1:
		return isa.Kernel, isa.DLFloat16
	case e.function == isa.Transform && (operand == 0) == (operation != isa.Unstickify):
		return isa.Generic, isa.Float32
	case e.function == isa.Transform && operation == isa.ToInt8:
		return isa.Feature, isa.Int8
	case e.function == isa.Reduce && operand == 1 && (operation == isa.ReduceArgMin || operation == isa.ReduceArgMax):
		return isa.Feature, isa.Int32
	}
	return isa.Feature, isa.DLFloat16
}

func (e *Emulator) checkTensor(d isa.Descriptor, operand int) isa.Response {
	layout, dataType := e.form(operand)
	if e.mentionsInt8() { // such a product has a response of its own for the wrong form
		layout, dataType = d.Layout, d.Type
	}
	for axis, limit := range e.capabilities.MaxSize() {
		if d.Dims[axis] < 1 || d.Dims[axis] > limit {
			return isa.DimensionTooLarge
		}
	}
	switch {
	case d.Layout != layout || !e.capabilities.HasLayout(d.Layout):
		return isa.BadLayout
	case d.Type != dataType || !e.capabilities.HasType(d.Type):
		return isa.BadType
	case layout == isa.Generic: // it has no sticks to count or to align
	case uint64(spanOf(d).size) > e.capabilities.MaxBytes():
		return isa.TensorTooLarge
	case d.Address%isa.PageBytes != 0:
		return isa.TensorMisaligned
	}
	return 0
}

// firstOf gives the function's own response for the first fault that holds, or 0.
func firstOf(faults ...bool) isa.Response {
	for i, holds := range faults {
		if holds {
			return isa.FunctionSpecific + isa.Response(i)
		}
	}
	return 0
}

func (e *Emulator) checkParameters() isa.Response {
	o := &e.operands
	in := o.In[0].Dims
	s := o.Sliding(e.function)
	window := max(s.Window[0], s.Window[1])
	stride := max(s.Stride[0], s.Stride[1])
	switch e.function {
	case isa.Softmax:
		return firstOf(
			in[1] != 1,
			o.Parameters[0]&isa.SoftmaxModeMask > isa.SoftmaxLog,
			o.Version > 0 && int(o.Parameters[1]) > in[3])
	case isa.MatMul, isa.MatMulBroadcast1:
		return firstOf(o.Operation() > lastComparison)
	case isa.MatMulBroadcast23:
		if o.Version == 0 { // it can only add
			return firstOf(o.Operation() != isa.MatMulAdd)
		}
		return firstOf(o.Operation() > lastComparison)
	case isa.MaxPool, isa.AvgPool:
		if min(s.Window[0], s.Window[1]) == 0 || max(window, stride) > e.capabilities.MaxSize()[0] {
			return isa.DimensionTooLarge
		}
		return firstOf(
			s.Padding > isa.PaddingSame,
			s.Whole() && window > machine.MaxWholePoolWindow,
			!s.Whole() && window > machine.MaxWindow,
			stride > machine.MaxPoolStride,
			!s.Whole() && max(in[1], in[2]) > machine.MaxPoolInput)
	case isa.Convolution:
		return firstOf(
			s.Padding > isa.PaddingSame,
			o.Parameters[0]&isa.ConvolutionActivationMask > isa.ConvolutionRelu,
			s.Whole() && window > machine.MaxWholeConvWindow,
			!s.Whole() && window > machine.MaxWindow,
			stride > machine.MaxConvStride)
	}
	return 0
}
