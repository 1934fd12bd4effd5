package main

import (
	"fmt"
	"math"
	"strings"
)

// mapping is an elementwise kernel. Its name is that of the kernel.Function.
// Its outputs come first among its operands.
type mapping struct {
	name            string
	outputs, inputs int
	compute         func(f *formula, in []value) []value
}

func single(name string, inputs int, compute func(f *formula, in []value) value) mapping {
	return mapping{name, 1, inputs, func(f *formula, in []value) []value { return []value{compute(f, in)} }}
}

func unary(name string, compute func(f *formula, x value) value) mapping {
	return single(name, 1, func(f *formula, in []value) value { return compute(f, in[0]) })
}

func arithmetic(name string, op operation) mapping {
	return single(name, 2, func(f *formula, in []value) value { return f.bounded(f.op(op, in[0], in[1])) })
}

// extreme gives NaN if either operand is.
func extreme(name string, op operation) mapping {
	return single(name, 2, func(f *formula, in []value) value {
		return f.op(bitOr, f.op(op, in[0], in[1]), f.op(op, in[1], in[0]))
	})
}

func (f *formula) bounded(x value) value {
	x = f.op(atLeast, x, f.splat(f.element("bounds", 0, floatBytes)))
	return f.op(atMost, x, f.splat(f.element("bounds", 1, floatBytes)))
}

var mappings = []mapping{
	arithmetic("Add", add),
	arithmetic("Sub", sub),
	arithmetic("Mul", mul),
	arithmetic("Div", div),
	extreme("Maximum", atLeast),
	extreme("Minimum", atMost),
	single("SquaredDifference", 2, func(f *formula, in []value) value {
		difference := f.op(sub, in[0], in[1])
		return f.op(mul, difference, difference)
	}),
	single("ExpOfDifference", 2, func(f *formula, in []value) value { return f.exp(f.op(sub, in[0], in[1])) }),
	single("MulAdd", 3, func(f *formula, in []value) value { return f.bounded(f.mulAdd(in[0], in[1], in[2])) }),
	single("Normalize", 5, func(f *formula, in []value) value {
		return f.mulAdd(f.op(mul, f.op(sub, in[0], in[1]), in[2]), in[3], in[4])
	}),
	unary("Clamp", (*formula).bounded),
	unary("Leaky", func(f *formula, x value) value { return f.leaky(x, f.splat(f.field("slope"))) }),
	unary("Abs", (*formula).abs),
	unary("Neg", (*formula).negated),
	unary("Square", func(f *formula, x value) value { return f.op(mul, x, x) }),
	unary("Sqrt", (*formula).sqrt),
	unary("Rsqrt", func(f *formula, x value) value { return f.op(div, f.number(1), f.sqrt(x)) }),
	unary("Exp", (*formula).exp),
	unary("Sigmoid", (*formula).sigmoid),
	unary("Tanh", (*formula).tanh),
	unary("Erf", (*formula).erf),
	unary("Gelu", (*formula).gelu),
	unary("GeluTanh", func(f *formula, x value) value {
		const factor = -2 * math.Sqrt2 / math.SqrtPi
		return f.overOnePlusExp(x, f.op(mul, x, f.polynomial(f.op(mul, x, x), factor*0.044715, factor)))
	}),
	unary("Swish", func(f *formula, x value) value { return f.overOnePlusExp(x, f.with(mul, x, -1)) }),
	unary("Mish", func(f *formula, x value) value {
		power := f.exp(f.with(atMost, x, 20))
		n := f.op(mul, power, f.with(add, power, 2))
		return f.op(mul, x, f.op(div, n, f.with(add, n, 2)))
	}),
	unary("Log", (*formula).log),
	unary("Elu", (*formula).elu),
	unary("Softplus", (*formula).softplus),
	unary("Floor", func(f *formula, x value) value { return f.rounded(x, downwards) }),
	unary("Ceil", func(f *formula, x value) value { return f.rounded(x, upwards) }),
	unary("Round", func(f *formula, x value) value { return f.rounded(x, toEven) }),
	single("Level", 3, func(f *formula, in []value) value {
		return f.op(mul, f.rounded(f.op(add, in[0], in[1]), downwards), in[2])
	}),
	single("Sloped", 2, func(f *formula, in []value) value {
		return f.choose(f.greater(in[0], f.number(0)), in[0], f.op(mul, in[0], in[1]))
	}),
	single("SlopedByAbs", 3, func(f *formula, in []value) value {
		below := f.op(mul, f.op(sub, in[0], f.abs(in[0])), in[1])
		return f.op(add, f.op(mul, below, in[2]), f.with(atLeast, in[0], 0))
	}),
	unary("Not", func(f *formula, x value) value { return f.op(sub, f.number(1), x) }),
	single("Lerp", 3, func(f *formula, in []value) value {
		return f.op(add, in[0], f.op(mul, f.op(sub, in[1], in[0]), in[2]))
	}),
	single("Greater", 2, func(f *formula, in []value) value { return f.greater(in[0], in[1]) }),
	single("GreaterEqual", 2, func(f *formula, in []value) value {
		return f.op(bitXor, f.ordered(in[0], in[1]), f.greater(in[1], in[0]))
	}),
	single("Equal", 2, func(f *formula, in []value) value { return f.equal(in[0], in[1]) }),
	single("NotEqual", 2, func(f *formula, in []value) value { return f.with(bitXor, f.equal(in[0], in[1]), 1) }),
	single("Select", 3, func(f *formula, in []value) value { return f.choose(in[0], in[1], in[2]) }),
	{"LSTMCell", 2, 5, func(f *formula, in []value) []value {
		const forget, input, candidate, output, before = 0, 1, 2, 3, 4
		cell := f.mulAdd(f.sigmoid(in[forget]), in[before], f.op(mul, f.sigmoid(in[input]), f.tanh(in[candidate])))
		return []value{f.op(mul, f.sigmoid(in[output]), f.tanh(cell)), cell}
	}},
	single("GRUCell", 5, func(f *formula, in []value) value {
		const update, reset, fromInput, fromHidden, before = 0, 1, 2, 3, 4
		candidate := f.tanh(f.mulAdd(f.sigmoid(in[reset]), in[fromHidden], in[fromInput]))
		return f.mulAdd(f.sigmoid(in[update]), f.op(sub, in[before], candidate), candidate)
	}),
}

func (g *generator) maps() string {
	var table []string
	for _, m := range mappings {
		table = append(table, fmt.Sprintf("%s: %s,\n", m.name, g.function(m.name, "mapArgs", func() { g.writeMap(m) })))
	}
	return "maps: [functionCount]func(*mapArgs){\n" + strings.Join(table, "") + "}"
}

// alongRows runs body for each row, with a pointer for each operand. Each has its own skip at the end of a row.
func (g *generator) alongRows(operands int, body func(pointers []gpr)) {
	pointers := make([]gpr, operands)
	for i := range pointers {
		pointers[i] = g.register()
		g.set(pointers[i], g.element("pointers", i, wordBytes))
	}
	g.outerLoop(g.field("rows"), func() {
		body(pointers)
		for i, pointer := range pointers {
			g.addMemory(pointer, g.element("skips", i, wordBytes))
		}
	})
}

// nextVector moves an operand's pointer by its own step.
func (g *generator) nextVector(pointers []gpr, operand int) {
	g.addMemory(pointers[operand], g.element("steps", operand, wordBytes))
}

// rowsOfVectors runs body for each vector of each row.
func (g *generator) rowsOfVectors(operands int, body func(pointers []gpr)) {
	g.alongRows(operands, func(pointers []gpr) {
		g.set(g.spare, g.field("vectors"))
		g.loop(g.spare, func() {
			body(pointers)
			for i := range pointers {
				g.nextVector(pointers, i)
			}
		})
	})
}

func (g *generator) writeMap(m mapping) {
	f := &formula{generator: g, table: g.table()}
	turn := func(pointers []gpr, vectors int) {
		var in []value
		for i := m.outputs; i < len(pointers); i++ {
			in = append(in, f.record(func(to vec, _ []vec) {
				g.load(to, at(pointers[i], 0))
				g.nextVector(pointers, i)
			}))
		}
		for i, result := range m.compute(f, in) {
			f.record(func(_ vec, from []vec) {
				g.store(from[0], at(pointers[i], 0))
				g.nextVector(pointers, i)
			}, result)
		}
		f.widen(vectors)
		f.write(0)
	}
	g.alongRows(m.outputs+m.inputs, func(pointers []gpr) {
		g.ifSet(g.field("turns"), func() { g.loop(g.spare, func() { turn(pointers, g.abreast) }) })
		g.ifSet(g.field("singles"), func() { g.loop(g.spare, func() { turn(pointers, 1) }) })
	})
}
