package circle

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// The inputs of CONV_2D, DEPTHWISE_CONV_2D, CONV_3D and FULLY_CONNECTED. Other tools may leave out the bias.
const (
	layerInput = iota
	layerWeights
	layerBias
)

// channelAxis is the last axis of a batch of images.
const channelAxis = imageRank - 1

// layerRows has the operators that are a layer of a network.
func layerRows() []builtin {
	floats := onert{types: float32s}
	return []builtin{
		with(ops.Conv{}, schema.CONV_2D, floats, func(c *codec, op *ops.Conv) {
			const outputsAxis = 0 // of the filter
			options := &schema.Conv2DOptions
			c.optionalBias(outputsAxis)
			c.padding(options.Padding, &op.Same)
			c.pair(options.StrideH, options.StrideW, &op.Stride)
			c.activation(options.FusedActivationFunction, &op.Act)
			c.pair(options.DilationHFactor, options.DilationWFactor, &op.Dilation)
		}).readBy(readConvolution),
		with(ops.Depthwise{}, schema.DEPTHWISE_CONV_2D, floats, func(c *codec, op *ops.Depthwise) {
			options := &schema.DepthwiseConv2DOptions
			c.optionalBias(channelAxis)
			c.padding(options.Padding, &op.Same)
			c.pair(options.StrideH, options.StrideW, &op.Stride)
			if c.writing { // in other tools' files the option is often wrong, and TensorFlow Lite ignores it
				inputs := c.input(layerInput).Shape[channelAxis]
				outputs := c.input(layerWeights).Shape[channelAxis]
				multiplier := outputs / max(inputs, 1)
				c.integer(options.DepthMultiplier, &multiplier)
			}
			c.activation(options.FusedActivationFunction, &op.Act)
			c.pair(options.DilationHFactor, options.DilationWFactor, &op.Dilation)
		}).readBy(readConvolution),
		composed(schema.CONV_3D, readConvolution3D),
		composed(schema.TRANSPOSE_CONV, readTransposedConvolution),

		with(ops.Dense{}, schema.FULLY_CONNECTED, floats, func(c *codec, op *ops.Dense) {
			options := &schema.FullyConnectedOptions
			c.activation(options.FusedActivationFunction, &op.Act)
			c.fixed(options.WeightsFormat, schema.WeightsFormatDEFAULT)
			if len(c.input(layerInput).Shape) != matrixRank {
				c.fixed(options.KeepNumDims, flagCodes[true])
			}
		}).readBy(readFullyConnected),
		with(ops.MatMul{}, schema.BATCH_MATMUL, onert{types: float32s, maxRank: imageRank},
			func(c *codec, op *ops.MatMul) {
				c.flag(schema.BatchMatMulOptions.AdjointLhs, &op.TransposeA)
				c.flag(schema.BatchMatMulOptions.AdjointRhs, &op.TransposeB)
			},
		).readBy(readBatchMatMul),
		composed(schema.UNIDIRECTIONAL_SEQUENCE_LSTM, readLSTM),

		pool(ops.Pool{Average: true}, schema.AVERAGE_POOL_2D, floats),
		pool(ops.Pool{}, schema.MAX_POOL_2D, onert{types: float32s | uint8s}),
		composed(schema.L2_POOL_2D, readL2Pool),

		with(ops.Softmax{}, schema.SOFTMAX, floats, func(c *codec, _ *ops.Softmax) {
			c.fixed(schema.SoftmaxOptions.Beta, int32(math.Float32bits(1)))
		}).readBy(func(o *foreignOperator) *ir.Value {
			beta := float64(o.float(schema.SoftmaxOptions.Beta))
			return o.One(ops.Softmax{}, o.With(ops.Mul, o.in(0), beta))
		}),
		plain(ops.Softmax{Log: true}, schema.LOG_SOFTMAX, onert{types: float32s, fixedShape: true}),
		with(ops.LRN{}, schema.LOCAL_RESPONSE_NORMALIZATION, notInONE, func(c *codec, op *ops.LRN) {
			options := &schema.LocalResponseNormalizationOptions
			c.integer(options.Radius, &op.Radius)
			c.float(options.Bias, &op.Bias)
			c.float(options.Alpha, &op.Alpha)
			c.float(options.Beta, &op.Beta)
		}),
		composed(schema.L2_NORMALIZATION, readL2Normalization),
		composed(schema.INSTANCE_NORM, readInstanceNorm),
		composed(schema.RMS_NORM, readRMSNorm),

		with(ops.ResizeBilinear{}, schema.RESIZE_BILINEAR, onert{types: float32s, shapeInputs: []int{1}},
			func(c *codec, op *ops.ResizeBilinear) {
				c.flag(schema.ResizeBilinearOptions.AlignCorners, &op.AlignCorners)
				c.flag(schema.ResizeBilinearOptions.HalfPixelCenters, &op.HalfPixel)
			},
		).readBy(func(o *foreignOperator) *ir.Value {
			options := &schema.ResizeBilinearOptions
			return o.ResizeBilinear(o.in(0), o.in(1), o.resizing(options.AlignCorners, options.HalfPixelCenters))
		}),
		composed(schema.RESIZE_NEAREST_NEIGHBOR, func(o *foreignOperator) *ir.Value {
			options := &schema.ResizeNearestNeighborOptions
			return o.ResizeNearest(o.in(0), o.in(1), o.resizing(options.AlignCorners, options.HalfPixelCenters))
		}),

		composedMany(schema.NON_MAX_SUPPRESSION_V4, readSuppression),
		composedMany(schema.NON_MAX_SUPPRESSION_V5, readSuppression),
	}
}

func pool(op ops.Pool, code schema.Builtin, takes onert) builtin {
	op.Window = ops.UnitWindow
	return with(op, code, takes, func(c *codec, op *ops.Pool) {
		options := &schema.Pool2DOptions
		c.padding(options.Padding, &op.Same)
		c.pair(options.StrideH, options.StrideW, &op.Stride)
		c.pair(options.FilterHeight, options.FilterWidth, &op.Size)
		c.noActivation(options.FusedActivationFunction)
	})
}
