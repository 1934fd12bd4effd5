package kernel

import "math"

const (
	stickColumns = 64
	stickBytes   = stickColumns * halfBytes
)

// Sticks is a matrix of up to 64 columns of big-endian DLFLOAT16. Its rows are sticks, which lie in planes.
// Neither it nor the floats that it converts to or from may be on the stack.
type Sticks struct {
	// Data begins with the first row, which is number Row of its plane.
	Data []byte
	Row  int
	// A plane has PlaneRows, and begins PlaneStep bytes after the one before.
	PlaneRows, PlaneStep int
}

// stickKernels convert whole sticks, across planes, and compute on them in one pass. Not every set has them.
type stickKernels struct {
	decode, encode func(*stickArgs)
	maps           [functionCount]func(*stickArgs)
}

// stickArgs describes a walk down some Sticks of one shape. Distances are in bytes.
type stickArgs struct {
	rows, firstRows, planeRows, planeSkip int
	// columns has a bit for each. The sticks are wide if their second halves have any.
	columns                           uint64
	isWide                            int
	out, first, second, third, floats uintptr
	floatStride                       int
	bounds                            [2]float32
	// These are the largest magnitudes among the codes read, in the upper half, and among the floats rounded.
	largestCode, largestFloat uint32
}

// begin sets the shape of a walk, and gives the bytes that it spans.
func (a *stickArgs) begin(s *Sticks, rows, columns int) (span int) {
	a.rows = rows
	a.firstRows = s.PlaneRows - s.Row
	a.planeRows = s.PlaneRows
	a.planeSkip = s.PlaneStep - s.PlaneRows*stickBytes
	if a.firstRows <= 0 || a.planeSkip < 0 {
		panic("kernel: sticks lie outside their planes")
	}
	a.columns = 1<<columns - 1
	a.isWide = flag(columns > stickColumns/2)
	span = extent(rows, stickBytes, columns*halfBytes)
	if rows > a.firstRows {
		span += (s.Row + rows - 1) / s.PlaneRows * a.planeSkip
	}
	return span
}

// takesAsSticks reports whether the kernels on sticks can convert a matrix.
func (s *Set) takesAsSticks(h Halves, rows, columns int) bool {
	return s.sticks != nil && h.Stride == stickBytes && rows > 0 && columns > 0 && columns <= stickColumns
}

func (h Halves) asSticks(rows int) *Sticks {
	return &Sticks{Data: h.Data, PlaneRows: rows, PlaneStep: rows * stickBytes}
}

// eachPlane visits the part of some rows that lies in each plane.
func (s *Sticks) eachPlane(rows int, visit func(part Halves, top, rows int)) {
	start, row := 0, s.Row
	for top := 0; top < rows; {
		count := min(s.PlaneRows-row, rows-top)
		visit(Halves{Data: s.Data[start:], Stride: stickBytes}, top, count)
		start += s.PlaneStep - row*stickBytes
		top += count
		row = 0
	}
}

// DecodeSticks converts some rows, at least one, and reports whether it met NINF. That gives NaN.
func (w *Worker) DecodeSticks(to []float32, stride int, from *Sticks, rows, columns int) (metNINF bool) {
	if w.sticks != nil {
		metNINF = w.decodeSticks(to, stride, from, rows, columns) == NINF
	} else {
		quick := w.decodings()
		from.eachPlane(rows, func(part Halves, top, rows int) {
			quick.Decode(to[top*stride:], stride, part, rows, columns)
		})
		metNINF = quick.MetNINF()
	}
	if metNINF { // the vector code took it for a number
		from.eachPlane(rows, func(part Halves, top, rows int) {
			w.Decode(Matrix(to[top*stride:], stride), part, rows, columns)
		})
	}
	return metNINF
}

func (w *Worker) decodeSticks(to []float32, stride int, from *Sticks, rows, columns int) (largest uint16) {
	a := &w.stickArgs
	a.first = address(from.Data, a.begin(from, rows, columns))
	a.floats = address(to, extent(rows, stride, columns))
	a.floatStride = floatBytes * stride
	w.sticks.decode(a)
	return uint16(a.largestCode >> 16)
}

// EncodeSticks rounds some rows, at least one, and reports whether any element became NINF.
func (w *Worker) EncodeSticks(to *Sticks, from []float32, stride, rows, columns int) (metNINF bool) {
	if w.sticks != nil {
		return Overflows(w.encodeSticks(to, from, stride, rows, columns))
	}
	quick := w.encodings()
	to.eachPlane(rows, func(part Halves, top, rows int) {
		quick.Encode(part, from[top*stride:], stride, rows, columns)
	})
	return quick.MetNINF()
}

func (w *Worker) encodeSticks(to *Sticks, from []float32, stride, rows, columns int) (largest float32) {
	a := &w.stickArgs
	a.out = address(to.Data, a.begin(to, rows, columns))
	a.floats = address(from, extent(rows, stride, columns))
	a.floatStride = floatBytes * stride
	w.sticks.encode(a)
	return math.Float32frombits(a.largestFloat)
}

// MapsSticks reports whether MapSticks can compute a function.
func (s *Set) MapsSticks(f Function) bool { return s.sticks != nil && s.sticks.maps[f] != nil }

// MapSticks is DecodeSticks, Map and EncodeSticks in one pass. The inputs are shaped like the output, but MulAdd has
// one stick of scales and one of shifts. Only Clamp has bounds. It reports false if it read or wrote NINF, and the
// output is then of no use.
func (w *Worker) MapSticks(f Function, p Params, out *Sticks, in *[3][]byte, rows, columns int) bool {
	a := &w.stickArgs
	span := a.begin(out, rows, columns)
	a.out = address(out.Data, span)
	a.first = address(in[0], span)
	switch f {
	case Clamp:
		a.bounds = [2]float32{p.Low, p.High}
	case MulAdd:
		a.second = address(in[1], columns*halfBytes)
		a.third = address(in[2], columns*halfBytes)
	default:
		a.second = address(in[1], span)
	}
	w.sticks.maps[f](a)
	return a.largestCode>>16 != NINF && a.largestFloat < leastOverflow
}
