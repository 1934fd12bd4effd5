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
	input                   Image
	runs                    []Run
	fused, byColumns        bool
	stagingTasks            int
	rowBlock, columnBlock   int
	rowBlocks, columnBlocks int
}

// The floats that a task may keep in the second cache: of the input for one pass, and of the output between passes.
const (
	inputBudget  = 40 << 10
	outputBudget = 48 << 10
)

// Run computes the output.
func (c *Convolution) Run(t *Team) {
	rows, depth := c.Out.Pixels(), c.Weights.Depth
	if rows == 0 || c.Out.Channels == 0 {
		return
	}
	// With few rows, threads split the columns, and would each compute the same input.
	c.input, c.fused = c.In, c.Source != nil && rows >= 48*t.Threads()
	height, width := c.reach(0, c.Out.Height), c.reach(1, c.Out.Width)
	if pads := c.Pad != [2]int{} || height > c.In.Height || width > c.In.Width; pads || c.Source != nil && !c.fused {
		c.input = NewImage(t.shared.Floats(c.In.Count*height*width*c.In.Channels), c.In.Count, height, width, c.In.Channels)
		work := c.In.Channels * ElementWork
		if c.Source != nil {
			work = c.Source.Work()
		}
		c.stagingTasks = t.Parts(c.input.Pixels() * work)
		t.Run(c.stagingTasks, (*staging)(c))
	}
	c.listRuns()
	c.divide(t, rows, depth)
	if tasks := c.rowBlocks * c.columnBlocks; t.Parts(rows*c.Out.Channels*(depth+ElementWork)+4*depth*c.Out.Channels) > 1 {
		t.Run(tasks, c)
	} else {
		for task := range tasks {
			c.Do(t.Caller(), task)
		}
	}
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
		s.In.copyPatch(s.input.From(row*s.input.Width, 0), row/s.input.Height, row%s.input.Height-s.Pad[0], -s.Pad[1], 1, s.input.Width)
	}
}

func (c *Convolution) listRuns() {
	c.runs = c.runs[:0]
	for tap := range c.Kernel[0] * c.Kernel[1] {
		offset := (tap/c.Kernel[1]*c.Dilation[0]*c.input.Width + tap%c.Kernel[1]*c.Dilation[1]) * c.input.Stride
		if last := len(c.runs) - 1; last >= 0 && c.runs[last].Offset+c.runs[last].Length == offset {
			c.runs[last].Length += c.input.Channels
		} else {
			c.runs = append(c.runs, Run{offset, c.input.Channels})
		}
	}
}

// divide chooses the blocks: small enough for the cache, and enough for the threads to share evenly.
func (c *Convolution) divide(t *Team, rows, depth int) {
	columns, width, threads := c.Out.Channels, t.PanelWidth(), t.Threads()
	held := min(depth, maxDepth)
	if c.fused {
		held = depth
	}
	c.rowBlock, c.columnBlock = evenly(rows, min(max(inputBudget/max(held, 1), 48), 240), t.tileRows), roundUp(columns, width)
	if (depth > maxDepth || c.Sink != nil) && !c.fused {
		c.columnBlock = evenly(columns, outputBudget/c.rowBlock, width)
	}
	wanted := t.Parts(rows*columns*(depth+ElementWork) + 4*depth*columns)
	c.rowBlocks, c.columnBlocks = ceilDiv(rows, c.rowBlock), ceilDiv(columns, c.columnBlock)
	// Splitting the rows makes every task read all weights, and splitting the columns all of the input.
	if c.byColumns = !c.fused && columns > rows; wanted > 1 && c.byColumns {
		c.columnBlocks = min(roundUp(max(c.columnBlocks, ceilDiv(wanted, c.rowBlocks)), threads), ceilDiv(columns, width))
	} else if wanted > 1 {
		c.rowBlocks = min(roundUp(max(c.rowBlocks, min(ceilDiv(wanted, c.columnBlocks), rows/48)), threads), ceilDiv(rows, t.tileRows))
	}
}

// Do computes one block.
func (c *Convolution) Do(w *Worker, task int) {
	rowTask, columnTask := task/c.columnBlocks, task%c.columnBlocks
	if c.byColumns {
		rowTask, columnTask = task%c.rowBlocks, task/c.rowBlocks
	}
	top, bottom := shareInUnits(c.Out.Pixels(), w.tileRows, c.rowBlocks, rowTask)
	left, right := shareInUnits(c.Out.Channels, w.PanelWidth(), c.columnBlocks, columnTask)
	if top == bottom || left == right {
		return
	}
	weights := w.NewPacked(c.Weights.Data[left*c.Weights.Depth:], c.Weights.Depth, right-left)
	p := Product{Rows: bottom - top, Runs: c.runs, Weights: weights, Start: c.Start.From(top, left), Out: c.Out.From(top, left), Finish: c.Finish.From(top, left)}
	switch {
	case c.fused:
		p.A = Matrix(w.own[0].Floats(p.Rows*c.In.Channels), c.In.Channels)
		c.Source.Fill(w, p.A, top, p.Rows)
	case c.Geometry == Pointwise && c.input.Pixels() == c.Out.Pixels():
		p.A = c.input.From(top, 0)
	default:
		p.A, p.Offsets = c.input.Operand, c.offsets(w, top, p.Rows)
	}
	if p.Out.Data == nil {
		p.Out = Matrix(w.own[1].Floats(p.Rows*roundUp(right-left, maxLanes)), roundUp(right-left, maxLanes))
	}
	w.Multiply(&p)
	if c.Sink != nil {
		c.Sink.Take(w, p.Out, top, p.Rows, left, right-left)
	}
}

func shareInUnits(items, unit, tasks, task int) (first, end int) {
	first, end = Share(ceilDiv(items, unit), tasks, task)
	return first * unit, min(end*unit, items)
}

// offsets gives where the window of each output pixel starts.
func (c *Convolution) offsets(w *Worker, first, count int) []int {
	w.rows = slices.Grow(w.rows[:0], count)
	for row, x := first/c.Out.Width, first%c.Out.Width; len(w.rows) < count; row, x = row+1, 0 {
		start := (row/c.Out.Height*c.input.Height + row%c.Out.Height*c.Stride[0]) * c.input.Width
		for ; x < c.Out.Width && len(w.rows) < count; x++ {
			w.rows = append(w.rows, (start+x*c.Stride[1])*c.input.Stride)
		}
	}
	return w.rows
}
