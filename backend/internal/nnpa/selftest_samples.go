package nnpa

import (
	"encoding/binary"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/memory"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// sample is a tensor both in sticks and as plain numbers.
type sample struct {
	sticks
	values []float32
}

// from gives the values from an element on.
func (s *sample) from(i4, i3, i2, i1 int) []float32 {
	return s.values[((i4*s.dims[1]+i3)*s.dims[2]+i2)*s.dims[3]+i1:]
}

func (s *sample) get(i4, i3, i2, i1 int) float64 { return float64(s.from(i4, i3, i2, i1)[0]) }

// blank gives zeros, with room for the same elements in float32.
func (p *prober) blank(dims machine.Dims) sticks {
	size := 2 * dims.Bytes()
	pages, err := memory.Map(size)
	if err != nil {
		p.note(err)
		// The caller needs somewhere to write. No instruction will see this memory.
		return sticks{buffer: &buffer{constant: make([]byte, size)}, dims: dims}
	}
	p.pages = append(p.pages, pages)
	return sticks{buffer: &buffer{constant: pages.MMap}, dims: dims}
}

func (p *prober) free() {
	for i := range p.pages {
		p.pages[i].Free()
	}
}

// sampleOf makes a sample of the value at each row-major position.
func (p *prober) sampleOf(dims machine.Dims, layout isa.Layout, value func(i int) float32) sample {
	s := sample{p.blank(dims), make([]float32, dims.Elements())}
	s.layout = layout
	for i := range s.values {
		s.values[i] = value(i)
	}
	(&conversion{sticks: s.sticks, strides: denseStrides(dims)}).run(p.team, nil, s.values)
	return s
}

// between draws a number that DLFLOAT16 holds exactly.
func (p *prober) between(low, high float32) float32 {
	return kernel.FromDLFloat(kernel.ToDLFloat(low + (high-low)*p.random.Float32()))
}

func (p *prober) draw(dims machine.Dims, low, high float32) sample {
	return p.sampleOf(dims, isa.Feature, func(int) float32 { return p.between(low, high) })
}

func (p *prober) signed(dims machine.Dims) sample { return p.draw(dims, -2, 2) }

func (p *prober) positive(dims machine.Dims) sample { return p.draw(dims, 0.25, 2) }

// dense gives a sample's values as the dense side of TRANSFORM.
func (p *prober) dense(x sample) sticks {
	s := p.blank(x.dims)
	_, err := binary.Encode(s.constant, binary.BigEndian, x.values)
	p.note(err)
	return s
}

// cell gives the memory from the element at a row-major position on.
func cell(s sticks, element int) []byte { return s.constant[s.position(s.index(element)):] }

func (p *prober) decode(s sticks) []float32 {
	values := make([]float32, s.dims.Elements())
	switch s.dataType {
	case isa.Int32:
		for i := range values {
			values[i] = float32(binary.BigEndian.Uint32(cell(s, i)))
		}
	case isa.Int8:
		for i := range values {
			values[i] = float32(int8(cell(s, i)[0]))
		}
	case isa.Float32:
		_, err := binary.Decode(s.constant, binary.BigEndian, values)
		p.note(err)
	default:
		(&conversion{sticks: s, strides: denseStrides(s.dims), back: true}).run(p.team, nil, values)
	}
	return values
}

// The fillers of padding.
var (
	zeroCells = []byte{0, 0}
	// junkCells is the lowest number, NINF, and the largest. No sum, maximum or minimum hides all three.
	junkCells = []byte{0xFF, 0xFE, 0x7F, 0xFF, 0x7F, 0xFE}
)

func fill(cells, filler []byte) {
	filled := copy(cells, filler)
	for filled < len(cells) {
		filled += copy(cells[filled:], cells[:filled])
	}
}

// fillPadding fills the cells of a tensor's sticks that hold no element.
func fillPadding(s sticks, filler []byte) {
	if s.layout == isa.Generic {
		return
	}
	if s.dataType == isa.Int8 {
		fillInt8Padding(s, filler)
		return
	}
	rows, columns := s.dims[2], s.dims[3]
	planeBytes := machine.Up(rows, machine.PageSticks) * stickBytes
	for plane := range s.dims[0] * s.dims[1] {
		for column := 0; column < columns; column += stickWidth {
			start := s.position(machine.Dims{plane / s.dims[1], plane % s.dims[1], 0, column})
			cells := s.constant[start:][:planeBytes]
			usedBytes := 2 * min(stickWidth, columns-column)
			for row := range rows {
				fill(cells[row*stickBytes:][usedBytes:stickBytes], filler)
			}
			fill(cells[rows*stickBytes:], filler)
		}
	}
}
