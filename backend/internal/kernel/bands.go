package kernel

import "math"

// Banded is a direct convolution that copies a band of its input at a time, with the padding, into one thread's cache.
// That saves a pass over the whole image, and lets it sum over several inputs, and fold pixels.
type Banded struct {
	In, Out Image
	// More are further inputs of In's shape. Weights has the taps of each in turn.
	More []Operand
	Geometry
	Weights Packed
	// Folded, if Fold is more than 1, is Weights as FoldWeights gives them.
	Folded Packed
	Fold   int
	Bias   []float32
	Finish Finish
	Sink   Sink

	// A band is height by width outputs, and its input is staged.
	height, width int
	staged        Image
	// down and across count the bands of an image.
	down, across, tasks int
	// plain and folded say how the two forms of the weights read a band.
	plain, folded reading
	// biases is Bias once for each pixel of a fold, and none is as many zeros.
	biases, none []float32
}

// reading is the rows and the runs of a Product.
type reading struct {
	offsets []int
	runs    []Run
}

// bandRows are about the most rows of a band's product.
const bandRows = 256

// Run computes the output. The shapes must be the same in every run.
func (b *Banded) Run(t *Team) {
	if b.tasks == 0 {
		b.divide(t)
	}
	for pixel := range b.Fold {
		copy(b.biases[pixel*b.Out.Channels:], b.Bias[:b.Out.Channels])
	}
	t.Run(b.tasks, b)
}

// divide chooses the bands: whole rows of the output, or parts of one row.
func (b *Banded) divide(t *Team) {
	b.Fold = max(b.Fold, 1)
	out := &b.Out
	columns := roundUp(b.Fold*out.Channels, t.lanes)
	rows := out.Pixels() / b.Fold
	parts := t.Parts(rows * columns * (b.Weights.Depth + ElementWork))
	most := bandRows
	if parts > 1 {
		most = min(most, ceilDiv(rows, t.Threads()))
	}
	most *= b.Fold
	b.width = evenly(out.Width, max(most, min(out.Width, bandRows*b.Fold/2)), b.Fold)
	b.across = ceilDiv(out.Width, b.width)
	b.height = 1
	if b.across == 1 {
		bands := ceilDiv(out.Height, max(most/b.width, 1))
		if parts > 1 && out.Count == 1 {
			bands = roundUp(bands, t.Threads())
		}
		b.height = ceilDiv(out.Height, bands)
	}
	b.down = ceilDiv(out.Height, b.height)
	b.tasks = min(parts, out.Count*b.down*b.across)
	b.staged = NewImage(nil, 1+len(b.More), b.reach(0, b.height), b.reach(1, b.width), b.In.Channels)
	b.plain, b.folded = b.read(1), b.read(b.Fold)
	b.biases, b.none = make([]float32, columns), make([]float32, columns)
}

// read lists where the products of a band find their input, if each row gives fold pixels.
func (b *Banded) read(fold int) (r reading) {
	in := &b.staged
	for y := range b.height {
		for x := 0; x < b.width; x += fold {
			r.offsets = append(r.offsets, (y*b.Stride[0]*in.Width+x*b.Stride[1])*in.Stride)
		}
	}
	wide := b.Geometry.folded(fold)
	for term := range in.Count {
		r.runs = wide.appendRuns(r.runs, in, term*in.Height*in.Width*in.Stride)
	}
	return r
}

// Do computes some bands.
func (b *Banded) Do(w *Worker, task int) {
	first, end := Share(b.Out.Count*b.down*b.across, b.tasks, task)
	for band := first; band < end; band++ {
		row := band / b.across
		b.convolve(w, row/b.down, row%b.down*b.height, band%b.across*b.width)
	}
}

// stage copies the input of the band that begins at an output pixel.
func (b *Banded) stage(w *Worker, n, y, x int) []float32 {
	s := &b.staged
	space := w.own[0].Floats(s.Pixels() * s.Stride)
	in := b.In
	for term := range s.Count {
		if term > 0 {
			in.Operand = b.More[term-1]
		}
		to := Matrix(space[term*s.Height*s.Width*s.Stride:], s.Stride)
		in.copyPatch(to, n, y*b.Stride[0]-b.Pad[0], x*b.Stride[1]-b.Pad[1], s.Height, s.Width)
	}
	return space
}

// convolve computes the band that begins at an output pixel.
func (b *Banded) convolve(w *Worker, n, y, x int) {
	staged := b.stage(w, n, y, x)
	fold, weights, r := 1, &b.Weights, &b.plain
	// The zeros of folded weights change no sum, unless they meet an infinity or a NaN.
	if b.Fold > 1 && math.Abs(float64(w.Fold(Sum, staged, 0))) <= math.MaxFloat32 {
		fold, weights, r = b.Fold, &b.Folded, &b.folded
	}
	out := &b.Out
	height, width := min(b.height, out.Height-y), min(b.width, out.Width-x)
	pixel := (n*out.Height+y)*out.Width + x
	rows := (height-1)*b.width/fold + ceilDiv(width, fold)
	p := Product{
		A:       Matrix(staged, 0),
		Rows:    rows,
		Offsets: r.offsets[:rows],
		Runs:    r.runs,
		Weights: *weights,
		Start:   Matrix(b.biases, 0),
		Out:     out.From(pixel, 0),
		Finish:  b.Finish.From(pixel, 0),
	}
	if rows*fold == height*width && p.foldOutput(fold, out.Channels) {
		w.Multiply(&p)
	} else {
		sums := Matrix(w.own[1].Floats(rows*fold*out.Channels), out.Channels)
		p.Out, p.Finish = Matrix(sums.Data, fold*out.Channels), Plain
		w.Multiply(&p)
		for row := range height {
			at := pixel + row*out.Width
			w.finish(out.From(at, 0), sums.From(row*b.width, 0), width, out.Channels, b.none, b.Finish.From(at, 0))
		}
	}
	if b.Sink != nil {
		b.Sink.Take(w, out.From(pixel, 0), pixel, height*width, 0, out.Channels)
	}
}
