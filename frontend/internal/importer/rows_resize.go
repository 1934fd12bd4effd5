package importer

import (
	"math"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// All modes but the bilinear are sums of weighted pixels along one axis and then the other.
// The positions and weights are computed in the graph, so they fold to constants where the sizes are known.

func resizeRows(t table) {
	t.one("ResizeBilinear", func(n *node) *ir.Value {
		op := ops.ResizeBilinear{AlignCorners: n.flag("align_corners", false), HalfPixel: n.flag("half_pixel_centers", false)}
		return n.One(op, n.Cast(n.in(0), tensor.Float32), n.index(1))
	})
	separable := func(name string, resize func(r resizing) *ir.Value) {
		t.one(name, func(n *node) *ir.Value {
			x, sizes := n.ranked(0, 4), n.sizes(1)
			if len(sizes) != 2 {
				build.Fail("its size has %d entries, and needs 2", len(sizes))
			}
			for axis := 2; axis >= 1; axis-- {
				x = resize(newResizing(n, x, axis, sizes[axis-1]))
			}
			return x
		})
	}
	separable("ResizeNearestNeighbor", resizing.nearest)
	separable("ResizeBicubic", resizing.bicubic)
	separable("ResizeArea", resizing.area)
	separable("ScaleAndTranslate", resizing.scaleAndTranslate)
}

// resizing is the change of one axis.
type resizing struct {
	*node
	x    *ir.Value
	axis int
	// last is the input's last index, index counts the output's pixels, and scale is their width in the input. All are float32.
	last, index, scale *ir.Value
	alignCorners       bool
}

func newResizing(n *node, x *ir.Value, axis int, size *ir.Value) resizing {
	from, to := n.Cast(n.Size(x, axis), tensor.Float32), n.Cast(size, tensor.Float32)
	r := resizing{n, x, axis, n.With(ops.Sub, from, 1), n.Cast(n.Iota(size), tensor.Float32), n.Div(from, to), n.flag("align_corners", false)}
	if r.index.Shape[0] == 0 {
		build.Fail("its size must be positive")
	}
	if r.alignCorners {
		r.scale = n.Select(n.With(ops.Greater, to, 1), n.Div(r.last, n.With(ops.Sub, to, 1)), r.scale)
	}
	return r
}

func (r resizing) floor(x *ir.Value) *ir.Value { return r.Unary(ops.Floor, x) }

func (r resizing) clamped(position *ir.Value) *ir.Value {
	return r.Clamp(position, r.Like(position, 0), r.last)
}

func (r resizing) pixels(x, position *ir.Value) *ir.Value {
	return r.Gather(x, r.axis, r.Cast(r.clamped(position), tensor.Int32))
}

func (r resizing) centres() *ir.Value { return r.Mul(r.With(ops.Add, r.index, 0.5), r.scale) }

func (r resizing) nearest() *ir.Value {
	position := r.Mul(r.index, r.scale)
	if r.flag("half_pixel_centers", false) {
		position = r.centres()
	}
	if r.alignCorners {
		position = r.roundAway(position)
	}
	return r.pixels(r.x, r.floor(position))
}

// weighted sums, for each output pixel, count pixels from first on. weigh gets their positions, a row for each output.
func (r resizing) weighted(first, count *ir.Value, weigh func(position *ir.Value) *ir.Value) *ir.Value {
	position := r.Add(r.ExpandDims(first, 1), r.Cast(r.Iota(r.Cast(count, tensor.Int32)), tensor.Float32))
	weights := weigh(position)
	for range 3 - r.axis {
		weights = r.ExpandDims(weights, -1)
	}
	return r.Reduce(ops.Sum, r.Mul(r.pixels(r.Cast(r.x, tensor.Float32), position), weights), false, r.axis+1)
}

// inside drops the weights of pixels outside the image, and scales the others to a sum of 1.
func (r resizing) inside(position, weights *ir.Value) *ir.Value {
	const smallestSum = 1000 * 0x1p-126
	weights = r.Select(r.Binary(ops.Equal, position, r.clamped(position)), weights, r.Like(weights, 0))
	sum := r.Reduce(ops.Sum, weights, true, 1)
	return r.Select(r.With(ops.Less, r.Unary(ops.Abs, sum), smallestSum), weights, r.Div(weights, sum))
}

// polynomial takes its coefficients from the highest power down.
func (r resizing) polynomial(x *ir.Value, coefficients ...float64) *ir.Value {
	sum := r.Like(x, coefficients[0])
	for _, c := range coefficients[1:] {
		sum = r.With(ops.Add, r.Mul(sum, x), c)
	}
	return sum
}

// below gives near where the distance is below a limit, and else far.
func (r resizing) below(distance *ir.Value, limit float64, near, far *ir.Value) *ir.Value {
	return r.Select(r.With(ops.Less, distance, limit), near, far)
}

// cubic is Keys's kernel.
func (r resizing) cubic(d *ir.Value, a float64) *ir.Value {
	return r.below(d, 1, r.polynomial(d, a+2, -a-3, 0, 1), r.below(d, 2, r.polynomial(d, a, -5*a, 8*a, -4*a), r.Like(d, 0)))
}

func (r resizing) bicubic() *ir.Value {
	const tableSteps = 1024 // TensorFlow looks its weights up in a table
	centre, halfPixel := r.Mul(r.index, r.scale), r.flag("half_pixel_centers", false)
	if halfPixel {
		centre = r.With(ops.Sub, r.centres(), 0.5)
	}
	whole := r.floor(centre)
	fraction := r.With(ops.Div, r.Unary(ops.Round, r.With(ops.Mul, r.Sub(centre, whole), tableSteps)), tableSteps)
	return r.weighted(r.With(ops.Sub, whole, 1), r.Ints(4), func(position *ir.Value) *ir.Value {
		distance := r.Unary(ops.Abs, r.Sub(r.Sub(position, r.ExpandDims(whole, 1)), r.ExpandDims(fraction, 1)))
		if halfPixel {
			return r.inside(position, r.cubic(distance, -0.5))
		}
		return r.cubic(distance, -0.75)
	})
}

func (r resizing) area() *ir.Value {
	start, end := r.Mul(r.index, r.scale), r.Mul(r.With(ops.Add, r.index, 1), r.scale)
	return r.weighted(r.floor(start), r.With(ops.Add, r.Unary(ops.Ceil, r.scale), 1), func(position *ir.Value) *ir.Value {
		from, to := r.Binary(ops.Maximum, position, r.ExpandDims(start, 1)), r.Binary(ops.Minimum, r.With(ops.Add, position, 1), r.ExpandDims(end, 1))
		return r.Div(r.With(ops.Maximum, r.Sub(to, from), 0), r.scale)
	})
}

// kernel gives the radius of ScaleAndTranslate's kernel, and its value at a distance.
func (r resizing) kernel() (float64, func(d *ir.Value) *ir.Value) {
	zero := r.Scalar(tensor.Float32, 0)
	switch name := r.choice("kernel_type", "lanczos3", "lanczos1", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"); name {
	case "gaussian":
		return 1.5, func(d *ir.Value) *ir.Value { return r.below(d, 1.5, r.Unary(ops.Exp, r.polynomial(d, -2, 0, 0)), zero) }
	case "box":
		return 1, func(d *ir.Value) *ir.Value {
			return r.below(d, 0.5, r.Like(d, 1), r.Select(r.With(ops.Equal, d, 0.5), d, zero))
		}
	case "triangle":
		return 1, func(d *ir.Value) *ir.Value { return r.below(d, 1, r.polynomial(d, -1, 1), zero) }
	case "keyscubic":
		return 2, func(d *ir.Value) *ir.Value { return r.cubic(d, -0.5) }
	case "mitchellcubic":
		return 2, func(d *ir.Value) *ir.Value {
			return r.below(d, 1, r.polynomial(d, 7.0/6, -2, 0, 8.0/9), r.below(d, 2, r.polynomial(d, -7.0/18, 2, -10.0/3, 16.0/9), zero))
		}
	default:
		radius := float64(name[len(name)-1] - '0')
		return radius, func(d *ir.Value) *ir.Value {
			angle := r.With(ops.Mul, d, math.Pi)
			sines := r.Mul(r.Unary("Sin", angle), r.Unary("Sin", r.With(ops.Div, angle, radius)))
			return r.below(d, 1e-3, r.Like(d, 1), r.below(d, radius, r.Div(r.With(ops.Mul, sines, radius), r.Mul(angle, angle)), zero))
		}
	}
}

func (r resizing) scaleAndTranslate() *ir.Value {
	radius, kernel := r.kernel()
	one := r.Scalar(tensor.Float32, 1)
	r.scale = r.Div(one, r.Narrow(r.in(2), 0, r.axis-1, 1))
	centre, width := r.Sub(r.centres(), r.Mul(r.scale, r.Narrow(r.in(3), 0, r.axis-1, 1))), one
	if r.flag("antialias", true) {
		width = r.Binary(ops.Maximum, r.scale, one)
	}
	reach := r.With(ops.Mul, width, radius)
	first := r.Unary(ops.Ceil, r.With(ops.Sub, r.Sub(centre, reach), 0.5))
	centre = r.ExpandDims(centre, 1)
	return r.weighted(first, r.polynomial(r.Unary(ops.Ceil, reach), 2, 1), func(position *ir.Value) *ir.Value {
		weights := kernel(r.Unary(ops.Abs, r.Mul(r.Sub(r.With(ops.Add, position, 0.5), centre), r.Div(one, width))))
		visible := r.Binary(ops.Equal, centre, r.Clamp(centre, r.Like(centre, 0), r.With(ops.Add, r.last, 1)))
		return r.Select(visible, r.inside(position, weights), r.Like(weights, 0))
	})
}
