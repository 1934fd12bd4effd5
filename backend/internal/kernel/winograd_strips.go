package kernel

import (
	"iter"
	"math"
)

// A strip is transformed one axis at a time, in pieces of which the half-way result stays in the first cache.
const (
	// sliceChannels are the most channels of a piece.
	sliceChannels = 64
	// pieceFloats are its channels times its pixels along a row.
	pieceFloats = 1024
)

// strip is neighbouring tiles of one row of tiles.
type strip struct {
	// first counts from the first tile of the block.
	first, tiles int
	// n, y and x are the image, the row and the column of its first output.
	n, y, x int
}

// pieceTiles gives the length of the strips whose pieces have some channels.
func (g *Winograd) pieceTiles(channels int) int {
	return evenly(g.tilesAcross, max(pieceFloats/(channels*g.Filters.across.outputs), 1), 1)
}

// strips divides the tiles [first, end) into strips of at most some tiles.
func (g *Winograd) strips(first, end, most int) iter.Seq[strip] {
	return func(yield func(strip) bool) {
		f := g.Filters
		for tile := first; tile < end; {
			within := tile % g.tilesPerImage
			column := within % g.tilesAcross
			s := strip{
				first: tile - first,
				tiles: min(most, end-tile, g.tilesAcross-column),
				n:     tile / g.tilesPerImage,
				y:     within / g.tilesAcross * f.down.outputs,
				x:     column * f.across.outputs,
			}
			if !yield(s) {
				return
			}
			tile += s.tiles
		}
	}
}

// tileStride is the distance between the transformed inputs of two tiles. Each term may write past its end.
func (g *Winograd) tileStride(s *Set) int {
	terms := len(g.Filters.offsets) * (1 + len(g.More))
	return roundUp((terms-1)*g.In.Channels+roundUp(g.In.Channels, s.lanes), s.lanes)
}

// transformInput makes a matrix for each point, with a row for each of the tiles [first, end).
func (g *Winograd) transformInput(w *Worker, to []float32, plane, first, end int) {
	channels, stride := g.In.Channels, g.tileStride(w.Set)
	points := lattice{pointStep: plane, lineStep: stride, planeStep: g.Filters.across.size() * plane}
	for s := range g.strips(first, end, g.pieceTiles(min(channels, sliceChannels))) {
		at := s.first * stride
		for _, offset := range g.Filters.offsets {
			shifted := s
			shifted.y += offset[0]
			shifted.x += offset[1]
			for term := range 1 + len(g.More) {
				points.data = to[at:]
				g.transformTerm(w, points, term, shifted)
				at += channels
			}
		}
	}
}

// transformTerm transforms a strip of one input, a slice of its channels at a time.
func (g *Winograd) transformTerm(w *Worker, points lattice, term int, s strip) {
	whole, to := g.In.Operand, points.data
	if term > 0 {
		whole = g.More[term-1]
	}
	slice := g.In
	for c := 0; c < g.In.Channels; c += sliceChannels {
		slice.Operand = whole.From(0, c)
		slice.Channels = min(sliceChannels, g.In.Channels-c)
		points.data = to[c:]
		g.transformPiece(w, &points, &slice, s)
	}
}

// transformPiece transforms a strip of an image: first down its columns, which its tiles share, and then along them.
func (g *Winograd) transformPiece(w *Worker, points *lattice, in *Image, s strip) {
	down, across := g.Filters.down, g.Filters.across
	channels := in.Channels
	height, width := down.size(), s.tiles*across.outputs+across.taps-1
	patch, left, count := g.patch(w, in, s, width)
	if across == noScheme {
		to := lattice{data: points.data, pointStep: points.planeStep, lineStep: points.lineStep}
		w.transform(down, inward, &to, &patch, 1, width, channels)
		return
	}
	rowStep := roundUp(width*channels, w.lanes) + w.lanes
	half := patch.data
	if down != noScheme {
		half = w.own[2].Floats(height * rowStep)
		to := lattice{data: half[left*channels:], pointStep: rowStep, lineStep: channels}
		if patch.lineStep == channels {
			w.transform(down, inward, &to, &patch, 1, 1, count*channels)
		} else {
			w.transform(down, inward, &to, &patch, 1, count, channels)
		}
		for y := 0; y < height && count < width; y++ {
			row := half[y*rowStep:][:width*channels]
			clear(row[:left*channels])
			clear(row[(left+count)*channels:])
		}
	}
	from := lattice{data: half, pointStep: channels, lineStep: across.outputs * channels, planeStep: rowStep}
	w.transform(across, inward, points, &from, height, s.tiles, channels)
}

// patch gives the input of a strip, with a line for each column: count of them, from left on. The others are padding.
// It is the image itself wherever that is possible.
func (g *Winograd) patch(w *Worker, in *Image, s strip, width int) (patch lattice, left, count int) {
	f := g.Filters
	height := f.down.size()
	y, x := s.y-g.Pad[0], s.x-g.Pad[1]
	top, bottom := max(-y, 0), min(in.Height-y, height)
	left = max(-x, 0)
	count = min(in.Width-x, width) - left
	first := ((s.n*in.Height+y+top)*in.Width + x + left) * in.Stride
	reach := first + ((bottom-top-1)*in.Width+count-1)*in.Stride + in.Channels
	if in.Channels&(w.lanes-1) != 0 {
		reach += w.lanes
	}
	isInside := top < bottom && count > 0 && reach <= len(in.Data)
	takesMargins := f.down != noScheme && (f.across != noScheme || count == width)
	if isInside && takesMargins {
		patch = lattice{data: in.Data[first:], pointStep: in.Width * in.Stride, lineStep: in.Stride}
		patch.zerosBefore, patch.zerosAfter = top, height-bottom
		return patch, left, count
	}
	space := w.own[3].Floats(height*width*in.Channels + w.lanes)
	in.copyPatch(Matrix(space, in.Channels), s.n, y, x, height, width)
	return lattice{data: space, pointStep: width * in.Channels, lineStep: in.Channels}, 0, width
}

// transformOutput takes the products of a strip, which have some columns for each tile, back to rows of pixels.
func (g *Winograd) transformOutput(w *Worker, products []float32, plane, tiles, columns int) (rows Operand) {
	down, across := g.Filters.down, g.Filters.across
	half := lattice{data: products, pointStep: plane, lineStep: columns}
	if down != noScheme {
		half.pointStep = roundUp(tiles*columns, w.lanes)
		half.planeStep = across.size() * half.pointStep
		half.data = w.own[2].Floats(down.outputs*half.planeStep + w.lanes)
		from := lattice{data: products, pointStep: across.size() * plane, lineStep: plane}
		to := lattice{data: half.data, pointStep: half.planeStep, lineStep: half.pointStep}
		w.transform(down, outward, &to, &from, 1, across.size(), tiles*columns)
	}
	if across == noScheme {
		return Matrix(half.data, half.planeStep)
	}
	rowStep := roundUp(tiles*across.outputs*columns, w.lanes) + w.lanes
	rows = Matrix(w.own[3].Floats(down.outputs*rowStep), rowStep)
	to := lattice{data: rows.Data, pointStep: columns, lineStep: across.outputs * columns, planeStep: rowStep}
	w.transform(across, outward, &to, &half, down.outputs, tiles, columns)
	return rows
}

// hasFiniteCorners looks at the first channel of each tile's outputs. That is enough, since each of its inputs reaches
// one of the corners, in every channel.
func (t Tiling) hasFiniteCorners(rows Operand, tiles, columns int) bool {
	top, bottom := rows.Data, rows.Data[(t.down.outputs-1)*rows.Stride:]
	step, right := t.across.outputs*columns, (t.across.outputs-1)*columns
	var sum float64
	for at := 0; at < tiles*step; at += step {
		sum += float64(top[at] + top[at+right] + bottom[at] + bottom[at+right])
	}
	return math.Abs(sum) <= math.MaxFloat64
}
