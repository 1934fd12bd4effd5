package kernel

// Finish is what happens to a sum: Before is added, the slope and the bounds apply, and After is added.
type Finish struct {
	Params
	Before, After Operand
}

// Plain leaves sums as they are.
var Plain = Finish{Params: Unbounded}

// From gives the Finish of the part of a result from a row and a column on.
func (f Finish) From(row, column int) Finish {
	for _, o := range f.operands() {
		if o.Data != nil {
			o.Data = o.Data[row*o.Stride+column:]
		}
	}
	return f
}

func (f *Finish) operands() [2]*Operand {
	return [...]*Operand{&f.Before, &f.After}
}

// one is the input of a product that only adds its weights.
var one = Matrix([]float32{1}, 0)

// finish adds a bias, which fills whole vectors, to sums, and finishes them. A product does all that in one pass.
func (w *Worker) finish(out, sums Operand, rows, columns int, bias []float32, f Finish) {
	w.Multiply(&Product{A: one, Rows: rows, Weights: w.NewPacked(bias, 1, columns), Start: sums, Out: out, Finish: f})
}

func (o *Operand) orZero(row, column int) float32 {
	if o.Data == nil {
		return 0
	}
	return *o.at(row, column)
}

func (f *Finish) apply(x float32, row, column int) float32 {
	x += f.Before.orZero(row, column)
	if x < 0 {
		x *= f.Slope
	}
	return min(max(x, f.Low), f.High) + f.After.orZero(row, column)
}
