package keras

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// On TensorFlow, Keras 3 takes an addend with one long axis for a bias. It adds that along the last axis of x if the
// sizes agree, or else along the second, wherever it belongs. Other backends do not, and the file does not tell what
// the model was trained with.

const strayAddendInRun = "Keras 3 adds {} to {} along another axis on TensorFlow than elsewhere; " +
	"run it with other sizes, or repeat the addend to the sum's shape in the model"

// checkAddend refuses such a sum. Where it depends on sizes that are open, it makes the run fail.
func (c *call) checkAddend(x, addend *ir.Value) {
	if !c.layer.since(guessesBiases) || len(x.Shape) < 2 {
		return
	}
	for long := range addend.Shape {
		if mayBeOnlyLongAxis(addend.Shape, long) {
			c.checkAddendAlong(x, addend, long)
		}
	}
}

func mayBeOnlyLongAxis(shape tensor.Shape, long int) bool {
	others := slices.Delete(slices.Clone(shape), long, long+1)
	return mayBeLong(shape[long]) && !slices.ContainsFunc(others, func(size int) bool { return size > 1 })
}

func mayBeLong(size int) bool { return size > 1 || size == tensor.Unknown }

// mayMatch reports whether two sizes can be one size above 1.
func mayMatch(first, second int) bool {
	return mayBeLong(first) && mayBeLong(second) && (first == second || min(first, second) == tensor.Unknown)
}

// checkAddendAlong is checkAddend for the runs in which one axis of the addend is the long one.
func (c *call) checkAddendAlong(x, addend *ir.Value, long int) {
	last := len(x.Shape) - 1
	rightAxis := long + len(x.Shape) - len(addend.Shape)
	for _, taken := range slices.Compact([]int{1, last}) {
		size := addend.Shape[long]
		lastComesFirst := taken != last && size > 1 && x.Shape[last] == size
		if taken == rightAxis || lastComesFirst || !mayMatch(x.Shape[taken], size) {
			continue
		}
		if addend.Shape.Static() && x.Shape[taken] == size && x.Shape[last] != tensor.Unknown {
			refuse("adding %v to %v, which Keras 3 does along another axis on TensorFlow than elsewhere,",
				addend.Shape, x.Shape)
		}
		c.requireNotAlong(x, addend, c.Size(addend, long), taken)
	}
}

// requireNotAlong makes a run fail if Keras would add an addend, whose long axis has a size, along an axis of x.
func (c *call) requireNotAlong(x, addend, size *ir.Value, axis int) {
	excuses := []*ir.Value{
		c.With(ops.LessEqual, size, 1),
		c.Binary(ops.NotEqual, c.Product(c.Sizes(addend)...), size),
		c.Binary(ops.NotEqual, c.Size(x, axis), size),
	}
	if axis != len(x.Shape)-1 {
		excuses = append(excuses, c.Binary(ops.Equal, c.Size(x, -1), size))
	}
	c.Require(c.Reduce(ops.Any, c.Concat(0, excuses...), false, 0), strayAddendInRun, c.Shape(addend), c.Shape(x))
}
