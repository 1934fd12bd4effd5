package kernel

import "golang.org/x/sys/cpu"

var (
	vectorPairs = Narrow{
		name: "AVX-512 BF16", set: &avx512Set, perWord: pair, speedup: pair, depthUnit: 1,
		narrow:   roundInVectors,
		multiply: func(w *Worker, p *Product, s series) { w.multiplyWith(&bfloat16Set, p, s) },
	}
	tilePairs = vectorPairs.inTiles("AMX", addStripe)
)

// hostBFloat16 gives the ways to multiply that the CPU has instructions for.
func hostBFloat16(s *Set) (vectors, tiles *Narrow) {
	switch {
	case s != &avx512Set || !cpu.X86.HasAVX512BF16:
		return nil, nil
	case cpu.X86.HasAMXTile && cpu.X86.HasAMXBF16:
		return &vectorPairs, tilePairs
	}
	return &vectorPairs, nil
}

func roundInVectors(w *Worker, to, from Operand, rows, columns int) {
	const floatsPerVector = pair * maxLanes
	rest := columns % floatsPerVector
	w.narrowArgs = narrowArgs{
		rows:       rows,
		vectors:    columns / floatsPerVector,
		from:       address(from.Data, extent(rows, from.Stride, columns)),
		to:         address(to.Data, extent(rows, to.Stride, ceilDiv(columns, pair))),
		fromStride: floatBytes * from.Stride,
		toStride:   floatBytes * to.Stride,
		restFloats: 1<<rest - 1,
		restWords:  1<<ceilDiv(rest, pair) - 1,
	}
	bfloat16Round(&w.narrowArgs)
}

func addStripe(w *Worker, s stripe) {
	w.tileArgs = tileArgs{
		shapes:      wholeTiles,
		blocks:      s.rows / blockSide,
		steps:       s.depth / tileSide,
		left:        address(s.left.Data, extent(s.rows, s.left.Stride, s.depth)),
		right:       address(s.right.Data, extent(s.depth, s.right.Stride, s.columns)),
		sums:        address(s.sums.Data, extent(s.rows, s.sums.Stride, s.columns)),
		leftStride:  floatBytes * s.left.Stride,
		rightStride: floatBytes * s.right.Stride,
		sumStride:   floatBytes * s.sums.Stride,
	}
	if s.columns == blockSide {
		bfloat16Tiles2(&w.tileArgs)
	} else {
		bfloat16Tiles1(&w.tileArgs)
	}
}
