package kernel

import "slices"

// Source computes the input of a pointwise convolution a block at a time, so that it never leaves the cache.
type Source interface {
	// Fill computes count pixels, from first on, into a matrix.
	Fill(w *Worker, to Operand, first, count int)
	// Work estimates the work for each pixel.
	Work() int
}

// Sink takes each block of a convolution's output while it is still in the cache.
type Sink interface {
	Take(w *Worker, block Operand, firstPixel, pixels, firstChannel, channels int)
}

// Convolution multiplies each window of an image by packed weights, reading the image in place.
// A matrix product is one with the geometry Pointwise.
type Convolution struct {
	// Out may lack data if there is a Sink, and In if there is a Source.
	In, Out Image
	Geometry
	Weights Packed
	// Start is the bias, or any matrix to add to.
	Start  Operand
	Finish Finish
	Source Source
	Sink   Sink

	// input is In, or its padded or computed copy.
	input Image
	runs  []Run
	// fused says that each task asks the Source for its own rows.
	fused bool
	// byColumns says that the threads split the columns, and not the rows.
	byColumns    bool
	stagingTasks int

	rowBlocks, columnBlocks int
	// columnUnit is what the columns are shared out in.
	columnUnit int
	// generation counts the calls of Run.
	generation uint64
}

// The rows of a block: enough to be worth a pass over the weights, and few enough to share out evenly.
const (
	leastBlockRows = 48
	mostBlockRows  = 240
)

// columnsPerRow of weights, which every thread reads, cost as much as a row that one writes and another reads.
const columnsPerRow = 16

// Run computes the output.
func (c *Convolution) Run(t *Team) {
	rows := c.Out.Pixels()
	if rows == 0 || c.Out.Channels == 0 {
		return
	}
	// With few rows, threads split the columns, and would each compute the same input.
	hasRows := rows*columnsPerRow >= c.Out.Channels && rows >= t.tileRows*t.Threads()
	c.fused = c.Source != nil && (rows >= leastBlockRows*t.Threads() || hasRows)
	c.generation++
	c.stage(t)
	c.runs = c.appendRuns(c.runs[:0], &c.input, 0)

	const weightWork = 4 // of reading one weight
	depth, columns := c.Weights.Depth, roundUp(c.Out.Channels, t.lanes)
	parts := t.Parts(rows*columns*(depth+ElementWork) + weightWork*depth*columns)
	c.divide(t, parts)
	tasks := c.rowBlocks * c.columnBlocks
	if parts > 1 {
		t.Run(tasks, c)
		return
	}
	for task := range tasks {
		c.Do(t.Caller(), task)
	}
}

// stage makes a copy of the input, if it must be padded or computed as a whole.
func (c *Convolution) stage(t *Team) {
	in := &c.In
	height := c.reach(0, c.Out.Height)
	width := c.reach(1, c.Out.Width)
	computes := c.Source != nil && !c.fused
	if !c.Pads(in, &c.Out) && !computes {
		c.input = *in
		return
	}
	space := t.shared.Floats(in.Count * height * width * in.Channels)
	c.input = NewImage(space, in.Count, height, width, in.Channels)
	work := in.Channels * ElementWork
	if c.Source != nil {
		work = c.Source.Work()
	}
	c.stagingTasks = t.Parts(c.input.Pixels() * work)
	t.Run(c.stagingTasks, (*staging)(c))
}

// staging is the job that pads or computes the whole input.
type staging Convolution

func (s *staging) Do(w *Worker, task int) {
	if s.Source != nil {
		first, end := Share(s.input.Pixels(), s.stagingTasks, task)
		s.Source.Fill(w, s.input.From(first, 0), first, end-first)
		return
	}
	first, end := Share(s.input.Count*s.input.Height, s.stagingTasks, task)
	for row := first; row < end; row++ {
		n, y := row/s.input.Height, row%s.input.Height
		s.In.copyPatch(s.input.From(row*s.input.Width, 0), n, y-s.Pad[0], -s.Pad[1], 1, s.input.Width)
	}
}

// divide chooses the blocks: small enough for the cache, and enough for the parts that the threads want.
func (c *Convolution) divide(t *Team, parts int) {
	rows, columns, depth := c.Out.Pixels(), c.Out.Channels, c.Weights.Depth
	heldPerRow := min(depth, blocking.depth)
	if n := c.Weights.narrow; n != nil {
		heldPerRow /= n.perWord
	}
	if c.fused {
		heldPerRow = depth
	}
	rowsInCache := blocking.input / max(heldPerRow, 1)
	rowBlock := evenly(rows, min(max(rowsInCache, leastBlockRows), mostBlockRows), t.tileRows)
	c.rowBlocks = ceilDiv(rows, rowBlock)
	c.columnBlocks = 1
	unit := t.columnUnit(columns, lineFloats)
	c.columnUnit = unit
	readsOutputAgain := depth > blocking.depth || c.Sink != nil
	if readsOutputAgain && !c.fused {
		c.columnBlocks = ceilDiv(columns, evenly(columns, blocking.output/rowBlock, unit))
	}

	// Splitting the rows makes every task read all weights, and splitting the columns all of the input.
	// A thread finds few weights in its cache, and its own rows too, since it wrote them in the layer before.
	keepsRows := depth*columns <= blocking.input && rows >= t.tileRows*t.Threads()
	c.byColumns = !c.fused && columns > rows && !keepsRows
	if parts <= 1 {
		return
	}
	if c.byColumns {
		wanted := max(c.columnBlocks, ceilDiv(parts, c.rowBlocks))
		c.columnBlocks = min(roundUp(wanted, t.Threads()), ceilDiv(columns, unit))
	} else {
		wanted := max(c.rowBlocks, min(ceilDiv(parts, c.columnBlocks), rows/leastBlockRows))
		c.rowBlocks = min(roundUp(wanted, t.Threads()), ceilDiv(rows, t.tileRows))
	}
}

// Do computes one block.
func (c *Convolution) Do(w *Worker, task int) {
	rowTask, columnTask := task/c.columnBlocks, task%c.columnBlocks
	if c.byColumns {
		rowTask, columnTask = task%c.rowBlocks, task/c.rowBlocks
	}
	top, bottom := shareInUnits(c.Out.Pixels(), w.tileRows, c.rowBlocks, rowTask)
	left, right := shareInUnits(c.Out.Channels, c.columnUnit, c.columnBlocks, columnTask)
	rows, columns := bottom-top, right-left
	if rows == 0 || columns == 0 {
		return
	}
	p := Product{
		Rows:    rows,
		Runs:    c.runs,
		Weights: c.Weights.Part(left, columns),
		Start:   c.Start.From(top, left),
		Out:     c.Out.From(top, left),
		Finish:  c.Finish.From(top, left),
		block:   blockOfRows{c, c.generation, top},

		fetchesOn: true,
	}
	switch {
	case c.fused:
		p.A = Matrix(w.own[0].Floats(rows*c.In.Channels), c.In.Channels)
		c.Source.Fill(w, p.A, top, rows)
	case c.Geometry == Pointwise && c.input.Pixels() == c.Out.Pixels():
		p.A = c.input.From(top, 0)
	default:
		p.A = c.input.Operand
		p.Offsets = c.offsets(w, top, rows)
	}
	if p.Out.Data == nil {
		stride := roundUp(columns, maxLanes)
		p.Out = Matrix(w.own[1].Floats(rows*stride), stride)
	}
	w.Multiply(&p)
	if c.Sink != nil {
		c.Sink.Take(w, p.Out, top, rows, left, columns)
	}
}

// shareInUnits is Share with borders only between whole units.
func shareInUnits(items, unit, tasks, task int) (first, end int) {
	first, end = Share(ceilDiv(items, unit), tasks, task)
	return first * unit, min(end*unit, items)
}

// offsets gives where the window of each output pixel starts.
func (c *Convolution) offsets(w *Worker, first, count int) []int {
	w.rows = slices.Grow(w.rows[:0], count)
	x := first % c.Out.Width
	for row := first / c.Out.Width; len(w.rows) < count; row++ {
		n, y := row/c.Out.Height, row%c.Out.Height
		start := (n*c.input.Height + y*c.Stride[0]) * c.input.Width
		for ; x < c.Out.Width && len(w.rows) < count; x++ {
			w.rows = append(w.rows, (start+x*c.Stride[1])*c.input.Stride)
		}
		x = 0
	}
	return w.rows
}
