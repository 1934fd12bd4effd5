package circle

import (
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// codec carries an op's fields to or from one operator, so that a row serves both reading and writing.
type codec struct {
	writing bool
	// foreign says that the operator which is read is another tool's. Its inputs that are left out are nil.
	foreign bool
	code    schema.Builtin
	inputs  []*ir.Value
	outputs []*ir.Value
	pool    *build.Pool
	// written collects the options that are written, and options has those that are read.
	written []option
	options storedOptions
	// activationSlot is the option that has the fused activation of another tool's operator, if it has one.
	activationSlot *schema.Slot
	// Subgraphs are numbered by the writer, and looked up by the reader.
	number func(*ir.Graph) int
	lookUp func(int) *ir.Graph
}

type option struct {
	slot  schema.Slot
	value int64
}

// long carries an option of 64 bits, or fewer.
func (c *codec) long(slot schema.Slot, value *int64) {
	if !c.writing {
		stored, err := c.options.scalar(slot)
		build.Check(err)
		*value = stored
	} else if *value != int64(slot.Default) {
		c.written = append(c.written, option{slot: slot, value: *value})
	}
}

// scalar carries an option of 32 bits, or of 8.
func (c *codec) scalar(slot schema.Slot, value *int32) {
	stored := int64(*value)
	c.long(slot, &stored)
	*value = int32(stored)
}

func (c *codec) integer(slot schema.Slot, value *int) {
	stored := int32(*value)
	c.scalar(slot, &stored)
	*value = int(stored)
}

func (c *codec) float(slot schema.Slot, value *float32) {
	bits := int32(math.Float32bits(*value))
	c.scalar(slot, &bits)
	*value = math.Float32frombits(uint32(bits))
}

// enum carries a byte that stands for one of the values.
func enum[T comparable](c *codec, slot schema.Slot, value *T, codes map[T]int32) {
	stored := codes[*value]
	c.scalar(slot, &stored)
	for candidate, code := range codes {
		if code == stored {
			*value = candidate
			return
		}
	}
	build.Check(unsupportedOption(slot, stored))
}

var (
	flagCodes       = map[bool]int32{false: 0, true: 1}
	sameCodes       = map[bool]int32{true: schema.PaddingSAME, false: schema.PaddingVALID}
	activationCodes = map[ops.Activation]int32{
		ops.Linear:   schema.ActivationNONE,
		ops.ActRelu:  schema.ActivationRELU,
		ops.ActRelu6: schema.ActivationRELU6,
	}
	typeCodes = map[tensor.DType]int32{
		tensor.Float32:   schema.TypeFLOAT32,
		tensor.Float16:   schema.TypeFLOAT16,
		tensor.Int32:     schema.TypeINT32,
		tensor.Uint8:     schema.TypeUINT8,
		tensor.Int64:     schema.TypeINT64,
		tensor.Bool:      schema.TypeBOOL,
		tensor.Int16:     schema.TypeINT16,
		tensor.Complex64: schema.TypeCOMPLEX64,
		tensor.Int8:      schema.TypeINT8,
		tensor.Float64:   schema.TypeFLOAT64,
		tensor.Uint32:    schema.TypeUINT32,
		tensor.Uint16:    schema.TypeUINT16,
		tensor.BFloat16:  schema.TypeBFLOAT16,
		tensor.String:    schema.TypeSTRING,
	}
	dtypesByCode = invertCodes(typeCodes)
)

func invertCodes[T comparable](codes map[T]int32) map[int32]T {
	byCode := map[int32]T{}
	for value, code := range codes {
		byCode[code] = value
	}
	return byCode
}

func (c *codec) flag(slot schema.Slot, value *bool) { enum(c, slot, value, flagCodes) }

// activation carries a fused activation. Other tools fuse more kinds than an op can, so theirs is applied afterwards.
func (c *codec) activation(slot schema.Slot, value *ops.Activation) {
	if c.foreign {
		c.activationSlot = new(slot)
		return
	}
	enum(c, slot, value, activationCodes)
}

// noActivation is activation for an op that cannot fuse one.
func (c *codec) noActivation(slot schema.Slot) {
	if c.foreign {
		c.activationSlot = new(slot)
		return
	}
	c.fixed(slot, schema.ActivationNONE)
}

// optionalBias gives zeros to another tool's convolution that has no bias. One axis of its filter counts the outputs.
func (c *codec) optionalBias(outputsAxis int) {
	hasBias := len(c.inputs) > layerBias && c.inputs[layerBias] != nil
	if hasBias || !c.foreign {
		return
	}
	x, filter := c.input(layerInput), c.input(layerWeights)
	compose.RequireRank(filter, imageRank, "its filter")
	c.inputs = []*ir.Value{x, filter, c.pool.Zeros(x.DType, filter.Shape[outputsAxis])}
}

func (c *codec) padding(slot schema.Slot, same *bool) { enum(c, slot, same, sameCodes) }

// fixed carries an option of which only one value is supported.
func (c *codec) fixed(slot schema.Slot, value int32) {
	stored := value
	c.scalar(slot, &stored)
	if stored != value {
		build.Check(unsupportedOption(slot, stored))
	}
}

// pair carries a height and a width.
func (c *codec) pair(height, width schema.Slot, values *[2]int) {
	c.integer(width, &values[1])
	c.integer(height, &values[0])
}

func (c *codec) input(index int) *ir.Value {
	if index >= len(c.inputs) || c.inputs[index] == nil {
		build.Check(lacksInput(index))
	}
	return c.inputs[index]
}

// resultType carries a field that circle keeps in the type of the result.
func (c *codec) resultType(dtype *tensor.DType) {
	if c.writing {
		return
	}
	requireIntact(len(c.outputs) > 0)
	*dtype = c.outputs[0].DType
	if !dtype.Valid() {
		build.Fail("its result is of a type that is not supported; %s", compileInstead)
	}
}

// vector carries a field that circle keeps in a constant second input.
func (c *codec) vector(values *[]int) {
	if c.writing {
		c.inputs = append(c.inputs, c.pool.Ints(*values...))
		return
	}
	v := c.input(1)
	if !v.IsConstant() || !tensors.IsInteger(v.DType) {
		build.Fail("its input 1 must be integers that are known before a run")
	}
	known, err := ops.KnownInts(v)
	build.Check(err)
	*values = known
	c.inputs = slices.Delete(c.inputs, 1, 2)
}

// axisInput is vector for one axis.
func (c *codec) axisInput(axis *int) {
	if c.writing {
		c.inputs = append(c.inputs, c.pool.Scalar(tensor.Int32, float64(*axis)))
		return
	}
	var values []int
	c.vector(&values)
	if len(values) != 1 {
		build.Fail("it has %d axes, and needs 1", len(values))
	}
	*axis = build.Axis(values[0], len(c.input(0).Shape))
}

func (c *codec) axis(slot schema.Slot, axis *int) {
	c.integer(slot, axis)
	*axis = build.Axis(*axis, len(c.input(0).Shape))
}

func (c *codec) graph(slot schema.Slot, g **ir.Graph) {
	index := 0
	if c.writing {
		index = c.number(*g)
	}
	c.integer(slot, &index)
	if !c.writing {
		*g = c.lookUp(index)
	}
}
