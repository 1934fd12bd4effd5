package nnpa

import (
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// pricedAs gives the measured function that the cost model takes for another. The rest are additions.
var pricedAs = map[isa.Function]machine.Pass{
	isa.Div:     machine.DivPass,
	isa.Sqrt:    machine.DivPass,
	isa.InvSqrt: machine.DivPass,
	isa.Relu:    machine.ReluPass,
	isa.Exp:     machine.ExpPass,
	isa.Log:     machine.LogPass,
	isa.Tanh:    machine.TanhPass,
	isa.Sigmoid: machine.SigmoidPass,
	isa.LSTMAct: machine.SigmoidPass,
	isa.GRUAct:  machine.SigmoidPass,
	isa.Gelu:    machine.GeluPass,
	isa.Softmax: machine.SoftmaxPass,
	isa.MaxPool: machine.MeanPass,
	isa.AvgPool: machine.MeanPass,
	isa.Moments: machine.MeanPass,
	isa.Norm:    machine.MeanPass,
	isa.Reduce:  machine.MeanPass,
}

// timedCall gives an instruction of the prober's function, and its time by the cost model.
func (p *prober) timedCall(size timedSize) (call, machine.Picoseconds) {
	switch p.function {
	case isa.MatMul, isa.MatMulBroadcast23, isa.MatMulBroadcast1:
		return p.timedProduct(size)
	case isa.Convolution, isa.MaxPool, isa.AvgPool:
		return p.timedWindow(size)
	case isa.Transform: // no model uses it, so it has no price
		return transformCall(p.blank(size.matrix()), p.dense(p.positive(size.matrix())), isa.Stickify), 0
	}
	c := p.timedPass(size)
	return c, Target(p.capabilities).PassTime(pricedAs[p.function], c.in[0].dims)
}

// operand has numbers that every function takes.
func (p *prober) operand(dims machine.Dims) sticks { return p.positive(dims).sticks }

func (p *prober) timedPass(size timedSize) call {
	f, dims := p.function, size.matrix()
	x, out := p.operand(dims), p.blank(dims)
	row := machine.Dims{1, 1, 1, size.columns}
	column := machine.Dims{1, 1, size.rows, 1}
	single := machine.Dims{1, 1, 1, 1}
	switch f {
	case isa.BatchNorm:
		return plainCall(f, out, x, p.operand(row), p.operand(row))
	case isa.Moments:
		return momentsCall(p.blank(single), p.blank(single), x, 0)
	case isa.LayerNorm:
		return layerNormCall(out, x, p.operand(single), p.operand(single), 0, 1, 1)
	case isa.Norm:
		return plainCall(f, p.blank(column), x, p.operand(dims))
	case isa.Reduce:
		return reduceCall(p.blank(column), x, isa.ReduceMax)
	case isa.GRUAct:
		gates := machine.Dims{isa.GRUGates, 1, size.rows, size.columns}
		return plainCall(f, out, p.operand(gates), p.operand(gates), x)
	case isa.LSTMAct:
		gates := machine.Dims{isa.LSTMGates, 1, size.rows, size.columns}
		c := plainCall(f, out, p.operand(gates), p.operand(gates), x)
		c.out[1] = p.blank(dims)
		return c
	}
	if f.Signature().Inputs == 1 {
		return plainCall(f, out, x)
	}
	return plainCall(f, out, x, p.operand(dims))
}

func (p *prober) timedProduct(size timedSize) (call, machine.Picoseconds) {
	first, second := 1, 1 // the matrices on each side
	switch p.function {
	case isa.MatMulBroadcast23:
		first = 2
	case isa.MatMulBroadcast1:
		second = 2
	}
	stack, rows, width := max(first, second), size.rows, size.columns
	a := p.operand(machine.Dims{first, 1, rows, width})
	b := p.operand(machine.Dims{second, 1, width, width})
	bias := p.operand(machine.Dims{second, 1, 1, width})
	_, expected := Target(p.capabilities).ProductTime(stack, rows, width, width)
	return matMulCall(p.blank(machine.Dims{stack, 1, rows, width}), a, b, bias, isa.MatMulAdd), expected
}

func (p *prober) timedWindow(size timedSize) (call, machine.Picoseconds) {
	const side, taps = 3, 3 * 3
	sliding := isa.Sliding{Padding: isa.PaddingSame, Stride: [2]int{1, 1}, Window: [2]int{side, side}}
	target := Target(p.capabilities)
	x, out := p.operand(size.image()), p.blank(size.image())
	if p.function != isa.Convolution {
		expected := target.PassTime(pricedAs[p.function], machine.Dims{size.side, taps, size.side, stickWidth})
		return poolCall(p.function, out, x, sliding), expected
	}
	weights := p.sampleOf(machine.Dims{side, side, stickWidth, stickWidth}, isa.Kernel, func(int) float32 {
		return p.between(-1, 1)
	})
	bias := p.operand(machine.Dims{1, 1, 1, stickWidth})
	_, expected := target.ProductTime(size.side*taps, size.side, stickWidth, stickWidth)
	return convolutionCall(out, x, weights.sticks, bias, sliding, 0, 0), expected
}
