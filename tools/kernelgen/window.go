package main

import (
	"fmt"
	"strings"
)

// windowShapes lists the blocks of pixels and vectors of channels, as kernel.windowShapes does.
var windowShapes = [][2]int{{4, 2}, {4, 1}, {1, 4}, {1, 1}}

func (g *generator) windows() string {
	var table []string
	for _, kind := range []string{"Weighted", "Average", "Largest"} {
		var names []string
		for _, shape := range windowShapes {
			name := fmt.Sprintf("Window%s%dx%d", kind, shape[0], shape[1])
			names = append(names, g.function(name, "windowArgs", func() { g.writeWindow(kind, shape[0], shape[1]) }))
		}
		table = append(table, "{"+strings.Join(names, ", ")+"},\n")
	}
	return "windows: [3][4]func(*windowArgs){\n" + strings.Join(table, "") + "}"
}

// writeWindow combines a rectangle of taps for each channel of pixels along a row.
func (g *generator) writeWindow(kind string, pixels, width int) {
	in, weights, channel, pixelStep, tapRows, taps, corner := g.register(), g.register(), g.register(), g.register(), g.register(), g.register(), g.register()
	temporary := func(i int) vec { return vec(pixels*width + i) }
	// each visits the block at an address in the spare register.
	each := func(step func(), f func(total vec, column int, m mem)) {
		for pixel := range pixels {
			if pixel > 0 {
				step()
			}
			for column := range width {
				f(vec(pixel*width+column), column, at(g.spare, g.bytes(column)))
			}
		}
	}
	tap := func() {
		for column := 0; kind == "Weighted" && column < width; column++ {
			g.load(temporary(column), at(weights, g.bytes(column)))
		}
		g.set(g.spare, in)
		each(func() { g.advanceBy(g.spare, pixelStep) }, func(total vec, column int, m mem) {
			x := temporary(width + int(total)%2)
			switch g.load(x, m); kind {
			case "Weighted":
				g.fma(total, x, temporary(column))
			case "Average":
				g.compute(add, total, total, x)
			default:
				g.compute(atLeast, total, total, x)
			}
		})
	}
	block := func() {
		g.set(g.spare, g.field("bias"))
		g.advanceBy(g.spare, channel)
		each(func() {}, func(total vec, _ int, m mem) {
			if kind == "Weighted" {
				g.load(total, m)
			} else {
				g.broadcast(total, g.field("start"))
			}
		})
		g.set(in, corner)
		g.advanceBy(in, channel)
		g.set(weights, g.field("weights"))
		g.advanceBy(weights, channel)
		g.set(tapRows, g.field("tapRows"))
		g.loop(tapRows, func() {
			g.set(taps, g.field("tapColumns"))
			g.loop(taps, func() {
				tap()
				g.addMemory(in, g.field("inStep"))
				g.addMemory(weights, g.field("weightStep"))
			})
			g.addMemory(in, g.field("inSkip"))
			g.addMemory(weights, g.field("weightSkip"))
		})
		g.broadcast(temporary(0), g.element("bounds", 0, 4))
		g.broadcast(temporary(1), g.element("bounds", 1, 4))
		g.broadcast(temporary(2), g.field("count"))
		g.set(g.spare, g.field("out"))
		g.advanceBy(g.spare, channel)
		each(func() { g.addMemory(g.spare, g.field("outStep")) }, func(total vec, _ int, m mem) {
			switch kind {
			case "Weighted":
				g.compute(atLeast, total, total, temporary(0))
				g.compute(atMost, total, total, temporary(1))
			case "Average":
				g.compute(div, total, total, temporary(2))
			}
			g.store(total, m)
		})
		g.advance(channel, g.bytes(width))
	}
	g.set(corner, g.field("in"))
	g.set(pixelStep, g.field("pixelStep"))
	g.outerLoop(g.field("pixelBlocks"), func() {
		g.set(channel, g.field("firstChannel"))
		g.outerLoop(g.field("channelBlocks"), block)
		g.set(g.spare, g.field("out"))
		for range pixels {
			g.advanceBy(corner, pixelStep)
			g.addMemory(g.spare, g.field("outStep"))
		}
		g.save(g.spare, g.field("out"))
	})
}
