package kernel

import "github.com/tf2nnpkg/tf2nnpkg/internal/tensors"

// stagedSlack is how far a kernel may read beyond the last window: less than a vector of bytes.
const stagedSlack = floatBytes * maxLanes

// planStaging saves a pass if what computes the input can store it as the kernels read it.
func (l *IntLayer) planStaging() {
	l.staging = l.Filter.stage
	flips := l.staging == flipMap
	switch {
	case l.Filter.kind == intPairs:
	case l.First != nil:
		l.staging = nil
		if flips {
			l.First = l.First.flipped()
		}
	case l.Before != nil && l.Filter.kind == intQuads && l.isFlat():
		l.staging = nil
		if flips {
			l.Before.clamp.flip()
		}
	}
}

// stage gives the padded box of the input that a block reads, and lists in w.origins where its windows begin.
func (l *IntLayer) stage(w *Worker, block intBlock) []byte {
	in := l.input(w, block)
	width := l.Out.Width
	top, bottom := block.first/width, (block.end-1)/width
	left, columns := 0, width
	if top == bottom {
		left, columns = block.first%width, block.end-block.first
	}
	l.listOrigins(w, block, left)
	if l.staging == nil && l.Before != nil {
		return in.Data
	}

	boxRows := l.reach(0, bottom-top+1)
	boxBytes := l.reach(1, columns) * l.pixelBytes()
	box := ScratchBytes(&w.staged, 1, extent(boxRows, l.pitch, boxBytes)+stagedSlack).Data
	for row := range boxRows {
		isUnread := l.Kernel[0] == 1 && row%l.Stride[0] != 0
		if !isUnread {
			y := top*l.Stride[0] - l.Pad[0] + row
			l.stageRow(w, box[row*l.pitch:][:boxBytes], in, block.image, y, left*l.Stride[1]-l.Pad[1])
		}
	}
	return box
}

// listOrigins counts from the window of a column in the block's first row.
func (l *IntLayer) listOrigins(w *Worker, block intBlock, left int) {
	count := block.end - block.first
	if cap(w.origins) < count {
		w.origins = make([]int, count)
	}
	w.origins = w.origins[:count]
	step := l.Stride[1] * l.pixelBytes()
	column := block.first % l.Out.Width
	for rest, rowStart := w.origins, 0; len(rest) > 0; rowStart += l.Stride[0] * l.pitch {
		row := rest[:min(len(rest), l.Out.Width-column)]
		origin := rowStart + (column-left)*step
		for i := range row {
			row[i] = origin
			origin += step
		}
		rest = rest[len(row):]
		column = 0
	}
}

// stageRow fills a row of the box, which begins at a place that may be outside the image.
func (l *IntLayer) stageRow(w *Worker, to []byte, in inputRows, image, y, x int) {
	f := l.Filter
	size := l.pixelBytes()
	// The pixels [first, end) of the row lie within the image.
	first := max(-x, 0)
	end := min(l.In.Width-x, len(to)/size)
	if y < 0 || y >= l.In.Height || first >= end {
		f.pad(to)
		return
	}
	f.pad(to[:first*size])
	f.pad(to[end*size:])
	inside := Bytes{to[first*size:], size}
	pixel := (image*l.In.Height+y)*l.In.Width + x + first
	area := Area{Rows: end - first, Columns: l.In.Channels}
	if l.staging == nil {
		w.MapIntegers(l.First, area, inside, in.From(pixel, 0))
		return
	}
	var stored Bytes
	switch {
	case l.First != nil:
		stored = ScratchBytes(&w.sourced, area.Rows, area.Columns)
		w.MapIntegers(l.First, area, stored, in.From(pixel, 0))
	case l.Source != nil:
		stored = ScratchBytes(&w.sourced, area.Rows, area.Columns)
		l.Source(stored, pixel, area.Rows)
	default:
		stored = in.From(pixel-in.first, 0)
	}
	w.MapIntegers(l.staging, area, inside, stored)
}

func (f *IntFilter) pad(staged []byte) {
	if f.kind == intPairs {
		Repeat(tensors.Cast[int16](staged), int16(f.padding))
	} else {
		Repeat(staged, byte(f.padding))
	}
}

// Repeat fills a slice by doubling what it has filled.
func Repeat[T comparable](to []T, value T) {
	const byHand = 16
	var zero T
	if value == zero {
		clear(to)
		return
	}
	for i := range to[:min(len(to), byHand)] {
		to[i] = value
	}
	for done := byHand; done < len(to); done *= 2 {
		copy(to[done:], to[:done])
	}
}
