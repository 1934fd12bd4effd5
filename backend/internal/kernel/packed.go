package kernel

import (
	"github.com/tf2nnpkg/tf2nnpkg/internal/strided"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// Packed is a matrix [Depth, Columns] in panels: each holds a few columns of every row, as a GEMM reads them.
// The last panel has only as many vectors as its columns need.
type Packed struct {
	Data           []float32
	Depth, Columns int
	width, lanes   int
	// A narrow matrix has words in place of Data.
	narrow *Narrow
	words  []float32
}

// PackedSize is the number of floats that a packed matrix takes.
func (s *Set) PackedSize(depth, columns int) int { return depth * roundUp(columns, s.lanes) }

// NewPacked makes a matrix in data, which has PackedSize floats. Its panels are still to be filled.
func (s *Set) NewPacked(data []float32, depth, columns int) Packed {
	return Packed{Data: data, Depth: depth, Columns: columns, width: s.PanelWidth(), lanes: s.lanes}
}

// Panels is the number of panels.
func (p *Packed) Panels() int { return ceilDiv(p.Columns, p.width) }

// Panel gives one panel, with its first column and the number of its columns. The unused ones are cleared.
func (p *Packed) Panel(panel int) (matrix Operand, first, columns int) {
	first = panel * p.width
	columns = min(p.width, p.Columns-first)
	stride := p.stride(first)
	data := p.Data[first*p.Depth:][:stride*p.Depth]
	if columns < stride {
		clear(data)
	}
	return Matrix(data, stride), first, columns
}

// stride is the distance between the rows of the panel that begins at a column.
func (p *Packed) stride(first int) int { return min(p.width, (p.Columns-first+p.lanes-1)&^(p.lanes-1)) }

// Fill fills one panel from a matrix whose rows and columns lie the given distances apart.
func (p *Packed) Fill(panel int, from []float32, rowStep, columnStep int) {
	to, first, columns := p.Panel(panel)
	if columnStep == 1 {
		for row := range p.Depth {
			copy(to.Data[row*to.Stride:][:columns], from[row*rowStep+first:])
		}
		return
	}
	axes := [2]strided.Axis{{Size: p.Depth, From: rowStep, To: to.Stride}, {Size: columns, From: columnStep, To: 1}}
	box := strided.Copy{From: first * columnStep, Axes: axes[:]}
	box.Run(tensors.Cast[byte](to.Data), tensors.Cast[byte](from), floatBytes)
}
