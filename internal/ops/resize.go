package ops

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// ResizeBilinear scales an NHWC input to the height and width in input 1.
type ResizeBilinear struct {
	AlignCorners bool `json:",omitempty"`
	HalfPixel    bool `json:",omitempty"`
}

func (ResizeBilinear) Name() string { return "ResizeBilinear" }

func imageSize(v *ir.Value) (tensor.Shape, error) {
	size, err := knownSizes(v)
	if err == nil && (len(size) != 2 || size[0] == 0 || size[1] == 0) {
		err = fmt.Errorf("%v is not a height and a width", size)
	}
	return size, err
}

func (op ResizeBilinear) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the image", f32, 4}, operand{"the size", i32, 1}); err != nil {
		return nil, err
	}
	size, err := imageSize(in[1])
	switch x := in[0].Shape; {
	case err != nil:
		return nil, err
	case x[1:].Elements() == 0:
		return nil, errors.New("the image is empty")
	case op.AlignCorners && op.HalfPixel:
		return nil, errors.New("align_corners and half_pixel_centers exclude each other")
	default:
		return one(tensor.Float32, tensor.Shape{x[0], size[0], size[1], x[3]})
	}
}

// Sample is a position between two pixels.
type Sample struct {
	Low, High int
	Weight    float32 // of High
}

func sampleAt(position float32, size int) Sample {
	floor := math.Floor(float64(position))
	clamp := func(index float64) int { return min(max(int(index), 0), size-1) }
	return Sample{clamp(floor), clamp(math.Ceil(float64(position))), position - float32(floor)}
}

// multiplyAdd rounds a*b + c once, as TensorFlow does on a CPU that can. A position on an edge depends on it.
func multiplyAdd(a, b, c float32) float32 {
	return float32(math.FMA(float64(a), float64(b), float64(c)))
}

// Samples gives where each output pixel of an axis lies, in TensorFlow's float32 arithmetic.
func (op ResizeBilinear) Samples(from, to int) []Sample {
	scale := float32(from) / float32(to)
	if op.AlignCorners && from > 1 && to > 1 {
		scale = float32(from-1) / float32(to-1)
	}
	samples := make([]Sample, to)
	for i := range samples {
		position := float32(float32(i) * scale)
		if op.HalfPixel {
			position = multiplyAdd(float32(i)+0.5, scale, -0.5)
		}
		samples[i] = sampleAt(position, from)
	}
	return samples
}

// interpolate fills one pixel from an image of the given width.
func interpolate(pixel, image []float32, width int, y, x Sample) {
	at := func(row, column int) []float32 { return image[(row*width+column)*len(pixel):][:len(pixel)] }
	topLeft, topRight := at(y.Low, x.Low), at(y.Low, x.High)
	bottomLeft, bottomRight := at(y.High, x.Low), at(y.High, x.High)
	for c := range pixel {
		top := topLeft[c] + float32((topRight[c]-topLeft[c])*x.Weight)
		bottom := bottomLeft[c] + float32((bottomRight[c]-bottomLeft[c])*x.Weight)
		pixel[c] = top + float32((bottom-top)*y.Weight)
	}
}

func (op ResizeBilinear) Eval(in, out []*tensor.Tensor) error {
	from, to, result := in[0].Shape(), out[0].Shape(), tensors.F32(out[0])
	if slices.Equal(from, to) {
		copy(result, tensors.F32(in[0])) // as in TensorFlow, where interpolating would turn an infinity into NaN
		return nil
	}
	rows, columns := op.Samples(from[1], to[1]), op.Samples(from[2], to[2])
	for n := range from[0] {
		image := tensors.F32(in[0])[n*from[1:].Elements():]
		for _, y := range rows {
			for _, x := range columns {
				interpolate(result[:from[3]], image, from[2], y, x)
				result = result[from[3]:]
			}
		}
	}
	return nil
}

// CropAndResize cuts boxes (y1, x1, y2, x2, from 0 to 1) out of the images that input 2 lists,
// and scales them to one size.
type CropAndResize struct {
	Nearest bool `json:",omitempty"`
	// Outside is the value of what lies outside an image.
	Outside float32
}

func (CropAndResize) Name() string { return "CropAndResize" }

func (CropAndResize) Infer(in []*ir.Value) ([]ir.Type, error) {
	err := expect(in,
		operand{"the image", f32, 4},
		operand{"the box list", f32, 2},
		operand{"the box index", i32, 1},
		operand{"the size", i32, 1},
	)
	if err != nil {
		return nil, err
	}
	size, err := imageSize(in[3])
	if err != nil {
		return nil, err
	}
	x, boxes := in[0].Shape, in[1].Shape
	boxesFit := agree(boxes[1], 4) && agree(boxes[0], in[2].Shape[0])
	if !boxesFit || x[1] == 0 || x[2] == 0 {
		return nil, fmt.Errorf("the boxes %v and their indices %v do not fit the images %v", boxes, in[2].Shape, x)
	}
	return one(tensor.Float32, tensor.Shape{in[1].Shape[0], size[0], size[1], in[0].Shape[3]})
}

// Crossing is a position along one side of a box.
type Crossing struct {
	Sample
	isInside bool
}

func (op CropAndResize) crossing(start, end float32, i, count, size int) Crossing {
	last := float32(size - 1)
	position := float32(0.5 * float64(start+end) * float64(last))
	if count > 1 {
		position = multiplyAdd(start, last, float32(float32(i)*((end-start)*last/float32(count-1))))
	}
	inside := position >= 0 && position <= last
	if op.Nearest {
		position = float32(math.Round(float64(position)))
	}
	return Crossing{sampleAt(position, size), inside}
}

func (op CropAndResize) Eval(in, out []*tensor.Tensor) error {
	if err := op.Check(in); err != nil {
		return err
	}
	shape := out[0].Shape()
	if shape.Elements() == 0 {
		return nil
	}
	columns := make([]Crossing, shape[2])
	for box := range shape[0] {
		op.Crop(in, out[0], box, columns)
	}
	return nil
}

// Check makes sure that Crop can take each box.
func (CropAndResize) Check(in []*tensor.Tensor) error {
	if !AllFinite(tensors.F32(in[1])) {
		return errors.New("a box has a corner that is not finite")
	}
	images := in[0].Shape()[0]
	for _, n := range tensors.Cast[int32](in[2].Bytes()) {
		if n < 0 || int(n) >= images {
			return IndexError(int(n), images)
		}
	}
	return nil
}

// Crop computes one box. columns is scratch space, as long as the result is wide.
func (op CropAndResize) Crop(in []*tensor.Tensor, out *tensor.Tensor, box int, columns []Crossing) {
	from, to := in[0].Shape(), out.Shape()
	n := int(tensors.Cast[int32](in[2].Bytes())[box])
	image := tensors.F32(in[0])[n*from[1:].Elements():]
	corners := tensors.F32(in[1])[boxCorners*box:]
	result := tensors.F32(out)[box*to[1:].Elements():]
	for i := range columns {
		columns[i] = op.crossing(corners[1], corners[3], i, to[2], from[2])
	}
	for row := range to[1] {
		y := op.crossing(corners[0], corners[2], row, to[1], from[1])
		for _, x := range columns {
			pixel := result[:to[3]]
			result = result[to[3]:]
			switch {
			case !y.isInside || !x.isInside:
				for c := range pixel {
					pixel[c] = op.Outside
				}
			case op.Nearest:
				copy(pixel, image[(y.Low*from[2]+x.Low)*len(pixel):])
			default:
				interpolate(pixel, image, from[2], y.Sample, x.Sample)
			}
		}
	}
}
