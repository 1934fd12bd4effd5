package quantize

import (
	"iter"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	// mostSteps is how far a stored weight goes from 0. TensorFlow Lite's kernels do not take -128.
	mostSteps = math.MaxInt8
	// oneScaleSlack is how much more squared error one scale may have than a scale for each channel.
	// ONE's runtime takes a dense layer only with one, and the package is smaller.
	oneScaleSlack = 1.1
	// openSlack takes its place for a dense layer in integers with an open size, which other runtimes would otherwise
	// compute in floats. Rounding its input and its result costs several times as much.
	openSlack = 2
	// shortSlack takes its place for channels of up to shortChannel weights. Their scales would add a bit to each
	// weight, and a bit is worth a fourfold squared error.
	shortSlack, shortChannel = 4, 32
	// gridSlack is the part of a step by which a weight may miss a level, and still count as lying on it.
	gridSlack = 1e-3
)

type weightsKey struct {
	value *ir.Value
	axis  int
	slack float64
}

// weights are a constant that is rounded to int8.
type weights struct {
	stored *ir.Value
	// drifts has, for each value that the weights multiply, what their rounding adds to each channel on average.
	drifts map[*ir.Value][]float64
}

// channels is a tensor of floats, seen along one axis.
type channels struct {
	values []float32
	shape  tensor.Shape
	axis   int
}

func channelsOf(v *ir.Value, axis int) channels {
	data, _ := v.Peek()
	return channels{values: tensors.F32(data), shape: v.Shape, axis: axis}
}

func (c channels) count() int { return c.shape[c.axis] }

// run is some neighbouring elements of one channel.
type run struct {
	channel, first int
	values         []float32
}

func (c channels) runs() iter.Seq[run] {
	length := c.shape[c.axis+1:].Elements()
	return func(yield func(run) bool) {
		for i := range len(c.values) / length {
			first := i * length
			if !yield(run{channel: i % c.count(), first: first, values: c.values[first : first+length]}) {
				return
			}
		}
	}
}

// extent sums up the sizes of some weights. finest is the least that is not 0.
type extent struct {
	finest, largest float32
	energy          float64
}

func (c channels) extents() []extent {
	extents := slices.Repeat([]extent{{finest: math.MaxFloat32}}, c.count())
	for r := range c.runs() {
		e := extents[r.channel]
		for _, x := range r.values {
			size := math.Float32frombits(math.Float32bits(x) &^ signBit)
			if size > e.largest {
				e.largest = size
			}
			if size < e.finest && size > 0 {
				e.finest = size
			}
			e.energy += float64(float64(x) * float64(x))
		}
		extents[r.channel] = e
	}
	return extents
}

// liesOnGrid reports whether all the weights are few whole steps from 0, as those of a FakeQuant node are.
func (c channels) liesOnGrid(step, largest float32) bool {
	isOff := func(x float32) bool { return math.Abs(math.Remainder(float64(x/step), 1)) > gridSlack }
	return largest/step <= mostSteps+gridSlack && !slices.ContainsFunc(c.values, isOff)
}

// scales gives one scale if that costs no accuracy, or else one for each channel. It gives nil for NaN or infinity.
func (c channels) scales(slack float64) []float32 {
	extents := c.extents()
	whole := extent{finest: math.MaxFloat32}
	for _, e := range extents {
		whole = extent{min(whole.finest, e.finest), max(whole.largest, e.largest), whole.energy + e.energy}
	}
	switch {
	case whole.energy-whole.energy != 0:
		return nil
	case whole.largest == 0:
		return []float32{1}
	case c.liesOnGrid(whole.finest, whole.largest):
		return []float32{whole.finest}
	}
	common := whole.largest / mostSteps
	scales := slices.Repeat([]float32{common}, len(extents))
	// Each channel's error counts against its own size, since the next layer may scale it.
	var withOwn, withCommon float64
	for i, e := range extents {
		if e.energy > 0 {
			scales[i] = e.largest / mostSteps
			withOwn += float64(scales[i]) * float64(scales[i]) / e.energy
			withCommon += float64(common) * float64(common) / e.energy
		}
	}
	if withCommon <= slack*withOwn {
		return []float32{common}
	}
	return scales
}

// round gives the weights as a quantised constant.
func (c channels) round(scales []float32) *ir.Value {
	quantization := &ir.Quantization{Scales: slices.Clone(scales), ZeroPoints: make([]int, len(scales))}
	if quantization.PerChannel() {
		quantization.Axis = c.axis
	}
	for i, scale := range scales {
		quantization.Scales[i] = max(scale, leastScale)
	}
	t := tensors.Zeros(tensor.Int8, c.shape)
	stored := tensors.Cast[int8](t.Bytes())
	for r := range c.runs() {
		scale, _ := quantization.At(r.channel)
		for i, x := range r.values {
			stored[r.first+i] = int8(math.RoundToEven(float64(x / scale)))
		}
	}
	return ir.QuantizedConstant(t, quantization)
}

// slackInFloats gives the slack for the weights of an op that computes in floats.
func (o operand) slackInFloats() float64 {
	shape := o.value().Shape
	if shape.Elements() <= shortChannel*shape[o.axis] {
		return shortSlack
	}
	return oneScaleSlack
}

// roundedOnce gives an operand's weights in int8, or nil if some are not finite.
func (q *Quantizer) roundedOnce(o operand, slack float64) *weights {
	key := weightsKey{o.value(), o.axis, slack}
	w, isKnown := q.rounded[key]
	if isKnown {
		return w
	}
	c := channelsOf(o.value(), o.axis)
	if scales := c.scales(slack); scales != nil {
		w = &weights{stored: c.round(scales), drifts: map[*ir.Value][]float64{}}
		w.drifts[o.factor] = q.drift(o, c, w.stored)
	}
	q.rounded[key] = w
	return w
}

// drift gives what rounding its weights adds to each channel of a product on average, or nil if that is not known.
func (q *Quantizer) drift(o operand, c channels, rounded *ir.Value) []float64 {
	means := q.means(o.factor)
	if means == nil {
		return nil
	}
	drift := make([]float64, c.count())
	stored := tensors.Cast[int8](rounded.Tensor().Bytes())
	// A channel reads a group of neighbouring inputs, again and again for each tap of its window.
	depth := c.shape[len(c.shape)-1]
	if isA[ops.Depthwise](o.node) {
		depth = 1
	}
	channelsInGroup := c.count() / (len(means) / depth)
	for r := range c.runs() {
		scale, _ := rounded.Quant.At(r.channel)
		group := means[r.channel/channelsInGroup*depth:][:depth]
		sum := 0.0
		for tap := 0; tap < len(r.values); tap += depth {
			for i, mean := range group {
				got := float32(float32(stored[r.first+tap+i]) * scale)
				sum += float64(float64(got-r.values[tap+i]) * mean)
			}
		}
		drift[r.channel] += sum
	}
	return drift
}

// correctedBias gives an operand's bias, less the drift of its rounded weights.
func (q *Quantizer) correctedBias(o operand, w *weights) []float64 {
	drift, isKnown := w.drifts[o.factor]
	if !isKnown && q.means(o.factor) != nil {
		drift = q.drift(o, channelsOf(o.value(), o.axis), w.stored)
		w.drifts[o.factor] = drift
	}
	bias := slices.Clone(tensors.Floats(o.node.Inputs[o.bias].Tensor()))
	for channel, added := range drift {
		bias[channel] -= added
	}
	return bias
}

const (
	// mostBias is the half of the range of int32 that a sum leaves.
	mostBias = 1 << 30
	// TensorFlow Lite's kernels take a sum to its result by a factor between these.
	leastFactor, mostFactor = 0x1p-31, 0x1p7
)

// integerOperands gives the weights and the bias of a product between two encodings. It is false if there are none.
func (q *Quantizer) integerOperands(o operand, in, out ops.Encoding) (stored, bias *ir.Value, ok bool) {
	slack := oneScaleSlack
	if isA[ops.Dense](o.node) && !o.factor.Shape.Static() {
		slack = openSlack
	}
	w := q.roundedOnce(o, slack)
	if w == nil {
		return nil, nil, false
	}
	reals := q.correctedBias(o, w)
	if !ops.AllFinite(reals) {
		return nil, nil, false
	}
	stored = w.stored
	// The weights of a channel that is all but dead are too fine for its bias, or for its result.
	scales := slices.Clone(stored.Quant.Scales)
	for channel, x := range reals {
		least := max(math.Abs(x)/mostBias, leastFactor*float64(out.Scale)) / float64(in.Scale)
		scales[channel%len(scales)] = max(scales[channel%len(scales)], float32(least))
	}
	if !(slices.Max(scales)*in.Scale/out.Scale <= mostFactor) {
		return nil, nil, false
	}
	if !slices.Equal(scales, stored.Quant.Scales) {
		stored = channelsOf(o.value(), o.axis).round(scales)
	}
	return stored, storeBias(reals, in.Scale, stored.Quant), true
}

func storeBias(reals []float64, inputScale float32, ofWeights *ir.Quantization) *ir.Value {
	quantization := &ir.Quantization{ZeroPoints: ofWeights.ZeroPoints}
	for _, scale := range ofWeights.Scales {
		quantization.Scales = append(quantization.Scales, inputScale*scale)
	}
	stored := make([]int, len(reals))
	for channel, x := range reals {
		scale, _ := quantization.At(channel)
		stored[channel] = int(math.Round(x / float64(scale)))
	}
	return ir.QuantizedConstant(tensors.FromInts(tensor.Int32, tensor.Shape{len(reals)}, stored...), quantization)
}
