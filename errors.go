package tf2nnpkg

import (
	"context"
	"errors"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// The kinds of error, for errors.Is. An error of Compile has exactly one, unless it is that of a gate or the end of
// the context. They are the same values as those of the package infer.
var (
	// ErrDamaged is for a file that breaks the rules of its format.
	ErrDamaged = fault.ErrDamaged
	// ErrUnsupported is for a model that cannot be compiled as it is.
	ErrUnsupported = fault.ErrUnsupported
	// ErrOption is for an option that is wrong or does not fit the model, or a path that cannot be read or written.
	ErrOption = fault.ErrOption
	// ErrInput is for data that a model does not take, or on which TensorFlow would fail too.
	ErrInput = fault.ErrInput
	// ErrLimit is for a file, a graph or a tensor that is past a stated limit.
	ErrLimit = fault.ErrLimit
	// ErrInternal is for a fault of this library.
	ErrInternal = fault.ErrInternal
)

// The errors of the gates that Options ask for. With one, nothing was written, and there is a Summary.
var (
	// ErrNNPAShare reports that less was placed on NNPA than Options.MinNNPAShare asks.
	ErrNNPAShare = errors.New("too little of the work is placed on NNPA")
	// ErrBeyondONE reports that Options.RequireONE is not met.
	ErrBeyondONE = errors.New("ONE's runtime would not run the package")
	// ErrTestFailed reports that the package does not pass the test of Options.Test.
	ErrTestFailed = errors.New("the package fails its own test")
)

// IsGate reports whether an error is that of a gate.
func IsGate(err error) bool {
	return errors.Is(err, ErrNNPAShare) || errors.Is(err, ErrBeyondONE) || errors.Is(err, ErrTestFailed)
}

// contain is deferred by each entry point. It turns a panic into an error, and gives a kind to an error that has none.
func contain(ctx context.Context, err *error) {
	if caught := recover(); caught != nil {
		*err = fault.Internal(caught, "the files that caused it")
	}
	if !IsGate(*err) {
		*err = fault.Default(ctx, ErrUnsupported, *err)
	}
}
