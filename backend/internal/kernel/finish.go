package kernel

// Finish is what happens to a sum: Before is added, the slope and the bounds apply, Scale multiplies, and After is
// added.
type Finish struct {
	Params
	Before, After Operand
	// Slopes and Scale are a row each. Slopes, if it has data, takes the place of the one slope.
	Slopes, Scale Operand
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

func (f *Finish) operands() [4]*Operand {
	return [...]*Operand{&f.Before, &f.After, &f.Slopes, &f.Scale}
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
	slope := f.Slope
	if f.Slopes.Data != nil {
		slope = f.Slopes.Data[column]
	}
	if x < 0 {
		x *= slope
	}
	x = min(max(x, f.Low), f.High)
	if f.Scale.Data != nil {
		x = float32(x * f.Scale.Data[column]) // the conversion rounds, as the assembly does
	}
	return x + f.After.orZero(row, column)
}
