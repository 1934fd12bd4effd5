package strided

// Weights pass through here. Their rows often lie a power of two apart, and so compete for the same few places in the
// cache. A transpose therefore copies a tile to where its lines do not, and then writes whole cache lines from it.
const (
	tileRows    = 256
	tileColumns = 32
	// tileSkew keeps the lines of a tile from lying a power of two apart.
	tileSkew = 16
	// group is how many columns are turned at once.
	group = 8
	// leastTiled is the number of elements that pay for clearing a tile.
	leastTiled = 4096
)

// transpose copies a matrix that is dense down its columns to one that is dense along its rows.
func transpose[T any](to, from []T, rows, columns Axis) {
	tiled := 0
	if rows.Size >= tileColumns && rows.Size*columns.Size >= leastTiled {
		tiled = columns.Size - columns.Size%tileColumns
		transposeTiles(to, from, rows, Axis{Size: tiled, From: columns.From, To: columns.To})
	}
	if tiled < columns.Size {
		columns.Size -= tiled
		transposeDirectly(to[tiled:], from[tiled*columns.From:], rows, columns)
	}
}

// transposeTiles takes columns that fill whole tiles.
func transposeTiles[T any](to, from []T, rows, columns Axis) {
	var tile [tileColumns][tileRows + tileSkew]T
	for left := 0; left < columns.Size; left += tileColumns {
		for top := 0; top < rows.Size; top += tileRows {
			count := min(tileRows, rows.Size-top)
			for column := range tile {
				copy(tile[column][:count], from[top+(left+column)*columns.From:][:count])
			}
			for row := range uint(count) {
				line := (*[tileColumns]T)(to[(top+int(row))*rows.To+left:])
				i := row % tileRows // this spares the checks of bounds
				for column := 0; column < tileColumns; column += group {
					out := (*[group]T)(line[column:])
					in := (*[group][tileRows + tileSkew]T)(tile[column:])
					out[0], out[1] = in[0][i], in[1][i]
					out[2], out[3] = in[2][i], in[3][i]
					out[4], out[5] = in[4][i], in[5][i]
					out[6], out[7] = in[6][i], in[7][i]
				}
			}
		}
	}
}

// transposeDirectly reads a group of columns at a time.
func transposeDirectly[T any](to, from []T, rows, columns Axis) {
	const block = 64
	for first := 0; first < rows.Size; first += block {
		count, column := min(block, rows.Size-first), 0
		for ; column+group <= columns.Size; column += group {
			at, step := first+column*columns.From, columns.From
			r0, r1 := from[at:][:count], from[at+step:][:count]
			r2, r3 := from[at+2*step:][:count], from[at+3*step:][:count]
			r4, r5 := from[at+4*step:][:count], from[at+5*step:][:count]
			r6, r7 := from[at+6*step:][:count], from[at+7*step:][:count]
			for i := range r0 {
				out := (*[group]T)(to[(first+i)*rows.To+column:])
				out[0], out[1] = r0[i], r1[i]
				out[2], out[3] = r2[i], r3[i]
				out[4], out[5] = r4[i], r5[i]
				out[6], out[7] = r6[i], r7[i]
			}
		}
		for ; column < columns.Size; column++ {
			for i := first; i < first+count; i++ {
				to[i*rows.To+column] = from[i+column*columns.From]
			}
		}
	}
}
