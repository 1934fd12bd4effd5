package main

import (
	"fmt"
	"strings"
)

// windowShapes lists the blocks of pixels and vectors of channels, as kernel.windowShapes does.
var windowShapes = []struct{ pixels, width int }{{4, 2}, {4, 1}, {1, 4}, {1, 1}}

// The kinds of window, in the order of kernel.WindowKind.
const (
	weighted = "Weighted"
	average  = "Average"
	largest  = "Largest"
)

func (g *generator) windows() string {
	var table []string
	for _, kind := range []string{weighted, average, largest} {
		var names []string
		for _, shape := range windowShapes {
			name := fmt.Sprintf("Window%s%dx%d", kind, shape.pixels, shape.width)
			w := window{generator: g, kind: kind, pixels: shape.pixels, width: shape.width}
			w.lanesOf = someLanes{g, edgerOf(g.target)}
			names = append(names, g.function(name, "windowArgs", w.write))
		}
		table = append(table, "{"+strings.Join(names, ", ")+"},\n")
	}
	return "windows: [3][4]func(*windowArgs){\n" + strings.Join(table, "") + "}"
}

// window is the kernel that combines a rectangle of taps for each channel of pixels along a row.
// It takes a block of some pixels, by width vectors of channels, at a time.
type window struct {
	*generator
	kind          string
	pixels, width int
	lanesOf       someLanes

	in, weights, channel, pixelStep gpr
	// tapRows and taps count down. corner points at the first tap of the block's first pixel.
	tapRows, taps, corner gpr
}

func (w *window) write() {
	for _, r := range []*gpr{&w.in, &w.weights, &w.channel, &w.pixelStep, &w.tapRows, &w.taps, &w.corner} {
		*r = w.register()
	}
	w.lanesOf.choose()
	w.set(w.corner, w.field("in"))
	w.set(w.pixelStep, w.field("pixelStep"))
	w.outerLoop(w.field("pixelBlocks"), func() {
		w.set(w.channel, w.field("firstChannel"))
		w.outerLoop(w.field("channelBlocks"), func() {
			w.start()
			w.allTaps()
			w.finish()
			w.advance(w.channel, w.bytes(w.width))
		})
		w.set(w.spare, w.field("out"))
		for range w.pixels {
			w.advanceBy(w.corner, w.pixelStep)
			w.addMemory(w.spare, w.field("outStep"))
		}
		w.save(w.spare, w.field("out"))
	})
}

// temporary gives the registers after the totals.
func (w *window) temporary(i int) vec { return vec(w.pixels*w.width + i) }

// eachTotal visits the block at an address in the spare register, which nextPixel moves on.
func (w *window) eachTotal(nextPixel func(), visit func(total vec, column int, m mem)) {
	for pixel := range w.pixels {
		if pixel > 0 {
			nextPixel()
		}
		for column := range w.width {
			visit(vec(pixel*w.width+column), column, at(w.spare, w.bytes(column)))
		}
	}
}

// start gives the totals their first values.
func (w *window) start() {
	w.set(w.spare, w.field("bias"))
	w.advanceBy(w.spare, w.channel)
	sameBias := func() {}
	w.eachTotal(sameBias, func(total vec, _ int, m mem) {
		if w.kind == weighted {
			w.lanesOf.load(total, m)
		} else {
			w.broadcast(total, w.field("start"))
		}
	})
}

func (w *window) allTaps() {
	w.set(w.in, w.corner)
	w.advanceBy(w.in, w.channel)
	w.set(w.weights, w.field("weights"))
	w.advanceBy(w.weights, w.channel)
	w.set(w.tapRows, w.field("tapRows"))
	w.loop(w.tapRows, func() {
		w.set(w.taps, w.field("tapColumns"))
		w.loop(w.taps, func() {
			w.tap()
			w.addMemory(w.in, w.field("inStep"))
			w.addMemory(w.weights, w.field("weightStep"))
		})
		w.addMemory(w.in, w.field("inSkip"))
		w.addMemory(w.weights, w.field("weightSkip"))
	})
}

// tap takes one tap into each total.
func (w *window) tap() {
	if w.kind == weighted {
		for column := range w.width {
			w.lanesOf.load(w.temporary(column), at(w.weights, w.bytes(column)))
		}
	}
	w.set(w.spare, w.in)
	nextPixel := func() { w.advanceBy(w.spare, w.pixelStep) }
	w.eachTotal(nextPixel, func(total vec, column int, m mem) {
		x := w.temporary(w.width + int(total)%2)
		w.lanesOf.load(x, m)
		switch w.kind {
		case weighted:
			w.fma(total, x, w.temporary(column))
		case average:
			w.compute(add, total, total, x)
		case largest:
			w.compute(atLeast, total, total, x)
		}
	})
}

// finish bounds or divides the totals, and stores them.
func (w *window) finish() {
	low, high, count := w.temporary(0), w.temporary(1), w.temporary(2)
	w.broadcast(low, w.element("bounds", 0, floatBytes))
	w.broadcast(high, w.element("bounds", 1, floatBytes))
	w.broadcast(count, w.field("count"))
	w.set(w.spare, w.field("out"))
	w.advanceBy(w.spare, w.channel)
	nextPixel := func() { w.addMemory(w.spare, w.field("outStep")) }
	w.eachTotal(nextPixel, func(total vec, _ int, m mem) {
		switch w.kind {
		case weighted:
			w.compute(atLeast, total, total, low)
			w.compute(atMost, total, total, high)
		case average:
			w.compute(div, total, total, count)
		}
		w.lanesOf.store(total, m)
	})
}
