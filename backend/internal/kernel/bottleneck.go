package kernel

// Bottleneck is a pointwise convolution, a depthwise one and another pointwise one, as in an inverted residual.
// It goes down the image by bands of rows, so that the wide tensors between the three never leave the cache.
type Bottleneck struct {
	// Expansion has no Out, and Projection no A. Neither has Rows.
	Expansion, Projection Product
	// Expanded and Projected, if they are not nil, take each block of the two.
	Expanded, Projected Sink
	// Window has no data for its input and output.
	Window Window

	tasks int
}

const (
	// bandPixels are enough to be worth a pass over the weights.
	bandPixels = 96
	// Neighbouring tasks both expand the rows at their border. A thread must have leastRowsPerThread for that to pay,
	// and gets another task for each rowsPerTask.
	leastRowsPerThread = 3
	rowsPerTask        = 28
)

// SuitsBottleneck reports whether a Bottleneck can have a window, and is then faster than its parts in turn.
func (t *Team) SuitsBottleneck(v *Window) bool {
	hasRows := v.Out.Count*v.Out.Height >= leastRowsPerThread*t.Threads()
	return hasRows && t.sweepFor(v) != nil && (v.Stride[0] == 1 || v.Dilation[0] == 1)
}

// Run computes the output.
func (b *Bottleneck) Run(t *Team) {
	v := &b.Window
	products := v.In.Pixels()*b.Expansion.Weights.Depth + v.Out.Pixels()*b.Projection.Weights.Columns
	parts := t.Parts(products*v.In.Channels + v.Out.Pixels()*v.Work())
	tasksPerThread := max(v.Out.Count*v.Out.Height/(rowsPerTask*t.Threads()), 1)
	b.tasks = min(parts, tasksPerThread*t.Threads())
	t.Run(b.tasks, b)
}

// Do computes a share of the rows. Those that lie a dilation apart read the same input, and so count as neighbours.
func (b *Bottleneck) Do(w *Worker, task int) {
	height, dilation := b.Window.Out.Height, b.Window.Dilation[0]
	first, end := Share(b.Window.Out.Count*height, b.tasks, task)
	for n := first / height; n*height < end; n++ {
		passed := n * height
		for phase := range min(dilation, height) {
			rows := ceilDiv(height-phase, dilation)
			from, to := max(first-passed, 0), min(end-passed, rows)
			if from < to {
				b.descend(w, n, phase+from*dilation, to-from)
			}
			passed += rows
		}
	}
}

// descend computes count rows of image n, from row y on, that lie a dilation apart.
func (b *Bottleneck) descend(w *Worker, n, y, count int) {
	v := b.Window
	stride, dilation := v.Stride[0], v.Dilation[0]
	band := 1
	if dilation == 1 {
		band = evenly(count, ceilDiv(bandPixels, v.Out.Width), 1)
	}
	top := y*stride - v.Pad[0]
	v.ring = ring{first: n*v.In.Height + top, rows: (band-1)*stride + max(v.Kernel[0], stride)}
	pixelStride := roundUp(v.In.Channels, w.lanes)
	v.In.Operand = Matrix(w.own[2].Floats(v.ring.rows*v.In.Width*pixelStride), pixelStride)
	filtered := Matrix(w.own[3].Floats(band*v.Out.Width*pixelStride), pixelStride)

	// These count rows of the input from top on, a dilation apart.
	expanded := ceilDiv(max(-top, 0), dilation)
	available := ceilDiv(max(v.In.Height-top, 0), dilation)
	for done := 0; done < count; done += band {
		rows := min(band, count-done)
		needed := min((done+rows-1)*stride+v.Kernel[0], available)
		for expanded < needed {
			together := 1
			if dilation == 1 {
				together = min(needed-expanded, v.ring.rows-expanded%v.ring.rows)
			}
			row := v.ring.first + expanded*dilation
			b.expand(w, Matrix(v.In.Data[v.rowStart(row):], pixelStride), row*v.In.Width, together*v.In.Width)
			expanded += together
		}
		pixel := (n*v.Out.Height + y + done*dilation) * v.Out.Width
		v.Fill(w, filtered, pixel, rows*v.Out.Width)
		b.project(w, filtered, pixel, rows*v.Out.Width)
	}
}

func (b *Bottleneck) expand(w *Worker, to Operand, first, count int) {
	p := b.Expansion
	p.A = p.A.From(first, 0)
	p.Out = to
	p.Rows = count
	p.fetchesOn = true
	w.Multiply(&p)
	if b.Expanded != nil {
		b.Expanded.Take(w, p.Out, first, count, 0, p.Weights.Columns)
	}
}

func (b *Bottleneck) project(w *Worker, from Operand, first, count int) {
	p := b.Projection
	p.A = from
	p.Out = p.Out.From(first, 0)
	p.Finish = p.Finish.From(first, 0)
	p.Rows = count
	p.fetchesOn = true
	w.Multiply(&p)
	if b.Projected != nil {
		b.Projected.Take(w, p.Out, first, count, 0, p.Weights.Columns)
	}
}

// ring says that an input holds only some rows, which lie a dilation apart. Later ones take the place of earlier ones.
type ring struct{ first, rows int }

// rowStart is where a row of the input begins, counting through all images.
func (v *Window) rowStart(row int) int {
	if v.ring.rows > 0 {
		row = (row - v.ring.first) / v.Dilation[0] % v.ring.rows
	}
	return row * v.In.Width * v.In.Stride
}
