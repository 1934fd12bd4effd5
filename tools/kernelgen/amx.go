package main

const (
	// A tile of AMX has tileSide rows of tileSide words. A block of sums is blockTiles high, and at most as wide.
	// The package kernel has the same two.
	tileSide   = 16
	blockTiles = 2

	tileRowBytes = tileSide * floatBytes
	// The sums take the first tiles, and the two operands the rest.
	firstLeftTile  = blockTiles * blockTiles
	firstRightTile = firstLeftTile + blockTiles
)

// amx is the kernel that adds a product to blocks of sums that lie below each other, and are width tiles wide.
//
// Tiles belong to a thread, and Go may move a goroutine to another between any two calls, though never within
// assembly. So each call configures the tiles, and releases them.
type amx struct {
	*generator
	width int
}

func (k amx) write() {
	left, right, sums := k.strided("leftStride"), k.strided("rightStride"), k.strided("sumStride")
	leftBelow, sumsBelow := left, sums
	leftBelow.base = k.register()
	sumsBelow.base = k.register()
	counter := k.register()
	lefts, sumRows := []tileRows{left, leftBelow}, []tileRows{sums, sumsBelow}
	eachSum := func(move func(tile int, m tileRows)) {
		for row, m := range sumRows {
			for column := range k.width {
				move(row*blockTiles+column, m.across(column))
			}
		}
	}

	k.emit("LEAQ %v, AX", k.field("shapes"))
	k.configureTiles()
	k.outerLoop(k.field("blocks"), func() {
		k.takeBlock("left", lefts)
		k.takeBlock("sums", sumRows)
		k.set(right.base, k.field("right"))
		eachSum(k.loadTile)
		k.set(counter, k.field("steps"))
		k.loop(counter, func() { k.step(lefts, right) })
		eachSum(k.storeTile)
	})
	k.releaseTiles()
}

// strided takes the registers for a matrix, and loads its stride.
func (k amx) strided(stride string) tileRows {
	m := tileRows{base: k.register(), stride: k.register()}
	k.set(m.stride, k.field(stride))
	return m
}

// across gives a tile further to the right.
func (m tileRows) across(tiles int) tileRows {
	m.offset = int8(tiles * tileRowBytes)
	return m
}

// down moves a register on by the rows of one tile.
func (k amx) down(r, stride gpr) {
	const mostScale = 8
	for range tileSide / mostScale {
		k.emit("LEAQ (%s)(%s*%d), %s", r, stride, mostScale, r)
	}
}

// takeBlock points to each row of tiles in a matrix's next block, and advances the matrix.
func (k amx) takeBlock(matrix string, rows []tileRows) {
	k.set(k.spare, k.field(matrix))
	for _, m := range rows {
		k.set(m.base, k.spare)
		k.down(k.spare, m.stride)
	}
	k.save(k.spare, k.field(matrix))
}

// step adds the terms of one tile's depth.
func (k amx) step(lefts []tileRows, right tileRows) {
	for row, left := range lefts {
		k.loadTile(firstLeftTile+row, left)
		for column := range k.width {
			if row == 0 {
				k.loadTile(firstRightTile+column, right.across(column))
			}
			k.dotTiles(row*blockTiles+column, firstLeftTile+row, firstRightTile+column)
		}
		k.advance(left.base, tileRowBytes)
	}
	k.down(right.base, right.stride)
}
