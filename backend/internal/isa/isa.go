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

// RangeViolation is the flag in GR0 that says that NINF was read or written.
const RangeViolation = 0x80 << 32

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

// Signature is what a function takes.
type Signature struct {
	Name            string
	Inputs, Outputs int
	NeedsSaveArea   bool
}

var signatures = [256]Signature{
	Query: {Name: "QAF"},
	Add:   {"ADD", 2, 1, false}, Sub: {"SUB", 2, 1, false}, Mul: {"MUL", 2, 1, false}, Div: {"DIV", 2, 1, false},
	Min: {"MIN", 2, 1, false}, Max: {"MAX", 2, 1, false}, Log: {"LOG", 1, 1, false}, Exp: {"EXP", 1, 1, false},
	Relu: {"RELU", 1, 1, false}, Tanh: {"TANH", 1, 1, false}, Sigmoid: {"SIGMOID", 1, 1, false}, Softmax: {"SOFTMAX", 1, 1, true},
	BatchNorm: {"BATCHNORM", 3, 1, false}, MaxPool: {"MAXPOOL2D", 1, 1, false}, AvgPool: {"AVGPOOL2D", 1, 1, false},
	LSTMAct: {"LSTMACT", 3, 2, false}, GRUAct: {"GRUACT", 3, 1, false}, Convolution: {"CONVOLUTION", 3, 1, false},
	MatMul: {"MATMUL-OP", 3, 1, false}, MatMulBroadcast23: {"MATMUL-OP-BCAST23", 3, 1, false},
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

// ResponseOf takes the response out of GR0.
func ResponseOf(gr0 uint64) Response { return Response(gr0 >> 48) }

// The values of parameters.
const (
	PaddingValid = 0
	PaddingSame  = 1
	// ConvolutionRelu is added to a convolution's padding.
	ConvolutionRelu = 1 << 4
	// MatMulAdd is followed by the six comparisons: >, >=, ==, !=, <= and <.
	MatMulAdd = 0
)

const (
	// PageBytes is the alignment of tensors and of the save area.
	PageBytes     = 4096
	SaveAreaBytes = 8192
)
