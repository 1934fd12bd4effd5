package isa

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// Sliding is the parameters of a pool or a convolution, with the height first.
type Sliding struct {
	Padding        uint32
	Stride, Window [2]int
}

// Sliding reads the parameters of a pool or a convolution.
func (o *Operands) Sliding(f Function) Sliding {
	p := o.Parameters
	s := Sliding{
		Padding: p[0] & PaddingMask,
		Stride:  [2]int{int(p[2]), int(p[1])},
		Window:  [2]int{int(p[4]), int(p[3])},
	}
	if f == Convolution {
		s.Window = [2]int(o.In[1].Dims[:2])
	}
	return s
}

// Whole reports whether the strides say that the window is the whole input.
func (s Sliding) Whole() bool { return s.Stride == [2]int{} }

// output gives the dimensions of the result, or zeros if the parameters contradict the input.
func (s Sliding) output(in machine.Dims, channels int) machine.Dims {
	out := machine.Dims{in[0], 1, 1, channels}
	for axis, size := range in[1:3] {
		switch stride, window := s.Stride[axis], s.Window[axis]; {
		case s.Whole() && s.Padding == PaddingValid && window == size:
		case stride > 0 && s.Padding == PaddingSame:
			out[1+axis] = (size + stride - 1) / stride
		case stride > 0 && window <= size:
			out[1+axis] = (size-window)/stride + 1
		default:
			return machine.Dims{}
		}
	}
	return out
}

// Transposes reports whether a product takes an operand transposed.
func (o *Operands) Transposes(which uint32) bool { return o.Version > 0 && o.Parameters[1]&which != 0 }

// ninf is the code of DLFLOAT16 that is no number, and all bits but the sign.
const ninf = 0x7FFF

// HasNINFParameter reports whether a parameter that is a DLFLOAT16, such as a clip or an epsilon, is no number.
// The machine has no response for that either.
func (o *Operands) HasNINFParameter(f Function) bool {
	var numbers []uint32
	switch f {
	case InvSqrt:
		numbers = o.Parameters[:1]
	case Relu:
		numbers = o.Parameters[:2]
	case LayerNorm:
		numbers = o.Parameters[:3]
	case Convolution:
		numbers = o.Parameters[3:4]
	}
	return slices.ContainsFunc(numbers, func(code uint32) bool { return code&ninf == ninf })
}

// Consistent reports whether the operands fit each other. The machine has no response for those that do not:
// it ends the process. So the driver asks before it issues an instruction.
func (o *Operands) Consistent(f Function) bool {
	// These are the sign of a DLFLOAT16, and the code of 1.
	const negative, one = 0x8000, 0x3E00
	a, b, c := o.In[0].Dims, o.In[1].Dims, o.In[2].Dims
	out := o.Out[0].Dims
	vector := machine.Dims{1, 1, 1, out[3]}
	switch f {
	case MaxPool, AvgPool:
		return out == o.Sliding(f).output(a, a[3])
	case Convolution:
		clip := o.Parameters[3]
		return out == o.Sliding(f).output(a, b[3]) && b[2] == a[3] && c == vector && clip&negative == 0
	case MatMul, MatMulBroadcast23, MatMulBroadcast1:
		return o.consistentProduct(f)
	case Moments:
		correction := o.Parameters[0]
		enoughElements := a[1]*a[2]*a[3] > int(correction)
		return out == machine.Dims{a[0], 1, 1, 1} && o.Out[1].Dims == out && correction <= 1 && enoughElements
	case LayerNorm:
		return a == out && b == machine.Dims{a[0], 1, 1, 1} && c == b
	case Norm:
		return a == b && a[1] == 1 && out == machine.Dims{a[0], 1, a[2], 1}
	case Reduce:
		return out == machine.Dims{a[0], a[1], a[2], 1}
	case LSTMAct:
		return o.consistentCell(LSTMGates) && o.Out[1].Dims == out
	case GRUAct:
		return o.consistentCell(GRUGates)
	case BatchNorm:
		return a == out && b == vector && c == vector
	case Relu:
		clip, slope := o.Parameters[0], o.Parameters[1]
		return a == out && clip&negative == 0 && slope <= one
	}
	return a == out && (f.Signature().Inputs == 1 || b == out)
}

func (o *Operands) consistentProduct(f Function) bool {
	a, b, addend := o.In[0].Dims, o.In[1].Dims, o.In[2].Dims
	out := o.Out[0].Dims
	matricesOfA, matricesOfB := out[0], out[0]
	switch f {
	case MatMulBroadcast23:
		matricesOfB = 1
	case MatMulBroadcast1:
		matricesOfA = 1
	}
	if o.Transposes(TransposeFirst) {
		a[2], a[3] = a[3], a[2]
	}
	if o.Transposes(TransposeSecond) {
		b[2], b[3] = b[3], b[2]
	}
	rows, depth, columns := out[2], a[3], out[3]
	return out[1] == 1 &&
		a == machine.Dims{matricesOfA, 1, rows, depth} &&
		b == machine.Dims{matricesOfB, 1, depth, columns} &&
		addend == machine.Dims{matricesOfB, 1, 1, columns}
}

// consistentCell checks for two stacks of gates, and a state like the output.
func (o *Operands) consistentCell(gates int) bool {
	out := o.Out[0].Dims
	stack := machine.Dims{gates, 1, out[2], out[3]}
	return o.In[0].Dims == stack && o.In[1].Dims == stack && o.In[2].Dims == out && out[0]*out[1] == 1
}
