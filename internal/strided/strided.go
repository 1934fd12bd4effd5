// Package strided copies boxes of elements between row-major arrays. Every op that only moves data is made of such
// copies.
package strided

import "github.com/tf2nnpkg/tf2nnpkg/internal/tensors"

// Axis is one loop of a copy: its length, and its step in elements on each side.
type Axis struct{ Size, From, To int }

// Copy moves a box. From and To are the positions of its first element.
type Copy struct {
	From, To int
	Axes     []Axis
}

// Strides gives the step of each axis of a dense array.
func Strides(shape []int) []int {
	strides := make([]int, len(shape))
	step := 1
	for i := len(shape) - 1; i >= 0; i-- {
		strides[i] = step
		step *= shape[i]
	}
	return strides
}

// Box is the copy of a box with the given sizes and steps, simplified.
func Box(sizes []int, from int, fromStrides []int, to int, toStrides []int) Copy {
	c := Copy{From: from, To: to}
	for i, size := range sizes {
		axis := Axis{size, fromStrides[i], toStrides[i]}
		last := len(c.Axes) - 1
		switch {
		case size == 0:
			return Copy{Axes: []Axis{{}}}
		case size == 1:
		case last >= 0 && c.Axes[last].From == axis.From*size && c.Axes[last].To == axis.To*size:
			c.Axes[last] = Axis{c.Axes[last].Size * size, axis.From, axis.To}
		default:
			c.Axes = append(c.Axes, axis)
		}
	}
	if len(c.Axes) == 0 {
		c.Axes = []Axis{{1, 1, 1}}
	}
	return c
}

// Elements is the number of elements moved.
func (c Copy) Elements() int {
	count := 1
	for _, axis := range c.Axes {
		count *= axis.Size
	}
	return count
}

// Run copies elements of the given width in bytes.
func (c Copy) Run(to, from []byte, width int) { c.RunPart(to, from, width, 0, c.Axes[0].Size) }

// RunPart copies the part [begin, end) of the outermost axis.
func (c Copy) RunPart(to, from []byte, width, begin, end int) {
	if begin >= end {
		return
	}
	outer := c.Axes[0]
	toAt, fromAt := c.To+begin*outer.To, c.From+begin*outer.From
	outer.Size = end - begin
	switch width {
	case 1:
		run(to, from, toAt, fromAt, outer, c.Axes[1:])
	case 2:
		run(tensors.Cast[uint16](to), tensors.Cast[uint16](from), toAt, fromAt, outer, c.Axes[1:])
	case 4:
		run(tensors.Cast[uint32](to), tensors.Cast[uint32](from), toAt, fromAt, outer, c.Axes[1:])
	default:
		run(tensors.Cast[uint64](to), tensors.Cast[uint64](from), toAt, fromAt, outer, c.Axes[1:])
	}
}

// Rows calls visit with the start of each run of the innermost axis.
func (c Copy) Rows(visit func(to, from int)) { rows(c.To, c.From, c.Axes[:len(c.Axes)-1], visit) }

func rows(to, from int, axes []Axis, visit func(to, from int)) {
	if len(axes) == 0 {
		visit(to, from)
		return
	}
	for i := range axes[0].Size {
		rows(to+i*axes[0].To, from+i*axes[0].From, axes[1:], visit)
	}
}

func run[T any](to, from []T, toAt, fromAt int, outer Axis, inner []Axis) {
	switch {
	case len(inner) == 0 && outer.From == 1 && outer.To == 1:
		copy(to[toAt:toAt+outer.Size], from[fromAt:])
	case len(inner) == 0:
		for range outer.Size {
			to[toAt] = from[fromAt]
			toAt += outer.To
			fromAt += outer.From
		}
	case len(inner) == 1 && inner[0].From == 1 && inner[0].To == 1:
		for i := range outer.Size {
			copy(to[toAt+i*outer.To:][:inner[0].Size], from[fromAt+i*outer.From:])
		}
	case len(inner) == 1 && outer.From == 1 && inner[0].To == 1 && inner[0].From > 1:
		transpose(to[toAt:], from[fromAt:], outer, inner[0])
	default:
		for i := range outer.Size {
			run(to, from, toAt+i*outer.To, fromAt+i*outer.From, inner[0], inner[1:])
		}
	}
}
