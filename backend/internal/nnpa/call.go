package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// call is one instruction. The functions here build it as IBM's zDNN does, which its data confirms byte for byte.
type call struct {
	function   isa.Function
	version    uint16
	in         [3]sticks
	out        [2]sticks
	parameters [isa.ParameterCount]uint32
}

func (c *call) operands(arena []byte, saveArea uint64) isa.Operands {
	o := isa.Operands{Version: c.version, Parameters: c.parameters}
	for i, s := range c.in {
		o.In[i] = s.descriptor(arena)
	}
	for i, s := range c.out {
		o.Out[i] = s.descriptor(arena)
	}
	if o.NeedsSaveArea(c.function) {
		o.SaveArea = saveArea
	}
	return o
}

// consistent checks the shapes and the parameters, before the tensors have addresses.
func (c *call) consistent() bool {
	o := isa.Operands{Version: c.version, Parameters: c.parameters}
	for i, s := range c.in {
		o.In[i] = isa.Descriptor{Type: s.dataType, Dims: s.dims}
	}
	for i, s := range c.out {
		o.Out[i].Dims = s.dims
	}
	return o.Consistent(c.function) && !o.HasNINFParameter(c.function) && !o.HasBadQuantizer(c.function)
}

func plainCall(f isa.Function, out sticks, in ...sticks) call {
	c := call{function: f, version: f.Version(), out: [2]sticks{out}}
	copy(c.in[:], in)
	return c
}

func (c call) with(parameters ...int) call {
	for i, p := range parameters {
		c.parameters[i] = uint32(p)
	}
	return c
}

// extended asks for the parameters that version 1 of the block adds.
func (c call) extended() call {
	c.version = 1
	return c
}

// code gives a number as a parameter.
func code(x float32) int { return int(kernel.ToDLFloat(x)) }

// reluCall clips at a positive value, or at 0 not at all.
func reluCall(out, in sticks, clip float32) call {
	return plainCall(isa.Relu, out, in).with(code(clip))
}

func leakyReluCall(out, in sticks, clip, slope float32) call {
	return plainCall(isa.Relu, out, in).with(code(clip), code(slope)).extended()
}

// momentsCall divides by the count less the correction.
func momentsCall(mean, variance, in sticks, correction int) call {
	c := plainCall(isa.Moments, mean, in).with(correction)
	c.out[1] = variance
	return c
}

func layerNormCall(out, in, mean, variance sticks, shift, scale, epsilon float32) call {
	return plainCall(isa.LayerNorm, out, in, mean, variance).with(code(shift), code(scale), code(epsilon))
}

func reduceCall(out, in sticks, operation int) call {
	if operation == isa.ReduceArgMin || operation == isa.ReduceArgMax {
		out.dataType = isa.Int32
	}
	return plainCall(isa.Reduce, out, in).with(operation)
}

// transformCall converts between sticks and the dense, big-endian floats that the other tensor's memory holds.
func transformCall(out, in sticks, operation int) call {
	dense := &in
	if operation == isa.Unstickify {
		dense = &out
	}
	dense.layout, dense.dataType = isa.Generic, isa.Float32
	return plainCall(isa.Transform, out, in).with(operation)
}

// softmaxCall gives probabilities with the mode 0, and their logarithms with 1.
func softmaxCall(out, in sticks, mode int) call { return plainCall(isa.Softmax, out, in).with(mode) }

func poolCall(f isa.Function, out, in sticks, s isa.Sliding) call {
	return plainCall(f, out, in).with(int(s.Padding), s.Stride[1], s.Stride[0], s.Window[1], s.Window[0])
}

// meanCall averages over height and width.
func meanCall(out, in sticks) call {
	return poolCall(isa.AvgPool, out, in, isa.Sliding{Window: [2]int(in.dims[1:])})
}

// convolutionCall applies a ReLU with the activation 1.
func convolutionCall(out, in, filter, bias sticks, s isa.Sliding, activation int, clip float32) call {
	first := (activation*isa.ConvolutionRelu)&isa.ConvolutionActivationMask | int(s.Padding&isa.PaddingMask)
	return plainCall(isa.Convolution, out, in, filter, bias).with(first, s.Stride[1], s.Stride[0], code(clip))
}

// matMulCall adds the operand to the product, or compares the two.
// A side that has only one matrix shares it with the whole stack.
func matMulCall(out, a, b, operand sticks, operation int) call {
	f := isa.MatMul
	if b.dims[0] == 1 && a.dims[0] > 1 {
		f = isa.MatMulBroadcast23
	} else if a.dims[0] == 1 && b.dims[0] > 1 {
		f = isa.MatMulBroadcast1
	}
	c := plainCall(f, out, a, b, operand).with(operation)
	if f == isa.MatMulBroadcast23 && operation != isa.MatMulAdd {
		return c.extended()
	}
	return c
}

func (c call) transposing(first, second bool) call {
	if first {
		c.parameters[1] |= isa.TransposeFirst
	}
	if second {
		c.parameters[1] |= isa.TransposeSecond
	}
	return c.extended()
}

// sequence is one direction of an LSTM or a GRU. Weights and biases have each gate start at a group of columns.
type sequence struct {
	x, hidden, cell                          sticks
	weights, bias, hiddenWeights, hiddenBias sticks
	backward                                 bool
	// output gives where the hidden state of a time step goes; without a buffer, it is not wanted.
	output   func(t int) sticks
	lastCell sticks
}

// calls gives the instructions: one product for the inputs of all time steps, and then a product and a cell for
// each step. scratch allocates a tensor.
func (s sequence) calls(scratch func(machine.Dims) sticks) []call {
	steps, state := s.x.dims[0], s.hidden.dims
	batch, units := state[2], state[3]
	f, gateCount := isa.GRUAct, isa.GRUGates
	if s.cell.buffer != nil {
		f, gateCount = isa.LSTMAct, isa.LSTMGates
	}
	// A row of gates, each padded to whole groups, has the same bytes as this stack of gates.
	gates := machine.Dims{gateCount, 1, batch, units}
	fromInputs := scratch(machine.Dims{steps, 1, batch, s.weights.dims[3]})
	fromHidden := scratch(machine.Dims{1, 1, batch, s.weights.dims[3]})

	calls := []call{plainCall(isa.MatMulBroadcast23, fromInputs, s.x, s.weights, s.bias)}
	hidden, cell := s.hidden, s.cell
	for i := range steps {
		t := i
		if s.backward {
			t = steps - 1 - i
		}
		nextHidden := s.output(t)
		if nextHidden.buffer == nil {
			nextHidden = scratch(state)
		}
		product := plainCall(isa.MatMul, fromHidden, hidden, s.hiddenWeights, s.hiddenBias)
		inputGates := fromInputs.at(machine.Dims{t}, gates)
		hiddenGates := fromHidden.at(machine.Dims{}, gates)
		act := plainCall(f, nextHidden, inputGates, hiddenGates, hidden)
		if f == isa.LSTMAct {
			nextCell := s.lastCell
			if i < steps-1 {
				nextCell = scratch(state)
			}
			act.in[2] = cell
			act.out[1] = nextCell
			cell = nextCell
		}
		calls = append(calls, product, act)
		hidden = nextHidden
	}
	return calls
}
