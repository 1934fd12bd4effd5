package keras

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	define("ContrastLimitedAdaptiveHistogramEqualization", adaptiveEqualization)
}

const byteLevels = 256

// equalizer gives each tile of an image a curve that evens out its levels, and blends those of neighbouring tiles.
type equalizer struct {
	// down and across count the tiles.
	down, across int
	// limit is 0, or how many times its even share a level may count.
	limit float64
}

func adaptiveEqualization(l *layer) forward {
	l.ignore("bounding_box_format")
	values := l.valueRange()
	channelsFirst := l.channelsFirst()
	grid := l.perAxis("tile_grid_size", 2, 0)
	compose.CheckFactors("tile_grid_size", grid)
	e := equalizer{down: grid[0], across: grid[1], limit: l.number("clip_limit", 0)}
	return func(c *call) []signal {
		return c.onImages(channelsFirst, func(x *ir.Value) *ir.Value {
			return c.convertRange(e.apply(c, c.convertRange(c.toCompute(x), values, byteRange)), byteRange, values)
		})
	}
}

func (e equalizer) apply(c *call, x *ir.Value) *ir.Value {
	batch, channels := c.Size(x, 0), c.Size(x, -1)
	levels := c.Cast(c.between(x, 0, byteRange.high), tensor.Int32)
	height, width := c.tileSize(x, heightAxis, e.down), c.tileSize(x, widthAxis, e.across)
	curves := c.Reshape(e.curves(c, levels, height, width), -1)

	// The curves are [batch, channels, down, across, levels].
	planes := c.ReshapeTo(c.Iota(c.Product(batch, channels)), batch, c.Ints(1, 1), channels)
	starts := c.Add(c.Mul(planes, c.Product(c.Ints(e.down), c.Ints(e.across), c.Ints(byteLevels))), levels)
	rows := c.neighbourTiles(x, heightAxis, height, e.down)
	columns := c.neighbourTiles(x, widthAxis, width, e.across)
	return rows.blend(c, func(row *ir.Value) *ir.Value {
		return columns.blend(c, func(column *ir.Value) *ir.Value {
			tile := c.Add(c.Mul(row, c.Ints(e.across)), column)
			return c.Gather(curves, 0, c.Add(starts, c.Mul(tile, c.Ints(byteLevels))))
		})
	})
}

// tileSize gives the least size with which some tiles cover an axis.
func (c *call) tileSize(x *ir.Value, axis, tiles int) *ir.Value {
	return c.With(ops.FloorDiv, c.Add(c.Size(x, axis), c.Ints(tiles-1)), float64(tiles))
}

// curves gives a row for each tile of each channel, with the new value of each level.
func (e equalizer) curves(c *call, levels, height, width *ir.Value) *ir.Value {
	batch, channels := c.Size(levels, 0), c.Size(levels, -1)
	down, across := c.Ints(e.down), c.Ints(e.across)
	below := c.Sub(c.Mul(height, down), c.Size(levels, heightAxis))
	beside := c.Sub(c.Mul(width, across), c.Size(levels, widthAxis))
	margins := c.Reshape(c.Vector(c.Ints(0, 0, 0), below, c.Ints(0), beside, c.Ints(0, 0)), -1, 2)
	tiles := c.ReshapeTo(c.MirrorPad(levels, margins, compose.Symmetric), batch, down, height, across, width, channels)
	pixels := c.Product(height, width)
	tiles = c.ReshapeTo(c.Transpose(tiles, 0, 5, 1, 3, 2, 4), c.Product(batch, channels, down, across), pixels)
	counts := c.Bincount(tiles, c.Scalar(tensor.Int32, byteLevels), c.Zeros(tensor.Float32, 0), false)
	total := c.AsFloat(pixels)
	if e.limit > 0 {
		clipped := c.Binary(ops.Minimum, counts, c.With(ops.Mul, total, e.limit/byteLevels))
		excess := c.Reduce(ops.Sum, c.Sub(counts, clipped), true, 1)
		counts = c.Add(clipped, c.With(ops.Div, excess, byteLevels))
	}
	sums := c.Scan(ops.Scan{Axis: 1}, counts)
	darkest := c.Narrow(sums, 1, 0, 1)
	others := c.Sub(total, darkest)
	others = c.Select(c.With(ops.Equal, others, 0), c.Like(others, 1), others)
	return c.between(c.Div(c.With(ops.Mul, c.Sub(sums, darkest), byteRange.high), others), 0, byteRange.high)
}

// neighbours has, for each pixel along an axis, the tiles whose centres it lies between, and the later one's share.
type neighbours struct{ before, after, share *ir.Value }

func (c *call) neighbourTiles(x *ir.Value, axis int, size *ir.Value, tiles int) neighbours {
	const centre = 0.5
	pixels := c.OnAxis(c.AsFloat(c.Iota(c.Size(x, axis))), axis, len(x.Shape))
	place := c.With(ops.Sub, c.Div(pixels, c.AsFloat(size)), centre)
	before := c.Unary(ops.Floor, place)
	tile := func(number *ir.Value) *ir.Value { return c.Cast(c.between(number, 0, float64(tiles-1)), tensor.Int32) }
	return neighbours{before: tile(before), after: tile(c.With(ops.Add, before, 1)), share: c.Sub(place, before)}
}

func (n neighbours) blend(c *call, valueIn func(tile *ir.Value) *ir.Value) *ir.Value {
	before := valueIn(n.before)
	return c.Add(before, c.Mul(c.Sub(valueIn(n.after), before), n.share))
}
