package circle

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/circle/schema"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// These are the layers of other tools' models that take more than a row's few lines to read.

// window reads the padding, and a stride for each axis of space.
func (o *foreignOperator) window(padding schema.Slot, strides ...schema.Slot) compose.Window {
	return compose.Window{Same: choice(o, padding, sameCodes), Strides: o.integers(strides...)}
}

// biased adds the bias, if the operator has that input.
func (o *foreignOperator) biased(x *ir.Value, biasInput int) *ir.Value {
	if !o.has(biasInput) {
		return x
	}
	return o.BiasAdd(x, o.in(biasInput), -1)
}

func readConvolution3D(o *foreignOperator) *ir.Value {
	const volumeRank = 5
	options := &schema.Conv3DOptions
	window := o.window(options.Padding, options.StrideD, options.StrideH, options.StrideW)
	window.Dilations = o.integers(options.DilationDFactor, options.DilationHFactor, options.DilationWFactor)
	y := o.Convolve(o.ranked(layerInput, volumeRank), o.in(layerWeights), window)
	return o.activated(options.FusedActivationFunction, o.biased(y, layerBias))
}

func readTransposedConvolution(o *foreignOperator) *ir.Value {
	const (
		shapeInput = iota
		filterInput
		imageInput
		biasInput
	)
	options := &schema.TransposeConvOptions
	// The file's filter is [outputs, height, width, inputs], and that of Deconvolve [height, width, outputs, inputs].
	filter := o.MoveAxis(o.ranked(filterInput, imageRank), 0, -2)
	window := o.window(options.Padding, options.StrideH, options.StrideW)
	y := o.Deconvolve(o.ranked(imageInput, imageRank), filter, o.AsSizes(o.in(shapeInput)), window)
	return o.activated(options.FusedActivationFunction, o.biased(y, biasInput))
}

// readFullyConnected takes an input of any shape for rows that are as long as those of the weights.
func readFullyConnected(o *foreignOperator) *ir.Value {
	options := &schema.FullyConnectedOptions
	o.fixed(options.WeightsFormat, schema.WeightsFormatDEFAULT) // the weights are not shuffled
	x, weights := o.in(layerInput), o.in(layerWeights)
	if !o.flag(options.KeepNumDims) {
		x = o.CheckedReshape(x, o.Vector(o.Ints(-1), o.Size(weights, 1)))
	}
	x = o.hybridRows(x, options.AsymmetricQuantizeInputs, -1)
	if weights.Stored != nil { // a Dense has an integer form, and keeps the weights as they are
		return o.activated(options.FusedActivationFunction, o.dense(x, o.ranked(layerWeights, matrixRank)))
	}
	y := o.One(ops.MatMul{TransposeB: true}, x, weights)
	return o.activated(options.FusedActivationFunction, o.biased(y, layerBias))
}

func (o *foreignOperator) dense(x, weights *ir.Value) *ir.Value {
	if !o.has(layerBias) {
		return o.Dense(x, weights)
	}
	return o.One(ops.Dense{}, x, weights, o.in(layerBias))
}

func readL2Pool(o *foreignOperator) *ir.Value {
	options := &schema.Pool2DOptions
	size := o.integers(options.FilterHeight, options.FilterWidth)
	window := o.window(options.Padding, options.StrideH, options.StrideW)
	meanSquare := o.AveragePool(o.Unary(ops.Square, o.ranked(0, imageRank)), size, window)
	return o.activated(options.FusedActivationFunction, o.Unary(ops.Sqrt, meanSquare))
}

func readL2Normalization(o *foreignOperator) *ir.Value {
	const leastNorm = 1e-6
	x := o.in(0)
	norm := o.With(ops.Maximum, o.EuclideanNorm(x, true, -1), leastNorm)
	return o.activated(schema.L2NormOptions.FusedActivationFunction, o.Div(x, norm))
}

// readInstanceNorm is for an operator that circle has, and TensorFlow Lite lacks.
func readInstanceNorm(o *foreignOperator) *ir.Value {
	const heightAxis, widthAxis = 1, 2
	options := &schema.InstanceNormOptions
	x, scale, shift := o.ranked(0, imageRank), o.in(1), o.in(2)
	centred := o.Sub(x, o.Reduce(ops.Mean, x, true, heightAxis, widthAxis))
	normal := o.byRootMeanSquare(centred, options.Epsilon, heightAxis, widthAxis)
	return o.activated(options.FusedActivationFunction, o.Add(o.Mul(normal, scale), shift))
}

// readRMSNorm is for an operator that circle has, and TensorFlow Lite lacks.
func readRMSNorm(o *foreignOperator) *ir.Value {
	x, scale := o.in(0), o.in(1)
	return o.Mul(o.byRootMeanSquare(x, schema.RmsNormOptions.Epsilon, -1), scale)
}

// byRootMeanSquare divides x by the root of the mean of its squares along some axes.
func (o *foreignOperator) byRootMeanSquare(x *ir.Value, epsilon schema.Slot, axes ...int) *ir.Value {
	meanSquare := o.Reduce(ops.Mean, o.Unary(ops.Square, x), true, axes...)
	guarded := o.With(ops.Add, meanSquare, float64(o.float(epsilon)))
	return o.Mul(x, o.Unary(ops.Rsqrt, guarded))
}

func (o *foreignOperator) resizing(alignCorners, halfPixel schema.Slot) compose.Resize {
	return compose.Resize{AlignCorners: o.flag(alignCorners), HalfPixel: o.flag(halfPixel)}
}

// readSuppression reads both versions of NON_MAX_SUPPRESSION. The later one can lower scores, and so gives them too.
func readSuppression(o *foreignOperator) []*ir.Value {
	const (
		boxesInput = iota
		scoresInput
		limitInput
		overlapInput
		thresholdInput
		sigmaInput
	)
	settings := compose.Suppression{
		Limit:     o.in(limitInput),
		Overlap:   o.in(overlapInput),
		Threshold: o.in(thresholdInput),
		Pad:       true,
	}
	isSoft := o.builtin == schema.NON_MAX_SUPPRESSION_V5
	if isSoft {
		settings.Sigma = o.in(sigmaInput)
	}
	indices, scores, count := o.Suppress(o.in(boxesInput), o.in(scoresInput), settings)
	if isSoft {
		return []*ir.Value{indices, scores, count}
	}
	return []*ir.Value{indices, count}
}

// The inputs of UNIDIRECTIONAL_SEQUENCE_LSTM. Most come in groups, with one for each gate: input, forget, candidate
// and output.
const (
	lstmGates = 4

	lstmSequence         = 0
	lstmInputWeights     = 1
	lstmHiddenWeights    = 5
	lstmPeepholes        = 9 // the candidate has none
	lstmBiases           = 12
	lstmProjection       = 16 // its weights, and its bias
	lstmStates           = 18 // the hidden state, and that of the cell
	lstmNormCoefficients = 20
	lstmInputs           = lstmNormCoefficients + lstmGates
)

// readLSTM takes the form that Keras gives the operator. Its state starts at zero in every run.
func readLSTM(o *foreignOperator) *ir.Value {
	const sequenceRank = 3
	hasPeepholes := o.hasAny(lstmPeepholes, lstmBiases)
	hasProjection := o.hasAny(lstmProjection, lstmStates)
	if hasPeepholes || hasProjection || o.hasAny(lstmNormCoefficients, lstmInputs) {
		build.Fail("an LSTM with peepholes, a projection or layer normalisation is not supported")
	}
	options := &schema.UnidirectionalSequenceLSTMOptions
	o.fixed(options.FusedActivationFunction, schema.ActivationTANH)
	o.fixed(options.DiagonalRecurrentTensors, flagCodes[false])

	// timeFirst swaps the time and the batch, there and back, unless the file has the time first already.
	timeFirst := func(sequence *ir.Value) *ir.Value {
		if o.flag(options.TimeMajor) {
			return sequence
		}
		return o.MoveAxis(sequence, 1, 0)
	}
	x := timeFirst(o.hybridRows(o.ranked(lstmSequence, sequenceRank), options.AsymmetricQuantizeInputs, -1))
	steps, batch := o.Size(x, 0), o.Size(x, 1)
	units := o.Size(o.ranked(lstmBiases, 1), 0)
	zeros := o.Fill(o.Like(x, 0), batch, units)
	kernel := o.Concat(1, o.gates(lstmInputWeights), o.gates(lstmHiddenWeights))
	weights := compose.LSTMWeights{
		Kernel:      o.Transpose(kernel, 1, 0),
		Bias:        o.gates(lstmBiases),
		ForgetFirst: true,
		Clip:        o.cellBound(),
	}
	return timeFirst(o.LSTM(x, steps, zeros, zeros, weights, o.mapLSTMSteps).Hidden)
}

// gates joins a group of an LSTM's inputs.
func (o *foreignOperator) gates(first int) *ir.Value {
	parts := make([]*ir.Value, lstmGates)
	for gate := range parts {
		parts[gate] = o.in(first + gate)
	}
	return o.Concat(0, parts...)
}
