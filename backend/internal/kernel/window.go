package kernel

import "math"

// WindowKind is what a Window makes of its taps.
type WindowKind int

// The kinds: a depthwise convolution, and the two pools.
const (
	Weighted WindowKind = iota
	Average
	Peak
)

// windowShapes lists the pixels and the vectors of channels that each kernel of a kind takes at once.
var windowShapes = [4][2]int{{4, 2}, {4, 1}, {1, 4}, {1, 1}}

// Window combines the taps of each channel on its own. Taps outside the input take no part.
type Window struct {
	Kind    WindowKind
	In, Out Image
	Geometry
	// Weights [height, width, channels], Bias and Bounds are for the kind Weighted.
	Weights, Bias []float32
	Bounds        Params
	// Bottomless is for the kind Peak: a window that lies wholly within the input may give -inf.
	Bottomless bool

	tasks int
	// ring, if it has rows, is the part of the input that In holds. Only a sweep can read that.
	ring ring
}

// windowArgs describes blocks of pixels along a row, which all have the same taps. Distances are in bytes.
type windowArgs struct {
	in, weights, bias, out                   uintptr
	pixelBlocks, channelBlocks, firstChannel int
	edge, tapRows, tapColumns                int
	// The steps lead to the next tap, and the skips from the end of a row of taps to the next.
	inStep, inSkip, weightStep, weightSkip int
	pixelStep, outStep                     int
	counters                               [2]int //nolint:unused // the assembly's own
	bounds                                 [2]float32
	start, count                           float32
	// sweep takes the place of all the others for a window that has a sweep.
	sweep sweepArgs
}

// Work estimates the work for each output pixel.
func (v *Window) Work() int { return v.Out.Channels * (ElementWork + 3*v.Kernel[0]*v.Kernel[1]) }

// Run computes the output.
func (v *Window) Run(t *Team) {
	v.tasks = min(t.Parts(v.Out.Pixels()*v.Work()), v.Out.Count*v.Out.Height)
	t.Run(v.tasks, v)
}

// Do computes a share of the rows.
func (v *Window) Do(w *Worker, task int) {
	first, end := Share(v.Out.Count*v.Out.Height, v.tasks, task)
	v.Fill(w, v.Out.From(first*v.Out.Width, 0), first*v.Out.Width, (end-first)*v.Out.Width)
}

// stretch is pixels along a row whose windows have the same taps.
type stretch struct {
	in, weights      []float32
	out              Operand
	pixels           int
	rows, columns    int
	rowStep, tapStep int
	pixelStep        int
}

// Fill computes count pixels of the output, from first on, into a matrix.
func (v *Window) Fill(w *Worker, out Operand, first, count int) {
	k := w.sweepFor(v)
	if k != nil && count > 0 {
		v.sweepRows(w, k, out, first, count)
		return
	}
	in := &v.In
	// The windows of the outputs below inner end within the input.
	inner := max(in.Width+v.Pad[1]-v.reach(1, 1)+v.Stride[1], 0) / v.Stride[1]
	s := stretch{
		rowStep:   v.Dilation[0] * in.Width * in.Stride,
		tapStep:   v.Dilation[1] * in.Stride,
		pixelStep: v.Stride[1] * in.Stride,
	}
	x := first % v.Out.Width
	done := 0
	for row := first / v.Out.Width; done < count; row++ {
		n := row / v.Out.Height
		top, bottom, y := v.taps(0, row-n*v.Out.Height, in.Height)
		for x < v.Out.Width && done < count {
			left, right, column := v.taps(1, x, in.Width)
			s.rows = bottom - top
			s.columns = right - left
			s.out = out.From(done, 0)
			s.pixels = 1
			if s.columns == v.Kernel[1] {
				s.pixels = min(min(inner, v.Out.Width)-x, count-done)
			}
			if s.rows*s.columns > 0 {
				s.in = in.Data[((n*in.Height+y)*in.Width+column)*in.Stride:]
				s.weights = v.Weights[min((top*v.Kernel[1]+left)*in.Channels, len(v.Weights)):]
			}
			if !w.takesChannels(in.Channels) || s.rows*s.columns == 0 {
				v.slidePortably(&s)
			} else {
				v.slide(w, &s)
			}
			x += s.pixels
			done += s.pixels
		}
		x = 0
	}
}

// start is what each total starts from. A peak gives at least the lowest finite number, as in TensorFlow.
func (v *Window) start(s *stretch) float32 {
	switch {
	case v.Kind != Peak:
		return 0
	case v.Bottomless && s.rows == v.Kernel[0] && s.columns == v.Kernel[1]:
		return float32(math.Inf(-1))
	}
	return -math.MaxFloat32
}

func (v *Window) slide(w *Worker, s *stretch) {
	a := &w.windowArgs
	channels := v.In.Channels
	w.operands[0] = s.out // keeps it off the stack
	in := address(s.in, (s.rows-1)*s.rowStep+(s.columns-1)*s.tapStep+extent(s.pixels, s.pixelStep, channels))
	out := address(s.out.Data, extent(s.pixels, s.out.Stride, channels))
	if v.Kind == Weighted {
		a.weights = address(s.weights, extent(s.rows, v.Kernel[1], s.columns)*channels)
		a.bias = address(v.Bias, channels)
	}
	a.tapRows = s.rows
	a.tapColumns = s.columns
	a.pixelStep = floatBytes * s.pixelStep
	a.outStep = floatBytes * s.out.Stride
	a.inStep = floatBytes * s.tapStep
	a.inSkip = floatBytes * (s.rowStep - s.columns*s.tapStep)
	a.weightStep = floatBytes * channels
	a.weightSkip = floatBytes * (v.Kernel[1] - s.columns) * channels
	a.bounds = [2]float32{v.Bounds.Low, v.Bounds.High}
	a.start = v.start(s)
	a.count = float32(s.rows * s.columns)

	// cover runs a wide and a narrow kernel over all channels.
	cover := func(wide, pixel, blocks int) {
		call := func(shape, first, count int) {
			if count > 0 {
				a.in = in + uintptr(pixel*a.pixelStep)
				a.out = out + uintptr(pixel*a.outStep)
				a.pixelBlocks = blocks
				a.firstChannel = floatBytes * first
				a.channelBlocks = count
				w.windows[v.Kind][shape](a)
			}
		}
		narrow := wide + 1
		span := windowShapes[wide][1] * w.lanes
		rest := channels & (span - 1)
		a.edge = allLanes
		call(wide, 0, channels/span)
		call(narrow, channels-rest, rest/w.lanes)
		last, edge := w.lastVector(channels)
		a.edge = edge
		call(narrow, last, min(rest&(w.lanes-1), 1))
	}
	const manyPixels, onePixel = 0, 2 // the wide ones among windowShapes
	block := windowShapes[manyPixels][0]
	if s.pixels >= block {
		cover(manyPixels, 0, s.pixels/block)
	}
	if rest := s.pixels % block; rest == block-1 && s.pixels > block {
		cover(manyPixels, s.pixels-block, 1) // computing one pixel twice is quicker than the others singly
	} else if rest > 0 {
		cover(onePixel, s.pixels-rest, rest)
	}
}

func (v *Window) slidePortably(s *stretch) {
	channels := v.In.Channels
	for pixel := range s.pixels {
		totals := s.out.Data[pixel*s.out.Stride:][:channels]
		for c := range totals {
			totals[c] = v.start(s)
		}
		copy(totals, v.Bias)
		for tap := range s.rows * s.columns {
			y, x := tap/s.columns, tap%s.columns
			for c, value := range s.in[pixel*s.pixelStep+y*s.rowStep+x*s.tapStep:][:channels] {
				switch v.Kind {
				case Weighted:
					totals[c] += value * s.weights[(y*v.Kernel[1]+x)*channels+c]
				case Average:
					totals[c] += value
				default:
					totals[c] = max(totals[c], value)
				}
			}
		}
		for c, total := range totals {
			switch v.Kind {
			case Weighted:
				totals[c] = min(max(total, v.Bounds.Low), v.Bounds.High)
			case Average:
				totals[c] = total / float32(s.rows*s.columns)
			}
		}
	}
}
