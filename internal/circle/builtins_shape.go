package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// shapeRows has the operators that make, reshape, join and pad tensors.
func shapeRows() []builtin {
	return []builtin{
		with(ops.Shape{}, schema.SHAPE, onert{types: loadable}, func(c *codec, _ *ops.Shape) {
			c.fixed(schema.ShapeOptions.OutType, schema.TypeINT32)
		}).readBy(func(o *foreignOperator) *ir.Value {
			return o.Cast(o.Shape(o.in(0)), o.resultType(0))
		}),
		composed(schema.RANK, func(o *foreignOperator) *ir.Value {
			return o.Scalar(tensor.Int32, float64(len(o.in(0).Shape)))
		}),
		composed(schema.BROADCAST_ARGS, func(o *foreignOperator) *ir.Value {
			return o.BroadcastShapes(o.in(0), o.in(1))
		}),

		plain(ops.Reshape{}, schema.RESHAPE, onert{types: loadable, shapeInputs: []int{1}}).readBy(readReshape),
		composed(schema.EXPAND_DIMS, func(o *foreignOperator) *ir.Value {
			return o.ExpandDims(o.in(0), compose.KnownInt(o.in(1), "axis"))
		}),
		composed(schema.SQUEEZE, func(o *foreignOperator) *ir.Value {
			return o.CheckedSqueeze(o.in(0), o.perAxis(schema.SqueezeOptions.SqueezeDims)...)
		}),
		inTensors(ops.Transpose{}, schema.TRANSPOSE, onert{types: float32s | int32s | uint8s},
			func(c *codec, op *ops.Transpose) { c.vector(&op.Perm) },
		).readBy(func(o *foreignOperator) *ir.Value {
			return o.Permute(o.in(0), compose.KnownInts(o.in(1), "permutation")...)
		}),
		composed(schema.REVERSE_V2, func(o *foreignOperator) *ir.Value {
			return o.Reverse(o.in(0), compose.KnownInts(o.in(1), "axis list")...)
		}),

		plain(ops.Tile{}, schema.TILE, onert{types: float32s, shapeInputs: []int{1}}),
		plain(ops.BroadcastTo{}, schema.BROADCAST_TO, onert{types: float32s | int32s, shapeInputs: []int{1}}),
		composed(schema.FILL, func(o *foreignOperator) *ir.Value { return o.Full(o.in(0), o.in(1)) }),
		composed(schema.ZEROS_LIKE, func(o *foreignOperator) *ir.Value { return o.FullLike(o.in(0), 0) }),
		plain(ops.Range{}, schema.RANGE, onert{types: float32s | int32s, shapeInputs: []int{0, 1, 2}}).
			readBy(func(o *foreignOperator) *ir.Value { return o.Range(o.in(0), o.in(1), o.in(2)) }),

		with(ops.Concat{}, schema.CONCATENATION, onert{types: numbers | uint8s | int8s | int16s},
			func(c *codec, op *ops.Concat) {
				c.axis(schema.ConcatenationOptions.Axis, &op.Axis)
				c.noActivation(schema.ConcatenationOptions.FusedActivationFunction)
			},
		).readBy(func(o *foreignOperator) *ir.Value {
			options := &schema.ConcatenationOptions
			joined := o.Join(o.integer(options.Axis), o.all()...) // which takes scalars too
			return o.activated(options.FusedActivationFunction, joined)
		}),
		composed(schema.PACK, func(o *foreignOperator) *ir.Value {
			return o.Stack(o.integer(schema.PackOptions.Axis), o.all()...)
		}),

		pad(schema.PAD),
		pad(schema.PADV2),
		composed(schema.MIRROR_PAD, func(o *foreignOperator) *ir.Value {
			return o.MirrorPad(o.in(0), o.in(1), choice(o, schema.MirrorPadOptions.Mode, mirrorCodes))
		}),

		composed(schema.SPACE_TO_DEPTH, func(o *foreignOperator) *ir.Value {
			return o.Collect(o.ranked(0, imageRank), o.integer(schema.SpaceToDepthOptions.BlockSize))
		}),
		composed(schema.DEPTH_TO_SPACE, func(o *foreignOperator) *ir.Value {
			block := o.integer(schema.DepthToSpaceOptions.BlockSize)
			return o.Spread(o.ranked(0, imageRank), block, block)
		}),
		spaceToBatch(schema.SPACE_TO_BATCH_ND, ops.SpaceToBatch{}),
		spaceToBatch(schema.BATCH_TO_SPACE_ND, ops.SpaceToBatch{Inverse: true}),
	}
}

var mirrorCodes = map[compose.Mirror]int32{
	compose.Reflect:   schema.MirrorREFLECT,
	compose.Symmetric: schema.MirrorSYMMETRIC,
}

// readReshape takes the shape from the options where older converters left it there.
func readReshape(o *foreignOperator) *ir.Value {
	const shapeInput = 1
	if o.has(shapeInput) && o.stored(shapeInput).typeCode != schema.TypeFLOAT32 {
		return o.CheckedReshape(o.in(0), o.in(shapeInput))
	}
	return o.Reshape(o.in(0), o.perAxis(schema.ReshapeOptions.NewShape)...)
}

// pad is PADV2, or PAD where the value is zero.
func pad(code schema.Builtin) builtin {
	const valueInput = 2
	takes := onert{types: float32s | uint8s | int8s, maxRank: imageRank, shapeInputs: []int{1}}
	return inTensors(ops.Pad{}, code, takes, func(c *codec, _ *ops.Pad) {
		switch {
		case c.writing && isZero(c.input(valueInput)):
			c.code = schema.PAD
			c.inputs = c.inputs[:valueInput]
		case !c.writing && len(c.inputs) == valueInput:
			c.inputs = append(c.inputs, c.pool.Like(c.input(0), 0))
		}
	})
}

// isZero reports whether a scalar is a constant that stands for zero.
func isZero(v *ir.Value) bool {
	if v.Quant != nil && v.IsConstant() {
		return tensors.Ints(v.Tensor())[0] == v.Quant.ZeroPoints[0]
	}
	return build.IsAll(v, 0)
}

func spaceToBatch(code schema.Builtin, direction ops.SpaceToBatch) builtin {
	return composed(code, func(o *foreignOperator) *ir.Value {
		op := direction
		op.Block = compose.KnownInts(o.in(1), "block shape")
		margins := o.Indices(o.in(2))
		return o.One(op, o.in(0), margins)
	})
}
