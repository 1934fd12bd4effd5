package main

import (
	"fmt"
	"math"
	"strings"
)

// schemes lists Winograd's F(outputs, taps), as kernel.schemes does.
var schemes = [][2]int{{2, 3}, {4, 3}, {4, 5}, {2, 7}}

// points are where the polynomials are evaluated, besides infinity, as in kernel.points.
var points = []float64{0, 1, -1, 2, -2, 0.5, -0.5}

// inputMatrix has a row for each point: the coefficients of the product of (x - p) over the other finite points.
func inputMatrix(size int) [][]float64 {
	matrix := make([][]float64, size)
	for i := range matrix {
		row := append([]float64{1}, make([]float64, size-1)...)
		for j, p := range points[:size-1] {
			for k := size - 1; j != i && k >= 0; k-- {
				if row[k] *= -p; k > 0 {
					row[k] += row[k-1]
				}
			}
		}
		matrix[i] = row
	}
	return matrix
}

// outputMatrix has a row for each output: the powers of the points.
func outputMatrix(size, outputs int) [][]float64 {
	matrix := make([][]float64, outputs)
	for i := range matrix {
		matrix[i] = make([]float64, size)
		for j, p := range points[:size-1] {
			matrix[i][j] = math.Pow(p, float64(i))
		}
	}
	matrix[outputs-1][size-1] = 1
	return matrix
}

func (g *generator) transforms() string {
	var table []string
	for _, scheme := range schemes {
		size := scheme[0] + scheme[1] - 1
		write := func(side string, matrix [][]float64) string {
			return g.function(fmt.Sprintf("%s%dx%d", side, scheme[0], scheme[1]), "transformArgs", func() { g.writeTransform(matrix) })
		}
		table = append(table, fmt.Sprintf("{%s, %s},\n", write("Input", inputMatrix(size)), write("Output", outputMatrix(size, scheme[0]))))
	}
	return "transforms: [][2]func(*transformArgs){\n" + strings.Join(table, "") + "}"
}

// writeTransform multiplies a matrix with points that are each a run of channels, for several lines of points.
func (g *generator) writeTransform(matrix [][]float64) {
	f := &formula{generator: g, table: g.table()}
	in, out, inStep, outStep, counter := g.register(), g.register(), g.register(), g.register(), g.register()
	for r, name := range []string{"in", "out", "inStep", "outStep"} {
		g.set([]gpr{in, out, inStep, outStep}[r], g.field(name))
	}
	g.outerLoop(g.field("lines"), func() {
		g.set(counter, g.field("vectors"))
		g.loop(counter, func() {
			x := make([]value, len(matrix[0]))
			f.do(func() { g.set(g.spare, in) })
			for i := range x {
				x[i] = f.read(at(g.spare, 0))
				f.do(func() { g.advanceBy(g.spare, inStep) })
			}
			f.do(func() { g.set(g.spare, out) })
			f.multiply(matrix, x, func(y value) {
				f.put(y, at(g.spare, 0))
				f.do(func() { g.advanceBy(g.spare, outStep) })
			})
			f.write(0)
			g.advance(in, g.bytes(1))
			g.advance(out, g.bytes(1))
		})
		g.addMemory(in, g.field("inSkip"))
		g.addMemory(out, g.field("outSkip"))
	})
}

// multiply gives each row's sum. The points come in pairs p and -p, so half of the work can be shared.
func (f *formula) multiply(matrix [][]float64, x []value, give func(value)) {
	size := len(x)
	if len(matrix) == size {
		give(f.combine(matrix[0], x, 0, 1))
		for row := 1; row < size-1; row += 2 {
			even, odd := f.combine(matrix[row], x, 0, 2), f.combine(matrix[row], x, 1, 2)
			give(f.op(add, even, odd))
			give(f.op(sub, even, odd))
		}
		give(f.combine(matrix[size-1], x, 0, 1))
		return
	}
	for i := 1; i < size-1; i += 2 {
		x[i], x[i+1] = f.op(add, x[i], x[i+1]), f.op(sub, x[i], x[i+1])
	}
	for power, row := range matrix {
		folded := append([]float64{}, row...)
		for i := 1; i < size-1; i += 2 {
			folded[i+power%2], folded[i+1-power%2] = row[i], 0
		}
		give(f.combine(folded, x, 0, 1))
	}
}

// combine sums every step-th term from the first on, starting with one that needs no multiplication.
func (f *formula) combine(coefficients []float64, x []value, first, step int) value {
	start := -1
	for i := first; i < len(x); i += step {
		if coefficients[i] == 1 || coefficients[i] != 0 && start < 0 {
			start = i
		}
	}
	sum := x[start]
	if coefficients[start] != 1 {
		sum = f.with(mul, sum, coefficients[start])
	}
	for i := first; i < len(x); i += step {
		switch c := coefficients[i]; {
		case i == start || c == 0:
		case c == 1:
			sum = f.op(add, sum, x[i])
		case c == -1:
			sum = f.op(sub, sum, x[i])
		default:
			sum = f.mulAdd(x[i], f.number(c), sum)
		}
	}
	return sum
}
