package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ofQuantized gives the kernel of a node that reads or gives quantised values of 8 bits, or nil.
func (b binding) ofQuantized() (device.Kernel, error) {
	switch {
	case isUnaryMap(b.Node):
		return b.intMap(1), nil
	case isEvenBinaryMap(b.Node):
		return b.intMap(2), nil
	case isBinaryMap(b.Node):
		return b.intBroadcast(), nil
	}
	if layer, ok := intLayerOf(b.Node); ok {
		return b.intLayer(layer)
	}
	op, isQuantized := b.Op.(ops.Quantized)
	if !isQuantized || !isQuantizedByte(b.Inputs[0]) || !isQuantizedByte(b.Outputs[0]) {
		return nil, nil
	}
	switch inner := op.Op.(type) {
	case ops.Reduce:
		return b.intMean(op, inner.Axes), nil
	case ops.MatMul:
		return b.intMatMul(op, inner), nil
	}
	return nil, nil
}

// isIntLayer reports whether a node is a convolution, a dense layer or a pool of 8-bit integers that the kernels take.
func isIntLayer(node *ir.Node) bool {
	op, isQuantized := node.Op.(ops.Quantized)
	if !isQuantized || !isQuantizedByte(node.Inputs[0]) || !isQuantizedByte(node.Outputs[0]) {
		return false
	}
	if pool, isPool := op.Op.(ops.Pool); isPool {
		return (!pool.Average || pool.Size[0]*pool.Size[1] <= kernel.MostAverageTaps) && canBePadded(node)
	}
	_, hasWeights := ops.ChannelAxis(op.Op)
	return hasWeights && node.Inputs[1].IsConstant() && node.Inputs[2].IsConstant() && canBePadded(node)
}

// intWindowOf is false for a node that does not slide.
func intWindowOf(node *ir.Node) (window ops.Window, size [2]int, ok bool) {
	switch op := node.Op.(ops.Quantized).Op.(type) {
	case ops.Conv:
		return op.Window, ops.Kernel(node.Inputs[1].Shape), true
	case ops.Depthwise:
		return op.Window, ops.Kernel(node.Inputs[1].Shape), true
	case ops.Pool:
		return op.Window, op.Size, true
	}
	return window, size, false
}

func intGeometryOf(node *ir.Node) kernel.Geometry {
	if window, size, ok := intWindowOf(node); ok {
		return geometryOf(window, node.Inputs[0].Shape, size)
	}
	return kernel.Pointwise
}

// canBePadded reports whether the input of a layer, with its padding, is no larger than a tensor may be.
func canBePadded(node *ir.Node) bool {
	window, size, ok := intWindowOf(node)
	if !ok {
		return true
	}
	x := node.Inputs[0].Shape
	pad := window.Paddings(x, size)
	padded := tensor.Shape{x[1] + pad[0][0] + pad[0][1], x[2] + pad[1][0] + pad[1][1], x[3]}
	return limits.CheckTensor(tensor.Int16, padded) == nil
}

func intImageOf(shape tensor.Shape) kernel.IntImage {
	m := imageOf(shape)
	return kernel.IntImage{Count: m.Count, Height: m.Height, Width: m.Width, Channels: m.Channels}
}

// fromChannel drops the elements before a channel, unless one stands for all.
func fromChannel[T any](values []T, first int) []T { return values[min(first, len(values)-1):] }

// intWeightsOf gives the weights of the outputs [first, first + count) of a layer.
func intWeightsOf(node *ir.Node, first, count int) *kernel.IntWeights {
	op := node.Op.(ops.Quantized)
	filter := node.Inputs[1]
	weights := &kernel.IntWeights{
		Signed:     filter.DType == tensor.Int8,
		Columns:    count,
		ColumnStep: filter.Shape[1:].Elements(),
		DepthStep:  1,
		ZeroPoints: fromChannel(filter.Quant.ZeroPoints, first),
		Scales:     fromChannel(op.Requantizer().Scales, first),
		Bias:       fromChannel(tensors.Cast[int32](node.Inputs[2].Tensor().Bytes()), first),
	}
	if _, isDepthwise := op.Op.(ops.Depthwise); isDepthwise {
		weights.ColumnStep, weights.DepthStep = 1, count
	}
	weights.Data = filter.Tensor().Bytes()[first*weights.ColumnStep:]
	return weights
}

// intGroups is the number of groups of a layer: 1, unless it is a grouped convolution.
func intGroups(node *ir.Node) int {
	if _, isConv := node.Op.(ops.Quantized).Op.(ops.Conv); isConv {
		return channels(node.Inputs[0].Shape) / channels(node.Inputs[1].Shape)
	}
	return 1
}

// intMultiplier is the number of outputs that a depthwise convolution has for each channel, and 1 for other layers.
func intMultiplier(node *ir.Node) int {
	if _, isDepthwise := node.Op.(ops.Quantized).Op.(ops.Depthwise); isDepthwise {
		return channels(node.Outputs[0].Shape) / channels(node.Inputs[0].Shape)
	}
	return 1
}

// setFilter gives one group of a layer its filter, whose weights are packed once for all sessions.
func (d *Device) setFilter(k *kernel.IntLayer, l intLayer, group int) (err error) {
	node := l.main
	op := node.Op.(ops.Quantized)
	in := codingOf(node.Inputs[0])
	k.Storing = storingOf(op.Out, op.Act)
	if pool, isPool := op.Op.(ops.Pool); isPool {
		if pool.Average {
			k.Filter = d.Team.NewAverageFilter(k.Geometry, in.Signed, k.In.Channels)
			k.Storing.ZeroPoint = 0
		} else {
			k.Storing.ZeroPoint, _ = ops.IntegerRange(op.Out.DType)
			padding := k.Storing.ZeroPoint
			if l.pad != nil {
				padding = fillOf(l.pad)
			}
			k.Filter = d.Team.NewPeakFilter(k.Geometry, in.Signed, k.In.Channels, padding)
		}
		return nil
	}
	type key struct {
		weights, bias *ir.Value
		in, out       ops.Encoding
		dilation      [2]int
		group, count  int
		isDepthwise   bool
	}
	_, isDepthwise := op.Op.(ops.Depthwise)
	count := k.Out.Channels
	from := ops.EncodingOf(node.Inputs[0].Type)
	name := key{node.Inputs[1], node.Inputs[2], from, op.Out, k.Dilation, group, count, isDepthwise}
	k.Filter, err = device.Form(d.Weights, name, func() (*kernel.IntFilter, error) {
		weights := intWeightsOf(node, group*count, count)
		if isDepthwise {
			return d.fill(d.Team.NewDepthwiseFilter(k.Geometry, in, weights), weights)
		}
		return d.fill(d.Team.NewProductFilter(k.Geometry, in, k.In.Channels, weights), weights)
	})
	return err
}

// fill packs constant weights.
func (d *Device) fill(f *kernel.IntFilter, weights *kernel.IntWeights) (*kernel.IntFilter, error) {
	space, err := d.Weights.Floats(f.Size())
	if err != nil {
		return nil, err
	}
	f.Place(space)
	d.Team.Run(f.Panels(), kernel.JobFunc(func(_ *kernel.Worker, panel int) { f.Fill(panel, weights) }))
	return f, nil
}

func (b binding) intLayer(l intLayer) (device.Kernel, error) {
	groups := make([]device.Kernel, intGroups(l.main))
	for group := range groups {
		k, err := b.planIntLayer(l, group)
		if err != nil {
			return nil, err
		}
		first := k
		for first.Before != nil {
			first = first.Before
		}
		groups[group] = func() error {
			first.In.Bytes = bytesOf(b.in[0]).From(0, group*k.In.Channels)
			k.Out.Bytes = bytesOf(b.out[0]).From(0, group*k.Out.Channels)
			k.Run(b.Team)
			return nil
		}
	}
	return inTurn(groups...), nil
}

// planIntLayer describes one group of a layer, without its data.
func (b binding) planIntLayer(l intLayer, group int) (k *kernel.IntLayer, err error) {
	k = &kernel.IntLayer{
		Geometry: intGeometryOf(l.main),
		In:       intImageOf(l.unpadded().Shape),
		Out:      intImageOf(l.main.Outputs[0].Shape),
		Sink:     b.intSink(l),
	}
	if times := intMultiplier(l.main); times > 1 {
		k.Source = b.repeatChannels(times)
	}
	if l.source != nil {
		k.First = intMapOf(l.source)
	}
	if l.before != nil {
		k.Before, err = b.planIntLayer(*l.before, 0)
		if err != nil {
			return nil, err
		}
	}
	if l.pad != nil {
		const top, left = 2, 4
		amounts := tensors.Ints(l.pad.Inputs[1].Tensor())
		k.Pad[0] += amounts[top]
		k.Pad[1] += amounts[left]
	}
	k.In.Channels = k.In.Channels / intGroups(l.main) * intMultiplier(l.main)
	k.Out.Channels /= intGroups(l.main)
	if err := b.setFilter(k, l, group); err != nil {
		return nil, err
	}
	k.Plan(b.Team)
	return k, nil
}

// repeatChannels gives each output of a depthwise convolution a copy of the channel that it reads.
func (b binding) repeatChannels(times int) kernel.IntSource {
	width := channels(b.Inputs[0].Shape)
	return func(to kernel.Bytes, pixel, pixels int) {
		from := bytesOf(b.in[0])
		for i := range pixels {
			repeatEach(to.From(i, 0).Data[:width*times], from.From(pixel+i, 0).Data, times)
		}
	}
}

// intSink is nil if a layer's result is the node's.
func (b binding) intSink(l intLayer) kernel.IntSink {
	if len(l.sinks) == 0 {
		return nil
	}
	maps := make([]*kernel.IntMap, len(l.sinks))
	for i, s := range l.sinks {
		maps[i] = intMapOf(s.node)
	}
	size := b.Outputs[0].DType.Size()
	return func(w *kernel.Worker, from kernel.Bytes, pixel int, area kernel.Area) {
		for i, s := range l.sinks {
			to := from
			if i == len(maps)-1 {
				to = bytesOf(b.out[0]).From(pixel, size*area.Column)
			}
			if s.residual == 0 {
				w.MapIntegers(maps[i], area, to, from)
				continue
			}
			in := [2]kernel.Bytes{from, from}
			in[s.residualSide] = bytesOf(b.in[s.residual]).From(pixel, area.Column)
			w.MapIntegers(maps[i], area, to, in[:]...)
		}
	}
}

// intMean takes axes that are neighbours, once those of one element are left out.
func (b binding) intMean(op ops.Quantized, axes []int) device.Kernel {
	const mostTerms = 1 << 22 // whose sum fits 32 bits
	shape := b.Inputs[0].Shape
	count := shape.Elements() / b.Outputs[0].Shape.Elements()
	axes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return shape[axis] == 1 })
	first, end := 0, 0
	if len(axes) > 0 {
		first, end = axes[0], axes[len(axes)-1]+1
	}
	if shape[first:end].Elements() != count || count > mostTerms {
		return nil
	}
	outer, inner := shape[:first].Elements(), shape[end:].Elements()
	k := &kernel.IntLayer{
		Geometry: kernel.Geometry{Kernel: [2]int{1, count}, Stride: [2]int{1, count}, Dilation: [2]int{1, 1}},
		In:       intImageOf(tensor.Shape{1, outer, count, inner}),
		Out:      intImageOf(tensor.Shape{1, outer, 1, inner}),
		Storing:  storingOf(op.Out, op.Act),
	}
	k.Filter = b.Team.NewMeanFilter(k.Geometry, codingOf(b.Inputs[0]), inner, op.MeanRequantizer(count).Scales[0])
	k.Plan(b.Team)
	return func() error {
		k.In.Bytes = kernel.Bytes{Data: b.in[0].Bytes(), Stride: inner}
		k.Out.Bytes = kernel.Bytes{Data: b.out[0].Bytes(), Stride: inner}
		k.Run(b.Team)
		return nil
	}
}
