package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// schemes lists Winograd's F(outputs, taps), as kernel.schemes does.
var schemes = []struct{ outputs, taps int }{{2, 3}, {4, 3}, {4, 5}, {2, 7}, {3, 2}, {3, 4}, {6, 7}}

// points are where the polynomials are evaluated, besides infinity, as in kernel.points.
var points = []float64{0, 1, -1, 2, -2, 0.5, -0.5, 0.75, -0.75, 1.5, -1.5}

// inputMatrix has a row for each point: the coefficients of the product of (x - p) over the other finite points.
func inputMatrix(size int) [][]float64 {
	matrix := make([][]float64, size)
	for i := range matrix {
		row := make([]float64, size)
		row[0] = 1
		for j, p := range points[:size-1] {
			if j == i {
				continue
			}
			for k := size - 1; k > 0; k-- {
				row[k] = row[k-1] - p*row[k]
			}
			row[0] *= -p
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

// filterMatrix has a row for each point: its powers, over the product of its distances from the other finite points.
func filterMatrix(size, taps int) [][]float64 {
	matrix := make([][]float64, size)
	for i := range matrix {
		matrix[i] = make([]float64, taps)
	}
	for i, p := range points[:size-1] {
		divisor := 1.0
		for j, q := range points[:size-1] {
			if j != i {
				divisor *= p - q
			}
		}
		for k := range taps {
			matrix[i][k] = math.Pow(p, float64(k)) / divisor
		}
	}
	matrix[size-1][taps-1] = 1
	return matrix
}

func (g *generator) transforms() string {
	var table []string
	for _, scheme := range schemes {
		write := func(side string, matrix [][]float64) string {
			name := fmt.Sprintf("%s%dx%d", side, scheme.outputs, scheme.taps)
			return g.function(name, "transformArgs", func() { g.writeTransform(matrix) })
		}
		size := scheme.outputs + scheme.taps - 1
		input := write("Input", inputMatrix(size))
		output := write("Output", outputMatrix(size, scheme.outputs))
		filter := write("Filter", filterMatrix(size, scheme.taps))
		table = append(table, fmt.Sprintf("{%s, %s, %s},\n", input, output, filter))
	}
	return "transforms: [][3]func(*transformArgs){\n" + strings.Join(table, "") + "}"
}

// writeTransform multiplies a matrix with points that are each a run of channels, for planes of lines of points.
func (g *generator) writeTransform(matrix [][]float64) {
	f := &formula{generator: g, table: g.table()}
	argument := func(name string) gpr {
		r := g.register()
		g.set(r, g.field(name))
		return r
	}
	in := argument("in")
	out := argument("out")
	outStep := argument("outStep")
	counter := g.register()
	lines := g.register()
	line := func() {
		g.set(counter, g.field("vectors"))
		g.loop(counter, func() {
			x := make([]value, len(matrix[0]))
			f.do(func() { g.set(g.spare, in) })
			for i := range x {
				f.do(func() { g.addMemory(g.spare, g.element("inSteps", i, wordBytes)) })
				x[i] = f.read(at(g.spare, 0))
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
	}
	g.outerLoop(g.field("planes"), func() {
		g.set(lines, g.field("lines"))
		g.loop(lines, line)
		g.addMemory(in, g.field("inPlaneSkip"))
		g.addMemory(out, g.field("outPlaneSkip"))
	})
}

// multiply gives each row's sum. The points come in pairs p and -p, so half of the work can be shared.
func (f *formula) multiply(matrix [][]float64, x []value, give func(value)) {
	size := len(matrix)
	if size >= len(x) { // the matrices of the input and the filter have a row for each point
		give(f.combine(matrix[0], x, 0, 1))
		for row := 1; row < size-1; row += 2 {
			even := f.combine(matrix[row], x, 0, 2)
			odd := f.combine(matrix[row], x, 1, 2)
			give(f.op(add, even, odd))
			give(f.op(sub, even, odd))
		}
		give(f.combine(matrix[size-1], x, 0, 1))
		return
	}
	// The output's matrix has a column for each point. Even powers need a pair's sum, and odd ones its difference.
	size = len(x)
	for i := 1; i < size-1; i += 2 {
		sum := f.op(add, x[i], x[i+1])
		difference := f.op(sub, x[i], x[i+1])
		x[i], x[i+1] = sum, difference
	}
	for power, row := range matrix {
		folded := slices.Clone(row)
		for i := 1; i < size-1; i += 2 {
			if power%2 == 0 {
				folded[i], folded[i+1] = row[i], 0
			} else {
				folded[i], folded[i+1] = 0, row[i]
			}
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
