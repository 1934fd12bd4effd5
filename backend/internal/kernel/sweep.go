package kernel

// sweep is a kernel that takes a square depthwise convolution along a row, with its weights in registers.
type sweep struct {
	size, stride int
	run          func(*sweepArgs)
}

// maxSweep is the size of the largest.
const maxSweep = 5

// sweepArgs describes outputs along a row, each of whose windows shares columns with the next. Distances are in bytes.
type sweepArgs struct {
	// rows point at the first column that is not padding, and steps lead to the next. A row of padding stays on zeros.
	rows  [maxSweep]uintptr
	steps [maxSweep]int
	// leading says which of the columns before the first output's last stride lie within the input.
	leading [maxSweep - 1]int
	// The input holds the last column of whole outputs, and not that of the cut ones after them.
	// trailing says that one more column follows the whole ones.
	whole, trailing, cut int

	weights, bias, out                uintptr
	weightStep, outStep               int
	firstChannel, channelBlocks, edge int
	counters                          [1]int //nolint:unused // the assembly's own
	bounds                            [2]float32
	// padding is a pixel of zeros.
	padding []float32
}

// takesChannels reports whether the assembly can compute pixels of so many channels.
func (s *Set) takesChannels(channels int) bool {
	return !s.isPortable() && (channels >= s.lanes || s.masksEdges)
}

// lastVector gives the first channel and the lanes of the vector for the channels that fill none.
// Where lanes cannot be left out, it overlaps the one before.
func (s *Set) lastVector(channels int) (first, edge int) {
	if s.masksEdges {
		rest := channels & (s.lanes - 1)
		return channels - rest, 1<<rest - 1
	}
	return channels - s.lanes, allLanes
}

const allLanes = 1<<maxLanes - 1

// sweepFor gives the kernel that suits a window, or nil.
func (s *Set) sweepFor(v *Window) *sweep {
	size, stride, dilation := v.Kernel[1], v.Stride[1], v.Dilation[1]
	sharesColumns := stride == 1 || dilation == 1
	padsLittle := v.Pad[1] <= (size-stride)*dilation
	if v.Kind != Weighted || v.Kernel[0] != size || !sharesColumns || !padsLittle || !s.takesChannels(v.In.Channels) {
		return nil
	}
	for i := range s.sweeps {
		if s.sweeps[i].size == size && s.sweeps[i].stride == stride {
			return &s.sweeps[i]
		}
	}
	return nil
}

// sweepRows is Fill with a sweep.
func (v *Window) sweepRows(w *Worker, k *sweep, out Operand, first, count int) {
	a := &w.windowArgs.sweep
	channels := v.In.Channels
	dilation := v.Dilation[1]
	if len(a.padding) < channels {
		a.padding = make([]float32, channels)
	}
	w.operands[0] = out // keeps it off the stack
	a.weights = address(v.Weights, k.size*k.size*channels)
	a.bias = address(v.Bias, channels)
	a.weightStep = floatBytes * channels
	a.outStep = floatBytes * dilation * out.Stride
	a.bounds = [2]float32{v.Bounds.Low, v.Bounds.High}
	target := address(out.Data, extent(count, out.Stride, channels))

	// The outputs of a dilated convolution share columns with those that lie a dilation away.
	for phase := range dilation {
		row, x := first/v.Out.Width, first%v.Out.Width
		n, y := row/v.Out.Height, row%v.Out.Height
		planned, column := [2]int{}, 0
		for done := 0; done < count; {
			pixels := min(v.Out.Width-x, count-done)
			if phase < pixels {
				if planned != [2]int{x, pixels} {
					planned = [2]int{x, pixels}
					column = v.planColumns(a, x+phase, ceilDiv(pixels-phase, dilation))
				}
				v.pointAtRows(w, n, y, column)
				a.out = target + uintptr(floatBytes*(done+phase)*out.Stride)
				w.sweepChannels(k, channels)
			}
			done += pixels
			x = 0
			y++
			if y == v.Out.Height {
				n, y = n+1, 0
			}
		}
	}
}

// planColumns says which columns are padding for some outputs from x on, and gives the first that is not.
func (v *Window) planColumns(a *sweepArgs, x, outputs int) (column int) {
	stride, dilation := v.Stride[1], v.Dilation[1]
	shared := v.Kernel[1] - stride
	origin := x*stride - v.Pad[1]
	// Counted in taps from the origin, the columns [first, end) lie within the input.
	first := ceilDiv(max(-origin, 0), dilation)
	end := ceilDiv(max(v.In.Width-origin, 0), dilation)
	for tap := range shared {
		a.leading[tap] = flag(first <= tap && tap < end)
	}
	a.whole = min(max(end-shared, 0)/stride, outputs)
	a.cut = outputs - a.whole
	a.trailing = flag(a.cut > 0 && shared+a.whole*stride < end)
	return origin + first*dilation
}

// pointAtRows points at a column in each row of the input that row y of image n reads.
func (v *Window) pointAtRows(w *Worker, n, y, column int) {
	a, in := &w.windowArgs.sweep, &v.In
	row := y*v.Stride[0] - v.Pad[0]
	for tap := range v.Kernel[0] {
		if row < 0 || row >= in.Height {
			a.rows[tap] = address(a.padding, in.Channels)
			a.steps[tap] = 0
		} else {
			pixels := in.Data[v.rowStart(n*in.Height+row):]
			start := address(pixels, extent(in.Width, in.Stride, in.Channels))
			a.rows[tap] = start + uintptr(floatBytes*column*in.Stride)
			a.steps[tap] = floatBytes * v.Dilation[1] * in.Stride
		}
		row += v.Dilation[0]
	}
}

func (w *Worker) sweepChannels(k *sweep, channels int) {
	a := &w.windowArgs.sweep
	if channels >= w.lanes {
		a.firstChannel, a.channelBlocks, a.edge = 0, channels/w.lanes, allLanes
		k.run(a)
	}
	if channels&(w.lanes-1) != 0 {
		first, edge := w.lastVector(channels)
		a.firstChannel, a.channelBlocks, a.edge = floatBytes*first, 1, edge
		k.run(a)
	}
}
