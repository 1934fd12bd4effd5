package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
)

const (
	// shortRun is a length of the innermost loop of a copy below which starting it costs more than running it.
	shortRun = 8
	// tileLength is how much of a long axis becomes the innermost loop. All passes over it find it in the cache.
	tileLength = 256
	// enoughItems is a length of the outermost loop that threads can share evenly.
	enoughItems = 8
)

// reordered gives copies that do the same as one, with long loops innermost and outermost.
// No element of a result is written twice, so their order is free.
func reordered(c strided.Copy) []strided.Copy {
	copies := lengthened(c)
	for _, c := range copies {
		if len(c.Axes) > 2 && c.Axes[0].Size < enoughItems && c.Axes[1].Size > c.Axes[0].Size {
			c.Axes[0], c.Axes[1] = c.Axes[1], c.Axes[0]
		}
	}
	return copies
}

// lengthened moves tiles of the nearest long axis inside the short ones, if the innermost is short.
func lengthened(c strided.Copy) []strided.Copy {
	c.Axes = slices.Clone(c.Axes)
	long := len(c.Axes) - 1
	for long >= 0 && c.Axes[long].Size < shortRun {
		long--
	}
	if long < 0 || long == len(c.Axes)-1 {
		return []strided.Copy{c}
	}
	outer, axis, short := c.Axes[:long], c.Axes[long], c.Axes[long+1:]
	tiles := axis.Size / tileLength
	var copies []strided.Copy
	if tiles > 0 {
		across := strided.Axis{Size: tiles, From: tileLength * axis.From, To: tileLength * axis.To}
		within := strided.Axis{Size: tileLength, From: axis.From, To: axis.To}
		axes := slices.Concat(outer, []strided.Axis{across}, short, []strided.Axis{within})
		copies = append(copies, strided.Copy{From: c.From, To: c.To, Axes: axes})
	}
	done := tiles * tileLength
	if done < axis.Size {
		axis.Size -= done
		axes := slices.Concat(outer, short, []strided.Axis{axis})
		copies = append(copies, strided.Copy{From: c.From + done*axis.From, To: c.To + done*axis.To, Axes: axes})
	}
	return copies
}
