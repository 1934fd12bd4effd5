package frontend

import (
	"context"

	"github.com/tf2nnpkg/tf2nnpkg/internal/record"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// Model is a model that has been read, whatever its format. Its errors do not repeat its path.
type Model interface {
	// Ends describes the named inputs and outputs. A list that is empty stands for those of the model's signature.
	// An input has the type that the model declares: its shape is nil if not even its rank is known,
	// and its elements are float32 if the model does not say.
	Ends(inputs, outputs []string) (Info, error)
	// Import gives the part of the model between the inputs and the outputs, which keep the names that they are given.
	Import(ctx context.Context, options Options) (Imported, error)
	// Close releases the model's memory, in which the constants of an imported graph lie.
	Close() error
}

// Options says what to import.
type Options struct {
	Info
	// Set pins tensors, by name, to values as people type them: 1, 0.5, false or [1, 2].
	Set map[string]string
	// AllowCustomOps keeps the ops that we lack, for a handler or TensorFlow to run.
	AllowCustomOps bool
	// CustomOutputs declares results of those ops, by name.
	CustomOutputs map[string]ir.Type
	// DropChecks leaves out the model's own Assert, CheckNumerics and EnsureShape.
	DropChecks bool
	// KeepRanges imports each FakeQuant node of 8 bits as a conversion to int8 and back, which states its range.
	KeepRanges bool
	// A model whose outputs depend on a variable that a run changes needs one of these. With ResetState,
	// every run starts from the saved state. ExposeState adds an input and an output for each such variable.
	ResetState, ExposeState bool
}

// Imported is a model in the IR.
type Imported struct {
	Graph *ir.Graph
	// Record is that of a package of ours. A graph that is yet to be placed has only Warnings, and its Target is "".
	record.Record
}
