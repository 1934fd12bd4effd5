// Package emulator executes the NNPA instruction in software.
//
// It reads nothing but the block and the memory that the block points to. Each function reads DLFLOAT16 sticks,
// computes in float32 and rounds once, so it has the hardware's limits, responses and range, but not its last bits.
package emulator

import (
	"sync/atomic"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
)

// Emulator is one machine, for one goroutine at a time.
type Emulator struct {
	// Hostile makes every instruction end with condition code 3 before it is done, and leave junk in the padding of
	// its outputs, in the save area and in the block. The hardware may do all that. The results are the same.
	Hostile bool

	capabilities isa.Capabilities
	team         *kernel.Team

	// These are of the instruction that is being executed.
	function isa.Function
	operands isa.Operands
	in       [3]sticks
	out      [2]sticks
	violated atomic.Bool
	tasks    int

	// These are the operands as float32, and their memory, which the next instruction uses again.
	image          kernel.Image
	pad            [2]int
	product        product
	window         kernel.Window
	stripes        []kernel.Window
	dense, weights memory.Buffer
	winograd       kernel.Winograd
	filters        kernel.FreshFilters
	results        memory.Buffer
	turned         [2]memory.Buffer
}

// New makes a machine that answers the query with these capabilities, and enforces them.
func New(capabilities isa.Capabilities, team *kernel.Team) *Emulator {
	return &Emulator{capabilities: capabilities, team: team}
}

// Execute executes one instruction, or on a hostile machine a part of it.
func (e *Emulator) Execute(gr0 uint64, block *isa.Block) (isa.ConditionCode, uint64) {
	e.function = isa.Function(gr0)
	e.operands = block.Operands()
	if e.function == isa.Query {
		copy(block[:], e.capabilities[:])
		return isa.Done, gr0
	}
	if response := e.check(); response != 0 {
		return isa.Refused, uint64(response)<<isa.ResponseShift | uint64(e.function)
	}
	e.checkForExceptions()
	switch {
	case !e.Hostile:
		return isa.Done, gr0 | e.perform()
	case block.Continues():
		return e.resume(gr0, block)
	default:
		return e.begin(gr0, block)
	}
}

// perform writes the outputs, and gives the exception flags.
func (e *Emulator) perform() (flags uint64) {
	signature := e.function.Signature()
	for i := range signature.Inputs {
		e.in[i] = e.open(e.operands.In[i])
	}
	for i := range signature.Outputs {
		e.out[i] = e.open(e.operands.Out[i])
	}
	e.violated.Store(false)
	e.compute()
	if e.violated.Load() {
		return isa.RangeViolation
	}
	return 0
}

func (e *Emulator) compute() {
	// This is the work of one pass over the input. The jobs along rows and stacks take several.
	work := e.in[0].dims.Elements() * kernel.ElementWork
	switch e.function {
	case isa.Convolution:
		e.convolve()
	case isa.MaxPool, isa.AvgPool:
		e.pool()
	case isa.MatMul, isa.MatMulBroadcast23, isa.MatMulBroadcast1:
		e.multiply()
	case isa.Softmax, isa.Reduce, isa.Norm:
		e.run(e.in[0].pixels(), 6*work, (*alongRows)(e))
	case isa.Moments, isa.LayerNorm:
		e.run(e.in[0].dims[0], 3*work, (*alongStack)(e))
	case isa.Transform:
		e.run(e.in[0].pixels(), work, (*transforming)(e))
	default:
		e.mapElements()
	}
}

// run does a job that has up to most tasks, and some work in all.
func (e *Emulator) run(most, work int, job kernel.Job) {
	e.tasks = min(e.team.Parts(work), most)
	e.team.Run(e.tasks, job)
}
