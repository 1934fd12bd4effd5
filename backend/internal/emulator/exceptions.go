package emulator

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
)

// ProgramException is what Execute panics with where the hardware would end the process, or where nobody knows what
// it would do.
type ProgramException struct {
	Function isa.Function
	Cause    string
}

func (e ProgramException) Error() string {
	return fmt.Sprintf("program exception in %v: %s", e.Function, e.Cause)
}

func (e *Emulator) raise(cause string) { panic(ProgramException{e.function, cause}) }

// checkForExceptions looks for the faults that have no response.
func (e *Emulator) checkForExceptions() {
	switch o := &e.operands; {
	case o.HasNINFParameter(e.function):
		e.raise("a parameter is NINF")
	case o.HasBadQuantizer(e.function):
		e.raise("it cannot quantise with its parameters")
	case !o.Consistent(e.function):
		e.raise("its operands contradict each other")
	case o.NeedsSaveArea(e.function) && o.SaveArea == 0:
		e.raise("it has no save area")
	case e.overlaps():
		e.raise("memory that it writes overlaps another operand")
	}
}

const floatBytes = 4

// span is the memory of an operand.
type span struct {
	address uint64
	size    int
}

func spanOf(d isa.Descriptor) span {
	if d.Layout == isa.Generic {
		return span{d.Address, floatBytes * d.Dims.Elements()}
	}
	if d.Type == isa.Int8 {
		return span{d.Address, int8SticksOf(d).byteSize()}
	}
	return span{d.Address, byteSize(d.Dims)}
}

func (s span) overlaps(other span) bool {
	return s.address < other.address+uint64(other.size) && other.address < s.address+uint64(s.size)
}

// saveArea is empty for a function that has none.
func (e *Emulator) saveArea() span {
	if !e.operands.NeedsSaveArea(e.function) {
		return span{}
	}
	return span{e.operands.SaveArea, isa.SaveAreaBytes}
}

// overlaps reports whether an output or the save area shares memory with any other operand. Inputs may share theirs.
func (e *Emulator) overlaps() bool {
	signature := e.function.Signature()
	spans := make([]span, 0, len(e.in)+len(e.out)+1)
	for _, d := range e.operands.In[:signature.Inputs] {
		spans = append(spans, spanOf(d))
	}
	for _, d := range e.operands.Out[:signature.Outputs] {
		spans = append(spans, spanOf(d))
	}
	spans = append(spans, e.saveArea())
	for written := signature.Inputs; written < len(spans); written++ {
		if slices.ContainsFunc(spans[:written], spans[written].overlaps) {
			return true
		}
	}
	return false
}
