package kernel

// Tiling is a scheme for each axis. The zero Tiling stands for the direct convolution.
type Tiling struct {
	down, across *scheme
	// narrow, if it is not nil, multiplies the transformed tiles.
	narrow *Narrow
}

func (t Tiling) points() int { return t.down.size() * t.across.size() }

func (t Tiling) tiles(height, width int) int {
	return ceilDiv(height, t.down.outputs) * ceilDiv(width, t.across.outputs)
}

// Estimates of work, in multiply-accumulates.
const (
	// transformWork is that of transforming one element.
	transformWork = 12
	// streamWork is that of reading one weight from memory.
	streamWork = 11
)

const (
	// leastInputs are the channels below which the transforms cost more than they save.
	leastInputs = 8
	// longestSide is that of a tile with two axes. A longer one would round too much.
	longestSide = 8
)

// roundsLittle reports whether a tiling is accurate enough. The axes multiply each other's errors.
func (t Tiling) roundsLittle() bool {
	return t.down == noScheme || t.across == noScheme || max(t.down.size(), t.across.size()) <= longestSide
}

// ChooseTiling gives the fastest way to convolve some terms to an output. It depends only on the shapes of one image,
// so that an image's result depends neither on its batch nor on the host. It reckons with the widest vectors.
func ChooseTiling(g Geometry, terms, inputs int, out Image) (best Tiling, ok bool) {
	if g.Stride != Pointwise.Stride || g.Dilation != Pointwise.Dilation || inputs < leastInputs {
		return best, false
	}
	columns := roundUp(out.Channels, maxLanes)
	// products estimates the work of multiplying some rows by each of count matrices of weights.
	products := func(rows, count int) int { return count * terms * inputs * columns * max(rows+2, streamWork) }
	direct := products(out.Height*out.Width, g.Kernel[0]*g.Kernel[1])
	if fold, work := chooseFold(maxLanes, g, terms*inputs, out); fold > 1 {
		direct = min(direct, out.Height*work*maxLanes/wideStep)
	}
	least := direct * 9 / 10 // a tiling must save a tenth
	for _, down := range schemesFor(g.Kernel[0]) {
		for _, across := range schemesFor(g.Kernel[1]) {
			t := Tiling{down: down, across: across}
			points := t.points()
			if points == 1 || !t.roundsLittle() {
				continue
			}
			tiles := t.tiles(out.Height, out.Width)
			parts := t.parts(g.Kernel)
			count := parts[0] * parts[1]
			transformed := count*terms*roundUp(inputs, maxLanes) + columns
			work := products(tiles, count*points) + tiles*points*transformed*transformWork
			if work < least {
				least = work
				best, ok = t, true
			}
		}
	}
	return best, ok
}

// schemesFor gives the schemes for an axis of a kernel. If it has none of its own, those for equal parts of it.
func schemesFor(taps int) []*scheme {
	var own, partial []*scheme
	for _, s := range append([]*scheme{noScheme}, schemes...) {
		if s.taps == taps {
			own = append(own, s)
		} else if taps%s.taps == 0 {
			partial = append(partial, s)
		}
	}
	if len(own) > 0 {
		return own
	}
	return partial
}

// parts counts the parts of a kernel along each axis. Each reads the input at an offset of its own, as further
// channels, so all share one transform of the output.
func (t Tiling) parts(kernel [2]int) [2]int {
	return [2]int{kernel[0] / t.down.taps, kernel[1] / t.across.taps}
}

// split gives a filter [outputs, height, width, inputs] with the schemes' taps, and the inputs of each part in turn.
func (t Tiling) split(filter []float32, kernel [2]int, inputs int) []float32 {
	parts := t.parts(kernel)
	count := parts[0] * parts[1]
	if count == 1 {
		return filter
	}
	split := make([]float32, len(filter))
	for at := range len(filter) / inputs {
		output, y, x := at/kernel[1]/kernel[0], at/kernel[1]%kernel[0], at%kernel[1]
		tap := (output*t.down.taps+y%t.down.taps)*t.across.taps + x%t.across.taps
		part := y/t.down.taps*parts[1] + x/t.across.taps
		copy(split[(tap*count+part)*inputs:], filter[at*inputs:][:inputs])
	}
	return split
}

// chunkColumns is how many output channels are taken through all points, and transformed back, at a time.
const chunkColumns = 64

// Filters is a filter transformed for a Tiling.
type Filters struct {
	Tiling
	// offsets has the row and the column at which each part of the kernel begins.
	offsets [][2]int
	// matrices has one for each chunk of outputs and, within that, for each point.
	matrices []Packed
	// inBands, if it is set, makes the weights as they are needed, and the matrices have no data.
	inBands *FreshFilters
}

// Size is the number of floats that a filter takes once it is transformed.
func (t Tiling) Size(s *Set, kernel [2]int, inputs, outputs int) int {
	parts := t.parts(kernel)
	inputs *= parts[0] * parts[1]
	if t.narrow != nil {
		return t.points() * t.narrow.PackedSize(inputs, outputs)
	}
	return t.points() * s.PackedSize(inputs, outputs)
}

// NewFilters transforms a filter [outputs, height, width, inputs] into data, which has Size floats.
func NewFilters(team *Team, t Tiling, data, filter []float32, kernel [2]int, inputs, outputs int) *Filters {
	if t.narrow != nil {
		return newNarrowFilters(team, t, data, filter, kernel, inputs, outputs)
	}
	f := &Filters{Tiling: t}
	for y := 0; y < kernel[0]; y += t.down.taps {
		for x := 0; x < kernel[1]; x += t.across.taps {
			f.offsets = append(f.offsets, [2]int{y, x})
		}
	}
	filter = t.split(filter, kernel, inputs)
	inputs *= len(f.offsets)
	for first := 0; first < outputs; first += chunkColumns {
		columns := min(chunkColumns, outputs-first)
		for range t.points() {
			f.matrices = append(f.matrices, team.NewPacked(data, inputs, roundUp(columns, team.lanes)))
			data = data[team.PackedSize(inputs, columns):]
		}
	}
	width := team.PanelWidth()
	depth := t.down.taps * t.across.taps * inputs
	team.Run(ceilDiv(outputs, width), JobFunc(func(w *Worker, panel int) {
		first := panel * width
		plain := w.NewPacked(w.own[0].Floats(depth*width), depth, min(width, outputs-first))
		plain.Fill(0, filter[first*depth:], 1, depth)

		// Transform down the columns of taps, and then along the row that this gives.
		chunk := f.matrices[first/chunkColumns*t.points():]
		start, size := first%chunkColumns*inputs, plain.stride(0)*inputs
		row := w.own[1].Floats(t.across.taps * size)
		for y, down := range t.down.filter {
			w.combine(row, plain.Data, down)
			for x, across := range t.across.filter {
				matrix := chunk[y*t.across.size()+x]
				w.combine(matrix.Data[start:][:size], row, across)
			}
		}
	}))
	return f
}

// combine makes sum a weighted sum of the equal parts of terms.
func (w *Worker) combine(sum, terms []float32, weights []float64) {
	clear(sum)
	total := Matrix(sum, 0)
	for i, weight := range weights {
		if weight != 0 {
			term := Matrix(terms[i*len(sum):], 0)
			w.Map(MulAdd, Unbounded, 1, len(sum), total, term, w.Number(0, float32(weight)), total)
		}
	}
}
