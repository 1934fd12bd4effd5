package keras

import (
	"errors"
	"io/fs"
	"maps"
	"path"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/files"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// signal is a tensor that passes between layers, with its mask.
type signal struct {
	*ir.Value
	// mask is nil, or has a bool for each position on the tensor's first axes. It is false for padding.
	mask *ir.Value
	// slot is nil for a new tensor. A layer that gives back its input passes it on.
	slot *maskSlot
	layout
}

// unmasked gives results that have no mask.
func unmasked(values ...*ir.Value) []signal {
	results := make([]signal, len(values))
	for i, v := range values {
		results[i].Value = v
	}
	return results
}

// masked gives one result with a mask, which may be nil.
func masked(v, mask *ir.Value) []signal { return []signal{{Value: v, mask: mask}} }

// call is one call of a layer. Its arguments are the keywords, and a tensor among them is a signal.
type call struct {
	*importer
	arguments
	layer *layer
	// path is the layer's name, after those of the layers around it.
	path string
	// first is the first argument, and more has the positional ones after it, until named names them.
	first any
	more  []any
	// half is the type of a function's floats, if they all have 16 bits.
	half tensor.DType
}

// apply calls a layer. The keywords may be nil.
func (im *importer) apply(l *layer, path string, positional []any, keywords object) (results []signal) {
	im.Flow.Step()
	im.depth++
	outer := im.Origin
	im.Origin.Sources = []string{path}
	defer func() {
		im.depth--
		im.Origin = outer
	}()
	err := compose.Attempt(func() {
		compose.CheckNesting(im.depth)
		build.Check(l.err)
		c := &call{importer: im, layer: l, path: path}
		results = c.run(positional, keywords)
	})
	build.Check(l.blame(path, err))
	return results
}

func (c *call) run(positional []any, keywords object) []signal {
	own := object{}
	maps.Copy(own, keywords)
	if c.layer.autocast {
		positional = c.autocast(positional).([]any)
		own = c.autocast(own).(object)
	}
	c.arguments = argumentsOf(own)
	if len(positional) > 0 {
		c.first = positional[0]
		c.more = positional[1:]
	}

	results := c.withMasksOfRelease(c.forwardAnyLayout())
	if c.layer.givesSparse {
		results[0].isSparse = true
	}
	c.ignore("training", "mask")
	c.checkRead()
	if len(c.more) > 0 {
		refuse("a call with %d positional arguments", len(positional))
	}
	if c.layer.autocast {
		return c.narrow(results)
	}
	return results
}

// applyInner calls a layer that lies within this one.
func (c *call) applyInner(inner *layer, first any, keywords object) []signal {
	return c.apply(inner, c.path+"/"+inner.name, []any{first}, keywords)
}

// named gives the positional arguments their names, so that they are read as keywords are.
func (c *call) named(first string, more ...string) {
	if c.first != nil {
		c.values[first] = c.first
	}
	c.first = c.raw(first)
	count := min(len(more), len(c.more))
	for i := range count {
		c.values[more[i]] = c.more[i]
	}
	c.more = c.more[count:]
}

// signalsIn gives the tensors in nested lists and dictionaries. what names those, as in "its input".
func signalsIn(value any, what string) (signals []signal) {
	for _, leaf := range flatten(value) {
		x, isTensor := leaf.(signal)
		if !isTensor {
			refuse("%s, which is %s and no tensor,", what, describe(leaf))
		}
		signals = append(signals, x)
	}
	return signals
}

// inputs gives the tensors of the first argument, which are one or more.
func (c *call) inputs() []signal {
	if c.first == nil {
		c.named("inputs")
	}
	inputs := signalsIn(c.first, "its input")
	if len(inputs) == 0 {
		damaged("it has no input")
	}
	return inputs
}

// only gives the first argument, which must be one tensor.
func (c *call) only() signal {
	inputs := c.inputs()
	if len(inputs) != 1 {
		damaged("it has %d inputs, and takes one", len(inputs))
	}
	return inputs[0]
}

// input is only without the mask.
func (c *call) input() *ir.Value { return c.only().Value }

// ranked is input for a layer that takes one number of axes.
func (c *call) ranked(rank int) *ir.Value {
	x := c.input()
	compose.RequireRank(x, rank, "its input")
	return x
}

// operand gives a keyword that is one tensor. Its Value is nil if the keyword is absent or None.
func (c *call) operand(name string) signal {
	switch value := c.raw(name).(type) {
	case nil:
		return signal{}
	case signal:
		return value
	default:
		return signal{Value: c.literal(value, 0)}
	}
}

// mask gives the mask that the call passes, else that of its first input, else nil.
func (c *call) mask() *ir.Value {
	passed, isTensor := c.passedMasks()[0].(signal)
	if isTensor {
		return c.Cast(passed.Value, tensor.Bool)
	}
	return c.inputs()[0].mask
}

// passedMasks lists the keyword mask. It has at least one item, and an item may be nil.
func (c *call) passedMasks() []any {
	passed := flatten(c.raw("mask"))
	for _, mask := range passed {
		if _, isTensor := mask.(signal); !isTensor && mask != nil {
			refuse("a mask that is a constant")
		}
	}
	return append(passed, nil)
}

// keepMask gives one result, with the mask of the input. It is for the layers that Keras says support masking.
func (c *call) keepMask(y *ir.Value) []signal { return masked(y, c.mask()) }

// isTraining reports whether the model calls the layer with training=True, which holds at inference too.
func (c *call) isTraining() bool { return c.flag("training", false) }

// refuseTraining is for the layers that draw random numbers in training.
func (c *call) refuseTraining() {
	if c.isTraining() {
		unsupported("the model calls it with training=True, so that its results are random; " +
			"remove that argument, and save the model again")
	}
}

// asset reads one of the layer's files in an archive. It reports false if there is none.
func (c *call) asset(name string) ([]byte, bool) {
	if c.layer.from.archive == nil {
		return nil, false
	}
	name = path.Join(c.layer.assets, name)
	data, err := files.ReadRegular(c.layer.from.archive, name, limits.TensorBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false
	}
	checkFile(name, fault.Mark(fault.ErrDamaged, err))
	return data, true
}
