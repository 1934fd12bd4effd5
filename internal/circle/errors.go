package circle

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
)

// These are the errors that the readers of our own files and of other tools' share.

var (
	errDamaged = fault.Errorf(fault.ErrDamaged, "it is truncated or damaged; copy it again, or compile it again")
	errNoModel = fault.Errorf(fault.ErrDamaged,
		"it is damaged, or is neither a circle model nor one of TensorFlow Lite")
)

// compileInstead is the advice for what we do not take from another tool's model.
const compileInstead = "give tf2nnpkg the TensorFlow or Keras model that it was converted from"

func tooManyOperators(limit int) error {
	return fault.Errorf(fault.ErrLimit, "it has more operators than the limit of %d", limit)
}

func writtenTwice(index int) error {
	return fault.Errorf(fault.ErrDamaged, "tensor %d is written twice", index)
}

func readTooEarly(index int) error {
	return fault.Errorf(fault.ErrDamaged, "tensor %d is read before it is written", index)
}

func lacksInput(input int) error { return fmt.Errorf("it lacks input %d", input) }

func unsupportedOption(slot schema.Slot, value int32) error {
	return fault.Errorf(fault.ErrUnsupported, "the value %d of its option %d is not supported", value, slot.Index)
}
