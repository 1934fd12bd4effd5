package kernel

// Image is an NHWC tensor. Its pixels may lie further apart than it has channels, as in a part of a concatenation.
type Image struct {
	Operand
	Count, Height, Width, Channels int
}

// NewImage makes a dense Image.
func NewImage(data []float32, count, height, width, channels int) Image {
	return Image{Matrix(data, channels), count, height, width, channels}
}

// Pixels is the number of pixels.
func (m *Image) Pixels() int { return m.Count * m.Height * m.Width }

// Geometry is how a window slides over height and width. The output's size says how far.
type Geometry struct {
	Kernel, Stride, Dilation [2]int
	// Pad is the padding at the top and at the left.
	Pad [2]int
}

// Pointwise is the geometry of a plain matrix product.
var Pointwise = Geometry{Kernel: [2]int{1, 1}, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}}

// reach is how much of an axis, with its padding, a number of outputs reads.
func (g *Geometry) reach(axis, outputs int) int {
	return (outputs-1)*g.Stride[axis] + (g.Kernel[axis]-1)*g.Dilation[axis] + 1
}

// Pads reports whether the windows of an output reach outside the input.
func (g *Geometry) Pads(in, out *Image) bool {
	return g.Pad != [2]int{} || g.reach(0, out.Height) > in.Height || g.reach(1, out.Width) > in.Width
}

// appendRuns lists where the taps of a window lie, from an offset on. Those that are neighbours make one run.
func (g *Geometry) appendRuns(runs []Run, in *Image, start int) []Run {
	for row := range g.Kernel[0] {
		for column := range g.Kernel[1] {
			offset := start + (row*g.Dilation[0]*in.Width+column*g.Dilation[1])*in.Stride
			if last := len(runs) - 1; last >= 0 && runs[last].Offset+runs[last].Length == offset {
				runs[last].Length += in.Channels
			} else {
				runs = append(runs, Run{offset, in.Channels})
			}
		}
	}
	return runs
}

// taps gives the taps [first, end) of one output's window that lie within an axis, and where the first is.
func (g *Geometry) taps(axis, output, size int) (first, end, position int) {
	origin := output*g.Stride[axis] - g.Pad[axis]
	step := g.Dilation[axis]
	first, end = 0, g.Kernel[axis]
	if origin < 0 {
		first = ceilDiv(-origin, step)
	}
	if origin+(end-1)*step >= size {
		end = ceilDiv(max(size-origin, 0), step)
	}
	return first, max(first, end), origin + first*step
}

// copyPatch copies a box of one image, which may reach outside it, with zeros for what does.
func (m *Image) copyPatch(to Operand, n, top, left, height, width int) {
	// The columns [from, end) of the box lie within the image.
	from := min(max(-left, 0), width)
	end := max(min(m.Width-left, width), 0)
	for y := range height {
		row := to.Data[y*width*to.Stride:][:width*to.Stride]
		if top+y < 0 || top+y >= m.Height || from >= end {
			clear(row)
			continue
		}
		clear(row[:from*to.Stride])
		clear(row[end*to.Stride:])
		pixel := (n*m.Height+top+y)*m.Width + left + from
		CopyRows(Matrix(row[from*to.Stride:], to.Stride), m.From(pixel, 0), end-from, m.Channels)
	}
}
