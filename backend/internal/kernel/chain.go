package kernel

// Chain is a series of functions that is applied a block at a time, so that what lies between them stays in the cache.
type Chain struct {
	// Links are in order. The last gives the result.
	Links []Link
	// Spares is the number of places for the results of the others.
	Spares int
}

// Link is one function of a Chain.
type Link struct {
	Function Function
	Params   Params
	// Reads has the places of its inputs. The chain's inputs are numbered first, and then its spares.
	Reads []int
	// Spare is which of the spares takes the result.
	Spare int
}

// chainBlock is a number of elements of which a few fit the first cache.
const chainBlock = 2048

// Work is roughly the work of one element.
func (c *Chain) Work() int {
	work := ElementWork
	for _, link := range c.Links {
		work += link.Function.Work()
	}
	return work
}

// Apply computes a chain on matrices. The output may be an input too.
func (w *Worker) Apply(c *Chain, rows, columns int, out Operand, in []Operand) {
	if c.Spares == 0 {
		w.applyToBlock(c, block{rows: rows, columns: columns}, out, in)
		return
	}
	width := min(columns, chainBlock)
	height := chainBlock / width
	if group := w.rowsOfWholeVectors(width); height > group {
		height -= height % group
	}
	for top := 0; top < rows; top += height {
		for left := 0; left < columns; left += width {
			w.applyToBlock(c, block{top, left, min(height, rows-top), min(width, columns-left)}, out, in)
		}
	}
}

// block is a part of a matrix.
type block struct{ top, left, rows, columns int }

func (w *Worker) applyToBlock(c *Chain, b block, out Operand, in []Operand) {
	spares := w.mapArgs.spares.Floats(c.Spares * chainBlock)
	var operands [maxOperands]Operand
	for i := range c.Links {
		link := &c.Links[i]
		if i == len(c.Links)-1 {
			operands[0] = out.From(b.top, b.left)
		} else {
			operands[0] = Matrix(spares[link.Spare*chainBlock:], b.columns)
		}
		for k, place := range link.Reads {
			if place < len(in) {
				operands[1+k] = in[place].From(b.top, b.left)
			} else {
				operands[1+k] = Matrix(spares[(place-len(in))*chainBlock:], b.columns)
			}
		}
		w.Map(link.Function, link.Params, b.rows, b.columns, operands[:1+len(link.Reads)]...)
	}
}
