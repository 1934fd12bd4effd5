package cpu

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// intProduct multiplies one pair of a MatMul's matrices at a time. The right one is packed as its weights.
type intProduct struct {
	kernel.IntLayer
	weights kernel.IntWeights
}

func (b binding) newIntProduct(op ops.Quantized, inner ops.MatMul) *intProduct {
	right := b.Inputs[1]
	rows, depth, columns := inner.Sizes(b.Inputs[0].Shape, right.Shape)
	p := &intProduct{weights: kernel.IntWeights{
		Signed:     right.DType == tensor.Int8,
		Columns:    columns,
		ColumnStep: 1,
		DepthStep:  columns,
		ZeroPoints: right.Quant.ZeroPoints,
		Scales:     op.Requantizer().Scales,
	}}
	if inner.TransposeB {
		p.weights.ColumnStep, p.weights.DepthStep = depth, 1
	}
	p.Geometry = kernel.Pointwise
	p.In = intImageOf(tensor.Shape{rows, depth})
	p.Out = intImageOf(tensor.Shape{rows, columns})
	p.Storing = storingOf(op.Out, op.Act)
	p.Filter = b.Team.NewProductFilter(p.Geometry, codingOf(b.Inputs[0]), depth, &p.weights)
	if inner.TransposeA {
		p.Source = func(to kernel.Bytes, first, count int) {
			for term := range depth {
				for i, x := range p.In.Data[term*rows+first:][:count] {
					to.Data[i*to.Stride+term] = x
				}
			}
		}
	}
	p.Plan(b.Team)
	return p
}

// bind points the product at one of a node's pairs of matrices.
func (p *intProduct) bind(b *binding, index int) {
	rows, depth, columns := p.In.Width, p.In.Channels, p.Out.Channels
	out := b.Outputs[0].Shape
	left := ops.MatrixIndex(b.Inputs[0].Shape, out, index)
	right := ops.MatrixIndex(b.Inputs[1].Shape, out, index)
	p.In.Bytes = kernel.Bytes{Data: b.in[0].Bytes()[left*rows*depth:], Stride: depth}
	p.Out.Bytes = kernel.Bytes{Data: b.out[0].Bytes()[index*rows*columns:], Stride: columns}
	p.weights.Data = b.in[1].Bytes()[right*depth*columns:]
}

// place gives the filter a worker's scratch space.
func (p *intProduct) place(w *kernel.Worker) {
	space := w.Scratch[0].Floats(p.Filter.Size())
	clear(space)
	p.Filter.Place(space)
}

// Do packs one panel.
func (p *intProduct) Do(_ *kernel.Worker, panel int) { p.Filter.Fill(panel, &p.weights) }

// intMatMul gives each thread some of the products. All threads share a lone one.
func (b binding) intMatMul(op ops.Quantized, inner ops.MatMul) device.Kernel {
	rows, depth, columns := inner.Sizes(b.Inputs[0].Shape, b.Inputs[1].Shape)
	count := b.Outputs[0].Shape.Elements() / (rows * columns)
	if count == 1 {
		p := b.newIntProduct(op, inner)
		return func() error {
			p.bind(&b, 0)
			p.place(b.Team.Caller())
			b.Team.Run(p.Filter.Panels(), p)
			p.Run(b.Team)
			return nil
		}
	}
	products := make([]*intProduct, min(count, b.Team.Parts(count*(rows+scalarWork)*depth*columns)))
	for i := range products {
		products[i] = b.newIntProduct(op, inner)
	}
	job := kernel.JobFunc(func(w *kernel.Worker, task int) {
		p := products[task]
		p.place(w)
		first, end := kernel.Share(count, len(products), task)
		for index := first; index < end; index++ {
			p.bind(&b, index)
			for panel := range p.Filter.Panels() {
				p.Do(w, panel)
			}
			p.RunAlone(w)
		}
	})
	return func() error {
		b.Team.Run(len(products), job)
		return nil
	}
}
