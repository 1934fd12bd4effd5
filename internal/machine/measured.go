package machine

import "github.com/tf2nnpkg/tf2nnpkg/internal/ops"

// measured holds onnx-mlir's regressions for one machine. The kinds in its two maps are those that NNPA can run.
type measured struct {
	add, div, relu, exp, log, tanh, sigmoid, softmax, mean, matMul cost
	// A move within sticks is the CPU's work too, on half the bytes.
	move           cost
	stick, unstick line
	unary          map[ops.UnaryKind]cost
	binary         map[ops.BinaryKind]cost
}

func (t Target) regressions() *measured { return measurements[t.Version] }

var measurements = [...]*measured{z16Measured(), z17Measured()}

// withCommonOps adds the ops that both machines have.
func (m measured) withCommonOps() *measured {
	m.unary = map[ops.UnaryKind]cost{
		ops.Relu:    m.relu,
		ops.Relu6:   m.relu,
		ops.Neg:     m.add,
		ops.Square:  m.add,
		ops.Exp:     m.exp,
		ops.Log:     m.log,
		ops.Tanh:    m.tanh,
		ops.Sigmoid: m.sigmoid,
		ops.Swish:   m.sigmoid.then(m.add),
		ops.Mish:    m.sigmoid.then(m.add).then(m.add).then(m.add).then(m.div).then(m.add),
	}
	m.binary = map[ops.BinaryKind]cost{
		ops.Add:     m.add,
		ops.Sub:     m.add,
		ops.Mul:     m.add,
		ops.Maximum: m.add,
		ops.Minimum: m.add,
		ops.Div:     m.div,
	}
	return &m
}

func z16Measured() *measured {
	return measured{
		add:     cost{line{400, 118_000}, line{2130, 38_800}},
		div:     cost{line{600, 1_440_000}, line{4270, 39_600}},
		relu:    cost{line{400, 118_000}, line{1220, 28_300}},
		exp:     cost{line{0, 4_190_000}, line{2940, 30_300}},
		log:     cost{line{0, 5_570_000}, line{1930, 35_200}},
		tanh:    cost{line{4590, 1_520_000}, line{3170, 27_500}},
		sigmoid: cost{line{250, 5_380_000}, line{4550, 42_700}},
		softmax: cost{line{3850, 6_480_000}, line{38_240, 732_000}},
		mean:    cost{line{0, 122_000}, line{11_940, 10_700}},
		matMul:  cost{line{1230, 82_800}, line{3240, 1250}},
		move:    cost{line{400, 118_000}, line{400, 30_000}},
		stick:   line{0, 97_400},
		unstick: line{0, 105_000},
	}.withCommonOps()
}

func z17Measured() *measured {
	m := measured{
		add:     cost{line{1040, 94_400}, line{1860, 19_100}},
		div:     cost{line{580, 1_360_000}, line{1980, 29_400}},
		relu:    cost{line{870, 94_300}, line{1990, 23_100}},
		exp:     cost{line{0, 6_220_000}, line{2090, 26_200}},
		log:     cost{line{0, 6_780_000}, line{2050, 31_100}},
		tanh:    cost{line{320, 1_410_000}, line{1970, 17_900}},
		sigmoid: cost{line{0, 10_200_000}, line{2260, 37_600}},
		softmax: cost{line{4920, 7_900_000}, line{0, 955_000}},
		mean:    cost{line{0, 127_000}, line{11_300, 9610}},
		matMul:  cost{line{1860, 50_500}, line{1830, 891}},
		move:    cost{line{1040, 94_400}, line{1040, 24_000}},
		stick:   line{720, 85_000},
		unstick: line{770, 139_000},
	}.withCommonOps()
	gelu := cost{line{5080, 11_000_000}, line{1760, 35_700}}
	m.unary[ops.Gelu] = gelu
	m.unary[ops.GeluTanh] = gelu
	// The roots were not measured, and are taken to cost what a division does.
	m.unary[ops.Sqrt] = m.div
	m.unary[ops.Rsqrt] = m.div
	m.binary[ops.SquaredDifference] = m.add.then(m.add)
	return m
}
