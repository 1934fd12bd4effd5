package kernel

import "github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"

// IntImage is an NHWC tensor of bytes. Its pixels may lie further apart than it has channels.
type IntImage struct {
	Bytes
	Count, Height, Width, Channels int
}

func (m *IntImage) pixels() int { return m.Count * m.Height * m.Width }

// IntSource computes some pixels of a layer's input, as they would be stored.
type IntSource func(to Bytes, pixel, pixels int)

// IntSink takes a part of a layer's result, which it may change, while that is in the cache.
type IntSink func(w *Worker, from Bytes, pixel int, area Area)

// IntLayer slides a filter over an image of 8-bit integers: a convolution, a product, a pool or a mean.
//
// A thread first stages the input of a block of pixels: it copies it with its padding, in the form that the
// instructions take. So the kernels meet no border, and may read a little beyond a window.
type IntLayer struct {
	Geometry
	In, Out IntImage
	Filter  *IntFilter
	Storing Storing
	// First, if it is set, makes the input of what In holds.
	First *IntMap
	// Source and Sink, if they are set, take the place of the data of In and Out.
	Source IntSource
	Sink   IntSink
	// Before, if it is set, takes the place of In's data too. It is a planned layer without a Sink, of which each
	// block computes what it reads. So that layer's result never leaves the cache of one thread.
	Before *IntLayer

	clamp clampArgs
	// staging makes staged values of stored ones. It is nil if First, or Before, gives them as they are staged.
	staging *IntMap
	// pitch is the number of bytes in a staged row of the image, and steps says where each step reads in a window.
	pitch int
	steps []int
	// tapsWithin counts, for each pixel of an average pool, the taps that lie within the image.
	tapsWithin []uint16
	// Each image has some blocks of pixels, and each block some parts of the panels. One of those is a task.
	blocks, parts int
	isShared      bool
	// runs counts the runs, so that a thread knows whether what it has staged is current.
	runs uint64
}

const (
	// blockUnit is a number of pixels that makes whole tiles.
	blockUnit = 12
	// A small block stays in the first cache. A large one stays in the second, and reads the weights less often.
	smallBlockBytes = 24 << 10
	largeBlockBytes = 256 << 10
	// leastBlockPixels are worth the calls of a block, and leastImageRows the rows that two blocks both stage.
	leastBlockPixels = 48
	leastImageRows   = 6
	// A thread's share is cut into spareTasks, so that a faster thread can take some. That one must stage their block,
	// which is worth it only for a task of leastSpareWork.
	spareTasks     = 6
	leastSpareWork = 8 * minTaskWork
)

// Plan completes a layer for a team. It is called once, when all but the data is set.
func (l *IntLayer) Plan(t *Team) {
	if l.isFlat() {
		for _, m := range []*IntImage{&l.In, &l.Out} {
			m.Count, m.Height, m.Width = 1, 1, m.pixels()
		}
	}
	l.clamp = l.Storing.args()
	l.pitch = l.reach(1, l.Out.Width) * l.pixelBytes()
	l.listSteps()
	l.planStaging()
	if l.Filter.averages != nil {
		l.countTaps()
	}
	l.divide(t)
}

// isFlat reports whether each pixel of the result comes from the same pixel of the input.
func (l *IntLayer) isFlat() bool {
	return l.Geometry == Pointwise && l.In.Height == l.Out.Height && l.In.Width == l.Out.Width
}

// pixelBytes is the size of a staged pixel.
func (l *IntLayer) pixelBytes() int {
	if l.Filter.kind == intTriples && l.In.Channels > memory.Line { // so that no load spans two lines
		return roundUp(l.In.Channels, memory.Line)
	}
	return l.In.Channels * l.Filter.stagedSize()
}

func (l *IntLayer) listSteps() {
	f := l.Filter
	runsInRow := f.runs / l.Kernel[0]
	l.steps = make([]int, 0, f.steps())
	for run := range f.runs {
		start := run/runsInRow*l.Dilation[0]*l.pitch + run%runsInRow*l.Dilation[1]*l.pixelBytes()
		for step := range f.runSteps() {
			l.steps = append(l.steps, start+floatBytes*step)
		}
	}
	for len(l.steps)%f.kind.placesInStep() != 0 { // the weights of these are zero
		l.steps = append(l.steps, l.steps[len(l.steps)-1])
	}
}

// work is that of a layer and of those before it.
func (l *IntLayer) work() int {
	f := l.Filter
	work := l.Out.pixels()*f.columns*(f.steps()+2*ElementWork) + f.weightBytes()
	if l.Before != nil {
		work += l.Before.work()
	}
	return work
}

// divide shares the pixels among the threads, which then tend to read what they wrote themselves.
// It shares the columns if that would leave too few pixels for each weight.
func (l *IntLayer) divide(t *Team) {
	f := l.Filter
	threads := min(t.Parts(l.work()), t.Threads())
	l.isShared = threads > 1
	pixels := l.Out.Height * l.Out.Width
	canSplit := f.kind.isProduct() && l.Before == nil
	hasFewPixels := l.Out.pixels() < threads*blockUnit
	hasManyWeights := l.Out.pixels() < threads*leastBlockPixels && f.weightBytes() > 2*l.In.pixels()*l.In.Channels
	l.parts = 1
	if canSplit && (hasFewPixels || hasManyWeights) {
		l.parts = min(threads, f.panels)
	}
	l.blocks = ceilDiv(pixels, l.mostPixels(f.weightBytes()/l.parts))
	if l.Out.Count < threads {
		l.blocks = roundUp(l.blocks, threads/l.parts)
	}
	l.blocks = min(l.blocks, ceilDiv(pixels, blockUnit))
	if canSplit && l.isShared {
		tasks := min(l.work()/leastSpareWork, spareTasks*threads)
		l.parts *= max(min(tasks/l.tasks(), f.panels/l.parts), 1)
	}
}

// mostPixels is the size of a block, for which a thread reads some weights.
func (l *IntLayer) mostPixels(weightBytes int) int {
	if l.Before != nil {
		return max(largeBlockBytes/l.madeBytes(), leastBlockPixels)
	}
	bytes := l.pixelBytes() * l.Stride[0] * l.Stride[1]
	if l.Sink != nil {
		bytes += l.Out.Channels / l.parts
	}
	large := max(largeBlockBytes/bytes, leastBlockPixels)
	if weightBytes > largeBlockBytes {
		return large
	}
	small := max(smallBlockBytes/bytes, leastBlockPixels)
	if l.Kernel[0] > 1 {
		small = max(small, leastImageRows*l.Out.Width)
	}
	return min(small, large)
}

func (l *IntLayer) tasks() int { return l.Out.Count * l.blocks * l.parts }

// Run computes the layer with a team's threads.
func (l *IntLayer) Run(t *Team) {
	if l.isShared {
		l.runs++
		t.Run(l.tasks(), l)
	} else {
		l.RunAlone(t.Caller())
	}
}

// RunAlone computes the layer on one thread.
func (l *IntLayer) RunAlone(w *Worker) {
	l.runs++
	for task := range l.tasks() {
		l.Do(w, task)
	}
}

// intBlock is the pixels [first, end) of one image of a layer's result.
type intBlock struct{ image, first, end int }

// stagedBlock names what a thread has staged.
type stagedBlock struct {
	layer *IntLayer
	run   uint64
	intBlock
}

// Do computes one part of the columns for one block.
func (l *IntLayer) Do(w *Worker, task int) {
	f := l.Filter
	index := task / l.parts
	pixels := l.Out.Height * l.Out.Width
	from, to := Share(ceilDiv(pixels, blockUnit), l.blocks, index%l.blocks)
	block := intBlock{index / l.blocks, from * blockUnit, min(to*blockUnit, pixels)}
	firstPanel, endPanel := Share(f.panels, l.parts, task%l.parts)
	firstColumn, _ := f.panel(firstPanel)
	endColumn, _ := f.panel(endPanel)
	area := Area{Rows: block.end - block.first, Columns: min(endColumn, f.columns) - firstColumn, Column: firstColumn}
	pixel := block.image*pixels + block.first

	var out Bytes
	if l.Sink == nil {
		out = l.Out.From(pixel, firstColumn)
	} else {
		out = ScratchBytes(&w.unsunk, area.Rows, area.Columns)
	}
	l.computeBlock(w, out, block, firstPanel, endPanel)
	if l.Sink != nil {
		l.Sink(w, out, pixel, area)
	}
}

func (l *IntLayer) computeBlock(w *Worker, out Bytes, block intBlock, firstPanel, endPanel int) {
	name := stagedBlock{l, l.runs, block}
	if l.parts == 1 || w.holds != name {
		w.box = l.stage(w, block)
		w.holds = name
	}
	staged := w.box
	if l.Filter.averages != nil {
		l.average(w, staged, block, out)
		return
	}
	all := intPanel{in: staged, origins: w.origins, scales: l.Filter.scales, out: out}
	l.computePanels(w, all, firstPanel, endPanel)
}

// computePanels takes the input, the origins, the scales and the result of some panels together.
func (l *IntLayer) computePanels(w *Worker, all intPanel, first, end int) {
	f := l.Filter
	p := all
	p.kind = f.kind
	p.steps = l.steps
	p.clamp = &l.clamp
	p.words, p.start = f.words, f.start
	done := 0
	for panel := first; panel < end; panel++ {
		column, width := f.panel(panel)
		p.width = width
		p.columns = min(width, f.columns-column)
		p.out = all.out.From(0, done)
		done += width
		if !f.kind.isProduct() {
			p.in = all.in[column:]
		}
		if !f.isPool {
			p.words = f.wordsOf(panel)
			p.start = f.start[column:]
			p.scales = f.scales[column:]
		}
		w.computePanel(&p)
	}
}

func (f *IntFilter) wordsOf(panel int) []int32 {
	first, width := f.panel(panel)
	return f.words[first*f.steps():][:width*f.steps()]
}

// average computes together the neighbouring pixels that have the same number of taps within the image.
func (l *IntLayer) average(w *Worker, staged []byte, block intBlock, out Bytes) {
	for first := block.first; first < block.end; {
		taps := l.tapsWithin[first]
		end := first + 1
		for end < block.end && l.tapsWithin[end] == taps {
			end++
		}
		l.computePanels(w, intPanel{
			in:      staged,
			origins: w.origins[first-block.first : end-block.first],
			scales:  l.Filter.averages[taps],
			out:     out.From(first-block.first, 0),
		}, 0, l.Filter.panels)
		first = end
	}
}

func (l *IntLayer) countTaps() {
	l.tapsWithin = make([]uint16, l.Out.Height*l.Out.Width)
	for pixel := range l.tapsWithin {
		top, bottom, _ := l.taps(0, pixel/l.Out.Width, l.In.Height)
		left, right, _ := l.taps(1, pixel%l.Out.Width, l.In.Width)
		l.tapsWithin[pixel] = uint16((bottom - top) * (right - left))
	}
}
