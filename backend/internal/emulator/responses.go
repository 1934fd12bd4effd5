package emulator

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// check gives the response with which the machine would refuse the instruction, or 0.
func (e *Emulator) check() isa.Response {
	signature, o := e.function.Signature(), &e.operands
	switch {
	case !e.capabilities.Has(e.function):
		return isa.NotInstalled
	case !e.capabilities.HasVersion(o.Version):
		return isa.BadVersion
	case signature.NeedsSaveArea && o.SaveArea%isa.PageBytes != 0:
		return isa.SaveAreaMisaligned
	}
	for i := range signature.Inputs + signature.Outputs {
		d, layout := o.Out[max(i-signature.Inputs, 0)], isa.Feature
		if i < signature.Inputs {
			d = o.In[i]
		}
		if e.function == isa.Convolution && i == 1 {
			layout = isa.Kernel
		}
		if response := e.checkTensor(d, layout); response != 0 {
			return response
		}
	}
	return e.checkParameters()
}

func (e *Emulator) checkTensor(d isa.Descriptor, layout isa.Layout) isa.Response {
	for axis, limit := range e.capabilities.MaxSize() {
		if d.Dims[axis] < 1 || d.Dims[axis] > limit {
			return isa.DimensionTooLarge
		}
	}
	switch {
	case d.Layout != layout || !e.capabilities.HasLayout(d.Layout):
		return isa.BadLayout
	case !e.capabilities.HasType(d.Type):
		return isa.BadType
	case uint64(byteSize(d.Dims)) > e.capabilities.MaxBytes():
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
	in, first, s := e.operands.In[0].Dims, e.operands.Parameters[0], e.operands.Sliding(e.function)
	window, stride := max(s.Window[0], s.Window[1]), max(s.Stride[0], s.Stride[1])
	switch e.function {
	case isa.Softmax:
		return firstOf(in[1] != 1, first&0xF > 1)
	case isa.MatMul:
		return firstOf(first&0xFF > lastComparison)
	case isa.MatMulBroadcast23:
		return firstOf(first&0xFF != isa.MatMulAdd)
	case isa.MaxPool, isa.AvgPool:
		if min(s.Window[0], s.Window[1]) == 0 || max(window, stride) > e.capabilities.MaxSize()[0] {
			return isa.DimensionTooLarge
		}
		return firstOf(s.Padding > isa.PaddingSame, s.Whole() && window > machine.MaxWholePoolWindow, !s.Whole() && window > machine.MaxWindow,
			stride > machine.MaxPoolStride, !s.Whole() && max(in[1], in[2]) > machine.MaxPoolInput)
	case isa.Convolution:
		return firstOf(s.Padding > isa.PaddingSame, first&0xF0 > isa.ConvolutionRelu, s.Whole() && window > machine.MaxWholeConvWindow,
			!s.Whole() && window > machine.MaxWindow, stride > machine.MaxConvStride)
	}
	return 0
}
