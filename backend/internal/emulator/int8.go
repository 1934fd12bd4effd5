package emulator

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// int8Sticks is a tensor of int8. A page holds 32 rows of 128 columns, or of weights 64 rows of 64 columns.
type int8Sticks struct {
	dims machine.Dims
	// interleaved is how many rows share a stick.
	interleaved int
}

func int8SticksOf(d isa.Descriptor) int8Sticks {
	if d.Layout == isa.Weights {
		return int8Sticks{dims: d.Dims, interleaved: 2}
	}
	return int8Sticks{dims: d.Dims, interleaved: 1}
}

func (s int8Sticks) width() int { return stickBytes / s.interleaved }

// pages counts them along E4, the groups of columns, E3 and E2, which is their order in memory.
func (s int8Sticks) pages() tensor.Shape {
	height := pageRows * s.interleaved
	groups := (s.dims[3] + s.width() - 1) / s.width()
	return tensor.Shape{s.dims[0], groups, s.dims[1], (s.dims[2] + height - 1) / height}
}

func (s int8Sticks) byteSize() int { return append(s.pages(), isa.PageBytes).Elements() }

// eachCell gives each column of a pixel the place of its byte.
func (s int8Sticks) eachCell(pixel int, visit func(column, at int)) {
	pages, width := s.pages(), s.width()
	plane, row := pixel/s.dims[2], pixel%s.dims[2]
	stack, level := plane/s.dims[1], plane%s.dims[1]
	planeStep := pages[3] * isa.PageBytes
	groupStep := pages[2] * planeStep
	stick := stack*pages[1]*groupStep + level*planeStep + row/s.interleaved*stickBytes + row%s.interleaved
	for first := 0; first < s.dims[3]; first += width {
		for within := range min(width, s.dims[3]-first) {
			visit(first+within, stick+within*s.interleaved)
		}
		stick += groupStep
	}
}

// mentionsInt8 reports whether a product has an operand that only the quantised products take.
func (e *Emulator) mentionsInt8() bool {
	o := &e.operands
	isSpecial := func(d isa.Descriptor) bool { return d.Type == isa.Int8 || d.Layout == isa.Weights }
	return e.function.IsProduct() && o.Version > 0 && (slices.ContainsFunc(o.In[:], isSpecial) || isSpecial(o.Out[0]))
}

// checkInt8Product gives the response to a product that mentions int8, or 0.
// Nobody knows whether the machine transposes int8, so this one refuses to.
func (e *Emulator) checkInt8Product() isa.Response {
	o := &e.operands
	is := func(d isa.Descriptor, layout isa.Layout, dataType isa.DataType) bool {
		return d.Layout == layout && d.Type == dataType
	}
	firstFits := is(o.In[0], isa.Feature, isa.Int8) || is(o.In[0], isa.Feature, isa.DLFloat16)
	othersFit := is(o.In[1], isa.Weights, isa.Int8) &&
		is(o.In[2], isa.Feature, isa.DLFloat16) &&
		is(o.Out[0], isa.Feature, isa.DLFloat16)
	factor := float64(e.factor())
	isUseless := factor == 0 || math.IsNaN(factor) || math.IsInf(factor, 0)
	return firstOf(
		o.Operation() > lastComparison,
		!firstFits || !othersFit || o.Transposes(isa.TransposeFirst|isa.TransposeSecond),
		isUseless && !o.HasBadQuantizer(e.function))
}

// factor is what a quantised product multiplies its sums by.
func (e *Emulator) factor() float32 {
	number := func(at int) float32 { return kernel.FromDLFloat(uint16(e.operands.Parameters[at])) }
	return number(isa.OutputScaleAt) / (number(isa.InputScaleAt) * number(isa.WeightsScaleAt))
}

// quantize gives a whole number within the bounds, with ties away from zero. NaN stays.
func quantize(q isa.Quantizer, x float32) float32 {
	steps := float32(x*kernel.FromDLFloat(q.Reciprocal)) + kernel.FromDLFloat(q.ZeroPoint)
	return min(max(float32(math.Round(float64(steps))), float32(q.Lowest)), float32(q.Highest))
}

// widenFactors replaces the factors of a quantised product by their integers in DLFLOAT16, which holds them exactly.
func (e *Emulator) widenFactors() {
	for i := range e.turned {
		job := widening{Emulator: e, operand: i, to: e.own(e.in[i].dims, &e.turned[i])}
		e.run(job.to.pixels(), job.to.dims.Elements()*kernel.ElementWork, &job)
		e.in[i] = job.to
	}
}

// own gives sticks in the emulator's own memory.
func (e *Emulator) own(dims machine.Dims, space *memory.Buffer) sticks {
	s := layOut(dims, isa.Feature)
	s.data = tensors.Cast[byte](space.Floats(byteSize(dims) / floatBytes))
	s.violated = &e.violated
	return s
}

// widening is the job that does so for one factor.
type widening struct {
	*Emulator
	operand int
	to      sticks
}

func (j *widening) Do(w *kernel.Worker, task int) {
	from, descriptor := &j.in[j.operand], j.operands.In[j.operand]
	quantizer, _ := j.operands.Quantizer(j.function)
	values := w.Scratch[0].Floats(from.dims[3])
	first, end := kernel.Share(from.pixels(), j.tasks, task)
	for pixel := first; pixel < end; pixel++ {
		if descriptor.Type == isa.Int8 {
			int8SticksOf(descriptor).eachCell(pixel, func(column, at int) {
				values[column] = float32(int8(from.data[at]))
			})
		} else {
			from.Fill(w, kernel.Matrix(values, 0), pixel, 1)
			for i, x := range values {
				values[i] = quantize(quantizer, x)
			}
		}
		j.to.Take(w, kernel.Matrix(values, 0), pixel, 1, 0, len(values))
	}
}

// scaleSums finishes a row of a quantised product.
func (e *Emulator) scaleSums(sums, addends []float32) {
	factor := e.factor()
	for i := range sums {
		sums[i] *= factor
	}
	if e.operands.Operation() != isa.MatMulAdd {
		return
	}
	for i, addend := range addends[:len(sums)] {
		sums[i] += addend
	}
}

// toInt8 quantises one dense row.
func (e *transforming) toInt8(pixel int, row []byte) {
	quantizer, _ := e.operands.Quantizer(e.function)
	int8SticksOf(e.operands.Out[0]).eachCell(pixel, func(column, at int) {
		x := quantize(quantizer, math.Float32frombits(binary.BigEndian.Uint32(row[column*floatBytes:])))
		if x != x {
			e.violated.Store(true)
			x = 0
		}
		e.out[0].data[at] = byte(int8(x))
	})
}
