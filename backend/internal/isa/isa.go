// Package isa describes the NNPA instruction: its functions, its parameter block and its responses.
// It is the seam between the driver and the two things that execute a block. docs/nnpa.md has the facts.
package isa

import "fmt"

// Executor executes the instruction, with the function code in gr0 and the block's address in GR1.
type Executor interface {
	Execute(gr0 uint64, block *Block) (cc ConditionCode, result uint64)
}

// ConditionCode is how an execution ended.
type ConditionCode int

// The condition codes.
const (
	Done    ConditionCode = 0
	Refused ConditionCode = 1
	// Partial asks for the instruction again, with GR0 and the block as they are.
	Partial ConditionCode = 3
)

// Function is a function code.
type Function uint8

// The functions of z16.
const (
	Query       Function = 0
	Add         Function = 16
	Sub         Function = 17
	Mul         Function = 18
	Div         Function = 19
	Min         Function = 20
	Max         Function = 21
	Log         Function = 32
	Exp         Function = 33
	Relu        Function = 49
	Tanh        Function = 50
	Sigmoid     Function = 51
	Softmax     Function = 52
	BatchNorm   Function = 64
	MaxPool     Function = 80
	AvgPool     Function = 81
	LSTMAct     Function = 96
	GRUAct      Function = 97
	Convolution Function = 112
	MatMul      Function = 113
	// MatMulBroadcast23 uses the same second and third operand for the whole stack.
	MatMulBroadcast23 Function = 114
)

// The functions that z17 adds.
const (
	Sqrt      Function = 34
	InvSqrt   Function = 35
	Gelu      Function = 53
	Moments   Function = 65
	LayerNorm Function = 66
	Norm      Function = 67
	// MatMulBroadcast1 uses the same first operand for the whole stack.
	MatMulBroadcast1 Function = 115
	Transform        Function = 240
	Reduce           Function = 241
)

// Version is the least version of the block that the function takes.
func (f Function) Version() uint16 {
	switch f {
	case Sqrt, InvSqrt, Gelu, Moments, LayerNorm, Norm, MatMulBroadcast1, Transform, Reduce:
		return 1
	}
	return 0
}

// Functions lists those that compute, in order.
func Functions() (all []Function) {
	for f, signature := range signatures {
		if signature.Outputs > 0 {
			all = append(all, Function(f))
		}
	}
	return all
}

// Signature is what a function takes.
type Signature struct {
	Name            string
	Inputs, Outputs int
	NeedsSaveArea   bool
}

var signatures = [256]Signature{
	Query:             {Name: "QAF"},
	Add:               {Name: "ADD", Inputs: 2, Outputs: 1},
	Sub:               {Name: "SUB", Inputs: 2, Outputs: 1},
	Mul:               {Name: "MUL", Inputs: 2, Outputs: 1},
	Div:               {Name: "DIV", Inputs: 2, Outputs: 1},
	Min:               {Name: "MIN", Inputs: 2, Outputs: 1},
	Max:               {Name: "MAX", Inputs: 2, Outputs: 1},
	Log:               {Name: "LOG", Inputs: 1, Outputs: 1},
	Exp:               {Name: "EXP", Inputs: 1, Outputs: 1},
	Relu:              {Name: "RELU", Inputs: 1, Outputs: 1},
	Tanh:              {Name: "TANH", Inputs: 1, Outputs: 1},
	Sigmoid:           {Name: "SIGMOID", Inputs: 1, Outputs: 1},
	Softmax:           {Name: "SOFTMAX", Inputs: 1, Outputs: 1, NeedsSaveArea: true},
	BatchNorm:         {Name: "BATCHNORM", Inputs: 3, Outputs: 1},
	MaxPool:           {Name: "MAXPOOL2D", Inputs: 1, Outputs: 1},
	AvgPool:           {Name: "AVGPOOL2D", Inputs: 1, Outputs: 1},
	LSTMAct:           {Name: "LSTMACT", Inputs: 3, Outputs: 2},
	GRUAct:            {Name: "GRUACT", Inputs: 3, Outputs: 1},
	Convolution:       {Name: "CONVOLUTION", Inputs: 3, Outputs: 1},
	MatMul:            {Name: "MATMUL-OP", Inputs: 3, Outputs: 1},
	MatMulBroadcast23: {Name: "MATMUL-OP-BCAST23", Inputs: 3, Outputs: 1},
	Sqrt:              {Name: "SQRT", Inputs: 1, Outputs: 1},
	InvSqrt:           {Name: "INVSQRT", Inputs: 1, Outputs: 1},
	Gelu:              {Name: "GELU", Inputs: 1, Outputs: 1},
	Moments:           {Name: "MOMENTS", Inputs: 1, Outputs: 2},
	LayerNorm:         {Name: "LAYERNORM", Inputs: 3, Outputs: 1},
	Norm:              {Name: "NORM", Inputs: 2, Outputs: 1},
	MatMulBroadcast1:  {Name: "MATMUL-OP-BCAST1", Inputs: 3, Outputs: 1},
	Transform:         {Name: "TRANSFORM", Inputs: 1, Outputs: 1},
	Reduce:            {Name: "REDUCE", Inputs: 1, Outputs: 1, NeedsSaveArea: true},
}

// Signature gives what the function takes.
func (f Function) Signature() Signature { return signatures[f] }

func (f Function) String() string {
	if signatures[f].Name == "" {
		return fmt.Sprintf("function %d", f)
	}
	return signatures[f].Name
}

// Response says why an instruction was refused.
type Response uint16

// The responses that all functions share. Those from FunctionSpecific on mean something else for each function.
const (
	BadVersion         Response = 0x0001
	NotInstalled       Response = 0x0002
	BadLayout          Response = 0x0010
	BadType            Response = 0x0011
	DimensionTooLarge  Response = 0x0012
	TensorTooLarge     Response = 0x0013
	TensorMisaligned   Response = 0x0014
	SaveAreaMisaligned Response = 0x0015
	FunctionSpecific   Response = 0xF000
)

// ResponseShift is the place of the response in GR0.
const ResponseShift = 48

// ResponseOf takes the response out of GR0.
func ResponseOf(gr0 uint64) Response { return Response(gr0 >> ResponseShift) }

// The counts of gates that the two cells take.
const (
	GRUGates  = 3
	LSTMGates = 4
)

// The values of parameters.
const (
	PaddingValid = 0
	PaddingSame  = 1
	// PaddingMask is the part of the first parameter that holds the padding.
	PaddingMask = 7
	// ConvolutionRelu is added to a convolution's padding.
	ConvolutionRelu           = 1 << 4
	ConvolutionActivationMask = 0xF << 4

	// These are the modes of Softmax, in the low bits of its first parameter.
	SoftmaxPlain    = 0
	SoftmaxLog      = 1
	SoftmaxModeMask = 0xF

	// MatMulAdd is followed by the six comparisons: >, >=, ==, !=, <= and <.
	MatMulAdd = 0
	// These are bits of a product's second parameter.
	TransposeFirst  = 1
	TransposeSecond = 2

	ReduceMin    = 0
	ReduceArgMin = 1
	ReduceMax    = 2
	ReduceArgMax = 3

	// These are the operations of Transform. Saturate may be added to the first.
	Stickify   = 2
	ToInt8     = 6
	Unstickify = 129
	Saturate   = 1 << 31
)

const (
	// PageBytes is the alignment of tensors and of the save area.
	PageBytes     = 4096
	SaveAreaBytes = 8192
)
