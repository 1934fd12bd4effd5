package nnpa

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/isa"
	"github.com/tf2nnpkg/tf2nnpkg/internal/machine"
)

// The references are the definitions in docs/nnpa.md, in float64. They share nothing with the emulator.

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func total(count int, term func(int) float64) (sum float64) {
	for i := range count {
		sum += term(i)
	}
	return sum
}

func (p *prober) elementwise() {
	dims := machine.Dims{2, 3, 35, 70}
	signed, positive, out := p.signed(dims[:]...), p.draw(dims, 0.25, isa.Feature), p.blank(dims)
	each := func(form string, c call, f func(signed, positive float64) float64) {
		p.check(form, c, func(n, h, w, k int) float64 { return f(signed.get(n, h, w, k), positive.get(n, h, w, k)) })
	}
	x, y := signed.sticks, positive.sticks
	each("", plainCall(isa.Add, out, x, y), func(x, y float64) float64 { return x + y })
	each("", plainCall(isa.Sub, out, x, y), func(x, y float64) float64 { return x - y })
	each("", plainCall(isa.Mul, out, x, y), func(x, y float64) float64 { return x * y })
	each("", plainCall(isa.Div, out, x, y), func(x, y float64) float64 { return x / y })
	each("", plainCall(isa.Min, out, x, y), math.Min)
	each("", plainCall(isa.Max, out, x, y), math.Max)
	each("", plainCall(isa.Log, out, y), func(_, y float64) float64 { return math.Log(y) })
	each("", plainCall(isa.Exp, out, x), func(x, _ float64) float64 { return math.Exp(x) })
	each("", plainCall(isa.Sqrt, out, y), func(_, y float64) float64 { return math.Sqrt(y) })
	each("epsilon 1", plainCall(isa.InvSqrt, out, y).with(code(1)), func(_, y float64) float64 { return 1 / math.Sqrt(y+1) })
	each("clip 1", reluCall(out, x, 1), func(x, _ float64) float64 { return min(max(x, 0), 1) })
	each("slope 0.5", leakyReluCall(out, x, 0, 0.5), func(x, _ float64) float64 { return max(x, x/2) })
	each("", plainCall(isa.Tanh, out, x), func(x, _ float64) float64 { return math.Tanh(x) })
	each("", plainCall(isa.Sigmoid, out, x), func(x, _ float64) float64 { return logistic(x) })
	each("", plainCall(isa.Gelu, out, x), func(x, _ float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) })
	scale, shift := p.signed(1, 1, 1, 70), p.signed(1, 1, 1, 70)
	p.check("", plainCall(isa.BatchNorm, out, x, scale.sticks, shift.sticks), func(n, h, w, k int) float64 {
		return signed.get(n, h, w, k)*scale.get(0, 0, 0, k) + shift.get(0, 0, 0, k)
	})
}

func (p *prober) products() {
	const rows, depth, columns = 35, 70, 67
	for _, stacks := range [][2]int{{2, 2}, {2, 1}, {1, 2}} {
		a, b, c := p.signed(stacks[0], 1, rows, depth), p.signed(stacks[1], 1, depth, columns), p.signed(stacks[1], 1, 1, columns)
		p.check("", matMulCall(p.blank(machine.Dims{2, 1, rows, columns}), a.sticks, b.sticks, c.sticks, isa.MatMulAdd), func(s, _, i, j int) float64 {
			return c.get(s%stacks[1], 0, 0, j) + total(depth, func(k int) float64 { return a.get(s%stacks[0], 0, i, k) * b.get(s%stacks[1], 0, k, j) })
		})
	}
	a, b, zeros := p.signed(1, 1, depth, rows), p.signed(1, 1, columns, depth), p.blank(machine.Dims{1, 1, 1, columns})
	p.check("transposed", matMulCall(p.blank(machine.Dims{1, 1, rows, columns}), a.sticks, b.sticks, zeros, isa.MatMulAdd).transposing(true, true),
		func(_, _, i, j int) float64 {
			return total(depth, func(k int) float64 { return a.get(0, 0, k, i) * b.get(0, 0, j, k) })
		})
}

func (p *prober) rows() {
	const rows, columns, kept = 35, 70, 66
	x, y := p.draw(machine.Dims{2, 1, rows, columns}, -1, isa.Feature), p.signed(2, 1, rows, columns)
	out, column, one := p.blank(x.dims), p.blank(machine.Dims{2, 1, rows, 1}), machine.Dims{2, 1, 1, 1}
	share := func(count int) reference {
		return func(s, _, i, j int) float64 {
			if j >= count {
				return 0
			}
			return 1 / total(count, func(k int) float64 { return math.Exp(x.get(s, 0, i, k) - x.get(s, 0, i, j)) })
		}
	}
	p.check("", softmaxCall(out, x.sticks, 0), share(columns))
	p.check("logarithm", softmaxCall(out, x.sticks, 1), func(s, _, i, j int) float64 { return math.Log(share(columns)(s, 0, i, j)) })
	p.check("masked", plainCall(isa.Softmax, out, x.sticks).with(0, kept).extended(), share(kept))
	p.check("", plainCall(isa.Norm, column, x.sticks, y.sticks), func(s, _, i, _ int) float64 {
		return math.Sqrt(total(columns, func(k int) float64 { return math.Pow(x.get(s, 0, i, k)-y.get(s, 0, i, k), 2) }))
	})
	for operation, form := range []string{"minimum", "index of the minimum", "maximum", "index of the maximum"} {
		p.check(form, reduceCall(column, x.sticks, operation), func(s, _, i, _ int) float64 {
			row := x.values[(s*rows+i)*columns:][:columns]
			extreme := []float32{slices.Min(row), slices.Max(row)}[operation/2]
			return []float64{float64(extreme), float64(slices.Index(row, extreme))}[operation%2]
		})
	}
	moment := func(s int, centre, power float64) float64 {
		return total(rows*columns, func(k int) float64 { return math.Pow(x.get(s, 0, 0, k)-centre, power) }) / (rows * columns)
	}
	p.check("", momentsCall(p.blank(one), p.blank(one), x.sticks, 0),
		func(s, _, _, _ int) float64 { return moment(s, 0, 1) }, func(s, _, _, _ int) float64 { return moment(s, moment(s, 0, 1), 2) })
	mean, variance := p.signed(one[:]...), p.draw(one, 0.25, isa.Feature)
	p.check("", layerNormCall(out, x.sticks, mean.sticks, variance.sticks, 0.5, 2, 1), func(s, _, i, j int) float64 {
		return (x.get(s, 0, i, j)-mean.get(s, 0, 0, 0))/math.Sqrt(variance.get(s, 0, 0, 0)+1)*2 + 0.5
	})
}

func (p *prober) windows() {
	const height, width, channels, outputs = 5, 35, 66, 67
	x, s := p.signed(2, height, width, channels), isa.Sliding{Padding: isa.PaddingSame, Window: [2]int{3, 2}, Stride: [2]int{2, 1}}
	// under visits the pixels of a window. SAME pads one row above, and no column on the left.
	under := func(row, column int, visit func(i, j, h, w int)) {
		for tap := range 6 {
			if h, w := 2*row-1+tap/2, column+tap%2; h >= 0 && h < height && w < width {
				visit(tap/2, tap%2, h, w)
			}
		}
	}
	window := func(n, row, column, k int) (values []float64) {
		under(row, column, func(_, _, h, w int) { values = append(values, x.get(n, h, w, k)) })
		return values
	}
	form, pooled := fmt.Sprintf("window %v, stride %v", s.Window, s.Stride), p.blank(machine.Dims{2, 3, width, channels})
	p.check(form, poolCall(isa.MaxPool, pooled, x.sticks, s), func(n, h, w, k int) float64 { return slices.Max(window(n, h, w, k)) })
	p.check(form, poolCall(isa.AvgPool, pooled, x.sticks, s), func(n, h, w, k int) float64 {
		values := window(n, h, w, k)
		return total(len(values), func(i int) float64 { return values[i] }) / float64(len(values))
	})
	p.check("whole image", meanCall(p.blank(machine.Dims{2, 1, 1, channels}), x.sticks), func(n, _, _, k int) float64 {
		return total(height*width, func(i int) float64 { return x.get(n, i/width, i%width, k) }) / (height * width)
	})
	filter, bias := p.draw(machine.Dims{3, 2, channels, outputs}, -2, isa.Kernel), p.signed(1, 1, 1, outputs)
	convolution := convolutionCall(p.blank(machine.Dims{2, 3, width, outputs}), x.sticks, filter.sticks, bias.sticks, s, 1, 32)
	p.check(form+", clip 32", convolution, func(n, row, column, k int) float64 {
		sum := bias.get(0, 0, 0, k)
		under(row, column, func(i, j, h, w int) {
			sum += total(channels, func(c int) float64 { return x.get(n, h, w, c) * filter.get(i, j, c, k) })
		})
		return min(max(sum, 0), 32)
	})
}

func (p *prober) cells() {
	state, own, fed := p.signed(1, 1, 35, 70), p.signed(4, 1, 35, 70), p.signed(4, 1, 35, 70)
	gate := func(q, i, j int) float64 { return own.get(q, 0, i, j) + fed.get(q, 0, i, j) }
	cell := func(_, _, i, j int) float64 {
		return logistic(gate(0, i, j))*state.get(0, 0, i, j) + logistic(gate(1, i, j))*math.Tanh(gate(2, i, j))
	}
	lstm := plainCall(isa.LSTMAct, p.blank(state.dims), own.sticks, fed.sticks, state.sticks)
	lstm.out[1] = p.blank(state.dims)
	p.check("", lstm, func(_, _, i, j int) float64 { return logistic(gate(3, i, j)) * math.Tanh(cell(0, 0, i, j)) }, cell)
	three := machine.Dims{3, 1, 35, 70}
	p.check("", plainCall(isa.GRUAct, lstm.out[0], own.at(machine.Dims{}, three), fed.at(machine.Dims{}, three), state.sticks), func(_, _, i, j int) float64 {
		z := logistic(gate(0, i, j))
		return (1-z)*math.Tanh(own.get(2, 0, i, j)+logistic(gate(1, i, j))*fed.get(2, 0, i, j)) + z*state.get(0, 0, i, j)
	})
}

func (p *prober) transforms() {
	x := p.signed(2, 3, 35, 70)
	dense := p.blank(x.dims)
	_, _ = binary.Encode(dense.constant, binary.BigEndian, x.values) // blank left room
	p.check("to sticks", transformCall(p.blank(x.dims), dense, isa.Stickify), x.get)
	p.check("from sticks", transformCall(p.blank(x.dims), x.sticks, isa.Unstickify), x.get)
}
