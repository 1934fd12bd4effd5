package keras

import (
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("Add", merging(folding(ops.Add)))
	define("Subtract", merging(folding(ops.Sub)))
	define("Average", merging(averageOfInputs))
	define("Multiply", merging(productOfInputs))
	define("Maximum", merging(extremeOfInputs(ops.Maximum)))
	define("Minimum", merging(extremeOfInputs(ops.Minimum)))
	define("Concatenate TFDConcat", concatenateLayer)
	define("Dot", dotLayer)
}

// merger combines one or more tensors of one rank, element by element.
type merger func(c *call, inputs []signal) *ir.Value

func merging(merge merger) constructor {
	apply := func(c *call) []signal {
		inputs := c.inputs()
		rank := 0
		for _, x := range inputs {
			rank = max(rank, len(x.Shape))
		}
		for i := range inputs {
			for len(inputs[i].Shape) < rank {
				inputs[i].Value = c.ExpandDims(inputs[i].Value, 1)
			}
		}
		return masked(merge(c, inputs), c.mergeMasks(inputs))
	}
	return func(*layer) forward { return apply }
}

// mergeMasks keeps a position that all inputs keep, or in later releases one that any keeps.
func (c *call) mergeMasks(inputs []signal) (merged *ir.Value) {
	kind := ops.LogicalAnd
	if c.layer.since(unitesMasks) {
		kind = ops.LogicalOr
	}
	for _, x := range inputs {
		switch {
		case x.mask == nil && c.layer.since(unitesMasks):
			return nil
		case merged == nil:
			merged = x.mask
		case x.mask != nil:
			merged = c.Binary(kind, merged, x.mask)
		}
	}
	return merged
}

func folding(kind ops.BinaryKind) merger {
	return func(c *call, inputs []signal) *ir.Value {
		y := inputs[0].Value
		for _, x := range inputs[1:] {
			y = c.combine(kind, y, x.Value)
		}
		return y
	}
}

func averageOfInputs(c *call, inputs []signal) *ir.Value {
	return c.trueDivide(folding(ops.Add)(c, inputs), len(inputs))
}

// whereKept is x where a mask of its rows holds, and else another value.
func (c *call) whereKept(mask, x, otherwise *ir.Value) *ir.Value {
	if mask == nil {
		return x
	}
	for len(mask.Shape) < len(x.Shape) {
		mask = c.ExpandDims(mask, len(mask.Shape))
	}
	return c.Select(mask, x, otherwise)
}

// productOfInputs leaves out the factors that are masked, in later releases.
func productOfInputs(c *call, inputs []signal) *ir.Value {
	if !c.layer.since(unitesMasks) {
		return folding(ops.Mul)(c, inputs)
	}
	var factors []signal
	for _, x := range inputs {
		factors = append(factors, signal{Value: c.whereKept(x.mask, x.Value, c.Like(x.Value, 1))})
	}
	y := folding(ops.Mul)(c, factors)
	return c.whereKept(c.mergeMasks(inputs), y, c.Like(y, 0))
}

// extremeOfInputs leaves out the inputs that are masked, in later releases.
func extremeOfInputs(kind ops.BinaryKind) merger {
	return func(c *call, inputs []signal) *ir.Value {
		if !c.layer.since(unitesMasks) {
			return folding(kind)(c, inputs)
		}
		y := inputs[0]
		for _, x := range inputs[1:] {
			next := c.whereKept(x.mask, x.Value, y.Value)
			extreme := c.combine(kind, c.whereKept(y.mask, y.Value, next), next)
			y = signal{Value: extreme, mask: c.mergeMasks([]signal{y, x})}
		}
		return y.Value
	}
}

func concatenateLayer(l *layer) forward {
	axis := l.integer("axis", -1)
	return func(c *call) []signal {
		inputs := c.inputs()
		y := c.Join(axis, c.promote(asList(inputs)...)...)
		if !slices.ContainsFunc(inputs, func(x signal) bool { return x.mask != nil }) {
			return unmasked(y)
		}
		var masks []*ir.Value
		for _, x := range inputs {
			everywhere := c.Fill(c.Scalar(tensor.Bool, 1), c.Shape(x.Value))
			masks = append(masks, c.whereKept(x.mask, everywhere, c.Scalar(tensor.Bool, 0)))
		}
		kind := ops.All
		if l.since(unitesMasks) {
			kind = ops.Any
		}
		return masked(y, c.Reduce(kind, c.Join(axis, masks...), false, -1))
	}
}

func dotLayer(l *layer) forward {
	axes := l.perAxis("axes", 2, -1)
	normalises := l.flag("normalize", false)
	return func(c *call) []signal {
		factors := c.promote(asList(c.inputs())...)
		if len(factors) != len(axes) {
			damaged("it has %d inputs, and takes two", len(factors))
		}
		// The batch is y, and the axis that is summed is z. Each factor has an alphabet for its other axes.
		alphabets := []string{"abcdefghijklmnop", "ABCDEFGHIJKLMNOP"}
		var terms []string
		result := "y"
		for i, x := range factors {
			axis := build.Axis(axes[i], len(x.Shape))
			if axis == 0 {
				damaged("it sums over the batch")
			}
			if normalises {
				factors[i] = c.unitLength(x, axis)
			}
			others := alphabets[i][:len(x.Shape)-2]
			terms = append(terms, "y"+others[:axis-1]+"z"+others[axis-1:])
			result += others
		}
		y := c.Einsum(strings.Join(terms, ",")+"->"+result, factors...)
		if len(y.Shape) == 1 {
			y = c.ExpandDims(y, 1)
		}
		return unmasked(y)
	}
}

// unitLength divides x by its Euclidean length along some axes.
func (c *call) unitLength(x *ir.Value, axes ...int) *ir.Value {
	leastSquare := 1e-12
	if c.layer.since(boundsDotNorm) {
		leastSquare = 1e-14
	} else if c.layer.isKeras3() {
		leastSquare = 1e-7
	}
	squares := c.CheckedReduce(ops.Sum, c.Unary(ops.Square, x), true, axes...)
	return c.Mul(x, c.Unary(ops.Rsqrt, c.With(ops.Maximum, squares, leastSquare)))
}
